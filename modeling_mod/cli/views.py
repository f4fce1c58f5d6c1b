"""A verdict as a line of JSON, or as a few lines for a person."""

import json

from ..detection.results import LABEL_MEANINGS, STATUS_MEANINGS, Detection
from .inputs import Input

_MOST_SPANS = 12


def printable(text: str) -> str:
    """With control characters spelt out, so that a text or a file's name cannot drive the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def json_view(source: Input, detection: Detection | None) -> str:
    fields = (
        {"status": "error", "label": None, "flagged": False, "error": source.error}
        if detection is None
        else detection.to_dict()
    )
    return json.dumps({"input": source.name, **fields})


def readable_view(source: Input, detection: Detection | None) -> str:
    lines = [f"error: {source.error}"] if detection is None else _describe(detection)
    name = "standard input" if source.name == "-" else source.name
    return "\n  ".join(map(printable, [name, *lines])) + "\n"


def caution(false_positive_rate: float) -> str:
    return (
        f"A verdict is evidence, not proof: about {false_positive_rate * 100:g}% of human texts are flagged, "
        "and many machine texts are missed."
    )


def _describe(detection: Detection) -> list[str]:
    if detection.label is None:
        lines = [f"no verdict ({detection.status}): {STATUS_MEANINGS[detection.status]}"]
    else:
        meaning = f": {LABEL_MEANINGS[detection.label]}" if detection.label in LABEL_MEANINGS else ""
        lines = [f"{detection.label}{' (flagged)' * detection.flagged}{meaning}"]
    if detection.spans:
        lines += [_percentages(detection.probabilities), f"experts: {_percentages(detection.experts)}"]
    if len(detection.spans) > 1:
        lines.append(f"share of the text: {_percentages({label: s for label, s in detection.shares.items() if s})}")
        lines += [f"  characters {span.start}-{span.end}: {span.label}" for span in detection.spans[:_MOST_SPANS]]
        if len(detection.spans) > _MOST_SPANS:
            lines.append(f"  and {len(detection.spans) - _MOST_SPANS} more passages, which --json lists")
    return lines + [f"note: {note}" for note in detection.notes]


def _percentages(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.1%}" for name, value in values.items())

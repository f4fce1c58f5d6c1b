"""Results as a few lines for a person. On a terminal, passages are in colour."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TextIO

from rich.console import Console
from rich.text import Text

from ..data.labels import MEANINGS
from ..data.sources import Item
from ..detection.jobs import Job, Outcome
from ..detection.results import STATUS_MEANINGS, UNCERTAIN, Detection, caution

if TYPE_CHECKING:
    from ..evaluation.audit import Audit

_MOST_SPANS = 12
_EXCERPT = 140
_STYLES = {"human": "green", "generated": "red", "paraphrased": "yellow", "translated": "blue", UNCERTAIN: "dim"}


def printable(text: str) -> str:
    """With control characters spelt out, so that a text or a file's name cannot drive the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def aligned(rows: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths, strict=True)]) for row in rows]


def audit_view(audit: Audit) -> str:
    lines = []
    if audit.shortcuts:
        rows = [[own.name, *(f"{value:.2f}" for value in own.auroc.values())] for own in audit.shortcuts]
        lines += [*aligned([["AUROC from this alone (0.5 is none)", *audit.shortcuts[0].auroc], *rows]), ""]
    warnings = [f"Warning: {warning}" for warning in audit.warnings()]
    if audit.shortcuts and not warnings:
        lines.append("The audit has no warning.")
    return "\n".join(map(printable, [*lines, *warnings, *audit.notes]))


def write_readable(job: Job, outcomes: Iterable[Outcome], stream: TextIO) -> None:
    console = Console(file=stream, soft_wrap=True)
    for item, result in outcomes:
        name = "standard input" if item.name == "-" else item.name
        lines = [(f"error: {result}", "red")] if isinstance(result, str) else _describe(item, result)
        parts = [(name if item.row is None else f"{name}, row {item.row}", "bold"), *lines]
        console.print(Text("\n  ").join(Text.assemble((printable(line), style)) for line, style in parts), end="\n\n")
    if job.detector.thresholds is not None:
        console.print(Text(caution(job.detector.false_positive_rate)))


def _style(label: str | None) -> str:
    return _STYLES.get(label or UNCERTAIN, "magenta")


def _describe(item: Item, detection: Detection) -> Iterator[tuple[str, str]]:
    """Lines, and their styles."""
    label, spans = detection.label, detection.spans
    if label is None:
        yield f"no verdict ({detection.status}): {STATUS_MEANINGS[detection.status]}", ""
    else:
        flag = (" (flagged in part)" if len(spans) > 1 else " (flagged)") * detection.flagged
        meaning = f": {MEANINGS[label]}" if label in MEANINGS else ""
        yield f"{label}{flag}{meaning}", f"bold {_style(label)}"
    if spans:
        yield _percentages(detection.probabilities), ""
        if detection.experts:
            yield f"experts: {_percentages(detection.experts)}", ""
        if len(spans) > 1:
            yield f"share of the text: {_percentages({k: share for k, share in detection.shares.items() if share})}", ""
        text = item.read().text
        for span in spans[:_MOST_SPANS]:
            yield f"{span.label}, {span.start}-{span.end}: {_excerpt(text[span.start : span.end])}", _style(span.label)
        if len(spans) > _MOST_SPANS:
            yield f"and {len(spans) - _MOST_SPANS} more passages, which --json and an .html report list", ""
    for note in detection.notes:
        yield f"note: {note}", ""


def _excerpt(passage: str) -> str:
    words = " ".join(passage.split())
    return words if len(words) <= _EXCERPT else f"{words[: _EXCERPT // 2]} ... {words[-_EXCERPT // 2 :]}"


def _percentages(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.1%}" for name, value in values.items())

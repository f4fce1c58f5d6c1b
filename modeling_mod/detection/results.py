"""What a detection says."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from ..data.labels import MEANINGS
from .abstention import MIN_WORDS

UNCERTAIN = "uncertain"

STATUS_MEANINGS = {
    UNCERTAIN: "the evidence is too weak to accuse or to clear it",
    "uncalibrated": "this checkpoint has no thresholds, so it flags nothing",
    "too_short": f"it has fewer than {MIN_WORDS} words",
    "not_english": "it is not in English",
    "code": "it is code or markup, not prose",
    "degenerate": "it repeats a few words or one sentence",
}


@dataclass(frozen=True)
class Span:
    """`text[start:end]` of the text as given. Its label is a class, a machine's only if flagged, or "uncertain"."""

    start: int
    end: int
    label: str
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Detection:
    """
    Attributes:
        status: "ok", or why there is no verdict: a key of `STATUS_MEANINGS`.
        label: A machine class only when the text is flagged; "human" only when that is the most probable class.
        probabilities: Of each class. They are always given, and mean nothing for a text that is not English prose.
        score: 1 - P(human).
        flagged: Whether the evidence, in the whole or in a passage, is past the threshold for the false-positive rate.
        spans: The text's passages, in order.
        shares: The share of the characters in each class's spans, and in "uncertain" ones if there are any.
        experts: The gate's weight for each expert that was consulted.
        notes: Such as hidden characters found.
        meaning: One line that says what the verdict means, to show wherever it is shown.
    """

    status: str
    label: str | None
    probabilities: dict[str, float]
    score: float
    flagged: bool
    spans: list[Span]
    shares: dict[str, float]
    experts: dict[str, float]
    notes: list[str]
    meaning: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "spans": [Span(**span) for span in fields["spans"]]})


def caution(false_positive_rate: float) -> str:
    return (
        f"A verdict is evidence, not proof: about {false_positive_rate * 100:g}% of human texts are flagged, "
        "and many machine texts are missed."
    )


def meaning(status: str, label: str | None, flagged_at_rate: float | None, is_mixed: bool) -> str:
    if label is None:
        return f"No verdict: {STATUS_MEANINGS[status]}."
    what = MEANINGS.get(label, label)
    if flagged_at_rate is None:
        return f"Most likely {what}. This is evidence, not proof: machine text can be missed."
    return (
        f"Flagged{' in part' * is_mixed} as {what}. "
        f"This is evidence, not proof: about {flagged_at_rate * 100:g}% of human texts are flagged too."
    )

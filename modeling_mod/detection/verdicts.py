"""The rule that turns a reading into a verdict."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..runtimes.windows import Reading
from .passages import passage_starts
from .results import UNCERTAIN, Detection, Span, meaning
from .thresholds import Thresholds


@dataclass(frozen=True)
class Judge:
    labels: Sequence[str]
    expert_names: Sequence[str]
    human: int
    thresholds: Thresholds | None
    false_positive_rate: float

    def detection(self, reading: Reading, abstention: str | None, notes: list[str]) -> Detection:
        label, spans = (None, []) if abstention else self.verdict(reading)
        status = abstention or ("ok" if label else "uncalibrated" if self.thresholds is None else UNCERTAIN)
        flagged, weights = self.is_machine(label), reading.expert_weights
        return Detection(
            status=status,
            label=label,
            probabilities=self._named(reading.probabilities),
            score=1 - float(reading.probabilities[self.human]),
            flagged=flagged,
            spans=spans,
            shares=self._shares(spans) if spans else {},
            experts={
                self.expert_names[index]: float(weights[index]) for index in np.argsort(-weights) if weights[index]
            },
            notes=notes,
            meaning=meaning(status, label, self.false_positive_rate if flagged else None, len(spans) > 1),
        )

    def is_machine(self, label: str | None) -> bool:
        return label not in (None, UNCERTAIN, self.labels[self.human])

    def verdict(self, reading: Reading) -> tuple[str | None, list[Span]]:
        """A text is flagged whole, or for a passage: then its label is the class with the most of the text."""
        limits = self.thresholds.text_limits(reading.tokens) if self.thresholds else None
        label = self._label(reading.probabilities, limits)
        spans = self._spans(reading, self.is_machine(label))
        if not self.is_machine(label) and any(self.is_machine(span.label) for span in spans):
            # One passage has flagged the text, so the others can raise no new alarm.
            spans = self._spans(reading, True)
        machines = {name: share for name, share in self._shares(spans).items() if share and self.is_machine(name)}
        if len(spans) < 2 or (self.is_machine(label) and not machines):
            spans = [Span(0, reading.layout.offsets[-1], label, self._named(reading.probabilities))]
        elif machines and label not in machines:
            label = max(machines, key=machines.__getitem__)
        return None if label == UNCERTAIN else label, spans

    def _label(self, probabilities: NDArray[np.float64], limits: NDArray[np.float64] | None) -> str:
        """The most probable class, unless it is a machine's and the evidence is short of the limits."""
        best = int(probabilities.argmax())
        is_flagged = self.thresholds and limits is not None and self.thresholds.is_past(probabilities, limits)
        return self.labels[best] if best == self.human or is_flagged else UNCERTAIN

    def _spans(self, reading: Reading, is_flagged: bool) -> list[Span]:
        """Empty for a text of one passage. Neighbouring passages of one label make one span."""
        thresholds, starts, offsets = self.thresholds, reading.layout.sentences, reading.layout.offsets
        # A class competes for sentences from half its lowest limit, or the one most like human writing would take many.
        handicap = np.insert(thresholds.limits.min(axis=0) / 2, self.human, 0) if thresholds else 0
        if not reading.tokens or len(cuts := passage_starts(reading.sentence_logits - handicap, starts)) == 2:
            return []

        def probabilities(first: int, end: int) -> NDArray[np.float64]:
            logits = np.average(reading.sentence_logits[first:end], axis=0, weights=np.diff(starts[first : end + 1]))
            odds = np.exp(logits - logits.max())
            return np.asarray(odds / odds.sum())

        def label(passage: tuple[int, int]) -> str:
            tokens, limits = int(starts[passage[1]] - starts[passage[0]]), None
            if thresholds:
                whole = thresholds.text_limits(tokens)
                limits = whole if is_flagged else thresholds.passage_limits(tokens, reading.tokens)
            return self._label(probabilities(*passage), limits)

        spans = []
        for name, group in itertools.groupby(itertools.pairwise(cuts), label):
            first, *_, end = itertools.chain(*group)
            spans.append(Span(offsets[first], offsets[end], name, self._named(probabilities(first, end))))
        return spans

    def _shares(self, spans: list[Span]) -> dict[str, float]:
        shares = dict.fromkeys(self.labels, 0.0)
        for span in spans:
            shares[span.label] = shares.get(span.label, 0.0) + (span.end - span.start) / spans[-1].end
        return shares

    def _named(self, probabilities: NDArray[np.float64]) -> dict[str, float]:
        return dict(zip(self.labels, probabilities.tolist(), strict=True))

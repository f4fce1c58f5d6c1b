"""The rule that turns a reading into a verdict."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..runtimes.windows import Reading
from .calibration import Thresholds
from .results import UNCERTAIN, Detection, Span


@dataclass(frozen=True)
class Judge:
    labels: Sequence[str]
    expert_names: Sequence[str]
    human: int
    thresholds: Thresholds | None

    def label(self, probabilities: NDArray[np.float64]) -> str | None:
        """The most probable class, unless it is a machine's and the evidence is short of the thresholds."""
        best = int(probabilities.argmax())
        if best == self.human or (self.thresholds is not None and self.thresholds.flags(probabilities)):
            return self.labels[best]
        return None

    def detection(self, reading: Reading, abstention: str | None, notes: list[str]) -> Detection:
        probabilities = reading.probabilities
        label = None if abstention else self.label(probabilities)
        spans = [] if abstention else self._spans(reading)
        shares = dict.fromkeys(self.labels, 0.0) if spans else {}
        for span in spans:
            shares[span.label] = shares.get(span.label, 0.0) + (span.end - span.start) / reading.bounds[-1]
        weights = reading.expert_weights
        return Detection(
            status=abstention or ("ok" if label else "uncalibrated" if self.thresholds is None else UNCERTAIN),
            label=label,
            probabilities=self._named(probabilities),
            score=1 - float(probabilities[self.human]),
            flagged=label not in (None, self.labels[self.human]),
            spans=spans,
            shares=shares,
            experts={
                self.expert_names[index]: float(weights[index]) for index in np.argsort(-weights) if weights[index]
            },
            notes=notes,
        )

    def _spans(self, reading: Reading) -> list[Span]:
        """Neighbouring windows of one label make one span."""
        windows = reading.windows.probabilities
        spans = []
        for label, group in itertools.groupby(range(len(windows)), key=lambda row: self.label(windows[row])):
            rows = list(group)
            mean = np.average(windows[rows], axis=0, weights=reading.sizes[rows])
            spans.append(
                Span(reading.bounds[rows[0]], reading.bounds[rows[-1] + 1], label or UNCERTAIN, self._named(mean))
            )
        return spans

    def _named(self, probabilities: NDArray[np.float64]) -> dict[str, float]:
        return dict(zip(self.labels, probabilities.tolist(), strict=True))

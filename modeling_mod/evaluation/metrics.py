"""The metrics, on arrays. Rows carry weights, which is how classes are made equal and documents resampled."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_CONFIDENCE_BINS = 15


def equal_class_weights(labels: Integers, weights: Floats | None = None) -> Floats:
    """Row weights that sum to 1 and give each class that is present the same total."""
    weights = np.ones(len(labels)) if weights is None else weights
    totals = np.bincount(labels, weights)
    return weights / (np.where(totals > 0, totals, 1)[labels] * np.count_nonzero(totals))


def score_levels(scores: Floats) -> Integers:
    """Each score's place among the different scores, highest first. Sorting once serves every slice and resample."""
    return np.unique(-scores, return_inverse=True)[1]


@dataclass(frozen=True)
class Curve:
    """The weight of positives and of negatives at or above each different score. Tied rows pass together."""

    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, levels: Integers, positive: Flags, weights: Floats) -> Curve | None:
        """None where a side is empty, and no ranking metric is defined."""
        hits, misses = np.bincount(levels, weights * positive), np.bincount(levels, weights * ~positive)
        used = (hits > 0) | (misses > 0)
        return cls(np.cumsum(hits[used]), np.cumsum(misses[used])) if hits.any() and misses.any() else None

    @property
    def recall(self) -> Floats:
        return self.positives / self.positives[-1]

    @property
    def precision(self) -> Floats:
        return self.positives / (self.positives + self.negatives)

    @property
    def false_positive_rate(self) -> Floats:
        return self.negatives / self.negatives[-1]

    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    def auroc(self) -> float:
        return float(np.trapezoid(np.append(0, self.recall), np.append(0, self.false_positive_rate)))

    def recall_at(self, false_positive_rate: float) -> float:
        return float(self.recall[self.false_positive_rate <= false_positive_rate + 1e-12].max(initial=0))


def class_curves(labels: Integers, levels: Integers, weights: Floats) -> dict[int, Curve]:
    """Each class that is present against the rest. `levels` is (classes, rows)."""
    return {index: curve for index, own in enumerate(levels) if (curve := Curve.of(own, labels == index, weights))}


def class_levels(probabilities: Floats) -> Integers:
    return np.stack([score_levels(column) for column in probabilities.T])


def mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None


def equal_class_map(labels: Integers, levels: Integers, weights: Floats | None = None) -> float | None:
    """mAP with the classes weighted to equal size; None if there is only one."""
    curves = class_curves(labels, levels, equal_class_weights(labels, weights))
    return mean([curve.average_precision() for curve in curves.values()])


def mean_average_precision(labels: Integers, probabilities: Floats) -> float:
    """`equal_class_map` of scores that are not yet ranked, with NaN for None."""
    return equal_class_map(labels, class_levels(probabilities)) or float("nan")


def confusion_matrix(labels: Integers, predicted: Integers, classes: int, weights: Floats) -> Floats:
    """A row for each true class."""
    return np.bincount(labels * classes + predicted, weights, classes**2).astype(np.float64).reshape(classes, classes)


def f1_scores(confusion: Floats) -> dict[int, float]:
    """Of each class that is present."""
    true, predicted = confusion.sum(axis=1), confusion.sum(axis=0)
    return {int(c): float(2 * confusion[c, c] / (true[c] + predicted[c])) for c in np.flatnonzero(true)}


def reliability(confidence: Floats, correct: Flags, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """For each bin of confidence that has rows: their share, their mean confidence and their accuracy."""
    bins = np.clip(np.ceil(confidence * _CONFIDENCE_BINS).astype(np.int64) - 1, 0, _CONFIDENCE_BINS - 1)
    totals, sure, right = (np.bincount(bins, weights * values) for values in (1.0, confidence, correct))
    used = totals > 0
    return totals[used] / totals.sum(), sure[used] / totals[used], right[used] / totals[used]


def calibration_error(confidence: Floats, correct: Flags, weights: Floats) -> float:
    shares, sure, right = reliability(confidence, correct, weights)
    return float(shares @ np.abs(sure - right))

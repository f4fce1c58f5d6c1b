"""Ranking metrics."""

import numpy as np
from numpy.typing import NDArray


def equal_class_weights(labels: NDArray[np.int64]) -> NDArray[np.float64]:
    """Row weights that sum to 1 and give each class that is present the same total."""
    sizes = np.bincount(labels)
    weights: NDArray[np.float64] = 1 / (sizes[labels] * np.count_nonzero(sizes))
    return weights


def average_precision(positive: NDArray[np.bool_], scores: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    _, level = np.unique(-scores, return_inverse=True)
    hits = np.bincount(level, weights * positive)
    precision = np.cumsum(hits) / np.cumsum(np.bincount(level, weights))
    return float(hits @ precision / hits.sum())


def mean_average_precision(labels: NDArray[np.int64], probabilities: NDArray[np.float64]) -> float:
    """Each class that is present against the rest, with the classes weighted to equal size."""
    weights = equal_class_weights(labels)
    return float(np.mean([average_precision(labels == c, probabilities[:, c], weights) for c in np.unique(labels)]))

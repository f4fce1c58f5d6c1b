"""Which rows and which tokens training sees."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from .corpus import Rows

_SHORTEST_CROP = 32
_CROP_SPREAD = 0.6
_BAND_WORDS = (40, 60, 90, 130, 200, 400)
_RAKING_ROUNDS, _FURTHEST_RAKED = 20, 4.0


def stratum_weights(labels: NDArray[np.int64], strata: NDArray[np.object_], strength: float) -> NDArray[np.float64]:
    """Weights that favour a class where it is rare. At strength 1 a stratum says nothing of the label."""
    _, stratum, stratum_sizes = np.unique(strata, return_inverse=True, return_counts=True)
    _, cell, cell_sizes = np.unique(stratum * (labels.max() + 1) + labels, return_inverse=True, return_counts=True)
    weights: NDArray[np.float64] = (stratum_sizes[stratum] / cell_sizes[cell]) ** strength
    return weights


def length_bands(texts: Iterable[str]) -> NDArray[np.intp]:
    return np.digitize([len(text.split()) for text in texts], _BAND_WORDS)


def raked_weights(
    weights: NDArray[np.float64], labels: NDArray[np.int64], partitions: Sequence[np.ndarray]
) -> NDArray[np.float64]:
    """`weights`, moved until each stratum of each partition holds its classes equally, as far as a bound allows."""
    classes = np.unique(labels, return_inverse=True)[1]
    numbered = [np.unique(strata, return_inverse=True)[1] for strata in partitions]
    given = raked = weights / np.bincount(classes, weights)[classes]
    for strata in numbered * _RAKING_ROUNDS:
        cells = np.zeros((strata.max() + 1, classes.max() + 1))
        np.add.at(cells, (strata, classes), raked)
        even = cells.sum(axis=1) / np.count_nonzero(cells, axis=1)
        raked = raked * even[strata] / cells[strata, classes]
        raked /= np.bincount(classes, raked)[classes]
        # Unbounded, a few rare rows would come up so often that they are learnt by heart.
        raked = raked.clip(given / _FURTHEST_RAKED, given * _FURTHEST_RAKED)
        raked /= np.bincount(classes, raked)[classes]
    return raked


def draw_balanced(
    rows: Rows, labels: NDArray[np.int64], weights: NDArray[np.float64], count: int, random: np.random.Generator
) -> Rows:
    """`count` of `rows`, the classes taking turns. A row comes up as often as its weight says, give or take one."""
    classes = np.unique(labels[rows])
    each = -(-count // len(classes))
    draws = []
    for label in random.permutation(classes):
        members = random.permutation(rows[labels[rows] == label])
        ends = np.cumsum(weights[members])
        marks = (np.arange(each) + random.random()) * (ends[-1] / each)
        draws.append(random.permutation(members[np.searchsorted(ends[:-1], marks, side="right")]))
    return np.stack(draws, axis=1).ravel()[:count]


def first_of_each_class(labels: NDArray[np.int64], count: int) -> Rows:
    return np.sort(np.concatenate([np.flatnonzero(labels == label)[:count] for label in np.unique(labels)]))


def random_crop(tokens: list[int], typical: int, longest: int, random: np.random.Generator) -> list[int]:
    """A stretch of log-normal length, so that length tells little of the class. Half of them start the text."""
    length = int(min(max(random.lognormal(np.log(typical), _CROP_SPREAD), _SHORTEST_CROP), longest))
    start = int(random.integers(max(len(tokens) - length, 0) + 1)) if random.random() < 0.5 else 0
    return tokens[start : start + length]

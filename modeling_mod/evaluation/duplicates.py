"""Near-duplicate texts, by their shared runs of five words."""

import itertools
import string
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

_RUN, _SKETCH, _FEWEST_SHARED = 5, 12, 2
_MIN_OVERLAP = 0.7
# A run that this many texts have is boilerplate.
_MOST_TEXTS_A_RUN = 50
_NO_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


def _run_hashes(text: str) -> NDArray[np.uint64]:
    words = text.lower().encode("ascii", "replace").translate(_NO_PUNCTUATION).split()
    codes = np.fromiter(map(zlib.crc32, words), np.uint64, len(words))
    count = max(len(words) - _RUN + 1, min(len(words), 1))
    hashes = np.zeros(count, np.uint64)
    for offset in range(min(_RUN, len(words))):
        hashes = (hashes + codes[offset : offset + count]) * np.uint64(0x9E3779B97F4A7C15)
    return hashes


def shingles(text: str) -> set[int]:
    return set(_run_hashes(text).tolist())


def near_duplicates(texts: Sequence[str], splits: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of rows in different splits whose runs overlap by 70% (Jaccard).

    Only texts that share some of their lowest hashes are compared, so the time grows with the rows, not the pairs.
    """
    if len(set(splits)) < 2:
        return
    holders, seen = defaultdict[int, list[int]](list), dict[tuple[str, bytes], int]()
    for row, (text, split) in enumerate(zip(texts, splits, strict=True)):
        sketch = np.unique(_run_hashes(text))[:_SKETCH]
        keys = sketch.tolist()
        shared = Counter(itertools.chain.from_iterable(holders.get(key, ()) for key in keys))
        others = [o for o, count in shared.items() if splits[o] != split and count >= min(_FEWEST_SHARED, len(keys))]
        own = shingles(text) if others else set()
        for other in others:
            if len(own & (theirs := shingles(texts[other]))) >= _MIN_OVERLAP * len(own | theirs):
                yield other, row
        # One of a split's exact repeats stands for them all.
        if seen.setdefault((split, sketch.tobytes()), row) == row:
            for key in keys:
                if len(holders[key]) < _MOST_TEXTS_A_RUN:
                    holders[key].append(row)

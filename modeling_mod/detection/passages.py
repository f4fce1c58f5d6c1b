"""Cutting a text between sentences where its class changes."""

import numpy as np
from numpy.typing import NDArray

from .thresholds import BAND_STARTS

SHORTEST_PASSAGE = BAND_STARTS[0]
# In log odds times tokens. Chosen on documents joined from validation rows.
_COST_OF_A_CHANGE = 100.0


def passage_starts(logits: NDArray[np.float64], starts: NDArray[np.int64]) -> list[int]:
    """The first sentence of each passage, then the count of sentences.

    `logits` are the sentences', and `starts` their first tokens with the text's end last. The best sequence of
    classes is found by Viterbi's algorithm.
    """
    gains = logits * np.diff(starts)[:, None]
    totals, stayed, leaders = np.zeros(logits.shape[1]), np.zeros(logits.shape, dtype=bool), []
    for sentence, gain in enumerate(gains):
        leaders.append(totals.argmax())
        after_a_change = totals[leaders[-1]] - _COST_OF_A_CHANGE
        stayed[sentence] = totals >= after_a_change
        totals = np.maximum(totals, after_a_change) + gain

    cuts, state = [len(gains)], totals.argmax()
    for sentence in range(len(gains) - 1, 0, -1):
        if not stayed[sentence, state]:
            state = leaders[sentence]
            if min(starts[cuts[-1]] - starts[sentence], starts[sentence]) >= SHORTEST_PASSAGE:
                cuts.append(sentence)
    return [0, *reversed(cuts)]

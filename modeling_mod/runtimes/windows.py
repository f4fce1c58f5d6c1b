"""Reading all of a text with a model that takes a few hundred tokens at a time."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from ..errors import InputError
from .scorer import Scores, TokenScorer

# A text too long for one window is read in shorter ones: they cost less a token and place a passage better.
_LONG_TEXT_WINDOW = 256
_LONGEST_WORD = 8
# This much text is tokenised, then sorted by length, at a time.
_CHUNK_CHARACTERS = 500_000
_CHUNK_TEXTS = 2048


@dataclass(frozen=True)
class Reading:
    """A text's windows: the characters at which they start and the last ends, their tokens and their scores."""

    bounds: list[int]
    sizes: NDArray[np.int64]
    windows: Scores

    @property
    def probabilities(self) -> NDArray[np.float64]:
        return np.average(self.windows.probabilities, axis=0, weights=self.sizes)

    @property
    def expert_weights(self) -> NDArray[np.float64]:
        return np.average(self.windows.expert_weights, axis=0, weights=self.sizes)


def read_texts(scorer: TokenScorer, texts: Iterable[str], max_tokens: int | None = None) -> Iterator[Reading]:
    """One reading a text, in order. `max_tokens` counts the start and end marks, as a tokenizer's `max_length` does."""
    limit = None if max_tokens is None else scorer.encoder.text_tokens(max_tokens)
    if limit is not None and limit < 1:
        raise InputError(f"max_tokens is {max_tokens}, which leaves no room for text. Use 3 or more.")
    for chunk in _chunks(texts):
        sequences: list[list[int]] = []
        bounds = []
        for text, encoding in zip(chunk, scorer.encoder.encode(chunk), strict=True):
            ids = encoding.ids[:limit]
            cuts = _cuts(encoding, len(ids), scorer.encoder.window)
            sequences += [ids[start:end] for start, end in itertools.pairwise([0, *cuts, len(ids)])]
            # Past the last token there is no span, and the text ends.
            spans = (encoding.token_to_chars(cut) for cut in (*cuts, len(ids)))
            bounds.append([0, *(span[0] if span else len(text) for span in spans)])
        scores = scorer.score_tokens(sequences)
        sizes = np.array([max(len(sequence), 1) for sequence in sequences])
        first = 0
        for own in bounds:
            rows = slice(first, first + len(own) - 1)
            yield Reading(own, sizes[rows], Scores(scores.probabilities[rows], scores.expert_weights[rows]))
            first = rows.stop


def _chunks(texts: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    characters = 0
    for text in texts:
        chunk.append(text)
        characters += len(text)
        if characters >= _CHUNK_CHARACTERS or len(chunk) >= _CHUNK_TEXTS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _cuts(encoding: Encoding, tokens: int, window: int) -> list[int]:
    """The tokens at which windows of nearly equal length start, after the first; between words where possible."""
    if tokens <= window:
        return []
    slack = min(_LONGEST_WORD, window // 4)
    count = math.ceil(tokens / min(_LONG_TEXT_WINDOW, window - slack))
    words = encoding.word_ids
    even = (tokens * index // count for index in range(1, count))
    return [next((at for at in range(cut, cut - slack, -1) if words[at] != words[at - 1]), cut) for cut in even]

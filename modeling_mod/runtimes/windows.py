"""Reading all of a text with a model that takes a few hundred tokens at a time."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from ..data.sentences import sentence_breaks
from ..errors import InputError
from .scorer import Scores, TokenScorer

# A text too long for one window is read in shorter ones, which cost less a token.
_LONG_TEXT_WINDOW = 256
_LONGEST_SENTENCE = 96
_LONGEST_WORD = 8
# This much text is tokenised, then sorted by length, at a time.
_CHUNK_CHARACTERS = 500_000
_CHUNK_TEXTS = 2048


@dataclass(frozen=True)
class Layout:
    """A text's tokens, and where its parts start, with its end last: in tokens, and `offsets` in characters."""

    ids: list[int]
    sentences: NDArray[np.int64]
    offsets: list[int]
    windows: list[int]


@dataclass(frozen=True)
class Reading:
    """
    Attributes:
        probabilities, expert_weights: The mean of the windows', weighted by their tokens.
        sentence_logits: (sentences, classes), the mean over each sentence's tokens.
    """

    layout: Layout
    probabilities: NDArray[np.float64]
    expert_weights: NDArray[np.float64]
    sentence_logits: NDArray[np.float64]

    @property
    def tokens(self) -> int:
        return len(self.layout.ids)


def read_texts(scorer: TokenScorer, texts: Iterable[str], max_tokens: int | None = None) -> Iterator[Reading]:
    """One reading a text, in order. `max_tokens` counts the start and end marks, as a tokenizer's `max_length` does."""
    limit = None if max_tokens is None else scorer.encoder.text_tokens(max_tokens)
    if limit is not None and limit < 1:
        raise InputError(f"max_tokens is {max_tokens}, which leaves no room for text. Use 3 or more.")
    for chunk in chunks(texts, len, _CHUNK_CHARACTERS, _CHUNK_TEXTS):
        layouts = [
            _lay_out(encoding, len(text), limit, scorer.encoder.window)
            for text, encoding in zip(chunk, scorer.encoder.encode(chunk), strict=True)
        ]
        scores = scorer.score_tokens([own.ids[a:b] for own in layouts for a, b in itertools.pairwise(own.windows)])
        first = 0
        for layout in layouts:
            yield _reading(layout, scores, slice(first, first := first + len(layout.windows) - 1))


def chunks[Item](
    items: Iterable[Item], size: Callable[[Item], int], full_size: int, full_count: int
) -> Iterator[list[Item]]:
    """Consecutive items, until they reach that size in all or that count."""
    chunk: list[Item] = []
    total = 0
    for item in items:
        chunk.append(item)
        total += size(item)
        if total >= full_size or len(chunk) >= full_count:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def _reading(layout: Layout, scores: Scores, rows: slice) -> Reading:
    sizes, probabilities = np.diff(layout.windows), scores.probabilities[rows]
    if scores.token_logits is None:
        logits = np.log(np.maximum(probabilities, np.finfo(np.float64).tiny)).repeat(sizes, axis=0)
    else:
        logits = np.concatenate(scores.token_logits[rows], dtype=np.float64)
    if layout.ids:
        logits = np.add.reduceat(logits, layout.sentences[:-1]) / np.diff(layout.sentences)[:, None]
    weights = np.maximum(sizes, 1) / max(len(layout.ids), 1)
    return Reading(layout, weights @ probabilities, weights @ scores.expert_weights[rows], logits)


def _lay_out(encoding: Encoding, characters: int, limit: int | None, window: int) -> Layout:
    """By tokens alone, so that nothing which the normaliser erases can move a cut."""
    ids, longest = encoding.ids[:limit], min(_LONGEST_SENTENCE, window // 3)
    sentences = np.array([*_sentence_starts(encoding.tokens[:limit], longest), len(ids)])
    # Past the last token there is no span, and the text ends.
    offsets = [0, *(span[0] if span else characters for span in map(encoding.token_to_chars, sentences[1:].tolist()))]
    windows = [0, len(ids)]
    if len(ids) > window:
        even = np.linspace(0, len(ids), math.ceil(len(ids) / min(_LONG_TEXT_WINDOW, window - longest - 1)) + 1)
        windows = np.unique(sentences[np.searchsorted((sentences[:-1] + sentences[1:]) / 2, even)]).tolist()
    return Layout(ids, sentences, offsets, windows)


def _sentence_starts(tokens: Sequence[str], longest: int) -> Iterator[int]:
    """A sentence of more than `longest` tokens counts as several, cut between words where possible."""
    # Byte-level and SentencePiece vocabularies each have a sign for a space.
    spelt = "".join(tokens).replace("\u0120", " ").replace("\u2581", " ")
    ends = np.cumsum(list(map(len, tokens)), dtype=np.int64)
    breaks = np.unique(np.searchsorted(ends, sentence_breaks(spelt), side="right")).tolist()
    for start, end in itertools.pairwise([0, *filter(None, breaks), len(tokens)]):
        yield start
        while end - start > longest:
            cut = start + (end - start) // math.ceil((end - start) / longest)
            nearby = range(cut, max(cut - _LONGEST_WORD, start), -1)
            yield (start := next((at for at in nearby if spelt[ends[at - 1]] == " "), cut))

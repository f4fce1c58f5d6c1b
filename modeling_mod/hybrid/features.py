"""What the linear members count in a text."""

import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

_PUNCTUATION = "!-:?.,;'/()&"
_SHORT_WORD = 3
_NGRAMS = 100
_TFIDF_TERMS = 200_000
_CHARACTER_NGRAMS = {"analyzer": "char", "ngram_range": (2, 3)}
_WORD_NGRAMS = {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2), "sublinear_tf": True}


def stylometry(text: str) -> list[float]:
    """Section 3.1 of the paper. Counts of characters and of words used once are shares, so they hold at any length."""
    words = [word for piece in text.casefold().split() if (word := piece.strip(string.punctuation))]
    characters, length, count = Counter(text.casefold()), max(len(text), 1), max(len(words), 1)
    return [
        len(text),
        len(words),
        sum(map(len, words)) / count,
        sum(len(word) <= _SHORT_WORD for word in words),
        sum(map(str.isdigit, text)) / length,
        sum(map(str.isupper, text)) / length,
        sum(times == 1 for times in Counter(words).values()) / count,
        *(characters[character] / length for character in string.ascii_lowercase + string.digits + _PUNCTUATION),
    ]


@dataclass(frozen=True)
class Features:
    """`kind` is "stylometric", "ngrams" or "tfidf"."""

    kind: str
    vocabulary: list[str] = field(default_factory=list)
    idf: list[float] = field(default_factory=list)

    @classmethod
    def fit(cls, kind: str, texts: Sequence[str]) -> Self:
        if kind == "ngrams":
            counter = CountVectorizer(max_features=_NGRAMS, **_CHARACTER_NGRAMS).fit(texts)
            return cls(kind, counter.get_feature_names_out().tolist())
        if kind == "tfidf":
            weigher = TfidfVectorizer(max_features=_TFIDF_TERMS, **_WORD_NGRAMS).fit(texts)
            return cls(kind, weigher.get_feature_names_out().tolist(), weigher.idf_.tolist())
        return cls(kind)

    @cached_property
    def _vectorizer(self) -> CountVectorizer:
        if self.kind == "ngrams":
            return CountVectorizer(vocabulary=self.vocabulary, **_CHARACTER_NGRAMS)
        weigher = TfidfVectorizer(vocabulary=self.vocabulary, **_WORD_NGRAMS)
        weigher.idf_ = np.array(self.idf)
        return weigher

    def __call__(self, texts: Sequence[str]) -> Any:
        """A row a text; sparse for TF-IDF."""
        if self.kind == "stylometric":
            return np.array(list(map(stylometry, texts)))
        counts = self._vectorizer.transform(texts)
        return counts if self.kind == "tfidf" else counts.toarray() / [[max(len(text), 1)] for text in texts]

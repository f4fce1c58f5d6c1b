"""Setting rows aside by source document, so that no version of a held-out text is trained on."""

import numpy as np
from numpy.typing import NDArray

from .corpus import Corpus


def document_ids(corpus: Corpus, group_column: str) -> NDArray[np.int64]:
    """One number for each source document. Rows without a group are told apart by their text."""
    groups = corpus.columns.get(group_column, [""] * len(corpus))
    ids: dict[tuple[str, str], int] = {}
    keys = ((group, "" if group else text) for group, text in zip(groups, corpus.texts, strict=True))
    return np.array([ids.setdefault(key, len(ids)) for key in keys], dtype=np.int64)


def hold_out(
    documents: NDArray[np.int64], wanted: NDArray[np.bool_], count: int, random: np.random.Generator
) -> NDArray[np.bool_]:
    """A mask of whole documents, drawn at random, that hold as near to `count` wanted rows as fit."""
    sizes = np.bincount(documents, weights=wanted).astype(int)
    chosen = np.zeros(len(sizes), dtype=bool)
    for document in random.permutation(np.flatnonzero(sizes)):
        if sizes[document] <= count:
            chosen[document] = True
            count -= sizes[document]
    return chosen[documents]

"""Labelled texts in memory."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..errors import InputError
from .labels import fold, label_ids
from .tables import check_texts

logger = logging.getLogger(__name__)

Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Corpus:
    """Texts, their classes' ids, and any further columns as folded strings. `unused` ones do not shape a run."""

    texts: NDArray[np.object_]
    labels: NDArray[np.int64]
    columns: Mapping[str, NDArray[np.object_]]
    unused: frozenset[str] = frozenset()

    @classmethod
    def from_table(
        cls,
        table: pa.Table,
        labels: Sequence[str],
        text_column: str = "text",
        label_column: str = "label",
        label_map: Mapping[str, str] | None = None,
    ) -> Self:
        check_texts(table, text_column)
        columns = table.to_pydict()
        texts, values = columns[text_column], columns[label_column]
        kept = [row for row, text in enumerate(texts) if text and not text.isspace()]
        if not kept:
            raise InputError(f"The column {text_column!r} holds no text.")
        if skipped := sum(bool(fold(value)) for value in values) - sum(bool(fold(values[row])) for row in kept):
            logger.warning("Left out %d rows that have a label and no text.", skipped)
        return cls(
            np.array([texts[row] for row in kept], dtype=object),
            label_ids((values[row] for row in kept), labels, label_map or {}),
            {
                name: np.array([fold(column[row]) for row in kept], dtype=object)
                for name, column in columns.items()
                if name != text_column
            },
        )

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Rows | NDArray[np.bool_]) -> Corpus:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Corpus(self.texts[rows], self.labels[rows], columns, self.unused)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.labels.tobytes())
        for column in (self.texts, *(column for name, column in self.columns.items() if name not in self.unused)):
            for value in column:
                digest.update(" ".join(value.split()).encode(errors="replace") + b"\0")
        return digest.hexdigest()

"""Reading a label as people write it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, suggest

HUMAN = "human"


def fold(name: object) -> str:
    """The form in which names of columns, labels and experts are compared."""
    if isinstance(name, float) and name.is_integer():
        name = int(name)
    return "" if name is None else str(name).strip().casefold()


def human_index(labels: Sequence[str]) -> int | None:
    return next((index for index, label in enumerate(labels) if fold(label) == HUMAN), None)


def label_ids(values: Iterable[object], labels: Sequence[str], label_map: Mapping[str, str]) -> NDArray[np.int64]:
    """Each value's position in `labels`. A value is a key of `label_map`, a label, or a label's position."""
    ids = {fold(label): index for index, label in enumerate(labels)}
    if unknown := [target for target in label_map.values() if fold(target) not in ids]:
        raise InputError(f"label_map leads to {unknown[0]!r}, which is not one of the labels {', '.join(labels)}.")
    positions = {form: index for index in range(len(labels)) for form in (f"{index}", f"{index}.0")}
    lookup = positions | ids | {fold(value): ids[fold(target)] for value, target in label_map.items()}
    found = []
    for row, value in enumerate(values, start=1):
        if not fold(value):
            raise InputError(f"Text number {row} has no label. Give it one of {', '.join(labels)}, or remove the row.")
        if fold(value) not in lookup:
            raise InputError(
                f"Text number {row} has the unknown label {str(value)[:60]!r}; the labels are {', '.join(labels)}."
                f"{suggest(fold(value), labels)} Correct it, name your own with --labels, or use label_map."
            )
        found.append(lookup[fold(value)])
    return np.array(found, dtype=np.int64)

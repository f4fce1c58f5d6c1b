"""Reading a label as people write it."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..configuration_roberta_mod import DEFAULT_LABELS
from ..errors import InputError, suggest

HUMAN = "human"
MACHINE = "machine"

# What other detectors and corpora call the classes, in lower case and with spaces between the words.
_SYNONYMS = {
    HUMAN: ("real", "human written"),
    MACHINE: ("fake", "ai", "llm", "chatgpt", "ai generated"),
    "generated": ("machine generated", "machine humanized", "machine written machine humanized"),
    "paraphrased": ("machine paraphrased", "machine polished", "human written machine polished"),
    "translated": ("machine translated",),
}
MEANINGS = {
    "human": "written by a person",
    "machine": "written, rewritten or translated by a machine",
    "generated": "written by a model",
    "paraphrased": "a person's text, rewritten by a model",
    "translated": "a person's text, translated into English by a machine",
}


def fold(name: object) -> str:
    """The form in which names of columns, labels and experts are compared."""
    if isinstance(name, float) and name.is_integer():
        name = int(name)
    return "" if name is None else str(name).strip().casefold()


def standard_name(label: object, label_map: Mapping[str, str]) -> str:
    """Our name for a class that others may call otherwise; any other name, folded."""
    name = fold({fold(key): target for key, target in label_map.items()}.get(fold(label), label))
    words = " ".join(re.findall(r"[^\W_]+", name))
    return next((ours for ours, theirs in _SYNONYMS.items() if words in theirs), name)


def human_index(labels: Sequence[str]) -> int | None:
    return next((index for index, label in enumerate(labels) if fold(label) == HUMAN), None)


def written_positions(count: int) -> dict[str, int]:
    """A class's number as a table holds it: "1", or "1.0" from a column of floats."""
    return {form: index for index in range(count) for form in (f"{index}", f"{index}.0")}


def label_ids(values: Iterable[object], labels: Sequence[str], label_map: Mapping[str, str]) -> NDArray[np.int64]:
    """Each value's position in `labels`. A value is a key of `label_map`, a label, or a label's position.

    Where the labels are human and machine, each of the three machine classes is machine.
    """
    ids = {fold(label): index for index, label in enumerate(labels)}
    if unknown := [target for target in label_map.values() if fold(target) not in ids]:
        raise InputError(f"label_map leads to {unknown[0]!r}, which is not one of the labels {', '.join(labels)}.")
    lookup = written_positions(len(labels))
    if ids.keys() == {HUMAN, MACHINE}:
        lookup |= dict.fromkeys(DEFAULT_LABELS, ids[MACHINE])
    lookup |= ids | {fold(value): ids[fold(target)] for value, target in label_map.items()}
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

"""A model's predictions beside the truth, in the classes that both have."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..configuration_roberta_mod import DEFAULT_LABELS
from ..data.labels import HUMAN, MACHINE
from ..errors import InputError, suggest
from .metrics import Flags, Floats, Integers, class_levels, score_levels
from .predictions import Predictions


def check_labels(labels: pd.Series, model_labels: list[str]) -> None:
    known = list(dict.fromkeys([*DEFAULT_LABELS, MACHINE, *model_labels]))
    for label in labels.unique():
        if label not in known:
            raise InputError(
                f"The data has the unknown label {label[:60]!r}; the labels are {', '.join(known)}."
                f"{suggest(label, known)} Correct it, or say what it means with --label-map NAME=LABEL."
            )


@dataclass(frozen=True)
class Task:
    """The rows under `classes`, and under the binary view of human against all else."""

    classes: list[str]
    truth: Integers
    probabilities: Floats
    predicted: Integers
    levels: Integers
    is_machine: Flags
    says_machine: Flags
    machine_levels: Integers
    flagged: Flags | None
    has_probabilities: bool

    @classmethod
    def of(cls, labels: pd.Series, model: Predictions) -> Task:
        """In the model's classes if it has all of the data's; otherwise human against machine."""
        is_machine, says_machine, score = (labels != HUMAN).to_numpy(), model.says_machine, model.machine_score
        classes, probabilities = model.labels, model.scores.probabilities
        if set(labels.unique()) <= set(classes):
            truth, predicted = pd.Index(classes).get_indexer(labels), probabilities.argmax(axis=1)
        else:
            probabilities = np.column_stack([probabilities[:, classes.index(HUMAN)], score])
            classes, truth, predicted = [HUMAN, MACHINE], is_machine.astype(np.int64), says_machine.astype(np.int64)
        return cls(
            classes,
            truth,
            probabilities,
            predicted,
            class_levels(probabilities),
            is_machine,
            says_machine,
            score_levels(score),
            model.scores.flagged,
            has_probabilities=bool(probabilities.min() >= 0),
        )

    @property
    def confidence(self) -> Floats:
        return self.probabilities[np.arange(len(self.predicted)), self.predicted]

"""One model's figures over all rows, with intervals. A figure that the rows cannot support is None."""

from typing import Any

import numpy as np
import pandas as pd

from .metrics import (
    Curve,
    Floats,
    Integers,
    calibration_error,
    class_curves,
    confusion_matrix,
    equal_class_map,
    f1_scores,
    mean,
)
from .task import Task

# The false-positive rates reported, and the human texts that each needs: enough to expect three false alarms.
RATES = {"tpr_at_1%_fpr": (0.01, 300), "tpr_at_0.1%_fpr": (0.001, 3000)}


def figures(task: Task, weights: Floats) -> dict[str, float | None]:
    curves = class_curves(task.truth, task.levels, weights).values()
    binary = Curve.of(task.machine_levels, task.is_machine, weights)
    result = {
        "map": mean([curve.average_precision() for curve in curves]),
        "auroc": mean([curve.auroc() for curve in curves]),
        "map_equal_classes": equal_class_map(task.truth, task.levels, weights),
        "binary_auroc": binary.auroc() if binary else None,
        "binary_ap": binary.average_precision() if binary else None,
    }
    humans = np.count_nonzero(~task.is_machine)
    result |= {key: binary.recall_at(rate) if binary and humans >= n else None for key, (rate, n) in RATES.items()}

    decisions: dict[str, float | None] = dict.fromkeys(
        ["accuracy", "f1", "calibration_error", "binary_accuracy", "binary_f1"]
    )
    if task.has_probabilities:
        confusion = confusion_matrix(task.truth, task.predicted, len(task.classes), weights)
        two_way = confusion_matrix(task.is_machine.astype(np.int64), task.says_machine.astype(np.int64), 2, weights)
        decisions |= {
            "accuracy": float(confusion.trace() / confusion.sum()),
            "f1": mean(list(f1_scores(confusion).values())),
            "calibration_error": calibration_error(task.confidence, task.predicted == task.truth, weights),
            "binary_accuracy": float(two_way.trace() / two_way.sum()),
            "binary_f1": f1_scores(two_way).get(1),
        }
    return result | decisions | flagged_shares(task, slice(None), weights)


def flagged_shares(task: Task, rows: Integers | slice, weights: Floats) -> dict[str, float | None]:
    sides = {"human_flagged": weights * ~task.is_machine[rows], "machine_flagged": weights * task.is_machine[rows]}
    return {
        key: float(np.average(task.flagged[rows], weights=side)) if task.flagged is not None and side.any() else None
        for key, side in sides.items()
    }


def document_numbers(rows: pd.DataFrame) -> Integers:
    """A row without a group is a document of its own."""
    numbers, groups = pd.factorize(rows["group"])
    own = np.where(rows["group"] == "", len(groups) + np.arange(len(rows)), numbers)
    return np.unique(own, return_inverse=True)[1]


def intervals(task: Task, documents: Integers, resamples: int) -> dict[str, list[float]]:
    """95% percentile intervals. Versions of one document err together, so documents are resampled, not rows."""
    random, count = np.random.default_rng(0), int(documents.max()) + 1
    draws = []
    for _ in range(resamples):
        times_drawn = np.bincount(random.integers(count, size=count), minlength=count)
        draws.append(figures(task, times_drawn[documents].astype(np.float64)))
    table = pd.DataFrame(draws, dtype=float).dropna(axis="columns", how="all")
    return {key: table[key].quantile([0.025, 0.975]).tolist() for key in table}


def summarize(task: Task, documents: Integers, resamples: int) -> dict[str, Any]:
    ones = np.ones(len(task.truth))
    curves = class_curves(task.truth, task.levels, ones)
    confusion = confusion_matrix(task.truth, task.predicted, len(task.classes), ones)
    per_class = {
        task.classes[index]: {
            "rows": int(confusion[index].sum()),
            "ap": curves[index].average_precision() if index in curves else None,
            "auroc": curves[index].auroc() if index in curves else None,
            "f1": f1 if task.has_probabilities else None,
            "flagged": None if task.flagged is None else float(task.flagged[task.truth == index].mean()),
        }
        for index, f1 in f1_scores(confusion).items()
    }
    return {
        "classes": task.classes,
        "missing_classes": [name for name in task.classes if name not in per_class],
        **figures(task, ones),
        "intervals": intervals(task, documents, resamples),
        "per_class": per_class,
        "confusion": confusion.astype(int).tolist() if task.has_probabilities else None,
    }

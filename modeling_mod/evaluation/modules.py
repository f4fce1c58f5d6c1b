"""mAP and AUROC as `evaluate` modules. They need no network: make a new one for each computation."""

from collections.abc import Callable
from typing import Any, ClassVar

import datasets
import numpy as np

import evaluate

from ..errors import InputError
from .metrics import Curve, class_curves, class_levels, equal_class_weights, mean


class _OneAgainstTheRest(evaluate.Metric):
    key: ClassVar[str]
    measure: ClassVar[Callable[[Curve], float]]

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"keep_in_memory": True, **options})

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description=self.__doc__,
            citation="",
            inputs_description="predictions: a score for each class. references: the true class. "
            "equal_classes: weight the classes to equal size.",
            # float32 would merge confident scores into ties.
            features=datasets.Features(
                predictions=datasets.Sequence(datasets.Value("float64")), references=datasets.Value("int64")
            ),
        )

    def _compute(self, predictions: Any, references: Any, equal_classes: bool = False) -> dict[str, Any]:
        scores, labels = np.array(list(predictions), dtype=np.float64), np.array(list(references), dtype=np.int64)
        if not np.isfinite(scores).all() or labels.min() < 0 or labels.max() >= scores.shape[1]:
            raise InputError(f"Give finite scores, and references from 0 to {scores.shape[1] - 1}.")
        weights = equal_class_weights(labels) if equal_classes else np.ones(len(labels))
        curves = class_curves(labels, class_levels(scores), weights)
        values = {index: type(self).measure(curve) for index, curve in curves.items()}
        missing = [index for index in range(scores.shape[1]) if index not in labels]
        return {self.key: mean(list(values.values())), "per_class": values, "missing_classes": missing}


class MeanAveragePrecision(_OneAgainstTheRest):
    """The mean of each class's average precision against the rest. Absent classes are named and left out."""

    key = "map"
    measure = Curve.average_precision


class AUROC(_OneAgainstTheRest):
    """The mean of each class's area under the ROC curve against the rest. Absent classes are named and left out."""

    key = "auroc"
    measure = Curve.auroc

"""A logistic regression as plain arrays, so that it is stored without pickle."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.extmath import softmax


@dataclass(frozen=True)
class Regression:
    weight: NDArray[np.float64]
    bias: NDArray[np.float64]

    @classmethod
    def fit(cls, features: Any, labels: NDArray[np.int64], weights: NDArray[np.float64], *, standardize: bool) -> Self:
        """With the paper's L2 penalty, cost and tolerance. `weights` sum to 1."""
        scaler = StandardScaler(with_mean=standardize, with_std=standardize).fit(features)
        model = LogisticRegression(tol=1e-4, max_iter=1000)
        model.fit(scaler.transform(features), labels, sample_weight=weights * len(labels))
        weight, bias = model.coef_, model.intercept_
        if standardize:
            weight = weight / scaler.scale_
            bias = bias - weight @ scaler.mean_
        if len(model.classes_) == 2:
            weight, bias = np.vstack([0 * weight, weight]), np.append(0, bias)
        return cls(np.ascontiguousarray(weight), bias)

    def __call__(self, features: Any) -> NDArray[np.float64]:
        return softmax(features @ self.weight.T + self.bias)

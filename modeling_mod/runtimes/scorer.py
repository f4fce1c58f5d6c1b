"""The seam between models and everything that uses them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .encoding import TextEncoder


@dataclass(frozen=True)
class Scores:
    """
    Attributes:
        probabilities: (n, classes).
        expert_weights: (n, experts), with 0 for an expert not consulted. A model without experts has no columns.
        flagged: (n,), from a model that has calibrated thresholds.
        token_logits: For each sequence (tokens, classes), from a model that can tell each token's part in its logits.
    """

    probabilities: NDArray[np.float64]
    expert_weights: NDArray[np.float64]
    flagged: NDArray[np.bool_] | None = None
    token_logits: list[NDArray[np.float32]] | None = None


class Scorer(Protocol):
    """Any detector, as evaluation sees it."""

    labels: Sequence[str]
    expert_names: Sequence[str]

    def score(self, texts: Sequence[str], max_tokens: int | None = None) -> Scores: ...


class TokenScorer(Protocol):
    """A model on some runtime, which scores sequences of up to `encoder.window` tokens."""

    labels: Sequence[str]
    expert_names: Sequence[str]
    encoder: TextEncoder
    fingerprint: str

    def score_tokens(self, sequences: Sequence[Sequence[int]]) -> Scores: ...

"""The seam between models and everything that uses them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .encoding import TextEncoder


@dataclass(frozen=True)
class Scores:
    """`probabilities` is (n, classes). `expert_weights` is (n, experts), with 0 for an expert not consulted."""

    probabilities: NDArray[np.float64]
    expert_weights: NDArray[np.float64]


class TokenScorer(Protocol):
    """A model on some runtime, which scores sequences of up to `encoder.window` tokens."""

    labels: Sequence[str]
    expert_names: Sequence[str]
    encoder: TextEncoder
    fingerprint: str

    def score_tokens(self, sequences: Sequence[Sequence[int]]) -> Scores: ...

"""The hybrid as a scorer of tokens, so that it reads the same normalised windows as a mixture does."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import PreTrainedTokenizerFast

from ..runtimes.encoding import TextEncoder
from ..runtimes.pytorch import PyTorchScorer
from ..runtimes.scorer import Scores
from ..weights_roberta_mod import fingerprint
from .model import STACK, Hybrid


class HybridScorer:
    def __init__(
        self,
        hybrid: Hybrid,
        tokenizer: PreTrainedTokenizerFast,
        device: str | torch.device | None = None,
        precision: str = "auto",
    ) -> None:
        self._hybrid = hybrid
        self._roberta = None if hybrid.roberta is None else PyTorchScorer(hybrid.roberta, tokenizer, device, precision)
        self.labels: Sequence[str] = hybrid.labels
        self.expert_names: Sequence[str] = self._roberta.expert_names if self._roberta else []
        self.encoder = TextEncoder(tokenizer, hybrid.max_tokens)
        own = fingerprint({name: torch.tensor(array) for name, array in hybrid.arrays().items()})
        self.fingerprint = own + (self._roberta.fingerprint if self._roberta else "")

    def score_members(self, sequences: Sequence[Sequence[int]]) -> Scores:
        """The members' probabilities side by side."""
        texts = self.encoder.decode(sequences)
        columns = [self._hybrid.regressions[features.kind](features(texts)) for features in self._hybrid.features]
        if self._roberta is None:
            return Scores(np.hstack(columns), np.zeros((len(texts), 0)))
        roberta = self._roberta.score_tokens(sequences)
        return Scores(np.hstack([*columns, roberta.probabilities]), roberta.expert_weights)

    def score_tokens(self, sequences: Sequence[Sequence[int]]) -> Scores:
        members, stack = self.score_members(sequences), self._hybrid.regressions.get(STACK)
        return members if stack is None else Scores(stack(members.probabilities), members.expert_weights)

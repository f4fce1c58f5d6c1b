"""Binoculars (Hans et al., 2024): a text's log perplexity over the cross-entropy between two causal models."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from ..data.labels import HUMAN, MACHINE
from ..errors import InputError
from ..runtimes.hardware import best_device
from ..runtimes.scorer import Scores

_LONGEST = 512
# Most ratios lie within 0.2 of a good threshold.
_STEEPNESS = 20


class Binoculars:
    """The ratio is lower for machines. A good `threshold` depends on the pair; without one the scores only rank."""

    labels: Sequence[str] = (HUMAN, MACHINE)
    expert_names: Sequence[str] = ()

    def __init__(self, observer: str, performer: str, threshold: float | None = None) -> None:
        self.threshold, self.device = threshold, best_device()
        self.tokenizer, other = (
            AutoTokenizer.from_pretrained(n, trust_remote_code=False) for n in (observer, performer)
        )
        if self.tokenizer.get_vocab() != other.get_vocab():
            raise InputError(f"Binoculars needs two models with one tokenizer, and {observer} and {performer} differ.")
        dtype = "auto" if self.device.type == "cuda" else torch.float32
        self.models = [
            AutoModelForCausalLM.from_pretrained(name, trust_remote_code=False, use_safetensors=True, dtype=dtype)
            for name in (observer, performer)
        ]
        for model in self.models:
            model.to(self.device)
        self.longest = min(_LONGEST, *(getattr(m.config, "max_position_embeddings", _LONGEST) for m in self.models))

    @torch.inference_mode()
    def ratio(self, text: str, max_tokens: int | None = None) -> float:
        ids = self.tokenizer(text, truncation=True, max_length=min(max_tokens or self.longest, self.longest)).input_ids
        if len(ids) < 2:
            # No token can be predicted, so the text is as surprising as expected.
            return 1.0
        tokens = torch.tensor(ids, device=self.device)
        observer, performer = (
            model(tokens[None], use_cache=False).logits[0, :, : len(self.tokenizer)].float() for model in self.models
        )
        surprise = torch.nn.functional.cross_entropy(performer[:-1], tokens[1:])
        return float(surprise / torch.nn.functional.cross_entropy(performer, observer.softmax(dim=-1)))

    def score(self, texts: Sequence[str], max_tokens: int | None = None) -> Scores:
        ratios = np.array([self.ratio(text, max_tokens) for text in texts])
        machine = -ratios if self.threshold is None else 1 / (1 + np.exp(_STEEPNESS * (ratios - self.threshold)))
        return Scores(np.column_stack([1 - machine, machine]), np.zeros((len(texts), 0)))

"""Any sequence classifier, run as its makers run it: in fp32, with its own tokenizer, cut at its longest input."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from ..data.labels import HUMAN, MACHINE
from ..runtimes.batching import batches_by_length
from ..runtimes.hardware import best_device
from ..runtimes.scorer import Scores


class HubClassifier:
    """A model with a single logit is read as the log odds of machine."""

    def __init__(self, name_or_path: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name_or_path, trust_remote_code=False)
        self.model = AutoModelForSequenceClassification.from_pretrained(
            name_or_path, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
        ).to(best_device())
        config = self.model.config
        names = [config.id2label[index] for index in range(config.num_labels)]
        self.labels: Sequence[str] = names if len(names) > 1 else [HUMAN, MACHINE]
        self.expert_names: Sequence[str] = []
        self.longest = self.tokenizer.model_max_length
        if self.longest > (positions := getattr(config, "max_position_embeddings", self.longest)):
            # The tokenizer states no limit. RoBERTa keeps two of its positions for padding.
            self.longest = positions - 2

    @torch.inference_mode()
    def score(self, texts: Sequence[str], max_tokens: int | None = None) -> Scores:
        ids = self.tokenizer(list(texts), truncation=True, max_length=min(max_tokens or self.longest, self.longest))
        sequences = ids["input_ids"]
        can_pad = self.tokenizer.pad_token_id is not None and self.model.config.pad_token_id is not None
        batches = batches_by_length(sequences, self.model.device.type) if can_pad else [[n] for n in range(len(texts))]
        probabilities = np.zeros((len(texts), len(self.labels)))
        for rows in batches:
            inputs = self.tokenizer.pad({"input_ids": [sequences[row] for row in rows]}, can_pad, return_tensors="pt")
            logits = self.model(**inputs.to(self.model.device)).logits.cpu().double()
            if logits.shape[1] == 1:
                logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
            probabilities[rows] = logits.softmax(dim=-1).numpy()
        return Scores(probabilities, np.zeros((len(texts), 0)))

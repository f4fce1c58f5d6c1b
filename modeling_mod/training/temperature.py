"""Scaling the heads so that probabilities mean what they say, through `pipeline` as well."""

from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast

from ..data.corpus import Corpus
from ..data.labels import fold
from ..evaluation.metrics import equal_class_weights
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.encoding import TextEncoder
from .inference import collect
from .optimizers import minimize
from .settings import Settings

# The pull towards no change, times the number of rows. A few rows, all right, would ask for any scale.
_PRIOR = 2.0


def row_weights(labels: np.ndarray, settings: Settings) -> np.ndarray:
    """They sum to 1, and give each class its share of `class_shares`, or an equal one."""
    shares = {fold(label): share for label, share in settings.class_shares.items()}
    weights = equal_class_weights(labels) * np.array([shares.get(fold(name), 1) for name in settings.labels])[labels]
    return weights / weights.sum()


def fit_temperature(
    accelerator: Accelerator,
    model: RobertaMoDForSequenceClassification,
    encoder: TextEncoder,
    rows: Corpus,
    settings: Settings,
    expert: int | None = None,
) -> None:
    """One scale, and a bias for each class, by maximum likelihood on rows that were not trained on.

    With `expert`, for that one alone.
    """
    length = min(encoder.window, encoder.text_tokens(settings.max_tokens))
    tokens = [encoding.ids[:length] for encoding in encoder.encode(rows.texts.tolist())]
    expert_ids = None if expert is None else torch.full((len(rows),), expert)
    logits, gates = collect(accelerator, model, encoder, tokens, expert_ids, ["logits", "routing_weights"])
    labels, weights = torch.from_numpy(rows.labels), torch.from_numpy(row_weights(rows.labels, settings))
    # The logarithm of the scale, then the biases.
    values = torch.zeros(1 + logits.shape[1], requires_grad=True)

    def objective() -> torch.Tensor:
        # A head's bias reaches the logits through its gate weight.
        scaled = values[0].exp() * logits + gates.sum(dim=1, keepdim=True) * values[1:]
        loss = torch.nn.functional.cross_entropy(scaled, labels, reduction="none") @ weights.float()
        return loss + _PRIOR / len(labels) * values.square().sum()

    minimize(objective, [values], 100)
    fitted = broadcast(values.detach().to(accelerator.device))
    with torch.no_grad():
        for head in model.heads if expert is None else [model.heads[expert]]:
            output: Any = getattr(head, "out_proj", head)
            output.weight.mul_(fitted[0].exp())
            output.bias.mul_(fitted[0].exp()).add_(fitted[1:])

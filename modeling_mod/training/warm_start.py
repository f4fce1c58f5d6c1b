"""Good first weights for the heads, the experts and the gate: minutes of steps saved by a logistic regression."""

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import nn

from ..data.corpus import Rows
from ..data.sampling import draw_balanced
from ..layers_roberta_mod import StandardizedLinear
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.encoding import TextEncoder
from .batches import crop_rows, generator
from .dataset import TrainingData, within_trial
from .inference import collect
from .optimizers import minimize
from .settings import Settings

# The L2 penalty times the number of rows, for up to that many features.
_PRIOR, _USUAL_FEATURES = 100.0, 768


def sample_features(
    accelerator: Accelerator,
    model: RobertaMoDForSequenceClassification,
    data: TrainingData,
    encoder: TextEncoder,
    settings: Settings,
    field: str,
) -> tuple[Rows, torch.Tensor]:
    """Training rows, and what the first expert's head or the gate reads of each."""
    random = generator(settings.seed, field)
    count = min(within_trial(settings, settings.start_rows), len(data.train))
    rows = draw_balanced(np.arange(len(data.train)), data.train.labels, data.weights, count, random)
    tokens = crop_rows(rows, data, encoder, settings, random)
    (features,) = collect(accelerator, model.roberta, encoder, tokens, torch.zeros(count, dtype=torch.long), [field])
    return rows, features.flatten(1)


def fit_linear(layer: StandardizedLinear, features: torch.Tensor, targets: np.ndarray | None) -> None:
    """Standardise the layer's input and, given targets, make it their logistic regression."""
    features = features.to(layer.weight.device)
    spread = features.std(dim=0, correction=0)
    layer.center.copy_(features.mean(dim=0))
    layer.scale.copy_(spread.clamp(min=0.1 * spread.median().item() or 1.0))
    if targets is not None:
        target = torch.from_numpy(targets).to(features.device)
        class_weights = 1 / torch.bincount(target, minlength=layer.out_features).clamp(min=1)
        penalty = _PRIOR * max(1, layer.in_features / _USUAL_FEATURES) ** 0.5 / len(features)
        layer.requires_grad_(True)
        nn.init.zeros_(layer.weight)

        def objective() -> torch.Tensor:
            loss = nn.functional.cross_entropy(layer(features), target, weight=class_weights)
            return loss + penalty * layer.weight.square().sum()

        minimize(objective, layer.parameters(), 60)
    # Devices may round differently, and the processes must start from equal weights.
    for tensor in layer.state_dict().values():
        tensor.copy_(broadcast(tensor))


def copy_first(modules: nn.ModuleList) -> None:
    for module in modules[1:]:
        module.load_state_dict(modules[0].state_dict())

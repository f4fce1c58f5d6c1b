"""One more expert in a trained mixture, and the gate's row for it."""

import copy

import torch
from accelerate.utils import broadcast
from torch.nn.functional import softplus

from ..layers_roberta_mod import StandardizedLinear
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from .optimizers import minimize

_STAND_INS = 5000
# The L2 penalty for each feature and unit of caution.
_PENALTY = 1e-4
# How far the old corpus's genres lie from its mean, as a root mean square over the standardised features.
_GENRE_SPREAD = 0.22


def with_new_expert(
    model: RobertaMoDForSequenceClassification, name: str, like: int
) -> RobertaMoDForSequenceClassification:
    """A mixture whose last expert is a copy of the expert `like`."""
    config, state = copy.deepcopy(model.config), model.state_dict()
    config.expert_names, config.num_experts = [*config.expert_names, name], config.num_experts + 1
    for stack in ("roberta.experts", "heads"):
        own = {key.removeprefix(f"{stack}.{like}."): key for key in state if key.startswith(f"{stack}.{like}.")}
        state |= {f"{stack}.{config.num_experts - 1}.{rest}": state[key] for rest, key in own.items()}
    for key in ("roberta.gate.weight", "roberta.gate.bias"):
        state[key] = torch.cat([state[key], state[key][like, None]])
    extended = RobertaMoDForSequenceClassification(config)
    extended.load_state_dict(state)
    extended.freeze_backbone()
    return extended.eval()


def stand_ins(own: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Standardised features like those of the corpus that the gate was trained on, of which it keeps no row.

    It does keep their mean and spread. They are taken to vary together as the new corpus's features do, and also
    towards it, since the old corpus may hold texts of that genre.
    """
    mean = own.mean(dim=0)
    mixes = torch.randn(_STAND_INS, len(own), generator=generator) @ (own - mean)
    genres = (
        torch.randn(_STAND_INS, 1, generator=generator)
        * mean
        * (_GENRE_SPREAD / mean.square().mean().sqrt()).clamp(max=0.5)
    )
    return mixes / mixes.std(dim=0).clamp(min=1e-6) + genres


def fit_last_row(gate: StandardizedLinear, features: torch.Tensor, caution: float, seed: int) -> None:
    """So that the last expert takes texts with such features, and leaves others to the rows that were there.

    `caution` is how much worse it is to take an old text than to miss a new one.
    """
    weight, bias = gate.weight.detach().cpu(), gate.bias.detach().cpu()
    own = (features - gate.center.cpu()) / gate.scale.cpu()
    others = stand_ins(own, torch.Generator().manual_seed(seed))
    row = torch.zeros(own.shape[1] + 1, requires_grad=True)
    rivals = [(rows @ weight[:-1].T + bias[:-1]).logsumexp(dim=1) for rows in (own, others)]

    def objective() -> torch.Tensor:
        leads = [rows @ row[:-1] + row[-1] - rival for rows, rival in zip((own, others), rivals, strict=True)]
        missed, taken = softplus(-leads[0]).mean(), softplus(leads[1]).mean()
        return missed + caution * (taken + _PENALTY * own.shape[1] * row[:-1].square().sum())

    minimize(objective, [row], 100)
    fitted = broadcast(row.detach().to(gate.weight.device))
    with torch.no_grad():
        gate.weight[-1], gate.bias[-1] = fitted[:-1], fitted[-1]

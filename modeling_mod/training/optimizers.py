"""The update rules, the schedule and the loss that keeps the gate from collapsing."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import nn

from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from .settings import Settings
from .stages import Stage

_RISE_SHARE = 0.05


class NormalizedDescent(torch.optim.Optimizer):
    """Eq. 5 and 6 of the paper: an expert steps the rate's length against its gradient; the gate does plain descent."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            moving = [parameter for parameter in group["params"] if parameter.grad is not None]
            norm = 1.0 if group["name"] == "gate" else float(nn.utils.get_total_norm([p.grad for p in moving]))
            if norm > 0:
                for parameter in moving:
                    parameter.add_(parameter.grad, alpha=-group["lr"] / norm)


def build_optimizer(
    model: RobertaMoDForSequenceClassification, stage: Stage, settings: Settings
) -> torch.optim.Optimizer:
    """Freeze what the stage does not train, and give each part that it does a group of its own."""
    body = model.roberta
    model.requires_grad_(True)
    model.freeze_backbone()
    if not stage.trains_shared:
        body.shared.requires_grad_(False)
    body.gate.requires_grad_(stage.is_routed)
    parts: dict[str, list[nn.Module]] = {"shared": [body.shared], "gate": [body.gate]}
    parts |= {f"expert {index}": [expert, model.heads[index]] for index, expert in enumerate(body.experts)}
    rates = {"gate": settings.gate_learning_rate}
    if (wider := model.config.head_features / model.config.hidden_size) > 1:
        # Each weight moves by about the rate, so a wider head's logits would stray further.
        for index in range(model.config.num_experts):
            parts[f"head {index}"] = [parts[f"expert {index}"].pop()]
            rates[f"head {index}"] = stage.learning_rate / wider**0.5
    groups = []
    for name, modules in parts.items():
        if parameters := [p for module in modules for p in module.parameters() if p.requires_grad]:
            rate = rates.get(name, stage.learning_rate)
            groups.append({"name": name, "params": parameters, "lr": rate, "peak_lr": rate})
    if settings.optimizer == "normalized":
        return NormalizedDescent(groups, {})
    return torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=model.device.type == "cuda" or None)


def set_rates(optimizer: torch.optim.Optimizer, step: int, steps: int) -> None:
    """A short linear rise, then a linear fall towards 0."""
    rise = max(1, round(steps * _RISE_SHARE))
    for group in optimizer.param_groups:
        group["lr"] = group["peak_lr"] * min((step + 1) / rise, (steps - step) / (steps - rise + 1))


def minimize(loss: Callable[[], torch.Tensor], parameters: Iterable[torch.Tensor], iterations: int) -> None:
    """In place, by L-BFGS, for the small regressions around the stages. No gradient is left behind."""
    solver = torch.optim.LBFGS(parameters, max_iter=iterations, line_search_fn="strong_wolfe")

    def objective() -> torch.Tensor:
        solver.zero_grad()
        value = loss()
        value.backward()
        return value

    solver.step(objective)
    solver.zero_grad()


def imbalance(router_logits: torch.Tensor, selected_experts: torch.Tensor) -> torch.Tensor:
    """The Switch Transformer's loss: 1 when the experts share the traffic evenly, more when few take it."""
    experts = router_logits.shape[1]
    traffic = torch.bincount(selected_experts.flatten(), minlength=experts) / selected_experts.numel()
    return experts * (traffic * router_logits.softmax(dim=-1).mean(dim=0)).sum()

"""Theorems 1 and 2 of the RoBERTa-MoD paper, on the data of its Definition 1: the test error P(y F(x) <= 0).

python -m benchmarks.theorems

As printed, the definition draws the data patch and the distracting patch alike, so no function can tell which is
which, and any errs a quarter of the time. Chen et al. (2022), whose proof the paper follows, add a patch that names
the cluster. Both versions are run.
"""

from dataclasses import dataclass

import torch
from torch import nn

from modeling_mod.training.optimizers import NormalizedDescent

CLUSTERS, DIMENSIONS, PATCHES, FILTERS = 4, 50, 4, 8
LABELS = torch.tensor([-2.0, -1.0, 1.0, 2.0])
NOISE = DIMENSIONS**-0.5


@dataclass(frozen=True)
class Sample:
    x: torch.Tensor
    y: torch.Tensor
    cluster: torch.Tensor


def draw(count: int, names_cluster: bool) -> Sample:
    features, centres = torch.eye(DIMENSIONS)[: 2 * CLUSTERS].chunk(2)
    cluster = torch.randint(CLUSTERS, (count,))
    other = (cluster + torch.randint(1, CLUSTERS, (count,))) % CLUSTERS
    y, epsilon = LABELS[torch.randint(len(LABELS), (2, count))]
    alpha, gamma, beta = 1 + torch.rand(3, count)
    x = NOISE * torch.randn(count, PATCHES, DIMENSIONS)
    x[:, 0], x[:, 1] = (y * alpha)[:, None] * features[cluster], (epsilon * gamma)[:, None] * features[other]
    if names_cluster:
        x[:, 2] = beta[:, None] * centres[cluster]
    return Sample(x[torch.arange(count)[:, None], torch.rand(count, PATCHES).argsort()], y, cluster)


class PatchDetector(nn.Linear):
    """Theorem 1's form: one function of each patch, summed. The activation is cubic, as in Chen et al."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x).pow(3).sum(dim=(1, 2))


class Mixture(nn.Module):
    """Eq. 1 and 2 with k = 1. One expert has all the filters of a mixture's, so that size explains nothing."""

    def __init__(self, experts: int) -> None:
        super().__init__()
        filters = FILTERS * CLUSTERS // experts
        self.experts = nn.ModuleList(PatchDetector(DIMENSIONS, filters, bias=False) for _ in range(experts))
        self.gate = nn.Parameter(torch.zeros(DIMENSIONS, experts))

    def forward(self, x: torch.Tensor, chosen: torch.Tensor | None = None) -> torch.Tensor:
        outputs = torch.stack([expert(x) for expert in self.experts], dim=1)
        if chosen is not None:
            return outputs.gather(1, chosen[:, None])[:, 0]
        logits = x.sum(dim=1) @ self.gate
        # Noise lets every expert be tried while the gate knows nothing.
        chosen = (logits + self.training * torch.rand_like(logits)).argmax(dim=1)
        return (logits.softmax(dim=1) * outputs).gather(1, chosen[:, None])[:, 0]


def error_rate(experts: int, names_cluster: bool, seed: int, steps: int = 300) -> float:
    """Algorithm 1: each expert on its own cluster, then all under the gate."""
    torch.manual_seed(seed)
    train, test, model = draw(2000, names_cluster), draw(20_000, names_cluster), Mixture(experts)
    for chosen, rate in ((train.cluster % experts, 0.003), (None, 0.001)):
        groups = [{"name": "expert", "params": expert.parameters(), "lr": rate} for expert in model.experts]
        optimizer = NormalizedDescent([*groups, {"name": "gate", "params": [model.gate], "lr": 0.3}], {})
        for _ in range(steps):
            optimizer.zero_grad()
            nn.functional.softplus(-train.y.sign() * model(train.x, chosen)).mean().backward()
            optimizer.step()
    return float((test.y * model.eval()(test.x) <= 0).float().mean())


def main() -> None:
    print("| data | one detector | mixture |\n|---|---|---|")
    for name, names_cluster in (("Definition 1 as printed", False), ("with a patch that names the cluster", True)):
        errors = [[error_rate(experts, names_cluster, seed) for seed in range(3)] for experts in (1, CLUSTERS)]
        print(f"| {name} | {' | '.join(f'{min(own):.1%} to {max(own):.1%}' for own in errors)} |")


if __name__ == "__main__":
    main()

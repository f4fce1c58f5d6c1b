"""Ways to sample and to mix experts, scored on sources that they did not train on. Only linear heads are trained.

python -m benchmarks.left_out CORPUS OUTPUT [--rows 14000] [--seeds 3]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn.functional import cross_entropy, softplus

from modeling_mod.configuration_roberta_mod import DEFAULT_LABELS
from modeling_mod.data.corpus import Rows
from modeling_mod.data.sampling import draw_balanced, length_bands, raked_weights, stratum_weights
from modeling_mod.evaluation.metrics import mean_average_precision
from modeling_mod.training.optimizers import imbalance

from .experiments import Experiments
from .frozen_features import read_features, spread_sample

# Each has all four classes.
FOLDS = (
    ("adadetect", "broken_telephone", "faid", "ghostbuster_human", "par3_candide", "raidar"),
    ("bbc_news", "docmt_llm", "hart", "imbd", "wmt_windows"),
    ("evobench", "glimpse", "l2r", "wmt21"),
)
_STEPS, _BATCH, _RATE, _PENALTY = 600, 256, 2e-3, 0.03
_WARMUP_SHARE, _LOAD_BALANCE = 0.5, 0.02
_FAMILIAR_SHARE = 0.15


@dataclass(frozen=True)
class Variant:
    """`mixture` is a training method, and `experts` the column that deals out the rows."""

    balance: str | None = "domain"
    neutralize: tuple[str, ...] = ()
    with_counts: bool = False
    pair_weight: float = 0.0
    mixture: str = "single"
    experts: str = "domain"


VARIANTS = {
    "one expert, `balance_column: domain`": Variant(),
    "only the classes balanced": Variant(balance=None),
    "`neutralize: [domain, length]`": Variant(None, ("domain", "length")),
    "`neutralize: [source, domain, length]`": Variant(None, ("source", "domain", "length")),
    "a loss on the differences between a document's versions": Variant(pair_weight=1.0),
    "stylometric and n-gram features as well": Variant(with_counts=True),
    **{f"MoD, experts by {name}": Variant(mixture="mod", experts=name) for name in ("domain", "source", "length")},
    "Avg, experts by domain": Variant(mixture="avg"),
    "MoE": Variant(mixture="moe"),
}


class Heads(nn.Module):
    """The mixture of the `fast` preset: linear experts under a gate that picks two."""

    def __init__(self, features: int, experts: int) -> None:
        super().__init__()
        self.common, self.gate = nn.Linear(features, len(DEFAULT_LABELS)), nn.Linear(features, experts)
        self.own = nn.Parameter(torch.zeros(experts, len(DEFAULT_LABELS), features + 1))
        nn.init.zeros_(self.common.weight)
        nn.init.normal_(self.gate.weight, std=0.002)

    def experts(self, features: torch.Tensor) -> torch.Tensor:
        own = torch.einsum("bf,ecf->bec", features, self.own[..., 1:]) + self.own[..., 0]
        return self.common(features).unsqueeze(1) + own

    def routed(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits, and the load-balancing loss."""
        weights, selected = (router_logits := self.gate(features)).softmax(dim=-1).topk(2)
        chosen = self.experts(features).take_along_dim(selected.unsqueeze(-1), dim=1)
        return (chosen * weights.unsqueeze(-1)).sum(dim=1), imbalance(router_logits, selected)

    def logits(self, features: torch.Tensor, mixture: str) -> torch.Tensor:
        if mixture in ("mod", "moe"):
            return self.routed(features)[0]
        return self.experts(features).mean(dim=1) if mixture == "avg" else self.common(features)


def drawn_rows(rows: pd.DataFrame, variant: Variant, random: np.random.Generator) -> Rows:
    """Balancing counts a row as often as it stands for one."""
    copies = np.repeat(np.arange(len(rows)), rows["stands_for"].round().astype(int))
    labels, weights = rows["class"].to_numpy()[copies], np.ones(len(copies))
    if variant.balance:
        weights = stratum_weights(labels, rows[variant.balance].to_numpy()[copies], 0.5)
    weights = raked_weights(weights, labels, [rows[name].to_numpy()[copies] for name in variant.neutralize])
    return copies[draw_balanced(np.arange(len(copies)), labels, weights, _STEPS * _BATCH, random)]


def other_versions(rows: pd.DataFrame, random: np.random.Generator) -> Rows:
    """For each row, another class of its document; or itself."""
    labels, partners = rows["class"].to_numpy(), np.arange(len(rows))
    for members in rows.groupby("group").indices.values():
        for row in members:
            if len(others := members[labels[members] != labels[row]]):
                partners[row] = random.choice(others)
    return partners


def fit(rows: pd.DataFrame, features: torch.Tensor, variant: Variant, seed: int) -> Heads:
    """Every variant takes the same number of steps."""
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    labels, corpora = torch.tensor(rows["class"].to_numpy()), torch.tensor(pd.factorize(rows[variant.experts])[0])
    heads, partners = Heads(features.shape[1], int(corpora.max()) + 1), torch.from_numpy(other_versions(rows, random))
    optimizer = torch.optim.Adam(heads.parameters(), _RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, _STEPS)
    for step, batch in enumerate(torch.from_numpy(drawn_rows(rows, variant, random)).split(_BATCH)):
        own, truth, done = features[batch], labels[batch], step / _STEPS
        if variant.mixture == "single" or (variant.mixture != "moe" and done < _WARMUP_SHARE):
            loss = cross_entropy(heads.common(own), truth)
        elif variant.mixture == "avg" or (variant.mixture == "mod" and done < (1 + _WARMUP_SHARE) / 2):
            loss = cross_entropy(heads.experts(own)[torch.arange(_BATCH), corpora[batch]], truth)
            loss = loss + cross_entropy(heads.gate(own), corpora[batch])
        else:
            logits, uneven = heads.routed(own)
            loss = cross_entropy(logits, truth) + _LOAD_BALANCE * uneven
        if variant.pair_weight:
            gaps, places = heads.common(own) - heads.common(features[partners[batch]]), torch.arange(_BATCH)
            margins = gaps[places, truth] - gaps[places, labels[partners[batch]]]
            loss = loss + variant.pair_weight * softplus(-margins).mean()
        optimizer.zero_grad()
        (loss + _PENALTY * (heads.common.weight.square().sum() + heads.own.square().sum())).backward()
        optimizer.step()
        schedule.step()
    return heads


def scores(rows: pd.DataFrame, features: torch.Tensor, variant: Variant, seed: int) -> Iterator[list[float]]:
    """For each fold, the mAP on its sources, and on documents set aside from the others."""
    documents, names = pd.factorize(rows["group"])
    is_aside = np.random.default_rng(seed).random(len(names))[documents] < _FAMILIAR_SHARE
    for fold in FOLDS:
        left_out = rows["source"].isin(fold).to_numpy()
        others = ~rows["group"].isin(rows["group"][left_out]).to_numpy()
        heads = fit(rows[others & ~is_aside], features[others & ~is_aside], variant, seed)
        probabilities = heads.logits(features, variant.mixture).detach().double().softmax(dim=-1).numpy()
        parts = (left_out, others & is_aside)
        yield [100 * mean_average_precision(rows["class"].to_numpy()[own], probabilities[own]) for own in parts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with train.parquet")
    parser.add_argument("output", type=Path)
    parser.add_argument("--rows", type=int, default=14_000)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    runs = Experiments(arguments.corpus, arguments.output)
    rows = spread_sample(runs.split("train"), arguments.rows)
    rows = rows.assign(length=length_bands(rows["text"]), **{"class": rows["label"].map(DEFAULT_LABELS.index)})
    neurons, counts = read_features(list(rows["text"]), runs.folder / f"features-{arguments.rows}")
    lines = []
    for name, variant in VARIANTS.items():
        features = torch.cat([neurons, counts], dim=1) if variant.with_counts else neurons
        # Seeds, folds, and the two kinds of rows.
        own = np.array([list(scores(rows, features, variant, seed)) for seed in range(arguments.seeds)])
        by_seed = own[..., 0].mean(axis=1)
        left_out = f"{by_seed.mean():.1f} ({by_seed.min():.1f}-{by_seed.max():.1f})"
        by_fold = " / ".join(f"{value:.1f}" for value in own[..., 0].mean(axis=0))
        lines.append([name, left_out, by_fold, f"{own[..., 1].mean():.1f}"])
    runs.report("left-out", ["mAP", "left-out sources", "by fold", "training sources"], lines)


if __name__ == "__main__":
    main()

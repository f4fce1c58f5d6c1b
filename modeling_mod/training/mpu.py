"""Multiscale positive-unlabelled training (Tian et al., 2024): a short machine text may hold no sign of its maker."""

import functools
import itertools

import numpy as np
import torch

from ..data.sentences import split_sentences

# That paper's settings.
LOSS_WEIGHT = 0.4
_HUMAN_TOKEN_SHARE = 0.2
_SENTENCE_DROPOUT = 0.25


def drop_sentences(text: str, random: np.random.Generator) -> str:
    sentences = split_sentences(text)
    return "".join(itertools.compress(sentences, random.random(len(sentences)) >= _SENTENCE_DROPOUT)) or text


@functools.cache
def human_prior(tokens: int) -> float:
    """The expected end of a walk on [0, 1] that starts at 1 and that each token moves up or down by 1 / `tokens`."""
    states = np.zeros(tokens + 1)
    states[-1] = 1
    for _ in range(tokens):
        moved = np.convolve(states, [1 - _HUMAN_TOKEN_SHARE, 0, _HUMAN_TOKEN_SHARE])
        states = moved[1:-1]
        states[[0, -1]] += moved[[0, -1]]
    return float(states @ np.linspace(0, 1, tokens + 1))


def mpu_loss(logits: torch.Tensor, labels: torch.Tensor, lengths: list[int], human: int) -> torch.Tensor:
    """The non-negative risk with the sigmoid loss. Human rows are the positives, and all others are unlabelled."""
    says_human = logits.float().softmax(dim=-1)[:, human]
    prior = says_human.new_tensor([human_prior(max(length, 1)) for length in lengths])
    is_human = labels == human

    def mean(values: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return values[rows].sum() / rows.sum().clamp(min=1)

    negatives_risk = mean(says_human, ~is_human) - mean(prior * says_human, is_human)
    return mean(prior * (1 - says_human), is_human) + negatives_risk.clamp(min=0)

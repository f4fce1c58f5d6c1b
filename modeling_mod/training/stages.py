"""What each method trains, on which rows, in which order."""

import math
from dataclasses import dataclass

import numpy as np

from ..data.corpus import Rows
from ..errors import InputError
from .dataset import TrainingData
from .settings import Settings

_STAGES = {"mod": ("warmup", "experts", "joint"), "avg": ("warmup", "experts")}
_DEFAULT_EPOCHS = {"warmup": 1.0, "experts": 0.5, "joint": 0.5}
_DEFAULT_RATES = {"lora": 4e-4, "full": 2e-5}
_RATE_AFTER_WARMUP = 0.25


@dataclass(frozen=True)
class Stage:
    """
    A step takes one batch from each of `corpora`. In the joint stage the gate routes it. In the others
    corpus m goes to expert `first_expert` + m, so a warm-up, with one corpus, trains the first for all to copy.
    """

    name: str
    steps: int
    learning_rate: float
    corpora: list[Rows]
    trains_shared: bool
    first_expert: int = 0

    @property
    def is_routed(self) -> bool:
        return self.name == "joint"


def plan_stages(settings: Settings, data: TrainingData, expert_kind: str, processes: int) -> list[Stage]:
    everything = [np.arange(len(data.train))]
    apart = [np.flatnonzero(data.train_experts == index) for index in range(len(data.expert_names))]
    names = _STAGES.get(settings.method, ("joint",))
    if settings.detectors:
        # The warm-up ends by copying one expert over the others.
        names = tuple(name for name in names if name != "warmup")
    stages: list[Stage] = []
    for name in names:
        own = getattr(settings, name)
        corpora = apart if name == "experts" else everything
        epochs = own.epochs
        if epochs is None:
            epochs = _DEFAULT_EPOCHS[name] if len(names) > 1 else sum(_DEFAULT_EPOCHS.values())
        rows_per_step = settings.batch_size * settings.gradient_accumulation * processes * len(corpora)
        steps = math.ceil(epochs * len(data.train) / rows_per_step) if own.steps is None else own.steps
        rate = settings.learning_rate or _DEFAULT_RATES[expert_kind]
        if stages and stages[0].name == "warmup":
            rate *= _RATE_AFTER_WARMUP
        if steps:
            trains_shared = name == "warmup" or (name == "joint" and settings.joint.train_shared)
            stages.append(
                Stage(name, min(steps, settings.max_steps or steps), own.learning_rate or rate, corpora, trains_shared)
            )
    if not stages:
        raise InputError(
            f"Every stage of the method {settings.method} has 0 steps. Give steps to {' or '.join(names)}."
        )
    return stages

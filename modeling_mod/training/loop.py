"""Algorithm 1 of the paper: one loop for every stage and method."""

import contextlib
import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch
from accelerate import Accelerator
from torch import nn
from tqdm.auto import tqdm

from ..data.labels import human_index
from ..errors import InputError
from ..evaluation.metrics import equal_class_weights, mean_average_precision
from ..layers_roberta_mod import StandardizedLinear
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.encoding import TextEncoder
from ..runtimes.pytorch import model_inputs
from . import mpu
from .batches import Batch, generator, stage_batches
from .dataset import TrainingData
from .inference import collect
from .optimizers import build_optimizer, imbalance, set_rates
from .settings import Settings
from .stages import Stage
from .state import State, optimizer_tensors, restore_optimizer, trained_weights
from .teacher import Teacher
from .warm_start import copy_first, fit_linear, sample_features

logger = logging.getLogger(__name__)


@dataclass
class TrainingLoop:
    accelerator: Accelerator
    model: RobertaMoDForSequenceClassification
    encoder: TextEncoder
    data: TrainingData
    settings: Settings
    stages: list[Stage]
    state: State
    teacher: Teacher | None = None

    def run(self) -> None:
        """Go on from wherever `state` stands."""
        self.model.load_state_dict(self.state.weights, strict=False)
        # Gradients are synchronised only through the wrapped model's forward.
        wrapped = self.accelerator.prepare(self.model)
        if self.accelerator.scaler and self.state.progress.scaler:
            self.accelerator.scaler.load_state_dict(self.state.progress.scaler)
        for stage in self.stages[self.state.progress.stage :]:
            if self.state.progress.step == 0:
                self._warm_start(stage)
            self._run_stage(stage, wrapped)
            self._finish(stage)

    def _run_stage(self, stage: Stage, wrapped: nn.Module) -> None:
        accelerator, settings, progress = self.accelerator, self.settings, self.state.progress
        optimizer = accelerator.prepare(build_optimizer(self.model, stage, settings))
        restore_optimizer(optimizer, self.state.optimizer)
        rank, processes = accelerator.process_index, accelerator.num_processes
        steps = stage_batches(stage, self.data, self.encoder, settings, progress.step, rank, processes)
        validate_every = max(math.ceil(stage.steps / settings.validations), self._steps_worth_a_validation(stage))
        with tqdm(
            steps, stage.name, stage.steps, initial=progress.step, disable=rank > 0, mininterval=1, smoothing=0.02
        ) as bar:
            for batches in bar:
                loss = self._step(stage, batches, wrapped, optimizer)
                progress.step += 1
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                self._track(stage, {"loss": loss})
                if progress.step % validate_every == 0 or progress.step == stage.steps:
                    self._validate(stage)
                if progress.stale >= settings.patience:
                    logger.info(
                        "%s: stopped early, after %d validations without a new best.", stage.name, progress.stale
                    )
                    break
                if progress.step % settings.save_every == 0:
                    self._save(optimizer_tensors(optimizer))

    def _steps_worth_a_validation(self, stage: Stage) -> int:
        """Validating more often than this would take longer than training."""
        rows_per_step = self.settings.batch_size * self.settings.gradient_accumulation * len(stage.corpora)
        return max(1, len(self.data.validation) // rows_per_step)

    def _step(self, stage: Stage, batches: list[Batch], wrapped: nn.Module, optimizer: torch.optim.Optimizer) -> float:
        accelerator, settings, step = self.accelerator, self.settings, self.state.progress.step
        # Dropout, too, depends only on the step.
        torch.manual_seed(
            generator(settings.seed, f"{stage.name} dropout", step, accelerator.process_index).integers(2**62)
        )
        wrapped.train()
        total = 0.0
        for batch in batches:
            with contextlib.nullcontext() if batch is batches[-1] else accelerator.no_sync(wrapped):
                loss, on_labels = self._losses(stage, batch, wrapped)
                accelerator.backward(loss / settings.gradient_accumulation)
            total += on_labels.item()
        if not math.isfinite(total) and accelerator.scaler is None:
            raise InputError(f"The loss became {total} at step {step + 1} of {stage.name}. Lower the learning rate.")
        if settings.optimizer == "adamw":
            accelerator.unscale_gradients(optimizer)
            for group in optimizer.param_groups:
                nn.utils.clip_grad_norm_(group["params"], settings.max_grad_norm)
        set_rates(optimizer, step, stage.steps)
        optimizer.step()
        optimizer.zero_grad()
        return total / len(batches)

    def _losses(self, stage: Stage, batch: Batch, wrapped: nn.Module) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss to descend, and the plain cross-entropy."""
        settings, teacher, device = self.settings, self.teacher, self.accelerator.device
        inputs, labels = model_inputs(self.encoder, batch.tokens, device), torch.from_numpy(batch.labels).to(device)
        expert_ids = None if stage.is_routed else torch.full_like(labels, stage.first_expert + batch.corpus)
        by_token = bool(teacher and teacher.token_weight)
        output = wrapped(**inputs, labels=labels, expert_ids=expert_ids, output_token_logits=by_token)
        loss = teacher.loss(inputs, output) if teacher else output.loss
        if stage.is_routed:
            loss = loss + settings.load_balance * imbalance(output.router_logits, output.selected_experts)
        if settings.method == "mpu" and (human := human_index(settings.labels)) is not None:
            loss = loss + mpu.LOSS_WEIGHT * mpu.mpu_loss(output.logits, labels, [*map(len, batch.tokens)], human)
        return loss, output.loss

    def _validate(self, stage: Stage) -> None:
        data, progress = self.data, self.state.progress
        length = min(self.encoder.window, self.encoder.text_tokens(self.settings.typical_tokens))
        tokens = [encoding.ids[:length] for encoding in self.encoder.encode(data.validation.texts.tolist())]
        experts = stage.first_expert + data.validation_experts % len(stage.corpora)
        expert_ids = None if stage.is_routed else torch.from_numpy(experts)
        logits, selected = collect(
            self.accelerator, self.model, self.encoder, tokens, expert_ids, ["logits", "selected_experts"]
        )
        labels = data.validation.labels
        losses = nn.functional.cross_entropy(logits, torch.from_numpy(labels), reduction="none")
        loss = float(losses.numpy() @ equal_class_weights(labels))
        record: dict[str, Any] = {
            "loss": loss,
            "map": mean_average_precision(labels, logits.double().softmax(-1).numpy()),
        }
        if stage.is_routed:
            traffic = torch.bincount(selected.flatten(), minlength=len(data.expert_names)) / selected.numel()
            record |= {
                f"traffic/{name}": share for name, share in zip(data.expert_names, traffic.tolist(), strict=True)
            }
        self._track(stage, {f"validation/{key}": value for key, value in record.items()})
        logger.info(
            "%s, step %d: validation %s",
            stage.name,
            progress.step,
            ", ".join(f"{k} {v:.3f}" for k, v in record.items()),
        )
        progress.history.append({"stage": stage.name, "step": progress.step, **record})
        progress.stale += 1
        if progress.best_loss is None or loss < progress.best_loss:
            progress.best_loss, progress.stale, self.state.best = loss, 0, trained_weights(self.model)

    def _track(self, stage: Stage, values: dict[str, float]) -> None:
        """Steps count on through the stages: some trackers drop a step that is lower than the last."""
        progress = self.state.progress
        step = progress.step + sum(earlier.steps for earlier in self.stages[: progress.stage])
        self.accelerator.log({f"{stage.name}/{key}": value for key, value in values.items()}, step=step)

    def _warm_start(self, stage: Stage) -> None:
        model, data, settings = self.model, self.data, self.settings
        if not settings.start_rows or settings.add_expert:
            return
        heads_are_new = self.state.progress.stage == 0 and not settings.detectors and not settings.initial_experts
        if heads_are_new and model.config.has_linear_head:
            logger.info("Fitting the heads to the pretrained features.")
            rows, features = sample_features(self.accelerator, model, data, self.encoder, settings, "expert_features")
            fit_linear(cast(StandardizedLinear, model.heads[0]), features, data.train.labels[rows])
            copy_first(model.heads)
        if stage.is_routed and model.config.num_experts > 1:
            logger.info("Fitting the gate to the shared features.")
            rows, features = sample_features(self.accelerator, model, data, self.encoder, settings, "gate_features")
            knows_corpora = settings.method == "mod" and settings.expert_column
            fit_linear(model.roberta.gate, features, data.train_experts[rows] if knows_corpora else None)

    def _finish(self, stage: Stage) -> None:
        self.model.load_state_dict(self.state.best, strict=False)
        if stage.name == "warmup":
            copy_first(self.model.roberta.experts)
            copy_first(self.model.heads)
        progress = self.state.progress
        progress.stage, progress.step, progress.best_loss, progress.stale = progress.stage + 1, 0, None, 0
        self.state.best = {}
        self._save({})

    def _save(self, optimizer: dict[str, torch.Tensor]) -> None:
        self.state.optimizer = optimizer
        if self.accelerator.is_main_process:
            self.state.weights = trained_weights(self.model)
            self.state.progress.scaler = self.accelerator.scaler.state_dict() if self.accelerator.scaler else {}
            self.state.save(Path(self.settings.output))

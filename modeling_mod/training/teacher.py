"""Distillation: a larger checkpoint reads each batch, and the model in training learns to say what it says."""

import torch
from torch.nn.functional import kl_div, mse_loss
from transformers import PreTrainedTokenizerFast

from ..detection.checkpoints import load_checkpoint
from ..errors import InputError
from ..hub.origins import locate_as_begun
from ..modeling_roberta_mod import RobertaMoDClassifierOutput, RobertaMoDForSequenceClassification
from ..runtimes.pytorch import PyTorchScorer
from .output_folder import unfinished_identity
from .settings import Settings

_SOFTENING = 2.0


class Teacher:
    def __init__(
        self,
        settings: Settings,
        student: RobertaMoDForSequenceClassification,
        tokenizer: PreTrainedTokenizerFast,
        device: torch.device,
    ) -> None:
        source = locate_as_begun(settings.teacher, unfinished_identity(settings).get("teacher"))
        model, own_tokenizer = load_checkpoint(source)
        if not isinstance(model, RobertaMoDForSequenceClassification):
            raise InputError(f"The teacher {settings.teacher} is a hybrid. Give its folder roberta, or a mixture.")
        if model.config.labels != student.config.labels:
            raise InputError(f"The teacher's labels are {', '.join(model.config.labels)}. Train with the same ones.")
        if own_tokenizer.get_vocab() != tokenizer.get_vocab() or model.config.max_tokens < student.config.max_tokens:
            raise InputError(f"The teacher {settings.teacher} cannot read the tokens of {settings.base_model}.")
        scorer = PyTorchScorer(model, own_tokenizer, device, "fp32" if settings.precision == "fp32" else "auto")
        self.model, self.fingerprint, self.share = scorer.model, scorer.fingerprint, settings.teacher_share
        has_token_logits = model.config.has_linear_head and student.config.has_linear_head
        self.token_weight = settings.teacher_token_weight * has_token_logits

    def loss(self, inputs: dict[str, torch.Tensor], student: RobertaMoDClassifierOutput) -> torch.Tensor:
        """The student's own loss, mixed with its distance from the teacher: on each text, and on each token."""
        with torch.no_grad():
            taught = self.model(**inputs, output_token_logits=bool(self.token_weight))
        own, wanted = ((output["logits"] / _SOFTENING).log_softmax(dim=-1) for output in (student, taught))
        distance = _SOFTENING**2 * kl_div(own, wanted, reduction="batchmean", log_target=True)
        if self.token_weight:
            mask = inputs["attention_mask"].unsqueeze(-1)
            own, wanted = (_relative(output["token_logits"]) * mask for output in (student, taught))
            distance = distance + self.token_weight * mse_loss(own, wanted) / wanted.square().mean().clamp(min=1e-6)
        return (1 - self.share) * student["loss"] + self.share * distance


def _relative(logits: torch.Tensor) -> torch.Tensor:
    """What all classes have in common changes no probability."""
    return logits - logits.mean(dim=-1, keepdim=True)

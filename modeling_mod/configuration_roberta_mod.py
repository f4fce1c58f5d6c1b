"""Settings of a mixture. This file travels with a checkpoint: it imports only its siblings."""

from typing import Any

from transformers import RobertaConfig

DEFAULT_LABELS = ("human", "generated", "paraphrased", "translated")
CHECKPOINT_FORMAT = 1

_CHOICES = {
    "expert_kind": ("lora", "full"),
    "routing": ("gate", "average"),
    "head": ("mean", "activations", "roberta"),
}


class RobertaMoDConfig(RobertaConfig):
    """A RoBERTa backbone's settings (`num_hidden_layers` is the depth kept), plus the mixture's.

    Args:
        num_experts: M. Defaults to the number of `expert_names`, or 4.
        expert_names: One name an expert.
        num_experts_per_text: k, the experts that read each text. Defaults to 2, or 1 with one expert.
        expert_kind: `"lora"` adapters on frozen layers, or `"full"` copies of the layers.
        num_shared_layers: Lower layers that run once for all experts. The gate reads their output.
        share_embeddings: False gives each expert its own, as separately fine-tuned detectors have.
        routing: `"gate"` is the gated top-k sum; `"average"` is the plain mean of all experts.
        head: `"mean"` is linear on the standardised mean of the tokens; `"roberta"` is the stock head on `<s>`;
            `"activations"` is linear on the standardised means of every layer's feed-forward neurons, and the top
            layer then ends at its neurons.
        lora_first_layer: The lowest layer with an adapter. Shared layers have one adapter for all experts.
        base_model, base_revision, base_fingerprint: Where the backbone came from, and a hash of its weights.
        deltas_only: In a saved checkpoint, that the base's weights are left out.
    """

    model_type = "roberta-mod"
    keys_to_ignore_at_inference = ["router_logits", "selected_experts", "routing_weights"]  # noqa: RUF012

    id2label: dict[int, str] | None = None
    max_position_embeddings: int = 514
    num_experts: int = 0
    expert_names: list[str] | None = None
    num_experts_per_text: int | None = None
    expert_kind: str = "lora"
    num_shared_layers: int = 0
    share_embeddings: bool = True
    routing: str = "gate"
    head: str = "mean"
    lora_rank: int = 16
    lora_alpha: float = 32.0
    lora_dropout: float = 0.0
    lora_first_layer: int = 0
    lora_targets: list[str] | tuple[str, ...] = ("query", "key", "value", "dense")
    base_model: str | None = None
    base_revision: str | None = None
    base_fingerprint: str | None = None
    deltas_only: bool = False
    format_version: int = CHECKPOINT_FORMAT

    def __post_init__(self, **kwargs: Any) -> None:
        if self.id2label is None and kwargs.get("num_labels", len(DEFAULT_LABELS)) == len(DEFAULT_LABELS):
            self.id2label = dict(enumerate(DEFAULT_LABELS))
        super().__post_init__(**kwargs)
        self.label2id = {label: index for index, label in enumerate(self.labels)}
        self.num_experts = self.num_experts or len(self.expert_names or ()) or 4
        self.expert_names = list(self.expert_names or (f"expert_{index}" for index in range(self.num_experts)))
        if self.num_experts_per_text is None:
            self.num_experts_per_text = self.num_experts if self.routing == "average" else min(2, self.num_experts)
        self.lora_targets = list(self.lora_targets)
        # transformers ties no weights without it, and LoRA experts share their frozen ones.
        self.tie_word_embeddings = True
        self.auto_map = {
            "AutoConfig": "configuration_roberta_mod.RobertaMoDConfig",
            "AutoModel": "modeling_roberta_mod.RobertaMoDModel",
            "AutoModelForSequenceClassification": "modeling_roberta_mod.RobertaMoDForSequenceClassification",
        }
        self.check_mixture()

    @property
    def labels(self) -> list[str]:
        return [label for _, label in sorted((self.id2label or {}).items())]

    @property
    def max_tokens(self) -> int:
        """The longest input, special tokens included. RoBERTa numbers its positions from the padding id on."""
        return self.max_position_embeddings - self.pad_token_id - 1

    @property
    def head_features(self) -> int:
        return self.num_hidden_layers * self.intermediate_size if self.head == "activations" else self.hidden_size

    @property
    def has_linear_head(self) -> bool:
        """Such a head reads a mean over the tokens, so each token's part in its logits is known."""
        return self.head != "roberta"

    def check_mixture(self) -> None:
        if self.format_version > CHECKPOINT_FORMAT:
            raise ValueError(
                f"The checkpoint has format {self.format_version} and this roberta-mod reads up to "
                f"{CHECKPOINT_FORMAT}. Upgrade roberta-mod."
            )
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} is {getattr(self, name)!r}; use one of {', '.join(choices)}.")
        names = self.expert_names or []
        if not len(names) == len(set(names)) == self.num_experts:
            raise ValueError(f"num_experts is {self.num_experts}, so give as many different expert_names, not {names}.")
        if not 1 <= (self.num_experts_per_text or 0) <= self.num_experts:
            raise ValueError(
                f"num_experts_per_text is {self.num_experts_per_text}; use 1 to num_experts, {self.num_experts}."
            )
        for name in ("num_shared_layers", "lora_first_layer"):
            if not 0 <= getattr(self, name) <= self.num_hidden_layers:
                raise ValueError(f"{name} is {getattr(self, name)}; use 0 to {self.num_hidden_layers}, the depth.")
        if not self.share_embeddings and (self.num_shared_layers or self.expert_kind != "full"):
            raise ValueError("share_embeddings=False needs expert_kind='full' and num_shared_layers=0.")
        if len(self.labels) < 2 or len(set(self.labels)) < len(self.labels):
            raise ValueError(f"The labels are {self.labels}; give two or more different ones.")


RobertaMoDConfig.register_for_auto_class()

"""A run's settings: defaults, then a YAML recipe, then flags."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from ..configuration_roberta_mod import DEFAULT_LABELS
from ..data.labels import fold
from ..data.texts import decode, parse_yaml
from ..errors import InputError, suggest


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class ModelSettings(_Strict):
    """`RobertaMoDConfig`'s settings of the same names. Where one is unset, the run chooses."""

    num_hidden_layers: PositiveInt | None = None
    num_shared_layers: NonNegativeInt | None = None
    num_experts: PositiveInt | None = None
    num_experts_per_text: PositiveInt | None = None
    expert_kind: Literal["lora", "full"] | None = None
    share_embeddings: bool | None = None
    head: Literal["mean", "activations", "roberta"] | None = None
    lora_rank: PositiveInt | None = None
    lora_alpha: PositiveFloat | None = None
    lora_dropout: float | None = Field(default=None, ge=0, lt=1)
    lora_first_layer: NonNegativeInt | None = None
    lora_targets: list[Literal["query", "key", "value", "dense"]] | None = Field(default=None, min_length=1)
    # Dropout costs a CPU its fused attention, and short runs do not need it.
    hidden_dropout_prob: float = Field(default=0.0, ge=0, lt=1)
    attention_probs_dropout_prob: float = Field(default=0.0, ge=0, lt=1)


class StageSettings(_Strict):
    steps: NonNegativeInt | None = None
    epochs: NonNegativeFloat | None = None
    learning_rate: PositiveFloat | None = None


class JointSettings(StageSettings):
    train_shared: bool = True


class Settings(_Strict):
    data: str = Field(description="a CSV, JSON Lines or Parquet file, or a Hub dataset")
    output: str = Field(description="the folder for the checkpoint")
    overwrite: bool = Field(default=False, description="replace another run in the output folder")
    max_steps: PositiveInt | None = Field(default=None, description="at most this many steps in each stage")

    split: str = Field(default="train", description="the split of a Hub dataset")
    validation_data: str | None = Field(
        default=None, description="validation rows; otherwise a tenth of the data at most"
    )
    validation_split: str = Field(default="validation", description="the split of a Hub dataset for validation")
    text_column: str = Field(default="text", description="the column of texts")
    label_column: str = Field(default="label", description="the column of labels")
    group_column: str = Field(default="group", description="the column that names a row's source document")
    expert_column: str | None = Field(
        default=None, description="the column that assigns rows to experts; otherwise at random"
    )
    expert_corpora: dict[str, list[str]] = {}
    labels: list[str] = Field(default=list(DEFAULT_LABELS), min_length=2, description="the classes, in order")
    label_map: dict[str, str] = {}
    balance_column: str | None = Field(
        default=None, description="a column, such as the domain, that should not tell the label"
    )
    balance_strength: float = Field(default=0.5, ge=0, le=1, description="how far to balance it, from 0 to 1")
    neutralize: list[str] = Field(
        default=[], description="columns, and length, that should all tell nothing of the label in what is drawn"
    )
    row_weights: dict[str, dict[str, PositiveFloat]] = {}
    attack_share: float = Field(default=0.0, ge=0, le=1, description="the share of rows, of any class, to disguise")

    method: Literal["mod", "moe", "avg", "single", "mpu", "hybrid", "tfidf"] = Field(
        default="mod", description="mod, moe, avg, single, mpu, hybrid or tfidf"
    )
    members: list[Literal["stylometric", "ngrams", "tfidf", "roberta"]] = Field(
        default=["stylometric", "ngrams", "roberta"], min_length=1, description="of the hybrid"
    )
    roberta_member: str | None = Field(
        default=None, description="a trained mixture for the hybrid; otherwise one RoBERTa is fine-tuned"
    )
    base_model: str = Field(
        default="FacebookAI/roberta-base", description="the pretrained RoBERTa: a Hub id or a folder"
    )
    base_revision: str | None = Field(default=None, description="its revision on the Hub")
    start_from: str | None = Field(default=None, description="a checkpoint to add an expert to")
    add_expert: str | None = Field(default=None, min_length=1, description="the name of the expert for this data")
    gate_caution: PositiveFloat = Field(
        default=10.0, description="lower gives an added expert more of your texts, and more of others too"
    )
    initial_weights: str | None = Field(
        default=None, description="a checkpoint on the same base, whose shared layers the run starts from"
    )
    initial_experts: bool = Field(default=False, description="start from its experts, heads and gate too")
    teacher: str | None = Field(default=None, description="a larger checkpoint to learn from, beside the labels")
    teacher_share: float = Field(default=0.8, gt=0, le=1, description="its share of the loss")
    teacher_token_weight: NonNegativeFloat = Field(
        default=1.0, description="the weight of what it says of each token, beside what it says of the text"
    )
    detectors: dict[str, str] = {}
    model: ModelSettings = ModelSettings()

    warmup: StageSettings = StageSettings()
    experts: StageSettings = StageSettings()
    joint: JointSettings = JointSettings()
    optimizer: Literal["adamw", "normalized"] = Field(
        default="adamw", description="adamw, or the paper's normalized step"
    )
    learning_rate: PositiveFloat | None = Field(
        default=None, description="by default 4e-4 for LoRA, 2e-5 for full experts"
    )
    gate_learning_rate: PositiveFloat = Field(default=1e-4, description="the gate's own rate")
    weight_decay: NonNegativeFloat = Field(default=0.01, description="AdamW's")
    max_grad_norm: PositiveFloat = Field(default=1.0, description="AdamW's clipping, for each expert apart")
    load_balance: NonNegativeFloat = Field(
        default=0.02, description="the weight of the loss that keeps all experts in use"
    )
    batch_size: PositiveInt = Field(default=8, description="texts in one pass of one process; more on a GPU")
    gradient_accumulation: PositiveInt = Field(default=2, description="passes in one step")
    max_tokens: int = Field(default=512, ge=8, description="the longest crop")
    typical_tokens: int = Field(default=128, ge=8, description="the median crop, and the length of validation texts")
    precision: Literal["auto", "fp32", "bf16", "fp16", "int8"] = Field(
        default="auto", description="auto, fp32, bf16, fp16, or int8 for the frozen layers"
    )
    seed: NonNegativeInt = Field(default=0, description="of the splits, the first weights and the sampling")

    start_rows: NonNegativeInt = Field(
        default=1024, description="rows on which the heads and the gate are first fitted"
    )
    validation_rows: PositiveInt = Field(default=600, description="the most rows to validate on")
    validations: PositiveInt = Field(default=6, description="validations in each stage")
    patience: PositiveInt = Field(default=3, description="end a stage after this many validations without a new best")
    fit_temperature: bool = Field(default=True, description="calibrate the probabilities on the validation rows")
    class_shares: dict[str, PositiveFloat] = {}
    calibration_rows: NonNegativeInt = Field(default=3000, description="human rows to set aside for thresholds")
    save_every: PositiveInt = Field(default=50, description="steps between the states that a killed run resumes from")
    deltas_only: bool = Field(default=False, description="save only what was trained, and the name of the base")
    audit: bool = Field(default=True, description="warn of shortcuts in the data")
    log_with: list[str] = Field(default=[], description="Accelerate's trackers, such as tensorboard")
    data_credit: str | None = Field(default=None, description="where the data came from, for the model card")
    push_to_hub: str | None = Field(default=None, description="a repository to publish the finished checkpoint in")
    private: bool = Field(default=False, description="make that repository private, if it is new")

    @property
    def has_one_expert(self) -> bool:
        return self.method not in ("mod", "moe", "avg")

    @property
    def linear_members(self) -> list[str]:
        """Empty, unless the run makes a hybrid. TF-IDF alone is a hybrid of one member."""
        if self.method != "hybrid":
            return ["tfidf"] * (self.method == "tfidf")
        return [name for name in dict.fromkeys(self.members) if name != "roberta"]

    @property
    def trains_roberta(self) -> bool:
        return "roberta" in self.members and not self.roberta_member and self.method != "tfidf"

    def identity(self) -> dict[str, Any]:
        """The settings that shape the result. The data counts by its content, not its path."""
        ignored = {"data", "validation_data", "output", "overwrite", "save_every", "deltas_only", "audit", "log_with"}
        return self.model_dump(mode="json", exclude=ignored | {"data_credit", "push_to_hub", "private"})


def load_settings(recipe: str | None, overrides: Mapping[str, Any]) -> Settings:
    """`overrides` name nested settings with dots, as in `joint.steps`."""
    values = (parse_yaml(decode(Path(recipe).read_bytes(), recipe), recipe) or {}) if recipe else {}
    if not isinstance(values, dict):
        raise InputError(f"{recipe} must hold lines of the form 'setting: value'.")
    for path, value in overrides.items():
        *sections, name = path.split(".")
        section = values
        for key in sections:
            if not isinstance(section.get(key), dict):
                section[key] = {}
            section = section[key]
        section[name] = value
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        raise InputError("\n".join(map(_explain, error.errors()))) from error
    _check_hybrid(settings)
    _check_adaptation(settings)
    if settings.initial_experts and not settings.initial_weights:
        raise InputError("initial_experts needs the checkpoint that they come from. Give --initial-weights.")
    if settings.class_shares and set(map(fold, settings.class_shares)) != set(map(fold, settings.labels)):
        raise InputError(f"class_shares must give a share to each label: {', '.join(settings.labels)}.")
    return settings


def _check_adaptation(settings: Settings) -> None:
    if bool(settings.start_from) != bool(settings.add_expert):
        raise InputError(
            "--from CHECKPOINT and --add-expert NAME go together. For the bundled one, --from roberta-mod."
        )
    fixed = {"base_model", "base_revision", "detectors", "expert_column", "expert_corpora", "labels", "method", "model"}
    stages = {"initial_weights", "joint", "teacher", "warmup"}
    if settings.add_expert and (given := sorted(settings.model_fields_set & {*fixed, *stages})):
        raise InputError(f"With --add-expert the checkpoint has the say on {' and '.join(given)}. Leave that out.")
    if settings.add_expert and not (settings.start_rows and settings.calibration_rows):
        raise InputError("--add-expert needs start_rows for the gate and calibration_rows for the thresholds.")


def _check_hybrid(settings: Settings) -> None:
    if settings.method != "hybrid":
        if settings.roberta_member or settings.members != Settings.model_fields["members"].default:
            raise InputError("members and roberta_member belong to the hybrid. Add --method hybrid.")
    elif not settings.linear_members:
        raise InputError("A hybrid needs a member beside roberta. For one RoBERTa, use --method single.")
    elif settings.roberta_member and "roberta" not in settings.members:
        raise InputError("roberta_member is given, so add roberta to members.")
    elif settings.roberta_member and not settings.validation_data:
        raise InputError(
            "The hybrid's last step and thresholds need rows that its RoBERTa member was not trained on. "
            "Give them as --validation-data."
        )


def _setting_names(section: type[BaseModel] = Settings, prefix: str = "") -> list[str]:
    names = []
    for name, field in section.model_fields.items():
        names.append(prefix + name)
        if isinstance(field.default, BaseModel):
            names += _setting_names(type(field.default), f"{name}.")
    return names


def _explain(problem: Mapping[str, Any]) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"There is no setting {name!r}.{suggest(name, _setting_names())} The settings are in docs/training.md."
    if problem["type"] == "missing":
        return f"Give --{name}, or set {name} in the recipe."
    return f"The setting {name} is {problem['input']!r}. {problem['msg']}."

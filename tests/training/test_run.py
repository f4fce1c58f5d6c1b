import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from sklearn.metrics import log_loss
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import LABELS, ROOT, make_mixture, make_rows, write_csv
from torch.testing import assert_close

from modeling_mod import Detector, InputError
from modeling_mod.data.corpus import Corpus
from modeling_mod.data.outputs import hold_folder
from modeling_mod.detection.checkpoints import load_checkpoint
from modeling_mod.runtimes.encoding import TextEncoder
from modeling_mod.runtimes.hardware import has_int8
from modeling_mod.training.dataset import prepare_data
from modeling_mod.training.new_model import build_model
from modeling_mod.training.run import train
from modeling_mod.training.settings import load_settings
from modeling_mod.training.temperature import fit_temperature


def history(settings):
    return json.loads(Path(settings.output, "training.json").read_text())["history"]


def moved(settings):
    """The parts of the model that a run changes, and the model."""
    before = build_model(settings, prepare_data(settings).expert_names)[0].state_dict()
    model = train(settings)
    changed = [key for key, value in model.state_dict().items() if not torch.equal(value, before[key])]
    parts = ("shared", "gate", "experts.0", "experts.1", "heads.0", "heads.1", "base_layer", "embeddings")
    return {part for part in parts if any(part in key for key in changed)}, model


@pytest.mark.parametrize(
    ("method", "stages", "experts", "routing"),
    [
        ("mod", ["warmup", "experts", "joint"], 2, "gate"),
        ("moe", ["joint"], 2, "gate"),
        ("avg", ["warmup", "experts"], 2, "average"),
        ("single", ["joint"], 1, "gate"),
    ],
)
def test_each_method_runs_its_stages_and_leaves_a_working_checkpoint(make_settings, method, stages, experts, routing):
    settings = make_settings(method=method)
    model = train(settings)
    assert [record["stage"] for record in history(settings) if record["step"] == 3] == stages
    assert (model.config.num_experts, model.config.routing) == (experts, routing)
    assert_close(Detector.from_pretrained(settings.output).model.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert not list(Path(settings.output).glob("*training_state*"))


@pytest.mark.skipif(not has_int8(torch.device("cpu")) or torch.cuda.is_available(), reason="int8 is for x86 processors")
def test_with_the_frozen_layers_in_int8_a_run_learns_as_in_fp32(make_settings):
    learnt = []
    for precision in ("fp32", "int8"):
        model = train(make_settings(method="single", precision=precision, deltas_only=True, overwrite=True))
        learnt.append(torch.cat([own.flatten() for key, own in model.state_dict().items() if "lora_B" in key]))
    assert not torch.equal(*learnt)
    assert torch.cosine_similarity(*learnt, dim=0) > 0.9


@pytest.mark.parametrize("kind", ["lora", "full"])
def test_the_gate_and_the_shared_layers_are_frozen_while_experts_train_apart(make_settings, kind):
    changed, _ = moved(make_settings(start_rows=0, **{"warmup.steps": 0, "joint.steps": 0, "model.expert_kind": kind}))
    assert changed == {"experts.0", "experts.1", "heads.0", "heads.1"}


def test_a_shallower_run_starts_from_a_checkpoints_lower_layers(make_settings, trained):
    shape = {"model.num_hidden_layers": 2, "model.num_shared_layers": 2, "model.head": "activations"}
    options = {"initial_weights": str(trained), "method": "moe", "joint.train_shared": False, **shape}
    own, given = (
        model.roberta.shared.state_dict()
        for model in (train(make_settings(**options)), load_checkpoint(str(trained))[0])
    )
    assert_close(own, {key: given[key] for key in own}, atol=0, rtol=0)
    assert all(own[key].any() for key in own if "lora_B" in key)
    for other in ({"model.lora_rank": 4}, {"model.lora_alpha": 1}, {"model.expert_kind": "full"}):
        with pytest.raises(InputError, match="cannot give the first weights"):
            train(make_settings(overwrite=True, **options | other))


def test_a_checkpoint_is_trained_further_from_all_of_its_weights(make_settings, trained):
    options = {"initial_weights": str(trained), "initial_experts": True, "fit_temperature": False}
    own = train(make_settings(learning_rate=1e-9, **options, **{"warmup.steps": 0, "joint.steps": 0}))
    assert_close(own.state_dict(), load_checkpoint(str(trained))[0].state_dict(), atol=1e-6, rtol=0)
    for other in ({"model.head": "activations"}, {"labels": LABELS[::-1]}, {"model.num_shared_layers": 1}):
        with pytest.raises(InputError, match="the same layers, head and labels"):
            train(make_settings(overwrite=True, **options | other))
    with pytest.raises(InputError, match="Give --initial-weights"):
        make_settings(initial_experts=True)


@pytest.mark.parametrize("train_shared", [True, False])
def test_the_joint_stage_moves_the_gate_and_never_the_base(make_settings, train_shared):
    changed, _ = moved(make_settings(method="moe", start_rows=0, **{"joint.train_shared": train_shared}))
    assert changed == {"gate", "experts.0", "experts.1", "heads.0", "heads.1"} | ({"shared"} if train_shared else set())


def test_an_expert_learns_from_its_own_corpus_alone(make_settings, corpus, tmp_path):
    other = [row | {"text": row["text"][::-1]} if row["domain"] == "story" else row for row in make_rows()]
    only_experts = {"warmup.steps": 0, "joint.steps": 0, "start_rows": 0, "validations": 1}
    first = train(make_settings(**only_experts))
    second = train(make_settings(data=write_csv(tmp_path / "other.csv", other), overwrite=True, **only_experts))
    assert_close(first.roberta.experts[0].state_dict(), second.roberta.experts[0].state_dict(), atol=0, rtol=0)
    assert not torch.equal(first.heads[1].weight, second.heads[1].weight)


def test_the_normalized_step_has_the_rates_length_and_the_gate_its_own_rate(make_settings):
    def changes(**overrides):
        plain = {"method": "moe", "optimizer": "normalized", "max_steps": 1, "start_rows": 0, "overwrite": True}
        settings = make_settings(**plain, learning_rate=0.05, fit_temperature=False, **overrides)
        before = build_model(settings, ["news", "story"])[0].state_dict()
        return {key: value - before[key] for key, value in train(settings).state_dict().items()}

    slow, fast = changes(gate_learning_rate=0.1), changes(gate_learning_rate=0.3)
    for index in range(2):
        own = [value for key, value in slow.items() if f"experts.{index}." in key or f"heads.{index}." in key]
        assert math.sqrt(sum(value.square().sum() for value in own)) == pytest.approx(0.05, rel=1e-3)
    assert slow["roberta.gate.weight"].abs().max() > 1e-5
    assert_close(fast["roberta.gate.weight"], 3 * slow["roberta.gate.weight"], atol=1e-7, rtol=1e-3)


def test_accumulated_passes_equal_one_large_batch(make_settings):
    plain = {"method": "single", "optimizer": "normalized", "max_steps": 1, "learning_rate": 0.1, "overwrite": True}
    whole = train(make_settings(batch_size=16, gradient_accumulation=1, fit_temperature=False, **plain))
    parts = train(make_settings(batch_size=4, gradient_accumulation=4, fit_temperature=False, **plain))
    assert_close(whole.state_dict(), parts.state_dict())


def test_the_balance_loss_keeps_every_expert_in_use(make_settings):
    def least_traffic(load_balance):
        shape = {"model.num_experts": 4, "model.num_experts_per_text": 1, "joint.steps": 60, "max_steps": None}
        plain = {"method": "moe", "expert_column": None, "start_rows": 0, "validations": 1, "overwrite": True}
        settings = make_settings(
            load_balance=load_balance, gate_learning_rate=0.01, learning_rate=0.01, **shape, **plain
        )
        train(settings)
        shares = [value for key, value in history(settings)[-1].items() if key.startswith("traffic/")]
        assert (len(shares), sum(shares)) == (4, pytest.approx(1))
        return min(shares)

    assert least_traffic(0) < 0.05 < least_traffic(0.5)


def test_a_run_that_gets_worse_stops_early_and_keeps_its_best(make_settings, tmp_path):
    wrong = [row | {"label": LABELS[LABELS.index(row["label"]) - 1]} for row in make_rows(4)]
    settings = make_settings(
        method="single",
        validation_data=write_csv(tmp_path / "wrong.csv", wrong),
        fit_temperature=False,
        **{"max_steps": None, "joint.steps": 100, "validations": 20, "patience": 2, "learning_rate": 0.01},
    )
    train(settings)
    losses = [record["loss"] for record in history(settings)]
    assert len(losses) == np.argmin(losses) + 3 < 20
    probabilities = Detector.from_pretrained(settings.output, precision="fp32").predict_proba(
        [r["text"] for r in wrong]
    )
    kept = -np.mean([np.log(p[LABELS.index(row["label"])]) for p, row in zip(probabilities, wrong, strict=True)])
    assert kept == pytest.approx(min(losses), abs=1e-4)


def test_held_out_documents_are_not_trained_on(make_settings):
    data = prepare_data(make_settings(max_steps=None, calibration_rows=10))
    groups = {row["text"]: row["group"] for row in make_rows()}
    sides = [
        {groups[text] for text in part} for part in (data.train.texts, data.validation.texts, data.calibration_texts)
    ]
    assert [len(side) for side in sides] == [45, 5, 10]
    assert len(set.union(*sides)) == 60


def test_custom_labels_and_columns(make_settings, tmp_path):
    rows = [{"Body": row["text"], "kind": row["label"]} for row in make_rows()]
    settings = make_settings(
        data=write_csv(tmp_path / "own.csv", rows),
        **{"text_column": "body", "label_column": "kind", "expert_column": None, "labels": ["machine", "human"]},
        label_map=dict.fromkeys(LABELS[1:], "machine"),
    )
    train(settings)
    detection = Detector.from_pretrained(settings.output).detect(rows[0]["Body"])
    assert list(detection.probabilities) == ["machine", "human"]
    assert detection.score == pytest.approx(detection.probabilities["machine"])


def test_it_starts_from_detectors_that_were_trained_apart(make_settings, base, tokenizer, tmp_path):
    for seed, name in enumerate(["news", "story"]):
        make_mixture(base, seed, num_experts=1).save_pretrained(tmp_path / name)
        tokenizer.save_pretrained(tmp_path / name)
    detectors = {name: str(tmp_path / name) for name in ("news", "story")}
    changed, model = moved(make_settings(detectors=detectors, **{"experts.steps": 0}))
    assert {"gate", "experts.0", "experts.1"} <= changed
    assert model.config.expert_names == ["news", "story"]


def test_trackers_get_the_losses_and_the_traffic(make_settings):
    settings = make_settings(log_with=["tensorboard"])
    train(settings)
    events = EventAccumulator(str(Path(settings.output, "logs", "roberta-mod"))).Reload()
    assert [event.step for event in events.Scalars("experts/loss")] == [4, 5, 6]
    assert events.Scalars("joint/validation/traffic/news")[-1].value == 0.5


def without(label, domain=None):
    return [row for row in make_rows() if row["label"] != label or domain not in (None, row["domain"])]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"expert_column": "domian"}, "no column 'domian'.*Did you mean 'domain'"),
        ({"group_column": "article"}, "no column 'article'"),
        ({"labels": ["human", "bot"]}, "unknown label 'generated'.*--labels"),
        ({"data": without("translated")}, "no row of the class 'translated'.*--labels human generated paraphrased"),
        ({"data": without("human", "story")}, "'story' has no training row of the class 'human'.*expert_corpora"),
        ({"data": make_rows(1)}, "too few"),
        ({"expert_corpora": {"all": ["news"]}}, "No expert takes.*'story'"),
        ({"learning_rat": 1}, "no setting 'learning_rat'.*Did you mean 'learning_rate'"),
        ({"joint.step": 1}, "Did you mean 'joint.steps'"),
        ({"batch_size": 0}, "batch_size is 0"),
        ({"method": "mood"}, "'mod', 'moe'"),
        ({"model.num_experts_per_text": 3}, "num_experts_per_text is 3"),
        ({"model.expert_kind": "full", "deltas_only": True}, "needs LoRA"),
        ({"log_with": ["tensorbored"]}, "Installed: .*tensorboard"),
    ],
)
def test_a_mistake_stops_the_run_before_anything_is_written(make_settings, tmp_path, overrides, message):
    if "data" in overrides:
        overrides = {"data": write_csv(tmp_path / "bad.csv", overrides["data"])}
    with pytest.raises(InputError, match=message):
        train(make_settings(**overrides))
    assert not (tmp_path / "out").exists()


def test_no_run_overwrites_another_unasked(make_settings, tmp_path):
    train(make_settings())
    weights = tmp_path / "out/model.safetensors"
    first = weights.read_bytes()
    (tmp_path / "out/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        train(make_settings(seed=1))
    with hold_folder(tmp_path / "out"), pytest.raises(InputError, match="Another run"):
        train(make_settings(seed=1, overwrite=True))
    assert weights.read_bytes() == first
    train(make_settings(seed=1, overwrite=True))
    assert weights.read_bytes() != first
    assert (tmp_path / "out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("recipe", sorted((ROOT / "recipes").glob("*.yaml")), ids=lambda path: path.name)
def test_the_recipes_are_valid_and_flags_override_them(recipe):
    settings = load_settings(str(recipe), {"data": "a", "output": "b", "joint.steps": "7"})
    assert settings.joint.steps == 7
    assert settings.model.num_hidden_layers is not None


def test_the_temperature_is_the_likeliest_at_the_shares_asked_for(trained, make_settings):
    """A quarter of these labels are drawn at random, which the model cannot know."""
    model, tokenizer = load_checkpoint(str(trained))
    random, rows = np.random.default_rng(0), make_rows(250)
    labels = np.where(random.random(1000) < 0.25, random.integers(4, size=1000), np.arange(1000) % 4)
    corpus = Corpus(np.array([row["text"] for row in rows], dtype=object), labels, {})
    shares = dict(zip(LABELS, [0.4, 0.2, 0.2, 0.2], strict=True))
    before = Detector(model, tokenizer, precision="fp32").predict_proba(corpus.texts)
    fit_temperature(Accelerator(), model, TextEncoder(tokenizer, 128), corpus, make_settings(class_shares=shares))
    after = Detector(model, tokenizer, precision="fp32").predict_proba(corpus.texts)
    weights = np.array(list(shares.values()))[labels] / np.bincount(labels)[labels]

    def loss(odds):
        return log_loss(labels, odds / odds.sum(axis=1, keepdims=True), sample_weight=weights)

    assert loss(after) < min(loss(after**0.9), loss(after**1.1), 0.9 * loss(before))
    assert weights @ after == pytest.approx(list(shares.values()), abs=0.02)

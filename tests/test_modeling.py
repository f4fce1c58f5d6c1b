from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from dense_reference import dense_logits
from tiny import LABELS, make_mixture, make_rows, random_batch
from torch.testing import assert_close
from transformers import (
    AutoModel,
    RobertaForSequenceClassification,
    RobertaModel,
    Trainer,
    TrainingArguments,
)

from modeling_mod import RobertaMoDConfig, RobertaMoDForSequenceClassification, RobertaMoDModel

SHAPES = [
    {},
    {"num_experts_per_text": 1, "num_shared_layers": 0},
    {"num_experts_per_text": 3, "num_hidden_layers": 2, "lora_first_layer": 1, "lora_targets": ["query", "value"]},
    {"num_experts": 1, "head": "roberta"},
    {"head": "activations"},
    {"head": "activations", "num_hidden_layers": 2, "num_shared_layers": 2},
    {"routing": "average", "num_shared_layers": 3, "id2label": {0: "human", 1: "machine"}},
]


@pytest.mark.parametrize(
    "settings",
    [{"expert_kind": kind, **shape} for kind in ("lora", "full") for shape in SHAPES]
    + [{"expert_kind": "full", "num_shared_layers": 0, "share_embeddings": False}],
    ids=str,
)
def test_logits_and_gradients_equal_the_dense_reference(base, settings):
    model = make_mixture(base, **settings).double()
    batch = random_batch(model)
    labels = torch.arange(12) % model.config.num_labels
    output = model(**batch, labels=labels)
    expected = dense_logits(model, **batch)
    assert_close(output.logits, expected)

    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    loss = -expected.log_softmax(-1)[torch.arange(12), labels].mean()
    gradients = [torch.autograd.grad(value, trainable, materialize_grads=True) for value in (output.loss, loss)]
    assert_close(*gradients)
    assert sum(gradient.abs().sum() for gradient in gradients[0]) > 0


def test_an_expert_computes_only_its_rows_and_the_routing_is_reported(base):
    model = make_mixture(base, num_experts=4)
    seen = dict.fromkeys(range(4), 0)
    for index, expert in enumerate(model.roberta.experts):
        expert.register_forward_hook(lambda _, inputs, out, index=index: seen.update({index: len(out[0])}))
    output = model(**random_batch(model, rows=40))
    assert list(seen.values()) == torch.bincount(output.selected_experts.flatten(), minlength=4).tolist()
    assert sum(seen.values()) == 80
    assert any(0 < rows < 40 for rows in seen.values())
    assert_close(output.routing_weights, output.router_logits.softmax(-1).gather(1, output.selected_experts))


@pytest.mark.parametrize("shared", [0, 1, 3])
@pytest.mark.parametrize("head", ["mean", "activations"])
def test_the_token_logits_average_to_the_logits(base, head, shared):
    model = make_mixture(base, head=head, num_shared_layers=shared).double()
    batch = random_batch(model)
    by_token, mask = model(**batch, output_token_logits=True).token_logits, batch["attention_mask"][..., None]
    assert_close((by_token * mask).sum(1) / mask.sum(1), dense_logits(model, **batch))


def test_a_head_on_the_activations_survives_a_save_of_deltas(base, tmp_path):
    model = make_mixture(base, head="activations", num_hidden_layers=2)
    model.save_pretrained(tmp_path, deltas_only=True)
    batch = random_batch(model)
    assert_close(type(model).from_pretrained(tmp_path)(**batch).logits, model(**batch).logits)


def test_expert_ids_bypass_the_gate(base):
    model = make_mixture(base, routing="average")
    batch = random_batch(model)
    alone = [model(**batch, expert_ids=torch.full((12,), index)).logits for index in range(3)]
    assert_close(torch.stack(alone).mean(0), model(**batch).logits)


@pytest.mark.parametrize("kind", ["lora", "full"])
def test_every_new_expert_is_the_pretrained_roberta(base, kind):
    model = RobertaMoDModel.from_base(base, expert_kind=kind, num_hidden_layers=2, num_shared_layers=1)
    batch = random_batch(model)
    expected = RobertaModel.from_pretrained(base)(**batch, output_hidden_states=True).hidden_states[2]
    for index in range(4):
        assert_close(model(**batch, expert_ids=torch.full((12,), index)).last_hidden_state, expected)


def test_lora_experts_share_their_frozen_weights(base):
    one, many = (make_mixture(base, num_experts=count) for count in (1, 5))
    frozen = [model.num_parameters() - model.num_parameters(only_trainable=True) for model in (one, many)]
    assert frozen[0] == frozen[1] > 0


def stock_detector(base, labels, seed):
    torch.manual_seed(seed)
    detector = RobertaForSequenceClassification.from_pretrained(base, id2label=dict(enumerate(labels)))
    with torch.no_grad():
        for parameter in detector.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return detector


def test_a_mixture_of_detectors_keeps_each_ones_logits_with_labels_matched_by_name(base, tmp_path):
    first, second = stock_detector(base, LABELS, 1), stock_detector(base, [x.upper() for x in LABELS[::-1]], 2)
    second.save_pretrained(tmp_path)
    mixture = RobertaMoDForSequenceClassification.from_detectors({"news": first, "essays": tmp_path})
    batch = random_batch(mixture)
    assert mixture.config.expert_names == ["news", "essays"]
    assert_close(mixture(**batch, expert_ids=torch.full((12,), 0)).logits, first(**batch).logits)
    assert_close(mixture(**batch, expert_ids=torch.full((12,), 1)).logits, second(**batch).logits.flip(1))


def test_one_expert_lora_mixtures_serve_as_detectors(base):
    singles = {f"seed{seed}": make_mixture(base, seed, num_experts=1) for seed in (1, 2)}
    mixture = RobertaMoDForSequenceClassification.from_detectors(singles, routing="average")
    batch = random_batch(mixture)
    expected = sum(single(**batch).logits for single in singles.values()) / 2
    assert_close(mixture(**batch).logits, expected, atol=1e-4, rtol=0)


def test_a_binary_detector_keeps_its_layers_under_a_new_output_layer(base):
    binary = stock_detector(base, ["Fake", "Real"], 1)
    mixture = RobertaMoDForSequenceClassification.from_detectors({"binary": binary}, LABELS)
    batch = random_batch(mixture)
    assert mixture(**batch).logits.shape == (12, 4)
    assert_close(mixture.roberta(**batch).last_hidden_state, binary.roberta(**batch).last_hidden_state)


@pytest.mark.parametrize("kind", ["lora", "full"])
def test_four_threads_get_what_one_gets(base, kind):
    model = make_mixture(base, expert_kind=kind).requires_grad_(False)
    batches = [random_batch(model, seed=seed) for seed in range(80)]
    expected = [model(**batch).logits for batch in batches]
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(lambda batch: model(**batch).logits, batches)), expected)


@pytest.mark.parametrize("kind", ["lora", "full"])
def test_trainer_fine_tunes_it(base, tokenizer, tmp_path, kind):
    torch.manual_seed(0)
    model = RobertaMoDForSequenceClassification.from_base(base, expert_kind=kind, num_experts=2, num_shared_layers=2)
    rows = [{**tokenizer(row["text"]), "label": LABELS.index(row["label"])} for row in make_rows(16)]
    embeddings = model.get_input_embeddings().weight.clone()
    arguments = TrainingArguments(
        tmp_path, max_steps=40, learning_rate=0.01, gradient_accumulation_steps=2, report_to=[], use_cpu=True
    )
    trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
    before = trainer.predict(rows).metrics["test_loss"]
    trainer.train()
    after = trainer.predict(rows)
    assert after.metrics["test_loss"] < 0.8 * before
    assert after.predictions.shape == (64, 4)
    assert torch.equal(embeddings, model.get_input_embeddings().weight) == (kind == "lora")
    batch = random_batch(model)
    reloaded = AutoModel.from_pretrained(tmp_path / "checkpoint-40")
    assert_close(reloaded(**batch).last_hidden_state, model.eval().roberta(**batch).last_hidden_state)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_experts": 2, "num_experts_per_text": 3}, "num_experts_per_text is 3"),
        ({"num_experts": 3, "expert_names": ["a", "b"]}, "expert_names"),
        ({"expert_names": ["a", "a"]}, "different expert_names"),
        ({"expert_kind": "adapter"}, "lora, full"),
        ({"num_hidden_layers": 4, "num_shared_layers": 5}, "num_shared_layers is 5"),
        ({"share_embeddings": False}, "expert_kind='full'"),
        ({"format_version": 2}, "Upgrade"),
    ],
)
def test_an_impossible_config_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        RobertaMoDConfig(**settings)


def test_misuse_is_refused_with_the_remedy(base):
    with pytest.raises(ValueError, match="from_base"):
        RobertaMoDForSequenceClassification.from_pretrained(base)
    with pytest.raises(ValueError, match="only 3 layers"):
        make_mixture(base, num_hidden_layers=6)
    with pytest.raises(ValueError, match="no setting num_expert;"):
        make_mixture(base, num_expert=2)
    with pytest.raises(ValueError, match=r"129 tokens.*Detector"):
        make_mixture(base)(torch.full((1, 129), 7))

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny import make_mixture, make_text, random_batch, run_python
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, pipeline

from modeling_mod import RobertaMoDConfig, RobertaMoDForSequenceClassification, RobertaMoDModel

FORMS = [("lora", False), ("lora", True), ("full", False)]


@pytest.fixture
def own_base(base, tmp_path):
    return shutil.copytree(base, tmp_path / "base")


@pytest.mark.parametrize(("kind", "deltas_only"), FORMS)
def test_a_checkpoint_reloads_through_every_class(own_base, tmp_path, kind, deltas_only):
    model, folder = make_mixture(own_base, expert_kind=kind), tmp_path / "saved"
    model.save_pretrained(folder, deltas_only=deltas_only)
    if not deltas_only:
        shutil.rmtree(own_base)
    batch = random_batch(model)
    assert {path.suffix for path in folder.iterdir()} == {".json", ".py", ".safetensors"}
    assert isinstance(AutoConfig.from_pretrained(folder), RobertaMoDConfig)
    for loader in (AutoModelForSequenceClassification, RobertaMoDForSequenceClassification):
        loaded, report = loader.from_pretrained(folder, output_loading_info=True)
        assert not any(report.values())
        assert torch.equal(loaded(**batch).logits, model(**batch).logits)
        assert loaded.num_parameters() == model.num_parameters()
        assert loaded.num_parameters(only_trainable=True) == model.num_parameters(only_trainable=True)
    body = AutoModel.from_pretrained(folder)
    assert isinstance(body, RobertaMoDModel)
    body.save_pretrained(tmp_path / "body", deltas_only=deltas_only)
    for each in (body, AutoModel.from_pretrained(tmp_path / "body")):
        assert torch.equal(each(**batch).last_hidden_state, model.roberta(**batch).last_hidden_state)


def test_a_deltas_only_checkpoint_holds_no_base_and_saves_again_whole(own_base, tmp_path):
    model = make_mixture(own_base)
    model.save_pretrained(tmp_path / "deltas", deltas_only=True)
    assert all("lora_" in k or "gate" in k or "heads" in k for k in load_file(tmp_path / "deltas/model.safetensors"))
    loaded = RobertaMoDForSequenceClassification.from_pretrained(tmp_path / "deltas", num_experts_per_text=1)
    loaded.save_pretrained(tmp_path / "whole")
    shutil.rmtree(own_base)
    model.config.num_experts_per_text = 1
    batch = random_batch(model)
    assert torch.equal(type(model).from_pretrained(tmp_path / "whole")(**batch).logits, model(**batch).logits)
    with pytest.raises(OSError, match="base model"):
        type(model).from_pretrained(tmp_path / "deltas")


@pytest.mark.parametrize("deltas_only", [False, True])
def test_it_loads_in_half_precision(base, tmp_path, deltas_only):
    model = make_mixture(base, routing="average")
    model.save_pretrained(tmp_path, deltas_only=deltas_only)
    half = AutoModelForSequenceClassification.from_pretrained(tmp_path, dtype=torch.bfloat16)
    batch = random_batch(model)
    assert half.dtype == torch.bfloat16
    assert_close(half(**batch).logits, model(**batch).logits, atol=0.15, rtol=0)


def test_deltas_are_refused_when_the_base_has_changed(own_base, tmp_path):
    model = make_mixture(own_base)
    model.save_pretrained(tmp_path / "before", deltas_only=True)
    with torch.no_grad():
        model.roberta.experts[0].layer["2"].output.LayerNorm.bias[0] += 1e-3
    with pytest.raises(ValueError, match="no longer those of"):
        model.save_pretrained(tmp_path / "after", deltas_only=True)
    assert not (tmp_path / "after").exists()

    weights = {key: tensor + 1 for key, tensor in load_file(own_base / "model.safetensors").items()}
    save_file(weights, own_base / "model.safetensors")
    with pytest.raises(ValueError, match="trained on other weights"):
        type(model).from_pretrained(tmp_path / "before")


STRANGER = """
import json, sys
sys.modules["modeling_mod"] = None  # any import of it now fails
from transformers import AutoModel, AutoModelForSequenceClassification, pipeline
results = []
for folder in sys.argv[2:]:
    assert type(AutoModel.from_pretrained(folder, trust_remote_code=True)).__name__ == "RobertaMoDModel"
    first = pipeline("text-classification", model=folder, trust_remote_code=True)
    first.save_pretrained(folder + "-again")
    again = pipeline("text-classification", model=folder + "-again", trust_remote_code=True)
    results += [classify(json.loads(sys.argv[1]), top_k=None) for classify in (first, again)]
print(json.dumps(results))
"""


def test_a_process_without_the_package_or_a_network_gets_the_same_probabilities(base, tokenizer, tmp_path):
    texts = ["**The**  c\u0430t\u2019s\u200b here", make_text("human", words=500)]
    folders, expected = [], []
    for kind, deltas_only in FORMS:
        folders.append(tmp_path / f"{kind}{deltas_only}")
        model = make_mixture(base, expert_kind=kind)
        model.save_pretrained(folders[-1], deltas_only=deltas_only)
        tokenizer.save_pretrained(folders[-1])
        inputs = tokenizer(["The cat's here", texts[1]], padding=True, truncation=True, return_tensors="pt")
        expected += [model(**inputs).logits.softmax(-1)] * 2
    printed = run_python(
        "-c", STRANGER, json.dumps(texts), *folders, cwd=tmp_path, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "home")
    )
    for answers, probabilities in zip(json.loads(printed), expected, strict=True):
        by_label = [{entry["label"]: entry["score"] for entry in answer} for answer in answers]
        assert_close(torch.tensor([[row[label] for label in model.config.labels] for row in by_label]), probabilities)


def test_four_threads_can_share_a_pipeline(trained):
    texts = [make_text("human", words=10 + 7 * n, seed=n) for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(pipeline("text-classification", model=str(trained)), texts))
    assert answers == list(map(pipeline("text-classification", model=str(trained)), texts))


@pytest.mark.parametrize("deltas_only", [False, True])
def test_a_checkpoint_takes_new_labels_for_fine_tuning(base, tmp_path, deltas_only):
    model = make_mixture(base)
    model.save_pretrained(tmp_path, deltas_only=deltas_only)
    labels = {"id2label": {0: "human", 1: "machine"}, "label2id": {"human": 0, "machine": 1}}
    binary = AutoModelForSequenceClassification.from_pretrained(tmp_path, ignore_mismatched_sizes=True, **labels)
    batch = random_batch(model)
    assert binary(**batch).logits.shape == (12, 2)
    assert_close(binary.roberta(**batch).expert_features, model.roberta(**batch).expert_features)
    assert_close(binary.heads[1].scale, model.heads[1].scale)

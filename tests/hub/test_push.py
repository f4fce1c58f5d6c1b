import configparser
import json
import shutil
import socket

import numpy as np
import pytest
import torch
from gradio_client import Client
from huggingface_hub import ModelCard, constants
from mock_hub import TOKEN
from pages import served
from tiny import LABELS, ROOT, make_mixture, make_rows, make_text, run_python

from modeling_mod import Detector, InputError, RobertaMoDForSequenceClassification
from modeling_mod.cli.main import main
from modeling_mod.training.run import train

TEXTS = [make_text(label, seed=7) for label in LABELS]
STRANGER = """
import json, sys
sys.modules["modeling_mod"] = None
from transformers import AutoModelForSequenceClassification, AutoTokenizer
model = AutoModelForSequenceClassification.from_pretrained("someone/mine", trust_remote_code=True)
tokenizer = AutoTokenizer.from_pretrained("someone/mine", trust_remote_code=True)
print(json.dumps(model(**tokenizer(sys.argv[1:], padding=True, return_tensors="pt")).logits.tolist()))
"""


@pytest.fixture
def checkpoint(trained, tmp_path):
    """With a file beside it that is not for the public."""
    folder = shutil.copytree(trained, tmp_path / "checkpoint")
    shutil.copy(trained.parent / "model/training.json", folder)
    shutil.copy(trained.parent / "corpus.csv", folder)
    return folder


def card(hub, name="someone/mine"):
    return ModelCard(hub.repos[name]["README.md"].decode())


def test_a_stranger_gets_the_same_logits_from_a_pushed_model(hub, checkpoint, tokenizer, tmp_path):
    model = RobertaMoDForSequenceClassification.from_pretrained(checkpoint)
    assert model.push_to_hub("mine").startswith(f"{hub.url}/someone/mine/commit/")
    with torch.no_grad():
        expected = model(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits
    np.testing.assert_allclose(json.loads(run_python("-c", STRANGER, *TEXTS, cwd=tmp_path)), expected, atol=1e-5)
    assert Detector.from_pretrained("someone/mine").detect(TEXTS) == Detector.from_pretrained(checkpoint).detect(TEXTS)
    assert 'model="someone/mine"' in card(hub).text


def test_the_command_publishes_a_card_and_no_text_token_or_path(hub, checkpoint, corpus, tmp_path):
    assert main(["evaluate", "--data", corpus, "--model", str(checkpoint), "--output", str(tmp_path / "report")]) == 0
    options = ["--model", checkpoint, "--private", "--metrics", tmp_path / "report", "--data-credit", "Made up, CC0."]
    assert main(["push", "someone/mine", *map(str, options)]) == 0
    files, made = hub.repos["someone/mine"], card(hub)
    assert {"calibration.json", "tokenizer.json", "training.json", "layers_roberta_mod.py"} <= files.keys()
    for secret in (TOKEN, str(tmp_path.parent), *(row["text"][:60] for row in make_rows(5))):
        assert not [name for name, content in files.items() if secret.encode() in content]
    assert hub.created["someone/mine"].get("private") or hub.created["someone/mine"]["visibility"] == "private"
    (figures,) = json.loads((tmp_path / "report/metrics.json").read_bytes())["models"].values()
    assert made.data.pipeline_tag == "text-classification"
    assert made.data.eval_results[0].metric_value == figures["map_equal_classes"]
    for part in ("## Intended use", "## Limits", "Made up, CC0.", f"| {100 * figures['auroc']:.1f} |", "400 human"):
        assert part in made.text


def test_changed_weights_go_without_the_thresholds_and_results_of_the_old(hub, checkpoint):
    model = RobertaMoDForSequenceClassification.from_pretrained(checkpoint)
    model.push_to_hub("someone/mine")
    assert "gave an mAP" in card(hub).text
    with torch.no_grad():
        model.heads[0].bias.add_(1)
    model.push_to_hub("someone/mine")
    assert not {"calibration.json", "training.json"} & hub.repos["someone/mine"].keys()
    assert "gave an mAP" not in card(hub).text
    assert "no thresholds" in card(hub).text


def test_a_card_of_the_same_weights_is_kept_and_says_when_the_thresholds_are_new(hub, checkpoint):
    (checkpoint / "README.md").write_text("---\nlicense: mit\n---\n# Mine\n\nIn my own words.\n")
    detector = Detector.from_pretrained(checkpoint)
    detector.push_to_hub("someone/mine")
    assert (card(hub).data.license, "refitted" in card(hub).text) == ("mit", False)
    detector.calibrate(make_text("human", seed=5000 + n) for n in range(310))
    detector.push_to_hub("someone/mine")
    Detector.from_pretrained("someone/mine").push_to_hub("someone/again")
    text = card(hub, "someone/again").text
    assert [text.count(part) for part in ("In my own words.", "on 310 other", "## Loading it", "someone/mine")] == [
        1,
        1,
        1,
        0,
    ]


def test_a_new_model_takes_its_tokenizer_from_its_base_and_cannot_name_a_local_one(hub, base, tokenizer):
    model = make_mixture(base)
    with pytest.raises(InputError, match="nobody else has"):
        model.push_to_hub("someone/mine", deltas_only=True)
    assert not hub.repos
    model.push_to_hub("someone/mine")
    assert json.loads(hub.repos["someone/mine"]["tokenizer.json"])["normalizer"]
    expected = Detector(model, tokenizer).predict_proba(TEXTS)
    np.testing.assert_allclose(Detector.from_pretrained("someone/mine").predict_proba(TEXTS), expected, atol=1e-6)


@pytest.mark.parametrize("method", ["mod", "tfidf"])
def test_training_pushes_when_it_ends(hub, make_settings, method):
    settings = make_settings(push_to_hub="someone/mine", data_credit="Made up, CC0.", method=method)
    train(settings)
    pushed, local = (Detector.from_pretrained(name).predict_proba(TEXTS) for name in ("someone/mine", settings.output))
    np.testing.assert_allclose(pushed, local)
    assert "Made up, CC0." in card(hub).text


def test_training_checks_for_a_token_first_and_keeps_its_result_if_refused(hub, make_settings, monkeypatch, tmp_path):
    with pytest.raises(InputError, match=r"403.*The checkpoint is saved"):
        train(make_settings(push_to_hub="another/mine"))
    assert Detector.from_pretrained(tmp_path / "out").labels == LABELS
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(InputError, match="hf auth login"):
        train(make_settings(push_to_hub="someone/mine", output=str(tmp_path / "other")))
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        ("no token", "needs a Hugging Face token"),
        ("wrong token", "The token is not valid"),
        ("full", "refused the upload to someone/mine (403: Storage limit reached)"),
        ("unreachable", "could not be reached"),
    ],
)
def test_each_failure_names_its_cause(hub, trained, monkeypatch, capsys, trouble, message):
    hub.is_full = trouble == "full"
    monkeypatch.setenv("HF_TOKEN", {"no token": "", "wrong token": "hf_another"}.get(trouble, TOKEN))
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        if trouble == "unreachable":
            monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        assert main(["push", "someone/mine", "--model", str(trained)]) == 2
    assert message in (printed := capsys.readouterr().err)
    assert "hf_" not in printed


def test_a_pushed_space_starts_from_the_package_that_it_carries(hub, checkpoint, tmp_path):
    assert main(["push", "someone/page", "--space", "--model", str(checkpoint)]) == 0
    files = hub.repos["spaces/someone/page"]
    assert hub.created["spaces/someone/page"]["sdk"] == card(hub, "spaces/someone/page").data["sdk"] == "gradio"
    assert {"modeling_mod/pretrained/model.safetensors", "modeling_mod/pretrained/fast/config.json"} <= files.keys()
    assert not [name for name in files if name.endswith((".pyc", ".csv"))]
    for name, content in files.items():
        (tmp_path / "space" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "space" / name).write_bytes(content)
    # Python looks in a script's own folder first, so the copy of the package is the one that runs.
    with served(tmp_path / "space/app.py", cwd=tmp_path) as page:
        assert Client(page.url, verbose=False).predict(TEXTS[1], api_name="/detect")["label"] == "generated"
    assert list((tmp_path / "space/modeling_mod/app/__pycache__").glob("page.*"))


def test_the_space_requires_what_the_package_does():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    extras = setup["options.extras_require"]
    needed = f"{setup['options']['install_requires']} {extras['demo']} {extras['hybrid']}".split()
    assert (ROOT / "space/requirements.txt").read_text().split() == sorted(needed)
    assert f"gradio>={ModelCard.load(ROOT / 'space/README.md').data['sdk_version'].removesuffix('.0')},<7" in needed

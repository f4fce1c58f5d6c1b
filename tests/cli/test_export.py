import json
import re

import numpy as np
import pytest
import torch
from tiny import LABELS, ROOT, make_mixture, make_text, run_python

from modeling_mod import Detector
from modeling_mod.cli.main import main

TEXTS = [make_text(label, words, seed=words) for label in LABELS for words in (30, 55, 80)]
ODD = ["", "A typed <pad> or </s>, \u201cquoted\u201d, with **marks** and a z\u200bero width.", make_text("human", 400)]
WITHOUT_TORCH = """
import json, sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "modeling_mod"]))
texts = json.loads(sys.stdin.read())
{example}
print(json.dumps([probabilities.tolist(), list(map(bool, flagged)), weights.tolist()]))
"""


def run_the_docs_example(folder, texts):
    page = (ROOT / "docs/deploying.md").read_text(encoding="utf-8")
    (example,) = (code for code in re.findall(r"```py\n(.*?)```", page, re.DOTALL) if "onnxruntime" in code)
    printed = run_python("-c", WITHOUT_TORCH.format(example=example), cwd=folder, stdin=json.dumps(texts).encode())
    return json.loads(printed)


def test_without_torch_it_gives_the_probabilities_routing_and_flags_of_the_detector(trained, detector, tmp_path):
    assert main(["export", "--model", str(trained), "--output", str(tmp_path / "exported")]) == 0
    probabilities, flagged, weights = run_the_docs_example(tmp_path, TEXTS + ODD)
    expected = detector.score(TEXTS + ODD, max_tokens=128)
    np.testing.assert_allclose(probabilities, expected.probabilities, atol=1e-4)
    np.testing.assert_allclose(weights, expected.expert_weights, atol=1e-4)
    assert flagged[: len(TEXTS)] == expected.flagged[: len(TEXTS)].tolist()
    assert 0 < sum(flagged) < len(flagged)


def test_experts_that_were_not_selected_weigh_nothing(base, tokenizer, tmp_path):
    model = make_mixture(base, head="activations", num_hidden_layers=2, num_experts_per_text=1)
    Detector(model, tokenizer).save_pretrained(tmp_path / "model")
    assert main(["export", "--model", str(tmp_path / "model"), "--output", str(tmp_path / "exported")]) == 0
    import onnxruntime

    inputs = tokenizer(TEXTS, return_tensors="pt", padding=True)
    session = onnxruntime.InferenceSession(tmp_path / "exported/model.onnx")
    (logits,) = session.run(["logits"], {name: tensor.numpy() for name, tensor in inputs.items()})
    with torch.no_grad():
        np.testing.assert_allclose(logits, model(**inputs).logits, atol=1e-4)
    assert json.loads((tmp_path / "exported/export.json").read_bytes())["limits"] is None
    assert str(ROOT).encode() not in (tmp_path / "exported/model.onnx").read_bytes()


@pytest.mark.parametrize(("name", "options"), [("notes.txt", []), ("config.json", ["--overwrite"])])
def test_it_replaces_no_checkpoint_and_nothing_unasked(trained, tmp_path, capsys, name, options):
    (tmp_path / name).write_text("mine")
    assert main(["export", "--model", str(trained), "--output", str(tmp_path), *options]) == 2
    assert "--output" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import rel_entr, softmax
from tiny import LABELS, make_mixture, make_rows, random_batch, write_csv

from modeling_mod import Detector, InputError
from modeling_mod.training.run import train
from modeling_mod.training.teacher import Teacher


@pytest.mark.parametrize("head", ["mean", "activations"])
def test_the_loss_is_the_documented_mix_and_ignores_padding(make_settings, base, tokenizer, tmp_path, head):
    large, student = make_mixture(base, seed=1), make_mixture(base, head=head, num_hidden_layers=2)
    Detector(large, tokenizer).save_pretrained(tmp_path / "large")
    settings = make_settings(teacher=str(tmp_path / "large"), teacher_share=0.75, teacher_token_weight=3)
    inputs = random_batch(student)
    output = student(**inputs, labels=torch.arange(12) % 4, output_token_logits=True)
    with torch.no_grad():
        taught = large(**inputs, output_token_logits=True)
    own, wanted = (softmax(each.logits.detach().numpy() / 2, axis=1) for each in (output, taught))
    real = [each.token_logits[inputs["attention_mask"] == 1].detach().numpy() for each in (output, taught)]
    own_tokens, wanted_tokens = (each - each.mean(axis=1, keepdims=True) for each in real)
    on_tokens = np.sum((own_tokens - wanted_tokens) ** 2) / np.sum(wanted_tokens**2)
    expected = 0.25 * output.loss.item() + 0.75 * (4 * rel_entr(wanted, own).sum() / 12 + 3 * on_tokens)
    loss = Teacher(settings, student, tokenizer, torch.device("cpu")).loss(inputs, output)
    assert loss.item() == pytest.approx(expected, rel=1e-4)


def test_a_student_learns_from_its_teacher_what_the_labels_do_not_say(make_settings, trained, tmp_path):
    rows = make_rows()
    shuffled = np.random.default_rng(0).permutation([row["label"] for row in rows])
    data = write_csv(tmp_path / "noise.csv", [row | {"label": own} for row, own in zip(rows, shuffled, strict=True)])
    options = {"data": data, "method": "single", "max_steps": 150, "learning_rate": 0.01, "validations": 1}
    options |= {"fit_temperature": False, "calibration_rows": 0, "overwrite": True, "model.num_hidden_layers": 1}

    def accuracy(**more):
        train(settings := make_settings(**options, **more))
        said = Detector.from_pretrained(settings.output).predict_proba(row["text"] for row in rows).argmax(axis=1)
        assert str(trained) not in Path(settings.output, "training.json").read_text()
        return np.mean([LABELS[index] == row["label"] for index, row in zip(said, rows, strict=True)])

    assert accuracy() < 0.5 < 0.8 < accuracy(teacher=str(trained), teacher_share=1)


def test_a_teacher_of_other_labels_or_tokens_is_refused(make_settings, base, tokenizer, trained, tmp_path):
    with pytest.raises(InputError, match="teacher's labels are human, generated"):
        train(make_settings(teacher=str(trained), labels=["human", "machine"]))
    Detector(make_mixture(base), tokenizer).save_pretrained(folder := tmp_path / "other")
    stored = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = stored["model"]["vocab"]
    vocabulary["a"], vocabulary["b"] = vocabulary["b"], vocabulary["a"]
    (folder / "tokenizer.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="cannot read the tokens"):
        train(make_settings(teacher=str(folder)))
    assert not (tmp_path / "out").exists()

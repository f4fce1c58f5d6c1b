import json
import random

import numpy as np
import pytest
import torch
from sklearn.metrics import accuracy_score
from tiny import COMMON, LABELS, make_mixture, make_text, write_csv

from modeling_mod import Detector, InputError
from modeling_mod.training.loop import TrainingLoop
from modeling_mod.training.run import train
from modeling_mod.training.settings import load_settings

# Written by a model: a genre whose classes have words that the tiny model never saw.
WORDS = {
    "human": "mud grumble fuss chuck".split(),
    "generated": "zeal jazz quiz vex".split(),
    "paraphrased": "kiwi wink yak pixy".split(),
    "translated": "hobby oboe gypsy bob".split(),
}


def new_rows(first, count):
    def text(label, seed):
        pick = random.Random(f"{label}{seed}")
        return " ".join(pick.choice(pick.choice([COMMON, COMMON, WORDS[label]])) for _ in range(45)).capitalize() + "."

    return [
        {"text": text(label, n), "label": label, "group": n} for n in range(first, first + count) for label in LABELS
    ]


def adaptation(trained, folder, rows=None, **overrides):
    values = {"start_from": str(trained), "add_expert": "mine", "output": str(folder / "out"), "precision": "fp32"}
    values |= {"data": write_csv(folder / "new.csv", rows or new_rows(0, 125)), "learning_rate": 0.01}
    return load_settings(None, values | overrides)


@pytest.fixture(scope="module")
def adapted(trained, tmp_path_factory):
    train(settings := adaptation(trained, folder := tmp_path_factory.mktemp("adapted")))
    return Detector.from_pretrained(settings.output, precision="fp32"), folder / "out"


def accuracy(detector, texts):
    return accuracy_score(np.arange(len(texts)) % 4, detector.predict_proba(texts).argmax(axis=1))


def test_the_new_genre_is_learnt_and_the_old_is_kept(detector, adapted):
    after, folder = adapted
    new = [row["text"] for row in new_rows(500, 100)]
    old = [make_text(label, 45, seed=2000 + n) for n in range(100) for label in LABELS]
    assert accuracy(after, new) > accuracy(detector, new) + 0.25
    assert accuracy(after, old) > accuracy(detector, old) - 0.02
    assert after.score(new).expert_weights[:, -1].mean() > 0.3 > 0.1 > after.score(old).expert_weights[:, -1].mean()
    assert detector.score(new[::4]).flagged.mean() > 0.2 > 0.05 > after.score(new[::4]).flagged.mean()
    report = json.loads((folder / "training.json").read_text())
    assert report["after"]["mAP"] > report["before"]["mAP"]
    assert "start_from" not in report["settings"]


def test_nothing_that_was_there_changes(detector, adapted):
    after = adapted[0].model.state_dict()
    assert adapted[0].expert_names == [*detector.expert_names, "mine"]
    for name, tensor in detector.model.state_dict().items():
        assert torch.equal(after[name][: len(tensor)], tensor), name
    assert any("experts.2." in name and "lora_B" in name for name in after)


def test_the_limits_hold_for_the_old_human_texts_and_the_new(detector, adapted):
    limits, (own,) = adapted[0].thresholds.limits, adapted[0].calibration.added
    assert (limits >= detector.thresholds.limits).all()
    assert (limits[-1] > own.evidence[own.tokens >= 64].max(axis=0)).all()


def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(trained, tmp_path, monkeypatch):
    options = {"max_steps": 6, "save_every": 2}
    whole = train(adaptation(trained, tmp_path, output=str(tmp_path / "whole"), **options))
    step = TrainingLoop._step
    with monkeypatch.context() as patch:
        patch.setattr(TrainingLoop, "_step", lambda loop, *rest: step(loop, *rest) / (3 - loop.state.progress.step))
        with pytest.raises(ZeroDivisionError):
            train(adaptation(trained, tmp_path, **options))
    torch.testing.assert_close(train(adaptation(trained, tmp_path, **options)).state_dict(), whole.state_dict())


def test_a_second_expert_can_follow_the_first_on_two_classes(adapted, tmp_path):
    rows = [row for row in new_rows(0, 40) if row["label"] in LABELS[:2]]
    train(settings := adaptation(adapted[1], tmp_path, rows, add_expert="more", max_steps=2))
    assert len(Detector.from_pretrained(settings.output).calibration.added) == 2


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"add_expert": "News"}, "has an expert 'News' already"),
        ({"add_expert": None}, "go together"),
        ({"method": "avg"}, "has the say on method"),
        ({"rows": new_rows(0, 10)}, "too few human or machine rows"),
    ],
)
def test_what_cannot_work_is_refused(trained, tmp_path, overrides, cause):
    with pytest.raises(InputError, match=cause):
        train(adaptation(trained, tmp_path, **overrides))
    assert not (tmp_path / "out").exists()


def test_the_checkpoint_itself_and_one_without_a_fitted_gate_are_refused(trained, base, tokenizer, tmp_path):
    with pytest.raises(InputError, match="checkpoint to start from"):
        train(adaptation(trained, tmp_path, output=str(trained), overwrite=True))
    model = make_mixture(base)
    model.roberta.gate.center.zero_()
    Detector(model, tokenizer).save_pretrained(tmp_path / "bare")
    with pytest.raises(InputError, match="no fitted gate"):
        train(adaptation(tmp_path / "bare", tmp_path))

"""Unfinished work ends on the weights that it began on, after a release that changes the default."""

import hashlib
import json
from pathlib import Path

import pytest
import torch
from tiny import LABELS, make_mixture, make_rows, make_text, write_csv

from modeling_mod import Detector
from modeling_mod.cli.main import main
from modeling_mod.detection.journal import Journal
from modeling_mod.hub.locations import BUNDLED, FORMER_DEFAULTS, PRESETS
from modeling_mod.training.loop import TrainingLoop
from modeling_mod.training.run import train
from modeling_mod.training.settings import load_settings


@pytest.fixture
def upgrade(trained, base, tokenizer, tmp_path, monkeypatch):
    """`trained` is the default until this is called."""
    monkeypatch.setitem(PRESETS, BUNDLED, str(trained))

    def release():
        Detector(make_mixture(base), tokenizer).save_pretrained(tmp_path / "new")
        monkeypatch.setitem(PRESETS, BUNDLED, str(tmp_path / "new"))
        for presets in (PRESETS, FORMER_DEFAULTS):
            monkeypatch.setitem(presets, "former", str(trained))

    return release


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_job_keeps_its_model_unless_it_is_overwritten(upgrade, detector, tmp_path, monkeypatch, overwrite):
    (source := tmp_path / "in.txt").write_text(text := make_text(LABELS[1]))
    output = tmp_path / "out.jsonl"
    arguments = ["detect", str(source), "--model", BUNDLED, "--precision", "fp32", "--output", str(output)]
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "outcomes", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            main(arguments)
    upgrade()
    assert main(arguments + ["--overwrite"] * overwrite) == 0
    former, new = (own.detect(text).score for own in (detector, Detector.from_pretrained(BUNDLED, precision="fp32")))
    assert former != pytest.approx(new, abs=1e-3)
    assert json.loads(output.read_text())["score"] == pytest.approx(new if overwrite else former, abs=1e-5)


@pytest.mark.parametrize("role", ["start_from", "teacher"])
def test_a_training_run_keeps_the_checkpoint_that_it_learns_from(upgrade, base, tmp_path, monkeypatch, role):
    values = {"data": write_csv(tmp_path / "rows.csv", make_rows()), "precision": "fp32", "audit": False, role: BUNDLED}
    values |= {"add_expert": "mine"} if role == "start_from" else {"method": "single", "base_model": base}

    def run(name):
        return train(load_settings(None, values | {"output": str(tmp_path / name), "max_steps": 4, "save_every": 2}))

    whole, step = run("whole"), TrainingLoop._step
    with monkeypatch.context() as patch:
        patch.setattr(TrainingLoop, "_step", lambda loop, *rest: step(loop, *rest) / (3 - loop.state.progress.step))
        with pytest.raises(ZeroDivisionError):
            run("broken")
    upgrade()
    torch.testing.assert_close(run("broken").state_dict(), whole.state_dict())


def test_the_former_default_is_as_it_was_released():
    files = (Path(FORMER_DEFAULTS["roberta-mod-0.3"], name) for name in ("model.safetensors", "calibration.json"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    assert digest == "3ad5d65021f41f8602702069a7900be8da11acc06ec4febe87744a9e9553de90"

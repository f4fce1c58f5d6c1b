import json
import shutil

import pytest
from tiny import make_text, write_csv

from modeling_mod import Detector
from modeling_mod.cli.main import main


def own_genre(seed):
    """People of this genre write much as the model's `paraphrased` class does."""
    return make_text("paraphrased", 100, seed=seed)


@pytest.fixture
def calibrate(trained, tmp_path, capsys):
    def run(rows, *options, model=trained):
        data = write_csv(tmp_path / "texts.csv", rows)
        code = main(["calibrate", data, "--model", str(model), "--output", str(tmp_path / "out"), *options])
        return code, "".join(capsys.readouterr())

    return run


def test_the_users_rate_then_holds_for_their_genre_at_every_length(calibrate, detector, tmp_path):
    rows = [{"text": own_genre(n), "label": "Human" if n < 400 else "generated"} for n in range(450)]
    code, said = calibrate(rows, "--false-positive-rate", "0.05")
    assert (code, "5% false positives on 400 texts" in said, "Left out 50 rows" in said) == (0, True, True)
    refitted = Detector.from_pretrained(tmp_path / "out")
    assert refitted.false_positive_rate == 0.05
    new = [own_genre(1000 + n) for n in range(500)]
    assert detector.score(new).flagged.mean() > 0.9
    for max_tokens in (48, 96, None):
        assert refitted.score(new, max_tokens).flagged.mean() < 0.075
    assert refitted.detect(make_text("generated", 100)).label == "generated"


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([{"text": own_genre(n)} for n in range(500)], ["--false-positive-rate", "0.0001"], "needs 30,000 human texts"),
        ([{"text": own_genre(n % 100)} for n in range(500)], [], "the calibration has 100"),
        ([{"text": f"ok see you at {n}"} for n in range(500)], [], "the calibration has 0"),
        ([{"text": own_genre(n), "label": n % 2} for n in range(500)], [], "has the label 'human'"),
    ],
)
def test_texts_that_cannot_support_the_rate_are_refused(calibrate, tmp_path, rows, options, cause):
    code, said = calibrate(rows, *options)
    assert (code, cause in said) == (2, True)
    assert not (tmp_path / "out").exists()


def test_in_place_only_the_calibration_changes_and_only_when_asked(calibrate, trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "out")
    rows, options = [{"text": own_genre(n)} for n in range(30)], ["--false-positive-rate", "0.1"]
    assert calibrate(rows, *options, model=folder)[0] == 2
    assert calibrate(rows, *options, "--overwrite", model=folder)[0] == 0
    assert json.loads((folder / "calibration.json").read_text())["false_positive_rate"] == 0.1
    assert (folder / "model.safetensors").read_bytes() == (trained / "model.safetensors").read_bytes()

import numpy as np
import pytest

from modeling_mod import InputError
from modeling_mod.detection.calibration import Calibration, evidence


def human_probabilities(random, count):
    """The last class is far more like human writing than the others are."""
    odds = np.exp(random.normal([0, -1, -1, 0], [0.1, 1, 1, 4], (count, 4)))
    return odds / odds.sum(axis=1, keepdims=True)


def calibration(random, count):
    return Calibration("", 0, evidence(human_probabilities(random, count), 0), np.ones(count, dtype=int))


@pytest.mark.parametrize(("count", "rate"), [(300, 0.01), (3000, 0.01), (3000, 0.001), (500, 0.05)])
def test_new_human_texts_are_flagged_at_the_rate_asked_for(count, rate):
    random = np.random.default_rng(0)
    new = human_probabilities(random, 50_000)
    measured = np.mean([calibration(random, count).thresholds(rate).flags(new).mean() for _ in range(150)])
    assert 0.8 * rate < measured < 1.1 * rate


def test_the_class_most_like_human_writing_does_not_hide_the_others():
    thresholds = calibration(np.random.default_rng(0), 3000).thresholds(0.01)
    assert thresholds.flags(np.array([[0.03, 0.95, 0.01, 0.01], [0.03, 0.01, 0.01, 0.95]])).tolist() == [True, False]


def test_a_text_that_is_most_probably_human_is_never_flagged():
    easy = Calibration("", 0, np.random.default_rng(0).normal(-9, 1, (400, 3)), np.ones(400, dtype=int))
    assert easy.thresholds(0.01).flags(np.array([[0.4, 0.3, 0.2, 0.1], [0.3, 0.4, 0.2, 0.1]])).tolist() == [False, True]


def test_a_rate_that_the_texts_cannot_support_is_refused_with_the_number_needed():
    with pytest.raises(InputError, match=r"0\.01% needs 30,000 human texts.*has 500"):
        calibration(np.random.default_rng(0), 500).thresholds(0.0001)


@pytest.mark.parametrize(("content", "message"), [('{"format_version": 2}', "Upgrade"), ("{", "damaged")])
def test_an_unreadable_file_is_refused(tmp_path, content, message):
    (tmp_path / "calibration.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Calibration.load(tmp_path / "calibration.json")

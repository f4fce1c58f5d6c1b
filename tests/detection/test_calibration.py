import json

import numpy as np
import pytest

from modeling_mod import InputError
from modeling_mod.detection.calibration import Calibration
from modeling_mod.detection.thresholds import evidence


def human_probabilities(random, count, spread=1):
    """The last class is far more like human writing than the others are."""
    odds = np.exp(spread * random.normal([0, -1, -1, 0], [0.1, 1, 1, 4], (count, 4)))
    return odds / odds.sum(axis=1, keepdims=True)


def calibration(probabilities, tokens=100):
    count = len(probabilities)
    return Calibration("", 0, evidence(probabilities, 0), np.broadcast_to(tokens, count), np.arange(count))


def flags(thresholds, probabilities, tokens=100):
    return (evidence(np.array(probabilities), 0) > thresholds.text_limits(tokens)).any(axis=1)


@pytest.mark.parametrize(("count", "rate"), [(300, 0.01), (3000, 0.01), (3000, 0.001), (500, 0.05)])
def test_new_human_texts_are_flagged_at_the_rate_asked_for(count, rate):
    random = np.random.default_rng(0)
    new = human_probabilities(random, 50_000)
    fitted = (calibration(human_probabilities(random, count)).thresholds(rate) for _ in range(150))
    assert 0.65 * rate < np.mean([flags(thresholds, new).mean() for thresholds in fitted]) < 1.1 * rate


def test_the_rate_holds_for_short_and_long_texts_alike():
    random, spreads = np.random.default_rng(0), {40: 3, 100: 2, 200: 1.5, 900: 1}
    texts = np.concatenate([human_probabilities(random, 5000, spread) for spread in spreads.values()])
    thresholds = calibration(texts, np.repeat(list(spreads), 5000)).thresholds(0.02)
    for tokens, spread in spreads.items():
        assert 0.011 < flags(thresholds, human_probabilities(random, 50_000, spread), tokens).mean() < 0.021


def test_a_text_counts_once_however_often_it_was_read():
    odds = evidence(human_probabilities(np.random.default_rng(0), 400), 0)
    assert not Calibration("", 0, odds, np.tile([40, 300], 200), np.arange(400) // 2).supports(0.01)


def test_the_scale_of_an_exponential_tail_is_found():
    odds = np.random.default_rng(0).exponential([1, 2, 3], (20_000, 3))
    thresholds = Calibration("", 0, odds, np.full(20_000, 100), np.arange(20_000)).thresholds(0.01)
    rise = thresholds.passage_limits(100, 100_000) - thresholds.passage_limits(100, 1000)
    assert rise == pytest.approx(np.log(100**1.5) * np.array([1, 2, 3]), rel=0.1)


def test_the_class_most_like_human_writing_does_not_hide_the_others():
    thresholds = calibration(human_probabilities(np.random.default_rng(0), 3000)).thresholds(0.01)
    assert flags(thresholds, [[0.03, 0.95, 0.01, 0.01], [0.03, 0.01, 0.01, 0.95]]).tolist() == [True, False]


def test_a_text_that_is_most_probably_human_is_never_flagged():
    easy = calibration(np.tile([0.997, 0.001, 0.001, 0.001], (400, 1)))
    assert flags(easy.thresholds(0.01), [[0.4, 0.3, 0.2, 0.1], [0.3, 0.4, 0.2, 0.1]]).tolist() == [False, True]


def test_a_rate_that_the_texts_cannot_support_is_refused_with_the_number_needed():
    with pytest.raises(InputError, match=r"0\.01% needs 30,000 human texts.*has 500"):
        calibration(human_probabilities(np.random.default_rng(0), 500)).thresholds(0.0001)


def test_format_1_opens_whole(tmp_path):
    stored = calibration(human_probabilities(np.random.default_rng(0), 300), np.arange(300) + 30)
    content = {"format_version": 1, "fingerprint": "f", "human": 0}
    content |= {"evidence": stored.evidence.tolist(), "tokens": stored.tokens.tolist()}
    (tmp_path / "calibration.json").write_text(json.dumps(content))
    thresholds = Calibration.load(tmp_path / "calibration.json").thresholds(0.01)
    np.testing.assert_array_equal(thresholds.limits, [stored.evidence.max(axis=0)] * 4)


@pytest.mark.parametrize(("content", "message"), [('{"format_version": 3}', "Upgrade"), ("{", "damaged")])
def test_an_unreadable_file_is_refused(tmp_path, content, message):
    (tmp_path / "calibration.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Calibration.load(tmp_path / "calibration.json")

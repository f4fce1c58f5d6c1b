"""The rule for passages, on made-up evidence whose truth is known."""

import itertools

import numpy as np
import pytest
from scipy.special import softmax

from modeling_mod.detection.calibration import Calibration
from modeling_mod.detection.passages import passage_starts
from modeling_mod.detection.verdicts import Judge
from modeling_mod.runtimes.windows import Layout, Reading

TOKENS, RATE = 20, 0.05


def reading(evidence):
    logits, starts = np.column_stack([0 * evidence, evidence]), TOKENS * np.arange(len(evidence) + 1)
    layout = Layout([0] * starts[-1], starts, (5 * starts).tolist(), [0, starts[-1]])
    return Reading(layout, softmax(logits.mean(axis=0)), np.zeros(0), logits)


def human(random, sentences):
    """Runs of ten sentences share a topic, and some topics look like a machine's."""
    return random.normal(-4, 3, sentences // 10 + 1).repeat(10)[:sentences] + random.normal(0, 3, sentences)


@pytest.fixture(scope="module")
def judge():
    random, lengths = np.random.default_rng(0), np.repeat([2, 5, 10, 20], 2000)
    evidence = np.array([[human(random, length).mean()] for length in lengths])
    thresholds = Calibration("", 0, evidence, TOKENS * lengths, np.arange(len(lengths))).thresholds(RATE)
    return Judge(["human", "generated"], [], 0, thresholds, RATE)


@pytest.mark.parametrize(("sentences", "documents"), [(10, 1500), (30, 1000), (200, 300), (2000, 40)])
def test_a_human_document_is_flagged_no_more_often_as_it_grows(judge, sentences, documents):
    random = np.random.default_rng(1)
    flagged = [judge.detection(reading(human(random, sentences)), None, []).flagged for _ in range(documents)]
    assert np.mean(flagged) <= 1.2 * RATE


@pytest.mark.parametrize("before", [0, 40, 80])
def test_a_machines_passage_is_placed_at_its_sentences_and_flags_the_document(judge, before):
    evidence = np.concatenate([np.full(before, -5.0), np.full(15, 9.0), np.full(80 - before, -5.0)])
    detection = judge.detection(reading(evidence), None, [])
    assert [(s.start, s.end) for s in detection.spans if s.label != "human"] == [(100 * before, 100 * before + 1500)]
    assert (detection.label, detection.flagged, detection.score < 0.5) == ("generated", True, True)
    assert detection.shares == pytest.approx({"human": 80 / 95, "generated": 15 / 95})
    assert detection.meaning.startswith("Flagged in part as written by a model.")


@pytest.mark.parametrize("seed", range(20))
def test_the_passages_are_the_best_of_all_labellings(seed):
    random = np.random.default_rng(seed)
    logits, sizes = random.normal(0, 2, (6, 3)), random.integers(32, 90, 6)
    best = max(
        itertools.product(range(3), repeat=6),
        key=lambda labels: logits[range(6), labels] @ sizes - 100 * np.count_nonzero(np.diff(labels)),
    )
    assert passage_starts(logits, np.cumsum([0, *sizes])) == [0, *np.flatnonzero(np.diff(best)) + 1, 6]

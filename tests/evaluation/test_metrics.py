import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve
from sklearn.utils.class_weight import compute_sample_weight
from tiny import LABELS, run_python

from modeling_mod.evaluation.metrics import mean_average_precision
from modeling_mod.evaluation.modules import AUROC, MeanAveragePrecision
from modeling_mod.evaluation.predictions import Predictions
from modeling_mod.evaluation.slices import find_slices, measure_slices
from modeling_mod.evaluation.summary import figures, intervals
from modeling_mod.evaluation.task import Task
from modeling_mod.runtimes.scorer import Scores


def sample(seed, rows=600, levels=10**9):
    """Unequal classes and, with few levels, many ties."""
    random = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(4), random.choice(4, rows - 4, p=[0.6, 0.2, 0.1, 0.1])])
    scores = np.ceil((random.random((rows, 4)) + 0.4 * np.eye(4)[labels]) * levels)
    return labels, scores / scores.sum(axis=1, keepdims=True)


def task_of(labels, probabilities):
    predictions = Predictions("model", LABELS, [], Scores(probabilities, np.zeros((len(labels), 0))))
    return Task.of(pd.Series(np.array(LABELS)[labels]), predictions)


def balanced_map(labels, scores):
    weights = compute_sample_weight("balanced", labels)
    return np.mean(
        [reference.average_precision_score(labels == c, scores[:, c], sample_weight=weights) for c in set(labels)]
    )


@given(st.integers(0, 10_000), st.sampled_from([3, 10**9]))
def test_every_figure_equals_scikit_learns(seed, levels):
    labels, scores = sample(seed, levels=levels)
    result = figures(task_of(labels, scores), np.ones(len(labels)))
    said, machine = scores.argmax(axis=1), scores[:, 1:].sum(axis=1)
    false_positives, true_positives, _ = reference.roc_curve(labels > 0, machine, drop_intermediate=False)
    expected = {
        "map": reference.average_precision_score(np.eye(4)[labels], scores),
        "map_equal_classes": balanced_map(labels, scores),
        "auroc": reference.roc_auc_score(labels, scores, multi_class="ovr"),
        "accuracy": reference.accuracy_score(labels, said),
        "f1": reference.f1_score(labels, said, average="macro"),
        "binary_auroc": reference.roc_auc_score(labels > 0, machine),
        "binary_ap": reference.average_precision_score(labels > 0, machine),
        "binary_f1": reference.f1_score(labels > 0, said > 0),
        "tpr_at_1%_fpr": true_positives[false_positives <= 0.01].max(),
        "tpr_at_0.1%_fpr": None,
    }
    assert {key: result[key] for key in expected} == pytest.approx(expected)
    assert mean_average_precision(labels, scores) == pytest.approx(expected["map_equal_classes"])


def test_calibration_error_weights_scikit_learns_bins_by_their_rows():
    labels, scores = sample(0)
    right, sure = calibration_curve(scores.argmax(axis=1) == labels, scores.max(axis=1), n_bins=15)
    counts = np.histogram(scores.max(axis=1), 15, (0, 1))[0]
    expected = np.average(np.abs(right - sure), weights=counts[counts > 0])
    assert figures(task_of(labels, scores), np.ones(600))["calibration_error"] == pytest.approx(expected)


def test_constant_scores_are_chance_and_find_nothing():
    result = figures(task_of(sample(0)[0], np.full((600, 4), 0.25)), np.ones(600))
    assert (result["auroc"], result["binary_auroc"], result["tpr_at_1%_fpr"]) == (0.5, 0.5, 0)


def test_intervals_resample_documents_so_copies_of_a_row_do_not_narrow_them():
    labels, scores = sample(0)
    once = intervals(task_of(labels, scores), np.arange(600), 300)
    copied = intervals(task_of(labels.repeat(5), scores.repeat(5, axis=0)), np.arange(600).repeat(5), 300)
    assert copied["map"] == pytest.approx(once["map"])
    accuracy = np.mean(scores.argmax(axis=1) == labels)
    assert np.ptp(once["accuracy"]) == pytest.approx(2 * 1.96 * np.sqrt(accuracy * (1 - accuracy) / 600), rel=0.15)


def test_avg_map_sets_each_large_generator_against_the_human_rows():
    labels, scores = sample(0)
    generators = np.array(["human", "writer", "writer", "translator"])[labels]
    generators[np.flatnonzero(labels == 1)[:29]] = "rare"
    rows = pd.DataFrame({"generator": generators, "text": "a b", "domain": "", "language": "", "attack": ""})
    result = measure_slices(task_of(labels, scores), find_slices(rows), seen={"writer", "rare"})
    seen, unseen = (
        balanced_map(labels[kept], scores[kept])
        for kept in (np.isin(generators, ["human", name]) for name in ("writer", "translator"))
    )
    assert [result[f"avg_map{part}"] for part in ("_seen", "_unseen", "")] == pytest.approx(
        [seen, unseen, (seen + unseen) / 2]
    )
    assert result["slices"]["generator"]["translator"]["missing_classes"] == ["generated", "paraphrased"]


def test_the_evaluate_modules_keep_confident_scores_apart_and_name_a_missing_class():
    labels, scores = sample(0)
    labels, scores = labels[labels < 3], 1 - 1e-9 * (1 - scores[labels < 3])
    expected = reference.roc_auc_score(np.eye(3)[labels], scores[:, :3])
    result = AUROC().compute(predictions=scores, references=labels)
    assert (result["auroc"], result["missing_classes"]) == (pytest.approx(expected), [3])
    metric = MeanAveragePrecision()
    for part in (slice(100), slice(100, None)):
        metric.add_batch(predictions=scores[part], references=labels[part])
    assert metric.compute(equal_classes=True)["map"] == pytest.approx(balanced_map(labels, scores))


def test_the_root_script_does_not_hide_the_library_and_the_modules_work_offline():
    code = """from modeling_mod.evaluation.modules import AUROC
print(AUROC().compute(predictions=[[1, 0], [0, 1]], references=[0, 1])["auroc"])"""
    assert run_python("-c", code, HF_HUB_OFFLINE="1", HF_EVALUATE_OFFLINE="1") == "1.0\n"

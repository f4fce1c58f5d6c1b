import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score
from sklearn.utils.class_weight import compute_sample_weight

from modeling_mod.evaluation.metrics import mean_average_precision


@given(st.integers(0, 10_000), st.sampled_from([1, 8]))
def test_map_equals_scikit_learn_with_ties_and_unequal_classes(seed, decimals):
    random = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(4), random.choice(4, 80, p=[0.6, 0.2, 0.1, 0.1])])
    scores = (random.random((84, 4)) + 0.4 * np.eye(4)[labels]).round(decimals)
    expected = average_precision_score(
        np.eye(4)[labels], scores, sample_weight=compute_sample_weight("balanced", labels)
    )
    assert mean_average_precision(labels, scores) == pytest.approx(expected)

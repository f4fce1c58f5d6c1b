import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from modeling_mod.data.sampling import draw_balanced, raked_weights, random_crop, stratum_weights
from modeling_mod.data.splits import hold_out

seeds = st.integers(0, 10_000).map(np.random.default_rng)


@given(st.lists(st.integers(1, 40), min_size=2, max_size=5), st.integers(1, 60), seeds)
def test_classes_are_drawn_equally_and_rows_by_their_weight(sizes, each, random):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    weights = random.uniform(0.2, 3, len(labels))
    drawn = draw_balanced(np.arange(len(labels)), labels, weights, each * len(sizes), random)
    assert np.bincount(labels[drawn]).tolist() == [each] * len(sizes)
    expected = each * weights / np.bincount(labels, weights)[labels]
    assert np.abs(np.bincount(drawn, minlength=len(labels)) - expected).max() < 1 + 1e-9


def test_at_full_strength_a_stratum_says_nothing_of_the_label():
    labels = np.array([0] * 90 + [1] * 10 + [0] * 20 + [1] * 180)
    strata = np.array(["essay"] * 100 + ["news"] * 200, dtype=object)
    drawn = draw_balanced(np.arange(300), labels, stratum_weights(labels, strata, 1), 6000, np.random.default_rng(0))
    assert abs(labels[drawn][strata[drawn] == "essay"].mean() - 0.5) < 0.02


def test_crops_are_stretches_of_varied_length_up_to_the_limit():
    random = np.random.default_rng(0)
    crops = [random_crop(list(range(2000)), 128, 510, random) for _ in range(2000)]
    assert all(crop == list(range(crop[0], crop[0] + len(crop))) for crop in crops)
    lengths = [len(crop) for crop in crops]
    assert (min(lengths), max(lengths)) == (32, 510)
    assert 118 < np.median(lengths) < 138
    assert 0.45 < np.mean([crop[0] == 0 for crop in crops]) < 0.55


@given(st.integers(0, 60), seeds)
def test_no_document_is_on_both_sides_of_a_split(count, random):
    documents, wanted = random.integers(0, 100, 300), random.random(300) < 0.4
    held = hold_out(documents, wanted, count, random)
    assert not set(documents[held]) & set(documents[~held])
    assert count - 2 <= (held & wanted).sum() <= count


@given(seeds)
def test_after_raking_no_partition_tells_the_label(random):
    labels = random.integers(0, 3, 3000)
    # Each leans towards the label, and the second towards the first as well.
    domains = np.where(random.random(3000) < 0.25, labels, random.integers(0, 4, 3000))
    lengths = np.where(random.random(3000) < 0.25, (labels + domains) % 2, labels * random.integers(0, 2, 3000) % 2)
    lengths = np.where(random.random(3000) < 0.6, random.integers(0, 2, 3000), lengths)
    weights = raked_weights(random.uniform(0.5, 2, 3000), labels, [domains, lengths])
    for strata in (domains, lengths):
        shares = pd.crosstab(strata, labels, weights, aggfunc="sum", normalize="index")
        np.testing.assert_allclose(shares, 1 / 3, atol=0.005)


def test_raking_does_not_make_a_rare_row_common():
    labels = np.array([0] * 500 + [1] + [0] * 500 + [1] * 999)
    weights = raked_weights(np.ones(2000), labels, [np.arange(2000) > 500])
    assert 3 < weights[500] / weights[labels == 1].mean() < 5

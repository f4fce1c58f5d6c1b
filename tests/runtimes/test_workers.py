import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from tiny import make_mixture

from modeling_mod.runtimes.pytorch import PyTorchScorer
from modeling_mod.runtimes.workers import map_batches


@pytest.fixture(autouse=True)
def _one_thread_afterwards():
    yield
    torch.set_num_threads(1)


@pytest.mark.parametrize(("threads", "batches", "each"), [(2, 9, 1), (8, 9, 2), (5, 20, 5), (2, 3, 2)])
def test_workers_divide_the_threads_and_leave_everyone_elses_as_they_were(threads, batches, each):
    torch.set_num_threads(threads)
    seen = list(map_batches(lambda batch: (batch, torch.get_num_threads(), threading.get_ident()), range(batches)))
    assert [own[:2] for own in seen] == [(batch, each) for batch in range(batches)]
    assert (threading.get_ident() in {own[2] for own in seen}) == (each == threads)
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == threads


def test_batches_side_by_side_score_as_one_after_another(base, tokenizer):
    scorer, random = PyTorchScorer(make_mixture(base), tokenizer, "cpu", "fp32"), np.random.default_rng(0)
    sequences = [random.integers(5, 300, random.integers(1, 120)).tolist() for _ in range(80)]
    expected = scorer.score_tokens(sequences)
    torch.set_num_threads(2)
    scores = scorer.score_tokens(sequences)
    np.testing.assert_allclose(scores.probabilities, expected.probabilities, atol=1e-5)
    np.testing.assert_allclose(np.concatenate(scores.token_logits), np.concatenate(expected.token_logits), atol=1e-4)

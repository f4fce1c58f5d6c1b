import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import make_mixture, make_text

from modeling_mod.runtimes.batching import batches_by_length
from modeling_mod.runtimes.hardware import fastest_float, fastest_precision, has_int8
from modeling_mod.runtimes.int8 import frozen_in_int8
from modeling_mod.runtimes.pytorch import PyTorchScorer

TEXTS = [make_text("human", words, seed=words) for words in (90, 3, 40, 41, 100, 8, 60) * 4]
SHAPES = [
    {},
    {"expert_kind": "full", "num_shared_layers": 0, "share_embeddings": False},
    {"head": "activations", "num_shared_layers": 3},
]
needs_int8 = pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="int8 needs an x86 processor")


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.05), ("fp16", 0.01), ("int8", 0.05)])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_merged_and_batched_it_gives_what_the_model_gives_text_by_text(base, tokenizer, shape, precision, tolerance):
    if precision == "int8" and not has_int8(torch.device("cpu")):
        pytest.skip("int8 needs an x86 processor")
    model = make_mixture(base, num_experts_per_text=2 if precision == "fp32" else 3, **shape)
    scorer = PyTorchScorer(model, tokenizer, "cpu", precision)
    scores = scorer.score_tokens([encoding.ids for encoding in scorer.encoder.encode(TEXTS)])
    assert {parameter.dtype for parameter in model.parameters()} == {torch.float32}
    for text, probabilities, weights in zip(TEXTS, scores.probabilities, scores.expert_weights, strict=True):
        with torch.no_grad():
            output = model(**tokenizer(text, return_tensors="pt"))
        np.testing.assert_allclose(probabilities, output.logits[0].softmax(-1), atol=tolerance)
        np.testing.assert_allclose(weights[output.selected_experts[0]], output.routing_weights[0], atol=tolerance)
        assert np.count_nonzero(weights) == model.config.num_experts_per_text


@needs_int8
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_in_int8_a_text_scores_the_same_in_any_batch(base, tokenizer, shape):
    scorer = PyTorchScorer(make_mixture(base, **shape), tokenizer, "cpu", "int8")
    sequences = [encoding.ids for encoding in scorer.encoder.encode(TEXTS)]
    alone = [scorer.score_tokens([ids]).probabilities[0] for ids in sequences]
    np.testing.assert_allclose(scorer.score_tokens(sequences).probabilities, alone, atol=1e-5)


@needs_int8
def test_a_frozen_layer_in_int8_passes_gradients_back_and_is_restored():
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(96, 160).requires_grad_(False), torch.randn(3, 20, 96, requires_grad=True)
    # Tokens' gradients differ in size by orders of magnitude.
    gradient = torch.randn(3, 20, 160) * torch.logspace(-9, 0, 20)[:, None]
    expected = gradient @ linear.weight
    with frozen_in_int8([linear], lambda: linear(inputs)):
        coarse = linear(inputs)
        coarse.backward(gradient)
    assert ((inputs.grad - expected).norm(dim=-1) / expected.norm(dim=-1)).max() < 0.03
    assert torch.equal(linear(inputs), exact := torch.nn.functional.linear(inputs, linear.weight, linear.bias))
    assert 0 < (coarse - exact).norm() / exact.norm() < 0.03


@pytest.mark.parametrize(
    ("capabilities", "width", "expected"),
    [(["avx2"], 768, "int8"), (["avx2"], 32, "fp32"), (["avx2", "amx_bf16"], 768, "bf16"), (["neon"], 768, "fp32")],
)
def test_int8_is_chosen_for_wide_models_on_x86_without_bf16(monkeypatch, capabilities, width, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(capabilities, True))
    monkeypatch.delenv("ONEDNN_MAX_CPU_ISA", raising=False)
    assert fastest_precision(torch.device("cpu"), width) == expected


@given(st.lists(st.integers(0, 510)))
def test_batches_hold_every_row_once_sorted_and_within_the_budget(lengths):
    batches = batches_by_length([range(length) for length in lengths], "cpu")
    rows = [row for batch in batches for row in batch]
    assert sorted(rows) == list(range(len(lengths)))
    assert [lengths[row] for row in rows] == sorted(lengths, reverse=True)
    assert all(len(batch) * (lengths[batch[0]] + 2) <= 1024 for batch in batches)


@pytest.mark.parametrize(
    ("capability", "cap", "expected"),
    [("avx2", "", "fp32"), ("amx_bf16", "", "bf16"), ("avx512_bf16", "", "bf16"), ("amx_bf16", "avx2", "fp32")],
)
def test_bf16_is_chosen_only_where_the_processor_has_it(monkeypatch, capability, cap, expected):
    real = torch.cpu.get_capabilities()
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {name: name == capability for name in real})
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", cap)
    assert fastest_float(torch.device("cpu")) == (expected if capability in real else "fp32")

"""These run only where there is a GPU."""

import numpy as np
import pytest
import torch
from tiny import LABELS, make_rows

from modeling_mod import Detector
from modeling_mod.training.run import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.mark.parametrize("precision", ["auto", "fp16"])
def test_a_model_trained_in_half_precision_scores_as_on_the_cpu(make_settings, trained, precision):
    options = {"precision": precision, "max_steps": 60, "warmup.steps": 60, "learning_rate": 0.01}
    train(settings := make_settings(teacher=str(trained), **options, **{"model.head": "activations"}))
    rows = make_rows(20)
    texts = [row["text"] for row in rows]
    detector = Detector.from_pretrained(settings.output, precision=precision)
    assert (detector.device.type, detector.scorer.precision in ("bf16", "fp16")) == ("cuda", True)
    expected = Detector.from_pretrained(settings.output, device="cpu", precision="fp32").predict_proba(texts)
    np.testing.assert_allclose(detector.predict_proba(texts), expected, atol=0.05)
    assert np.mean([LABELS[own] == row["label"] for own, row in zip(expected.argmax(axis=1), rows, strict=True)]) > 0.8

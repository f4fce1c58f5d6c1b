"""The models that ship. The first run downloads distilroberta-base."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from tiny import LABELS, ROOT, run_python

from modeling_mod import DEFAULT_MODEL, Detector
from modeling_mod.runtimes.hardware import has_int8

EXAMPLES = {label: (ROOT / "examples" / f"{label}.txt").read_text(encoding="utf-8") for label in LABELS}


@pytest.fixture(scope="module")
def bundled():
    return Detector.from_pretrained(precision="fp32")


@pytest.mark.parametrize("name", ["roberta-mod", "fast"])
def test_it_clears_the_person_and_flags_the_model(name):
    bundled = Detector.from_pretrained(name, false_positive_rate=0.001).at_rate(0.01)
    human, generated = bundled.detect([EXAMPLES["human"], EXAMPLES["generated"]])
    assert (human.label, human.flagged) == ("human", False)
    assert (generated.label, generated.flagged) == ("generated", True)
    assert len(generated.experts) == 2 < len(bundled.expert_names)


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_lower_precision_keeps_the_probabilities_close(bundled, precision):
    if precision == "int8" and not has_int8(torch.device("cpu")):
        pytest.skip("int8 needs an x86 processor")
    lower = Detector(bundled.model, bundled.tokenizer, device="cpu", precision=precision)
    probabilities = (own.predict_proba(EXAMPLES.values(), max_tokens=64) for own in (lower, bundled))
    np.testing.assert_allclose(*probabilities, atol=0.08)


@pytest.mark.parametrize("order", [1, -1])
def test_it_finds_where_the_author_changes(bundled, order):
    parts = [(label, EXAMPLES[label].strip()) for label in ("human", "generated")][::order]
    detection = bundled.detect(text := "\n\n".join(part for _, part in parts))
    assert [(span.label, text[span.start : span.end].strip()) for span in detection.spans] == parts


STRANGER = """
import json, sys
sys.modules["modeling_mod"] = None
from transformers import pipeline
classify = pipeline("text-classification", model=sys.argv[1], trust_remote_code=True)
print(json.dumps([{a["label"]: a["score"] for a in answer} for answer in classify(sys.argv[2:], top_k=None)]))
"""


def test_the_wheel_carries_a_checkpoint_that_loads_without_the_package(bundled, tmp_path):
    ignored = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignored)
    run_python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source, cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "wheel")
        assert {name.split("/")[0] for name in wheel.namelist() if "dist-info" not in name} == {"modeling_mod"}
        data = [path for kind in ("jinja", "yaml") for path in (source / "modeling_mod").rglob(f"*.{kind}")]
        assert data
        assert {path.relative_to(source).as_posix() for path in data} <= set(wheel.namelist())
    folder = tmp_path / "wheel/modeling_mod/pretrained"
    assert sum(path.stat().st_size for path in folder.rglob("*.safetensors")) < 25e6
    assert (folder / "calibration.json").read_bytes() == Path(DEFAULT_MODEL, "calibration.json").read_bytes()
    printed = run_python(
        "-c", STRANGER, folder, *EXAMPLES.values(), cwd=tmp_path, HF_MODULES_CACHE=str(tmp_path / "code")
    )
    probabilities = [[answer[label] for label in LABELS] for answer in json.loads(printed)]
    np.testing.assert_allclose(probabilities, bundled.predict_proba(EXAMPLES.values()), atol=1e-4)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/detecting.md", "docs/jobs.md", "docs/model.md", "docs/evaluating.md"]
)
def test_the_python_examples_in_the_docs_run(page, monkeypatch, capsys):
    """Blocks marked `py` need the reader's own data."""
    monkeypatch.chdir(ROOT)
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)), {})
    assert capsys.readouterr().out

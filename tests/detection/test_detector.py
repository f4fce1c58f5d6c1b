import inspect
import itertools
import json
import shutil
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import LABELS, make_mixture, make_text
from transformers import pipeline

from modeling_mod import Detector, InputError
from modeling_mod.detection.thresholds import Thresholds
from modeling_mod.runtimes.windows import read_texts
from modeling_mod.weights_roberta_mod import fingerprint

TEXTS = [make_text(label, words, seed=5000) for label in LABELS for words in (60, 90)]
# Written by a model.
RUSSIAN = "Вчера вечером мы долго гуляли по набережной, говорили про книги и вернулись домой после полуночи. "
COMMENTED_CODE = """\
// Adds up the numbers that the user has typed in, and prints the total at the end.
int total;
// The loop stops when there is nothing more to read, or when a number is too large.
while (more) {
    total += next;
}
return total;
"""


def test_each_class_is_found_and_only_machines_are_flagged(detector):
    for detection, label in zip(detector.detect(TEXTS), np.repeat(LABELS, 2), strict=True):
        assert (detection.status, detection.label, detection.flagged) == ("ok", label, label != "human")
        assert detection.score == 1 - detection.probabilities["human"]
        assert detection.shares == {name: float(name == label) for name in LABELS}
        assert set(detection.experts) == {"news", "story"}


def test_the_pipeline_gives_the_same_probabilities_and_truncates(detector, trained):
    texts = [TEXTS[0].replace(" the ", " **th\u0435**\r\n"), *TEXTS, make_text("generated", 900)]
    answers = pipeline("text-classification", model=str(trained))(texts, top_k=None)
    expected = [[next(a["score"] for a in answer if a["label"] == label) for label in LABELS] for answer in answers]
    np.testing.assert_allclose(detector.predict_proba(texts[:-1]), expected[:-1], atol=1e-5)
    np.testing.assert_allclose(detector.predict_proba(texts, max_tokens=128), expected, atol=1e-5)


def test_max_tokens_counts_as_the_tokenizer_does(detector):
    inputs = detector.tokenizer(TEXTS, max_length=16, truncation=True, return_tensors="pt")
    with torch.no_grad():
        expected = detector.model(**inputs).logits.softmax(-1)
    np.testing.assert_allclose(detector.predict_proba(TEXTS, max_tokens=16), expected, atol=1e-5)


@pytest.mark.parametrize("order", [1, -1])
def test_all_of_a_long_text_is_read(detector, order):
    parts = [("human", make_text("human", 1500)), ("generated", make_text("generated", 600))][::order]
    text = "\r\n\r\n".join(part for _, part in parts)
    detection = detector.detect(text)
    assert [span.label for span in detection.spans if span.label != "uncertain"] == [label for label, _ in parts]
    assert abs(detection.spans[0].end - len(parts[0][1])) < 800
    assert detection.shares["generated"] == pytest.approx(len(dict(parts)["generated"]) / len(text), abs=0.07)
    assert (detection.label, detector.score([text]).flagged.tolist()) == ("generated", [True])
    assert list(detection.probabilities.values()) == pytest.approx(detector.predict_proba([text])[0])


def sentences(label, count, seed=0):
    return " ".join(make_text(label, 12 + n % 9, seed=f"{seed} {n}") for n in range(count))


def test_windows_hold_whole_sentences_and_every_token(detector):
    text = sentences("human", 80)
    layout = next(read_texts(detector.scorer, [text])).layout
    windows = detector.scorer.encoder.decode([layout.ids[a:b] for a, b in itertools.pairwise(layout.windows)])
    assert len(windows) > 5
    assert "".join(windows) == text
    assert all(window.endswith(".") for window in windows)


def test_how_a_document_was_typed_moves_only_the_offsets(detector):
    text = f"{sentences('human', 30)} {sentences('generated', 20)}"
    typed = textwrap.fill(text, 50).replace("\n", "\r\n").replace(". ", ".  ").replace("delve", "**d\u0435\u200blve**")
    clean, other = detector.detect([text, typed])
    assert other.probabilities == pytest.approx(clean.probabilities)
    normalize = detector.scorer.encoder.normalize
    assert [(s.label, normalize(typed[s.start : s.end])) for s in other.spans] == [
        (s.label, text[s.start : s.end].strip()) for s in clean.spans
    ]


def test_token_logits_average_to_the_logits(detector):
    inputs = detector.tokenizer(TEXTS[:3], padding=True, return_tensors="pt")
    output, mask = detector.model(**inputs, output_token_logits=True), inputs.attention_mask[..., None]
    torch.testing.assert_close((output.token_logits * mask).sum(1) / mask.sum(1), output.logits, atol=1e-4, rtol=0)


@given(
    st.lists(st.sampled_from([*TEXTS, "\r\n", "\U0001f600" * 3, "\u200b", "**", " é\ud800 "]), max_size=12).map("".join)
)
def test_spans_tile_the_text_as_given(detector, text):
    detection = detector.detect(text)
    json.dumps(detection.to_dict(), allow_nan=False)
    if detection.spans:
        assert (detection.spans[0].start, detection.spans[-1].end) == (0, len(text))
        assert all(a.start < a.end == b.start for a, b in itertools.pairwise(detection.spans))
        assert sum(detection.shares.values()) == pytest.approx(1)


def test_weak_evidence_neither_accuses_nor_clears(trained):
    strict = Detector.from_pretrained(trained)
    strict.thresholds = Thresholds(0, np.full((4, 3), 99.0), np.ones((4, 3)))
    human, machine = strict.detect([TEXTS[0], TEXTS[2]])
    assert (human.status, human.label) == ("ok", "human")
    assert (machine.status, machine.label, machine.flagged) == ("uncertain", None, False)
    assert machine.probabilities["generated"] > 0.5


def test_texts_that_cannot_be_judged_keep_their_place_and_say_why(detector):
    cases = {
        "ok see you at 6": "too_short",
        "": "too_short",
        None: "too_short",
        float("nan"): "too_short",
        TEXTS[0]: "ok",
        "\U0001f600 " * 40: "too_short",
        "\u200b" * 300: "too_short",
        "delve " * 200: "degenerate",
        "We walked down to the old river at dawn, and nobody there said a single word. " * 30: "degenerate",
        "x" * 100_000: "not_english",
        COMMENTED_CODE: "code",
        inspect.getsource(make_mixture): "code",
        RUSSIAN * 3: "not_english",
        "我们昨天晚上沿着河边走了很久一边走一边谈论最近读过的书直到半夜才回到家里" * 3: "not_english",
    }
    detections = detector.detect(pd.Series(list(cases), dtype=object))
    assert [detection.status for detection in detections] == list(cases.values())
    assert all(d.label is None and not d.flagged and np.isfinite(d.score) for d in detections if d.status != "ok")


def test_disguises_are_seen_through_and_noted(detector):
    clean, disguised = detector.detect([TEXTS[2], TEXTS[2].replace("e", "\u0435", 3) + "\u200b"])
    assert disguised.probabilities == pytest.approx(clean.probabilities)
    assert disguised.notes == ["1 invisible character ignored", "3 look-alike letters of another script read as Latin"]
    assert clean.notes == []


def test_a_text_scores_the_same_alone_in_a_batch_and_among_threads(detector):
    texts = [make_text(LABELS[n % 4], 5 + 9 * n, seed=n) for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(detector.predict_proba, texts)))
    np.testing.assert_allclose(alone, detector.predict_proba(iter(texts)), atol=1e-5)
    assert detector.predict_proba([]).shape == (0, 4)


def test_bad_input_is_refused(detector):
    with pytest.raises(InputError, match="limit is 5,000,000"):
        detector.detect(["fine", "x" * 5_000_001])
    with pytest.raises(TypeError, match="not bytes"):
        detector.detect(b"bytes")
    with pytest.raises(TypeError, match="column"):
        detector.predict_proba(pd.DataFrame({"text": TEXTS}))
    with pytest.raises(InputError, match="max_tokens is 0"):
        detector.predict_proba(TEXTS, max_tokens=0)


@pytest.mark.parametrize(("rate", "message"), [(5, "between 0 and 1"), (0.001, "needs 3,000")])
def test_an_impossible_rate_is_refused(trained, rate, message):
    with pytest.raises(InputError, match=message):
        Detector.from_pretrained(trained, false_positive_rate=rate)


def test_a_checkpoint_without_its_own_calibration_flags_nothing(trained, base, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "copy")
    (folder / "calibration.json").unlink()
    detection = Detector.from_pretrained(folder).detect(TEXTS[2])
    assert (detection.status, detection.flagged) == ("uncalibrated", False)
    with pytest.raises(InputError, match="no calibration"):
        Detector.from_pretrained(folder, false_positive_rate=0.01)

    shutil.copy(trained / "calibration.json", folder)
    make_mixture(base).save_pretrained(folder)
    with pytest.raises(InputError, match="fitted for other weights"):
        Detector.from_pretrained(folder)


def test_a_calibration_is_refused_where_only_an_adapter_differs_and_format_1_still_fits(trained, tmp_path):
    detector = Detector.from_pretrained(trained)
    model, path = detector.model, shutil.copytree(trained, tmp_path / "copy") / "calibration.json"
    content = {name: json.loads(path.read_text())[name] for name in ("human", "evidence", "tokens")}
    content |= {
        "format_version": 1,
        "fingerprint": fingerprint(model.heads.state_dict() | model.roberta.gate.state_dict()),
    }
    path.write_text(json.dumps(content))
    assert Detector.from_pretrained(path.parent).detect(TEXTS[2]).flagged

    next(value for name, value in model.state_dict().items() if "lora_B" in name).add_(0.01)
    with pytest.raises(InputError, match="fitted for other weights"):
        Detector(model, detector.tokenizer, detector.calibration)


def test_a_folder_that_is_not_a_whole_checkpoint_is_named(base, tmp_path):
    make_mixture(base).save_pretrained(tmp_path)
    for folder, message in [(tmp_path, "no tokenizer"), (tmp_path / "x", "no folder"), (base, "not a roberta-mod")]:
        with pytest.raises(InputError, match=message):
            Detector.from_pretrained(folder)


@pytest.mark.parametrize("deltas_only", [False, True])
def test_a_hub_id_and_revision_load_from_the_hubs_cache(detector, tmp_path, deltas_only):
    repository, commit = tmp_path / "models--someone--detector", "1" * 40
    detector.save_pretrained(repository / "snapshots" / commit, deltas_only=deltas_only)
    (repository / "refs").mkdir()
    (repository / "refs/v1").write_text(commit)
    options = {"revision": "v1", "cache_dir": tmp_path, "local_files_only": True, "precision": "fp32"}
    assert Detector.from_pretrained("someone/detector", **options).detect(TEXTS) == detector.detect(TEXTS)

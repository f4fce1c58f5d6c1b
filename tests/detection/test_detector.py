import inspect
import itertools
import json
import shutil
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
from modeling_mod.detection.calibration import Thresholds

TEXTS = [make_text(label, words, seed=5000) for label in LABELS for words in (60, 90)]
# Written by a model.
RUSSIAN = "Вчера вечером мы долго гуляли по набережной, говорили про книги и вернулись домой после полуночи. "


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
    assert list(detection.probabilities.values()) == pytest.approx(detector.predict_proba([text])[0])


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
    strict.thresholds = Thresholds(0, np.full(3, 99.0))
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

import itertools
import json
import shutil

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tiny import LABELS, make_rows, make_text, write_csv

from modeling_mod import Detector, InputError
from modeling_mod.cli.main import main
from modeling_mod.data.sentences import split_sentences
from modeling_mod.hybrid.features import Features, stylometry
from modeling_mod.training.mpu import drop_sentences, human_prior, mpu_loss
from modeling_mod.training.run import train

NEW = [make_text(label, 45, seed=9000 + n) for n in range(5) for label in LABELS]


@pytest.fixture
def validation(tmp_path):
    rows = [{"text": make_text(label, seed=3000 + n), "label": label} for n in range(30) for label in LABELS]
    rows += [{"text": make_text("human", seed=4000 + n), "label": "human"} for n in range(310)]
    return write_csv(tmp_path / "validation.csv", rows)


@pytest.mark.parametrize("tokens", [1, 2, 5, 9])
def test_the_prior_is_the_mean_over_every_walk(tokens):
    expected = 0
    for moves in itertools.product([1, -1], repeat=tokens):
        place = tokens
        for move in moves:
            place = min(max(place + move, 0), tokens)
        expected += np.prod([0.2 if move > 0 else 0.8 for move in moves]) * place / tokens
    assert human_prior(tokens) == pytest.approx(expected)


def test_the_mpu_risk_by_hand_and_never_below_the_positives_risk():
    def risk(human_row, machine_row):
        logits = torch.tensor([[p, (1 - p) / 2, (1 - p) / 2] for p in (human_row, machine_row)]).log()
        return float(mpu_loss(logits, torch.tensor([0, 2]), [2, 50], 0))

    assert risk(0.9, 0.6) == pytest.approx(0.28 * 0.1 + 0.6 - 0.28 * 0.9)
    assert risk(0.9, 0.1) == pytest.approx(0.28 * 0.1)


def test_sentences_are_split_and_a_quarter_dropped():
    sentences = ["Dr. Lee met J. Smith at 3.30 p.m. on Monday.", ' "Why?"', "\nShe left!", " 40 stayed."]
    assert split_sentences("".join(sentences)) == sentences
    random = np.random.default_rng(0)
    assert drop_sentences("It rains. " * 2000, random).count("rains") == pytest.approx(1500, abs=60)
    assert all(drop_sentences("One sentence.", random) for _ in range(30))


def test_mpu_trains_other_weights_than_single(make_settings, tmp_path):
    single, mpu = (train(make_settings(method=m, output=str(tmp_path / m))) for m in ("single", "mpu"))
    assert mpu.config.num_experts == 1
    assert not torch.equal(single.heads[0].weight, mpu.heads[0].weight)


def test_the_features_by_hand():
    values = stylometry("The cat, the 2 dogs!")
    assert values[:7] == pytest.approx([20, 5, 14 / 5, 4, 1 / 20, 1 / 20, 3 / 5])
    assert len(values) == 7 + 26 + 10 + 12
    features = Features.fit("ngrams", [row["text"] for row in make_rows()])
    assert len(features.vocabulary) == 100
    assert features(["the thin"])[0, features.vocabulary.index("th")] == 2 / 8


@pytest.mark.parametrize("labels", [LABELS, ["human", "machine"]])
@pytest.mark.parametrize("kind", ["stylometric", "tfidf"])
def test_a_saved_member_equals_scikit_learns_pipeline(make_settings, validation, kind, labels):
    method = {"method": "tfidf"} if kind == "tfidf" else {"method": "hybrid", "members": [kind]}
    settings = make_settings(**method, labels=labels, validation_data=validation, calibration_rows=0)
    train(settings)
    texts = [row["text"] for row in make_rows()]
    truth = [min(LABELS.index(row["label"]), len(labels) - 1) for row in make_rows()]
    first, prepare = StandardScaler(), lambda own: list(map(stylometry, own))
    if kind == "tfidf":
        first, prepare = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True), list
    reference = make_pipeline(first, LogisticRegression(class_weight="balanced", max_iter=1000))
    expected = reference.fit(prepare(texts), truth).predict_proba(prepare(NEW))
    np.testing.assert_allclose(Detector.from_pretrained(settings.output).predict_proba(NEW), expected, atol=1e-3)


def test_the_mixture_as_a_member_through_the_commands(trained, detector, corpus, validation, tmp_path, capsys):
    folder = tmp_path / "hybrid"
    options = ["--method", "hybrid", "--roberta-member", str(trained), "--validation-rows", "120"]
    assert main(["train", "--data", corpus, "--validation-data", validation, "--output", str(folder), *options]) == 0
    assert {path.suffix for path in folder.rglob("*.*")} == {".json", ".py", ".safetensors"}
    report = json.loads((folder / "training.json").read_text())
    assert report["rows"] == {"train": 240, "validation": 120, "calibration": 310}
    assert str(trained) not in json.dumps(report)

    capsys.readouterr()
    assert main(["detect", "--model", str(folder), "--json", *NEW[:4]]) == 0
    assert [json.loads(line)["label"] for line in capsys.readouterr().out.splitlines()] == LABELS
    assert main(["evaluate", "--model", str(folder), "--data", validation, "--output", str(tmp_path / "scores")]) == 0
    assert json.loads((tmp_path / "scores/metrics.json").read_text())["map"] > 0.95

    hybrid = Detector.from_pretrained(folder, precision="fp32")
    members = hybrid.scorer.score_members([encoding.ids for encoding in hybrid.scorer.encoder.encode(NEW)])
    np.testing.assert_allclose(members.probabilities[:, 8:], detector.predict_proba(NEW), atol=1e-5)
    shutil.copy(trained / "calibration.json", folder)
    with pytest.raises(InputError, match="other weights"):
        Detector.from_pretrained(folder)


def test_the_stack_is_fitted_on_rows_that_no_member_trained_on(make_settings, tmp_path):
    """With labels at random, TF-IDF knows its training rows by heart and nothing of others."""
    random = np.random.default_rng(0)
    rows = [row | {"label": random.choice(["human", "machine"])} for row in make_rows(250)]
    options = {"labels": ["human", "machine"], "members": ["tfidf", "roberta"], "calibration_rows": 0}
    settings = make_settings(method="hybrid", data=write_csv(tmp_path / "noise.csv", rows), **options)
    train(settings)
    hybrid = Detector.from_pretrained(settings.output).model
    texts, truth = [row["text"] for row in rows], [row["label"] == "machine" for row in rows]
    assert (hybrid.regressions["tfidf"](hybrid.features[0](texts)).argmax(axis=1) == truth).mean() > 0.75
    assert abs(hybrid.regressions["stack"].weight[1, :2]).max() < 0.5
    assert hybrid.roberta.config.num_experts == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"members": ["ngrams"]}, "--method hybrid"),
        ({"method": "hybrid", "members": ["roberta"]}, "--method single"),
        ({"method": "hybrid", "roberta_member": "roberta-mod"}, "--validation-data"),
    ],
)
def test_settings_that_would_mislead_are_refused(make_settings, options, message):
    with pytest.raises(InputError, match=message):
        make_settings(**options)

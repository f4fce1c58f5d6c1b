import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import average_precision_score, roc_auc_score
from tiny import LABELS, ROOT, make_rows, run_python
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from modeling_mod.cli.main import main

ROWS = pd.DataFrame(make_rows(12)).assign(id=lambda rows: [f"r{n}" for n in rows.index])
BINARY = (ROWS["label"] != "human").astype(int)


@pytest.fixture
def evaluate(trained, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(data, *flags, name="data.csv", model=(trained,), output="out"):
        """The metrics, or the error."""
        data.to_json(name, orient="records", lines=True) if name.endswith("jsonl") else data.to_csv(name, index=False)
        flags = [*flags, *(["--model", *map(str, model)] if model else [])]
        code = main(["evaluate", "--data", name, "--output", output, "--precision", "fp32", "--resamples", "5", *flags])
        return capsys.readouterr().err if code else json.loads(Path(output, "metrics.json").read_text())

    return run


def first(metrics):
    return next(iter(metrics["models"].values()))


def stock_classifier(base, folder, labels):
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_pretrained(base, id2label=dict(enumerate(labels))).save_pretrained(folder)
    AutoTokenizer.from_pretrained(base).save_pretrained(folder)
    return folder


def test_the_script_gives_scikit_learns_figures_for_the_detectors_scores(trained, detector, tmp_path):
    ROWS.to_parquet(tmp_path / "rows.parquet")
    flags = [
        "--data",
        "rows.parquet",
        "--model",
        trained,
        "--precision",
        "fp32",
        "--max-tokens",
        "6",
        "--output",
        "out",
    ]
    printed = run_python(ROOT / "evaluate.py", *flags, cwd=tmp_path)
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    expected = detector.predict_proba(ROWS["text"], max_tokens=6)
    truth = np.equal.outer(ROWS["label"].to_numpy(str), LABELS)
    assert metrics["map"] == pytest.approx(average_precision_score(truth, expected))
    assert metrics["auroc"] == pytest.approx(roc_auc_score(truth, expected))
    assert 0.4 < metrics["map"] < 1
    assert f"{100 * metrics['map']:.1f}" in printed
    scores = pd.read_parquet(tmp_path / "out/scores.parquet")
    np.testing.assert_allclose(scores[[f"p_{label}" for label in LABELS]], expected, atol=1e-6)


def test_flags_are_those_of_detect(evaluate, detector):
    rows = ROWS.assign(text=[text if n % 3 else text[:60] for n, text in enumerate(ROWS["text"])])
    evaluate(rows)
    expected = [detection.flagged for detection in detector.detect(rows["text"])]
    assert pd.read_parquet("out/scores.parquet")["flagged"].tolist() == expected
    assert 0 < sum(expected) < BINARY.sum()


def test_another_classifier_stands_beside_it_with_its_labels_matched_by_name(evaluate, trained, base, tmp_path):
    peer = stock_classifier(base, tmp_path / "peer", ["Fake", "Real"])
    metrics = evaluate(ROWS, model=[trained, peer])
    answers = pipeline("text-classification", model=str(peer))(ROWS["text"].tolist(), top_k=None)
    fake = [next(entry["score"] for entry in answer if entry["label"] == "Fake") for answer in answers]
    assert metrics["models"][str(peer)]["binary_auroc"] == pytest.approx(roc_auc_score(BINARY, fake), abs=0.01)
    assert [len(model["classes"]) for model in metrics["models"].values()] == [4, 2]
    again = evaluate(ROWS[::-1], "--predictions", "out/scores.parquet", model=(), output="again")
    for name, model in metrics["models"].items():
        assert again["models"][name]["per_class"].keys() == model["per_class"].keys()
        for key in ("map", "binary_auroc", "machine_flagged"):
            assert again["models"][name][key] == pytest.approx(model[key])


def test_a_model_must_say_which_label_is_human(evaluate, base, tmp_path):
    peer = stock_classifier(base, tmp_path / "peer", ["LABEL_0", "LABEL_1"])
    assert "--model-label-map" in evaluate(ROWS, model=[peer])
    assert "not a sequence classifier" in evaluate(ROWS, model=[base])
    assert evaluate(ROWS, "--model-label-map", "LABEL_0=machine", "LABEL_1=human", model=[peer])["rows"] == 48


def test_gaps_are_named_and_the_rest_is_computed(evaluate):
    metrics = evaluate(ROWS, "--where", "label=human", "label=Generated", "domain=news", "--per-class", "5")
    assert metrics["labels"] == {"human": 5, "generated": 5}
    assert first(metrics)["missing_classes"] == ["paraphrased", "translated"]
    assert metrics["auroc"] == 1
    assert "no slices by generator" in " ".join(metrics["notes"])
    humans = evaluate(ROWS[BINARY == 0], output="humans")
    assert (humans["map"], first(humans)["machine_flagged"]) == (None, None)
    assert first(humans)["human_flagged"] < 0.2


def test_labels_the_other_way_round_get_a_warning_and_a_cure(evaluate):
    reversed_labels = ROWS.assign(label=1 - BINARY)
    assert "worse than chance" in " ".join(evaluate(reversed_labels)["notes"])
    assert evaluate(reversed_labels, "--label-map", "0=machine", "1=human", "--overwrite")["auroc"] > 0.95


def test_attacks_report_their_loss(evaluate):
    attacks = first(evaluate(ROWS, "--attacks", "all", "--max-tokens", "12"))["attacks"]
    assert len(attacks) == 10
    assert (attacks["zero_width"]["changed"], attacks["zero_width"]["loss"]["map"]) == (1, 0)
    assert attacks["misspellings"]["loss"]["map"] != 0


def test_raid(evaluate, detector):
    raid = pd.DataFrame({"id": ROWS["id"], "model": np.where(BINARY, "gpt", "human"), "generation": ROWS["text"]})
    metrics = evaluate(raid.assign(domain=ROWS["domain"], attack="none"), "--format", "raid")
    assert first(metrics)["slices"]["generator"]["gpt"]["rows"] == 36
    written = json.loads(Path("out/predictions.json").read_text())
    assert [record["score"] for record in written] == pytest.approx([d.score for d in detector.detect(ROWS["text"])])
    evaluate(raid, "--format", "raid", "--predictions", "out/predictions.json", model=(), output="again")
    assert json.loads(Path("again/predictions.json").read_text()) == written

    hidden = raid.drop(columns="model").assign(generation=["", *ROWS["text"][1:]])
    assert evaluate(hidden, "--format", "raid", output="hidden")["map"] is None
    assert [record["id"] for record in json.loads(Path("hidden/predictions.json").read_text())] == list(ROWS["id"])


def test_semeval_and_its_missing_ids(evaluate):
    rows = pd.DataFrame({"id": ROWS.index, "text": ROWS["text"], "label": BINARY, "source": ROWS["domain"]})
    metrics = evaluate(rows, "--format", "semeval", name="data.jsonl")
    written = pd.read_json("out/predictions.jsonl", lines=True)
    assert list(written) == ["id", "label"]
    assert first(metrics)["accuracy"] == (written["label"] == BINARY).mean() > 0.9
    flags = ["--format", "semeval", "--predictions", "some.csv"]
    written[2:].to_csv("some.csv")
    assert "no score for 2 of the ids" in evaluate(rows, *flags, model=(), output="again")
    written.to_csv("some.csv")
    assert first(evaluate(rows, *flags, model=(), output="again"))["accuracy"] == first(metrics)["accuracy"]


def test_mgtbench(evaluate, detector):
    wide = ROWS.pivot(index="group", columns="label", values="text").reset_index(drop=True)
    wide = pd.DataFrame({"prompt": "Write.", "human": wide["human"], "=GPT": wide["generated"].mask(wide.index == 3)})
    assert evaluate(wide, "--format", "mgtbench")["labels"] == {"human": 12, "machine": 11}
    written = pd.read_csv("out/predictions.csv")
    assert list(written) == ["row", "human", "'=gpt"]
    assert written["'=gpt"].isna().tolist() == (wide.index == 3).tolist()
    np.testing.assert_allclose(written["human"], 1 - detector.predict_proba(wide["human"])[:, 0], atol=1e-5)


def test_scores_that_are_not_probabilities_are_only_ranked(evaluate):
    pd.DataFrame({"ID": ROWS["id"], "Score": 40.0 * BINARY - ROWS.index}).to_csv("scores.csv", sep=";")
    result = first(evaluate(ROWS, "--predictions", "scores.csv", model=()))
    assert result["auroc"] == pytest.approx(roc_auc_score(BINARY, 40.0 * BINARY - ROWS.index))
    assert result["accuracy"] is None


def test_the_report_is_self_contained_and_text_stays_text(evaluate):
    markup = "<script>alert(1)</script><img src=x>"
    evaluate(ROWS.assign(text=markup + ROWS["text"], domain=markup, label=np.roll(ROWS["label"], 1)))
    tags, data = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, attrs: tags.append((tag, dict(attrs))), data.append
    parser.feed(Path("out/report.html").read_text())
    assert not {"script", "link", "iframe"} & {tag for tag, _ in tags}
    assert [attributes["src"][:10] for tag, attributes in tags if tag == "img"] == ["data:image"] * 3
    assert sum(text.startswith(markup) for text in data) >= 12


def test_mistakes_are_refused_and_nothing_is_replaced_unasked(evaluate):
    assert "Did you mean 'human'" in evaluate(ROWS.replace("human", "humen"))
    assert "no column 'year'" in evaluate(ROWS, "--where", "year=2020")
    assert "that --where keeps" in evaluate(ROWS, "--where", "domain=poems")
    assert not Path("out").exists()
    evaluate(ROWS)
    assert "--overwrite" in evaluate(ROWS)
    assert "one of the inputs" in evaluate(ROWS, "--predictions", "out/scores.parquet", "--overwrite", model=())

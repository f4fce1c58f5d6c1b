import itertools
import random

import pytest
from tiny import LABELS, make_rows, make_text, write_csv

from modeling_mod.cli.main import main
from modeling_mod.evaluation.audit import audit
from modeling_mod.evaluation.duplicates import near_duplicates
from modeling_mod.training.dataset import prepare_data

PLANTED = {
    "length": ({"text": lambda text: f"{text[:-1]} {text}"}, "for generated"),
    "domain": ({"domain": lambda _: "essay"}, "100% of the domain 'essay' is generated"),
    "source": ({"source": lambda _: "bot"}, "100% of the source 'bot' is generated"),
    "punctuation": ({"text": lambda text: text.replace(" the ", " the; ")}, "semicolons"),
    "formatting": ({"text": lambda text: f"**{text}**"}, "Markdown"),
}


def corpus(changes=None):
    rows = [row | {"source": f"s{int(row['group'][1:]) % 3}"} for row in make_rows(200)]
    for row in rows[1::4]:
        row |= {name: change(row[name]) for name, change in (changes or {}).items()}
    return {name: [row[name] for row in rows] for name in rows[0]}


def test_a_matched_corpus_gets_no_warning():
    result = audit(corpus())
    assert result.warnings() == []
    assert all(0.4 < value < 0.6 for own in result.shortcuts for value in own.auroc.values())


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_shortcut_is_found_and_explained(name):
    changes, explanation = PLANTED[name]
    result = audit(corpus(changes))
    assert {own.name: own.auroc["generated"] for own in result.shortcuts}[name] > 0.8
    assert any(line.startswith(name.capitalize()) and explanation in line for line in result.warnings())


def test_a_mark_that_tells_only_within_each_source_is_named():
    columns = corpus()
    for row, (label, source) in enumerate(zip(columns["label"], columns["source"], strict=True)):
        columns["text"][row] += " \u2019" * ((label == "human") == (source == "s0"))
    (formatting,) = (own for own in audit(columns).shortcuts if own.name == "formatting")
    assert any("curly quotes, 100% for human" in line and "'s0'" in line for line in formatting.examples)


def test_near_duplicates_are_those_of_comparing_every_pair():
    pick, texts = random.Random(0), [make_text(LABELS[n % 4], 120, seed=n) for n in range(60)]
    texts += [" ".join("x" if pick.random() < 0.004 * n else word for word in texts[n].split()) for n in range(20)]
    splits = ["train"] * 60 + ["test"] * 18 + ["train"] * 2
    runs = [set(zip(*(text.lower().rstrip(".").split()[n:] for n in range(5)), strict=False)) for text in texts]
    expected = [
        (a, b)
        for a, b in itertools.combinations(range(80), 2)
        if splits[a] != splits[b] and len(runs[a] & runs[b]) >= 0.7 * len(runs[a] | runs[b])
    ]
    assert 5 < len(expected) < 18
    assert list(near_duplicates(texts, splits)) == expected


def test_the_command_names_what_the_splits_share_and_what_it_could_not_measure(tmp_path, capsys):
    rows = make_rows(10)
    assert main(["audit", write_csv(tmp_path / "a.csv", rows), write_csv(tmp_path / "b.csv", rows[:3])]) == 0
    said = capsys.readouterr().out
    assert all(
        words in said for words in ("3 rows of", "1 groups are in more than one split", "Too few rows are human")
    )


def test_training_warns_and_the_audited_columns_do_not_make_it_another_run(make_settings, tmp_path, monkeypatch):
    warnings, rows = [], [row | {"source": row["label"]} for row in make_rows()]
    monkeypatch.setattr("modeling_mod.training.dataset.logger.warning", lambda _, line: warnings.append(line))
    data = prepare_data(make_settings(data=write_csv(tmp_path / "leaky.csv", rows), audit=True))
    assert [line.split()[0] for line in warnings] == ["Source"]
    assert data.fingerprint == prepare_data(make_settings()).fingerprint

import json
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from mock_llm import FOREIGN, article, kind_of, serving, usual_reply
from tiny import LABELS, ROOT, environment, write_csv

from modeling_mod import Detector
from modeling_mod.cli.main import main

COLUMNS = ["id", "text", "label", "domain", "source", "generator", "operation", "language", "attack", "group", "title"]
KEY = "sk-a-secret-of-the-test"
EXAMPLE = (ROOT / "examples/generated.txt").read_text(encoding="utf-8")
SOON = {"retry-after-ms": "1"}


@pytest.fixture
def server():
    with serving() as own:
        yield own


def write_articles(count):
    rows = [{"text": article("human", n), "title": f"Title {n}" * (n % 5 > 0)} for n in range(count)]
    write_csv(Path("articles.csv"), rows)
    return rows


@pytest.fixture
def command(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return ["generate", "articles.csv", "--generator", "big", "--server", server.url, "--output", "out.parquet"]


@pytest.fixture
def generate(command, capsys):
    def run(*options):
        return main([*command, *options]), "".join(capsys.readouterr())

    return run


def rejected():
    return [json.loads(line) for line in Path("out.parquet.rejected.jsonl").read_text().splitlines()]


def files():
    return sorted(path.name for path in Path().iterdir())


def test_each_article_gets_four_rows_and_no_prompt_sees_what_it_should_not(generate, server):
    articles = write_articles(40)
    code, said = generate("--dry-run")
    assert (code, "40 articles need 160 requests" in said, server.calls, files()) == (0, True, [], ["articles.csv"])

    code, said = generate("--generator", "small", "--concurrency", "3", "--domain", "letters")
    rows = pd.read_parquet("out.parquet")
    assert (code, list(rows), rejected(), len(server.calls)) == (0, COLUMNS, [], 160)
    assert rows["label"].tolist() == LABELS * 40
    assert rows["id"].is_unique
    assert rows.groupby("group").size().tolist() == [4] * 40
    assert rows["text"][::4].tolist() == [own["text"] for own in articles]
    assert set(rows["generator"]) == {"human", "big", "small"}
    assert set(rows["language"][3::4]) == {"zh", "es", "ru", "fr"}
    assert all(word in text for word, own in (("delve", 1), ("stated", 2)) for text in [" ".join(rows["text"][own::4])])
    sentences = {sentence for own in articles for sentence in own["text"].replace("\n\n", " ").split(". ")}
    for _, prompt in server.calls:
        assert any(sentence in prompt for sentence in sentences) == (kind_of(prompt) in ("paraphrased", "out"))
        assert kind_of(prompt) != "generated" or "8 sentences" in " ".join(prompt.split())
    assert server.most_active <= 3
    assert server.keys == {f"Bearer {KEY}"}
    assert "human: 40 kept" in said
    assert "The audit has no warning" in said
    assert files() == ["articles.csv", "out.parquet", "out.parquet.rejected.jsonl"]
    assert "out.parquet exists" in generate()[1]


def test_two_commands_make_a_detector(generate, trained):
    write_articles(30)
    assert generate()[0] == 0
    options = ["--data", "out.parquet", "--output", "mine", "--max-steps", "3"]
    assert main(["train", "--from", str(trained), "--add-expert", "mine", *options]) == 0
    detector = Detector.from_pretrained("mine")
    assert detector.predict_proba([article(label, "new") for label in LABELS]).argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert (detector.expert_names[-1], detector.thresholds is None) == ("mine", False)


def test_splits_go_by_group(generate):
    write_csv(Path("articles.csv"), [{"text": article("human", n), "group": n // 2} for n in range(60)])
    assert generate("--test-share", "0.2", "--validation-share", "0.2")[0] == 0
    parts = [pd.read_parquet(f"out{name}.parquet") for name in ("", ".validation", ".test")]
    assert all(set(part.groupby("group").size()) == {8} for part in parts)
    assert sum(part["group"].nunique() for part in parts) == pd.concat(parts)["group"].nunique() == 30


def test_every_class_loses_its_first_paragraph_alike(generate):
    (own,) = write_articles(1)
    assert generate("--skip-first-paragraph")[0] == 0
    texts = pd.read_parquet("out.parquet")["text"]
    assert texts[0] == own["text"].split("\n\n")[1]
    assert [len(text.split()) for text in texts] == [56] * 4


@pytest.mark.parametrize(
    ("kind", "answer", "label", "reason"),
    [
        ("generated", "I\u2019m sorry, but I can\u2019t help with that request.", "generated", "refusal"),
        ("generated", (article("generated", 0), "length"), "generated", "cut_off"),
        ("generated", ("", "content_filter"), "generated", "refusal"),
        ("generated", f"{FOREIGN['French']} {FOREIGN['Spanish']} {FOREIGN['Russian']}", "generated", "wrong_language"),
        ("paraphrased", None, "paraphrased", "empty"),
        ("paraphrased", f"Here is the paraphrase:\n\n{article('human', 0).upper()}", "paraphrased", "copy"),
        ("paraphrased", article("paraphrased", 0, 1), "paraphrased", "abridged"),
        ("paraphrased", " ".join(EXAMPLE.split()), "paraphrased", "unrelated"),
        ("paraphrased", f"I'm sorry, but as a chatbot I lack that skill. {EXAMPLE}", "paraphrased", "refusal"),
        ("out", article("translated", 0), "translated", "wrong_language"),
        ("back", (article("translated", 0), "length"), "translated", "cut_off"),
    ],
)
def test_a_bad_reply_is_set_aside_with_its_reason(generate, server, kind, answer, label, reason):
    write_articles(1)
    server.behave = lambda prompt: answer if kind_of(prompt) == kind else usual_reply(prompt)
    code, said = generate()
    assert (code, [(row["label"], row["reason"]) for row in rejected()]) == (0, [(label, reason)])
    assert f"{label}: 0 kept; set aside: 1 {reason}" in said
    assert pd.read_parquet("out.parquet")["label"].tolist() == [own for own in LABELS if own != label]
    assert len(server.calls) == 4 - (kind == "out")


def test_an_original_echoed_beside_its_translation_does_not_travel_back(generate, server):
    (own,) = write_articles(1)
    server.behave = lambda prompt: f"{own['text']}\n\n" * (kind_of(prompt) == "out") + usual_reply(prompt)
    assert generate()[0] == 0
    assert [own["text"][:60] in prompt for _, prompt in server.calls if kind_of(prompt) == "back"] == [False]


def test_articles_that_cannot_be_used_cost_nothing(generate, server):
    texts = [
        article("human", 0),
        article("human", 0).replace(" ", "  "),
        "too short",
        f"{FOREIGN['Russian']} {FOREIGN['French']}",
        "x",
    ]
    write_csv(Path("articles.csv"), [{"text": text, "label": "AI" * (text == "x")} for text in texts])
    assert generate()[0] == 0
    assert [row["reason"] for row in rejected()] == ["duplicate", "too_short", "wrong_language", "unusable"]
    assert len(server.calls) == 4


def test_rate_limits_and_time_outs_are_retried_and_what_still_fails_is_asked_again(generate, server):
    write_articles(3)
    tries, release = Counter(), threading.Event()

    def behave(prompt):
        tries[prompt] += 1
        if "Title 1" in prompt:
            release.wait(30)
        return (429, SOON) if tries[prompt] == 1 else (500, SOON) if "Title 2" in prompt else usual_reply(prompt)

    server.behave = behave
    code, said = generate("--retries", "1", "--timeout", "2")
    release.set()
    assert (code, "2 requests failed" in said, len(pd.read_parquet("out.parquet"))) == (1, True, 10)
    assert ["timed out" in rejected()[0]["text"], "500" in rejected()[1]["text"]] == [True, True]
    assert not any(KEY.encode() in path.read_bytes() for path in Path().rglob("*") if path.is_file())

    server.behave, server.calls = usual_reply, []
    assert "need 2 requests" in generate("--dry-run")[1]
    assert (generate()[0], len(server.calls), len(pd.read_parquet("out.parquet")), rejected()) == (0, 2, 12, [])


@pytest.mark.parametrize(("status", "cause"), [(401, "OPENAI_API_KEY"), (503, "failed in a row")])
def test_a_hopeless_run_stops_early_and_shows_no_key(generate, server, status, cause):
    write_articles(50)
    server.behave = lambda prompt: (status, SOON)
    code, said = generate("--retries", "0")
    assert (code, cause in said, KEY in said, files()) == (2, True, False, ["articles.csv"])
    assert len(server.calls) < 20


def test_text_and_keys_go_only_where_they_were_sent(generate, server, monkeypatch):
    write_articles(8)
    with serving() as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "")
        server.behave = lambda prompt: (307, {"Location": f"{other.url}/chat/completions"})
        assert (generate()[0], other.calls) == (2, [])

        monkeypatch.setenv("OTHER_KEY", "second")
        server.behave, server.keys = usual_reply, set()
        assert generate("--generator", f"small@{other.url}#OTHER_KEY")[0] == 0
        assert (server.keys, other.keys) == ({"Bearer none"}, {"Bearer second"})
        assert {model for model, _ in other.calls} == {"small"}


def test_a_killed_run_resumes_and_pays_for_no_reply_twice(command, generate, server):
    write_articles(12)
    assert generate("--output", "whole.parquet")[0] == 0
    server.calls, release = [], threading.Event()

    def behave(prompt):
        if len(server.calls) > 20:
            release.wait(60)
        return usual_reply(prompt)

    server.behave = behave
    with subprocess.Popen(
        [sys.executable, "-m", "modeling_mod", *command, "--concurrency", "1"], env=environment()
    ) as run:
        while len(server.calls) <= 20:
            assert run.poll() is None
            time.sleep(0.01)
        run.kill()
    release.set()
    answered, server.calls = server.calls[:20], []
    assert generate()[0] == 0
    assert (len(server.calls), set(answered) & set(server.calls)) == (28, set())
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), pd.read_parquet("whole.parquet"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("paraphrase: Paraphrase in {words} words, {{please}}. {text}", None),
        ("generate: Write about {title}, like {text}", "may have only {sentences}, {words}"),
        ("paraphrase: Reword it", "must be a text with {text}"),
        ("paraphase: '{text}'", "Did you mean 'paraphrase'"),
    ],
)
def test_prompts_can_be_replaced_but_not_so_that_labels_leak(generate, server, content, cause):
    write_articles(1)
    Path("prompts.yaml").write_text(content)
    code, said = generate("--prompts", "prompts.yaml")
    if cause:
        assert (code, cause in said, server.calls) == (2, True, [])
    else:
        assert sum(prompt.startswith("Paraphrase in 112 words, {please}.") for _, prompt in server.calls) == 1

"""The layouts of the paper's sources, filled with text that a model wrote."""

import json

import pandas as pd
import pytest
from documents import write_docx

from modeling_mod import InputError
from modeling_mod.generation.articles import ArticleSource

WIKITEXT = """
 = Old Bridge ( river ) =

 The well @-@ known bridge , built in 1850 \u2013 52 , cost $ 1 @,@ 200 @.@ 50 . It 's called " the arch " ( by some ) .

 = = History = =

 It didn 't fall .

 = Mill =

 A <unk> stands there .
"""


def read(path, layout="table", **options):
    return [(own.title, own.text, bool(own.error)) for own in ArticleSource(str(path), layout, **options)]


def test_wikitext_is_joined_into_articles_and_detokenised(tmp_path):
    (tmp_path / "wiki.test.raw").write_text(WIKITEXT, encoding="utf-8")
    (tmp_path / "hub").mkdir()
    pd.DataFrame({"text": WIKITEXT.splitlines(keepends=True)}).to_parquet(tmp_path / "hub/test.parquet")
    text = 'The well-known bridge, built in 1850\u201352, cost $1,200.50. It\'s called "the arch" (by some).'
    expected = [("Old Bridge (river)", f"{text}\n\nIt didn't fall.", False), ("Mill", "A <unk> stands there.", True)]
    assert read(tmp_path / "wiki.test.raw", "wikitext") == read(tmp_path / "hub/test.parquet", "wikitext") == expected


def test_goodnews(tmp_path):
    entries = {"a": {"article": "One.", "headline": {"main": "First"}, "images": {"0": "x"}}, "b": {"article": "Two."}}
    (tmp_path / "captioning_dataset.json").write_text(json.dumps(entries))
    assert read(tmp_path, "goodnews") == [("First", "One.", False), ("", "Two.", False)]


def test_visualnews_reads_each_article_once_and_nothing_outside_its_folder(tmp_path):
    (tmp_path / "origin/bbc").mkdir(parents=True)
    (tmp_path / "origin/bbc/1.txt").write_text("One.")
    (tmp_path / "private.txt").write_text("Private.")
    paths = ["./bbc/1.txt", "./bbc/1.txt", "./bbc/2.txt", "../private.txt", str(tmp_path / "private.txt")]
    (tmp_path / "origin/data.json").write_text(json.dumps([{"caption": "c", "article_path": path} for path in paths]))
    assert read(tmp_path / "origin", "visualnews") == [("", "One.", False), *[("", "", True)] * 3]


def test_a_folder_goes_on_past_a_broken_file(tmp_path):
    (tmp_path / "a.pdf").write_text("no")
    write_docx(tmp_path / "b.docx", "Two.")
    (tmp_path / "c.jsonl").write_text('{"Text": "Three.", "TITLE": "Third"}')
    assert read(tmp_path) == [("", "", True), ("", "Two.", False), ("Third", "Three.", False)]
    with pytest.raises(InputError, match="no column 'headline'"):
        read(tmp_path / "c.jsonl", title_column="headline")


def test_a_hub_dataset_through_the_real_loader(tmp_path, monkeypatch):
    """A dataset's folder stands in for the Hub: `datasets` reads both by the same code."""
    (tmp_path / "data").mkdir()
    pd.DataFrame({"body": ["One."], "title": ["First"]}).to_parquet(tmp_path / "data/test-00000-of-00001.parquet")
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", str(tmp_path / ".cache"))
    rows = ArticleSource(str(tmp_path), split="test", text_column="body").dataset_articles()
    assert [(own.title, own.text) for own in rows] == [("First", "One.")]

import json

import datasets
import pandas as pd
import pytest

from modeling_mod import InputError
from modeling_mod.data.corpus import Corpus
from modeling_mod.data.tables import read_table

LABELS = ["human", "generated"]
TEXTS = ['One, "two"; three\nand four', "NA", "007"]
CSV = 'text,label\n"One, ""two""; three\nand four",human\nNA,generated\n007,human\n'
JSON_LINES = "\n".join(json.dumps({"text": t, "label": n % 2}) for n, t in enumerate(TEXTS))


def read(path):
    corpus = Corpus.from_table(read_table(str(path), ["text", "label"]), LABELS)
    return corpus.texts.tolist(), corpus.labels.tolist()


def separated(separator):
    return CSV.replace("t,l", f"t{separator}l").replace(",h", f"{separator}h").replace(",g", f"{separator}g")


FILES = {
    "plain.csv": CSV.encode(),
    "semicolons.csv": separated(";").encode(),
    "spaces.csv": separated(", ").encode(),
    "tabs.TSV": separated("\t").encode("utf-16"),
    "case.csv": CSV.replace("text,label", "Text , LABEL").replace("human", " Human").encode("utf-8-sig"),
    "title.csv": ("Our texts, with a label each\n\n" + CSV.replace("NA,", ",\n\nNA,") + ",\n").encode(),
    "spare columns.csv": CSV.replace("label\n", "label,,\n").encode(),
    "rows[1].jsonl": JSON_LINES.encode(),
    "windows.jsonl": JSON_LINES.replace("}\n", "}\r\n\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert read(tmp_path / name) == (TEXTS, [0, 1, 0])


def test_class_labels_are_read_by_name_from_parquet_and_from_a_dataset(tmp_path):
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=LABELS[::-1]))
    datasets.Dataset.from_dict({"text": TEXTS, "label": [1, 0, 1]}, features).to_parquet(tmp_path / "train.parquet")
    assert read(tmp_path / "train.parquet") == read(tmp_path) == (TEXTS, [0, 1, 0])


def test_a_very_long_cell_is_read(tmp_path):
    pd.DataFrame({"text": ["word " * 50_000], "label": ["human"]}).to_csv(tmp_path / "long.csv")
    assert read(tmp_path / "long.csv") == (["word " * 50_000], [0])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "texts,label\nx,human", "no column 'text'.*Did you mean 'texts'"),
        ("a.jsonl", '{"text": "x"}', "no column 'label'"),
        ("a.csv", "text,label\nx,humen", "unknown label 'humen'.*Did you mean 'human'"),
        ("a.csv", "text,label\nx,human\ny,", "number 2 has no label"),
        ("a.csv", "label,text\nhuman,one, two", "Line 2 .* 3 cells"),
        ("a.csv", 'label,text\nhuman,"one\ngenerated,two\n', "quote"),
        ("a.csv", "text,Text,label\nx,y,human", "2 columns named 'text'"),
        ("a.csv", "text,label\n", "holds no text"),
        ("a.csv", "", "is empty"),
        ("a.jsonl", '{"text": 5, "label": 0}', "its type is int64"),
        ("a.jsonl", '{"text": "x", "label": 0}\n{"text": ', "could not be read"),
        ("a.parquet", "not parquet", "could not be read"),
        ("a.xlsx", "x", "Save it as"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_a_mistyped_file_is_not_looked_for_on_the_hub():
    with pytest.raises(InputError, match="There is no file"):
        read("data/missing.csv")

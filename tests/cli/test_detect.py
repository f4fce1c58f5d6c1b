import csv
import datetime
import json
import subprocess
import sys
from pathlib import Path

import lxml.html
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from documents import write_docx
from tiny import make_text, write_csv

from modeling_mod.cli.main import main

HUMAN, GENERATED = make_text("human", 70, seed=7000), make_text("generated", 70, seed=7000)


@pytest.fixture
def detect(trained, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = main(["detect", "--model", str(trained), "--precision", "fp32", *arguments])
        return code, *capsys.readouterr()

    return run


def test_the_installed_command_reads_files_texts_and_standard_input_as_the_api_does(trained, detector, tmp_path):
    (tmp_path / "windows.txt").write_bytes(HUMAN.replace(" the ", " the\r\n").encode("utf-16"))
    command = [Path(sys.executable).with_name("roberta-mod"), "detect", "--model", trained, "--precision", "fp32"]
    command += [tmp_path / "windows.txt", "--json", "-", GENERATED]
    done = subprocess.run(command, input=GENERATED.encode(), capture_output=True, check=True)
    assert done.stderr == b""
    for line, expected in zip(done.stdout.splitlines(), detector.detect([HUMAN, GENERATED, GENERATED]), strict=True):
        row = json.loads(line)
        assert list(row) == ["input", *expected.to_dict()]
        assert row["label"] == expected.label
        assert row["probabilities"] == pytest.approx(expected.probabilities, abs=1e-5)


def test_the_readable_view_gives_the_verdict_and_a_caution_and_no_control_codes(detect):
    code, out, _ = detect("\x1b[2J" + GENERATED, "--text", "hello")
    assert code == 0
    assert "generated (flagged): written by a model" in out
    assert "no verdict (too_short)" in out
    assert "evidence, not proof" in out
    assert "\x1b" not in out


def test_a_bad_input_gets_its_own_row_and_the_job_goes_on(detect):
    Path("binary.txt").write_bytes(bytes(range(256)) * 20)
    Path("paper.pdf").write_text(HUMAN)
    Path("huge.txt").write_bytes(b"word " * 4_000_001)
    Path("empty.txt").touch()
    Path("bare").mkdir()
    code, out, err = detect("--json", "my essay.txt", "binary.txt", "paper.pdf", "bare", "huge.txt", "empty.txt", HUMAN)
    rows = [json.loads(line) for line in out.splitlines()]
    assert code == 1
    assert [row["status"] for row in rows] == ["error"] * 5 + ["too_short", "ok"]
    for row, cause in zip(rows, ["no file", "not a text file", "damaged", "no document", "limit"], strict=False):
        assert cause in row["error"]
        assert row["error"] in err


def test_output_replaces_nothing_unasked_and_never_an_input(detect):
    Path("essay.txt").write_text(HUMAN)
    assert detect("essay.txt", "--output", "out.jsonl") == (0, "", "")
    assert json.loads(Path("out.jsonl").read_text())["label"] == "human"
    assert detect(GENERATED, "--output", "out.jsonl")[0] == 2
    assert json.loads(Path("out.jsonl").read_text())["label"] == "human"
    assert detect(GENERATED, "--output", "out.jsonl", "--overwrite")[0] == 0
    assert json.loads(Path("out.jsonl").read_text())["label"] == "generated"
    assert "one of the inputs" in detect("essay.txt", "--output", "./essay.txt", "--overwrite")[2]
    assert Path("essay.txt").read_text() == HUMAN


def read_csv(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_table_comes_back_with_its_columns_types_and_order(detect, detector):
    texts = [GENERATED, None, HUMAN, "ok see you at 6"]
    table = pa.table(
        {
            "id": pa.array([9, 3, None, 1], pa.int16()),
            "body": texts,
            "Label": ["mine"] * 4,
            "when": [datetime.datetime(2020, 1, day) for day in range(1, 5)],
            "extra": [{"tags": ["a"], "x": float("inf")}, None, None, None],
        }
    )
    pq.write_table(table, "in.parquet")
    for suffix in ("parquet", "csv", "jsonl"):
        assert detect("in.parquet", "--text-column", "body", "--output", f"out.{suffix}") == (0, "", "")
    back, expected = pq.read_table("out.parquet"), detector.detect(texts)
    assert back.select(range(5)).to_pylist() == table.to_pylist()
    assert back.schema.field("id").type == pa.int16()
    assert back["p_generated"].to_pylist() == pytest.approx([d.probabilities["generated"] for d in expected], abs=1e-5)
    assert back["spans"][0][0]["end"].as_py() == len(GENERATED)
    lines = [json.loads(line, parse_constant=pytest.fail) for line in Path("out.jsonl").read_text().splitlines()]
    for rows in (back.to_pylist(), read_csv("out.csv"), lines):
        assert [list(row)[:5] for row in rows] == [table.column_names] * 4
        assert [(row["Label"], row["status"], row["detected_label"] or None) for row in rows] == [
            ("mine", d.status, d.label) for d in expected
        ]
        assert "evidence, not proof" in rows[0]["meaning"]
    assert sorted(path.name for path in Path().iterdir()) == ["in.parquet", "out.csv", "out.jsonl", "out.parquet"]


def test_columns_of_mixed_types_and_of_several_files_fit_one_parquet_file(detect):
    Path("a.jsonl").write_text('{"text": "a", "id": 1, "m": {}}\n{"text": "\\ud800", "id": "x", "n": 1}\n')
    Path("b.jsonl").write_text('{"n": 2.5, "text": "c"}\n')
    assert detect("a.jsonl", "b.jsonl", HUMAN, "--output", "out.parquet")[0] == 0
    back = pq.read_table("out.parquet").to_pydict()
    assert (back["id"], back["n"]) == (["1", "x", None, None], [None, 1, 2.5, None])
    assert back["label"] == [None, None, None, "human"]


def test_cells_stay_text_in_a_spreadsheet(detect):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-5", "+1.5e3", "a=b"]
    write_csv(Path("=in.csv"), [{"text": cell, "=x": "1"} for cell in cells])
    assert detect("=in.csv", "--output", "out.csv")[0] == 0
    rows = read_csv("out.csv")
    assert [row["text"] for row in rows] == [f"'{cell}" for cell in cells[:6]] + cells[6:]
    assert (rows[0]["'=x"], rows[0]["input"]) == ("1", "'=in.csv")


MIXED = f"{make_text('human', 200)} <script>alert(1)</script> [red]\n\n{make_text('generated', 200)}"


def test_the_report_holds_the_passages_as_text_and_loads_nothing(detect):
    write_docx("<img src=x>.docx", *MIXED.split("\n\n"))
    write_csv(Path("in.csv"), [{"text": "hi", "<b>": "<iframe>"}])
    assert detect("<img src=x>.docx", "in.csv", "gone.txt", "--output", "report.html")[0] == 1
    page = lxml.html.parse("report.html").getroot()
    assert not page.xpath("//script|//img|//iframe|//link|//*[@src]")
    passages = page.find_class("passage")
    assert [passage.get("data-label") for passage in passages] == ["human", "generated"]
    assert "".join(passage.text for passage in passages) == MIXED
    assert all(words in page.text_content() for words in ("evidence, not proof", "<iframe>", "no file gone.txt"))
    assert json.loads(detect("<img src=x>.docx", "--json")[1])["extracted_text"] == MIXED


def test_passages_are_coloured_only_on_a_terminal(detect, monkeypatch):
    assert "generated (flagged in part)" in (plain := detect(MIXED)[1])
    assert "\x1b" not in plain
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": ""}.items():
        monkeypatch.setenv(name, value)
    assert "\x1b[32mhuman, 0-" in (coloured := detect(MIXED)[1])
    assert "\x1b[31mgenerated, " in coloured


def test_a_job_that_cannot_work_is_refused_and_leaves_everything_as_it_was(detect):
    write_csv(Path("big.csv"), [{"text": "a"}] * 10_001)
    Path("old.csv").write_text("results")
    for arguments, cause in (
        (["big.csv", "--output", "out.html"], "up to 10,000 texts"),
        (["big.csv", "--output", "out.xlsx"], "Use .csv"),
        (["big.csv", "--text-column", "txt", "--output", "out.csv"], "Did you mean 'text'"),
        ([".", "--output", "old.csv", "--overwrite"], "one of the inputs"),
        (["gone.txt", "--output", "old.csv", "--overwrite"], "left as it was"),
    ):
        code, _, err = detect(*arguments)
        assert (code, cause in err) == (2, True)
    assert Path("old.csv").read_text() == "results"
    assert sorted(path.name for path in Path().iterdir()) == ["big.csv", "old.csv"]


WITHOUT_EXTRAS = """
import sys
for name in ("datasets", "evaluate", "gradio", "onnxruntime", "pandas", "pydantic", "sklearn"):
    sys.modules[name] = None
from modeling_mod.cli.main import main
assert main(["detect", "--model", *sys.argv[1:]]) == 0
sys.exit(main(["train"]))
"""


def test_detection_needs_no_extra_and_training_names_its_own(trained):
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS, trained, HUMAN], capture_output=True, text=True)
    assert "written by a person" in done.stdout
    assert done.returncode == 2
    assert 'pip install "roberta-mod[train]"' in done.stderr

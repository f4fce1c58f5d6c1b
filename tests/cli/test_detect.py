import json
import subprocess
import sys
from pathlib import Path

import pytest
from tiny import make_text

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
    code, out, err = detect("--json", "my essay.txt", "binary.txt", "paper.pdf", ".", "huge.txt", "empty.txt", HUMAN)
    rows = [json.loads(line) for line in out.splitlines()]
    assert code == 1
    assert [row["status"] for row in rows] == ["error"] * 5 + ["too_short", "ok"]
    for row, cause in zip(rows, ["no file", "not a text file", "not a plain text", "a folder", "limit"], strict=False):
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


WITHOUT_EXTRAS = """
import sys
for name in ("datasets", "evaluate", "gradio", "pandas", "pyarrow", "pydantic", "sklearn"):
    sys.modules[name] = None
from modeling_mod.cli.main import main
assert main(["detect", "--model", *sys.argv[1:]]) == 0
sys.exit(main(["train"]))
"""


def test_detection_needs_no_extra_and_training_names_its_own(trained):
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS, trained, HUMAN], capture_output=True, text=True)
    assert "written by a person" in done.stdout
    assert done.returncode == 2
    assert 'pip install ".[train]"' in done.stderr

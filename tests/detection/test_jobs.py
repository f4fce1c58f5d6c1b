"""Large jobs, in real processes."""

import json
import shutil
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tiny import LABELS, ROOT, environment, make_text, run_python

from modeling_mod.cli.main import main

ROWS = 1000


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("jobs") / "in.parquet"
    texts = [make_text(LABELS[n % 4], 30 + n % 40, seed=n) for n in range(ROWS)]
    pq.write_table(pa.table({"id": range(ROWS), "text": texts}), path)
    return path


@pytest.fixture(scope="module")
def expected(detector, table):
    return detector.detect(pq.read_table(table)["text"].to_pylist())


def check(output, expected):
    assert output["id"].to_pylist() == list(range(ROWS))
    assert output["label"].to_pylist() == [detection.label for detection in expected]
    assert output["score"].to_pylist() == pytest.approx([detection.score for detection in expected], abs=1e-5)


def command(trained, table, output):
    return ["detect", str(table), "--model", str(trained), "--precision", "fp32", "--output", str(output)]


def test_a_killed_job_resumes_with_no_row_lost_or_repeated(trained, table, expected, tmp_path, capsys):
    own = shutil.copy(table, tmp_path / "in.parquet")
    arguments, journal = command(trained, own, tmp_path / "out.parquet"), tmp_path / "out.parquet.partial"
    with subprocess.Popen([sys.executable, "-m", "modeling_mod", *arguments], env=environment()) as job:
        while not (journal / "chunk-1.json").exists():
            assert job.poll() is None
            time.sleep(0.005)
        job.kill()
    assert not (tmp_path / "out.parquet").exists()
    assert "delve" not in "".join(path.read_text() for path in journal.iterdir())

    assert main([*arguments, "--false-positive-rate", "0.05"]) == 2
    assert "differs in its false-positive rate" in capsys.readouterr().err
    pq.write_table(pq.read_table(table).sort_by("text"), own)
    assert main(arguments) == 2
    assert "differs in its inputs" in capsys.readouterr().err
    shutil.copy(table, own)

    # A mark on a stored result shows that it is not judged again.
    stored = json.loads((journal / "chunk-0.json").read_text())
    stored[0]["notes"] = ["kept"]
    (journal / "chunk-0.json").write_text(json.dumps(stored))
    assert main(arguments) == 0
    check(output := pq.read_table(tmp_path / "out.parquet"), expected)
    assert output["notes"][0].as_py() == ["kept"]
    assert not journal.exists()


def test_two_launched_processes_write_one_file_in_order(trained, table, expected, tmp_path):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", 2, "--rdzv-backend", "c10d"]
    launch += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    run_python(*launch, "-m", "modeling_mod", *command(trained, table, tmp_path / "out.parquet"))
    check(pq.read_table(tmp_path / "out.parquet"), expected)


LARGE_TEXT = """
import sys
from modeling_mod import Detector
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) // 1024
detector = Detector.from_pretrained(sys.argv[1])
before = peak()
detection = detector.detect(sys.stdin.read())
print(detection.label, detection.spans[-1].end, peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_text_of_two_megabytes_is_read_in_bounded_memory(trained):
    text = " ".join(make_text("generated", 20, seed=n) for n in range(16_000))
    label, end, megabytes = run_python("-c", LARGE_TEXT, trained, stdin=text.encode()).split()
    assert (label, int(end)) == ("generated", len(text))
    assert len(text) > 2_000_000
    assert int(megabytes) < 500, megabytes


MAP = """
import sys, datasets, torch
from modeling_mod import Detector
torch.set_num_threads(2)
torch.ones(2000, 2000).exp().sum()
detector = Detector.from_pretrained(sys.argv[1], precision="fp32")

def threads(table):
    torch.ones(2000, 2000).exp().sum()
    return detector.detect_table(table)

rows = datasets.Dataset.from_parquet(sys.argv[2], cache_dir=sys.argv[3]).with_format("arrow")
for name, function in (("method", detector.detect_table), ("global", threads)):
    rows.map(function, batched=True, batch_size=200, num_proc=2).to_parquet(f"{sys.argv[3]}/{name}.parquet")
"""


def test_datasets_map_in_several_processes_after_threads_were_used(trained, table, expected, tmp_path):
    run_python("-c", MAP, trained, table, tmp_path, cwd=tmp_path)
    for name in ("method", "global"):
        check(pq.read_table(tmp_path / f"{name}.parquet"), expected)


def test_the_ray_example(trained, table, expected, tmp_path):
    run_python(
        ROOT / "examples/ray_data.py",
        table,
        tmp_path / "out",
        "--model",
        trained,
        cwd=tmp_path,
        ONEDNN_MAX_CPU_ISA="AVX2",
        RAY_worker_niceness="0",
    )
    check(pq.read_table(tmp_path / "out").sort_by("id"), expected)

"""Time and peak memory of each feature through each interface, on a small input and on ten times as much. For Linux.

python -m benchmarks.interfaces TABLE [--texts 12] [--only NAME ...]
"""

import argparse
import contextlib
import io
import itertools
import multiprocessing
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from modeling_mod import DEFAULT_MODEL, Detector

from .experiments import command
from .timing import peak_megabytes, seconds

ROOT = Path(__file__).resolve().parent.parent
_NUMBERS = itertools.count()

# From the rows, to the action that is timed. Each case runs in a process of its own, in an empty folder.
Prepare = Callable[[pd.DataFrame], Callable[[], object]]


def on_texts(run: Callable[[list[str]], object]) -> Prepare:
    return lambda rows: partial(run, rows["text"].tolist())


def auto_class() -> Prepare:
    model = AutoModelForSequenceClassification.from_pretrained(DEFAULT_MODEL)
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    return on_texts(torch.no_grad()(lambda texts: [model(**tokenizer(text, return_tensors="pt")) for text in texts]))


def on_a_file(suffix: str, *arguments: object, output: str = "") -> Prepare:
    """A command, with `{}` for the file. It loads its model each time."""

    def prepare(rows: pd.DataFrame) -> Callable[[], object]:
        path = Path(f"in{(number := next(_NUMBERS))}{suffix}")
        if suffix == ".txt":
            path.write_text("\n\n".join(rows["text"]), encoding="utf-8")
        else:
            rows.to_csv(path, index=False)
        return partial(
            command, *(path if own == "{}" else own for own in arguments), "--output", f"out{number}{output}"
        )

    return prepare


def hybrid(table: str) -> Prepare:
    pd.read_parquet(table).groupby("label").head(30).to_csv("train.csv", index=False)
    pd.read_parquet(table).groupby("label").tail(4).to_csv("validation.csv", index=False)
    options = ["--method", "hybrid", "--roberta-member", DEFAULT_MODEL, "--calibration-rows", 0, "--no-audit"]
    command("train", "--data", "train.csv", "--validation-data", "validation.csv", "--output", "hybrid", *options)
    return on_texts(Detector.from_pretrained("hybrid").predict_proba)


def generation(stack: contextlib.ExitStack) -> Prepare:
    """Against the tests' mock of a chat server, which answers at once."""
    sys.path.append(str(ROOT / "tests"))
    server = stack.enter_context(__import__("mock_llm").serving())
    return on_a_file(".csv", "generate", "{}", "--generator", "mock", "--server", server.url, output=".parquet")


def training(table: str) -> Prepare:
    """As many crops as there are rows, on a fixed corpus."""
    pd.read_parquet(table).groupby("label").head(30).to_csv("train.csv", index=False)
    options = [
        "--data",
        "train.csv",
        "--method",
        "single",
        "--base-model",
        "distilbert/distilroberta-base",
        "--no-audit",
    ]
    options += ["--set", "model={head: activations, num_hidden_layers: 4}", "--batch-size", "6", "--start-rows", "0"]
    options += ["--calibration-rows", "0", "--validation-rows", "4", "--validations", "1"]
    return lambda rows: partial(
        command, "train", *options, "--set", f"joint.steps={len(rows) // 12 or 1}", "--output", f"out{next(_NUMBERS)}"
    )


def cases(table: str, stack: contextlib.ExitStack) -> dict[str, Callable[[], Prepare]]:
    return {
        "Auto class": auto_class,
        "pipeline": lambda: on_texts(pipeline("text-classification", DEFAULT_MODEL)),
        "Detector.detect": lambda: on_texts(Detector.from_pretrained().detect),
        "Detector.detect, fast": lambda: on_texts(Detector.from_pretrained("fast").detect),
        "the hybrid": partial(hybrid, table),
        "detect, one document": partial(on_a_file, ".txt", "detect", "{}", output=".html"),
        "detect, a table": partial(on_a_file, ".csv", "detect", "{}", output=".csv"),
        "evaluate": partial(on_a_file, ".csv", "evaluate", "--data", "{}"),
        "generate": partial(generation, stack),
        "train": partial(training, table),
    }


def measure(name: str, table: str, count: int) -> str:
    rows, cells = pd.read_parquet(table), []
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        prepare = cases(table, stack)[name]()
        prepare(rows[-4:])()
        for size in (count, 10 * count):
            cells.append(f"{seconds(prepare(rows[:size])):.1f} s, {peak_megabytes():,.0f} MB")
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a Parquet file with text and label")
    parser.add_argument("--texts", type=int, default=12)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    arguments = parser.parse_args()
    table, count = str(arguments.table.resolve()), arguments.texts

    one_off = [sys.executable, "-m", "modeling_mod", "detect", str(ROOT / "examples" / "human.txt")]
    print(f"A one-off detect, from start to end: {seconds(partial(subprocess.check_output, one_off)):.1f} s")
    print(f"| | {count} texts | {10 * count} texts |\n|---|---|---|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as alone:
        for name in arguments.only or cases(table, contextlib.ExitStack()):
            print(alone.submit(measure, name, table, count).result(), flush=True)


if __name__ == "__main__":
    main()

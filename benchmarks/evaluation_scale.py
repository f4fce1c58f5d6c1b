"""Time and peak memory of `roberta-mod evaluate` on made-up rows that are already scored.

python -m benchmarks.evaluation_scale [--rows 1000000]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

LABELS = ("human", "generated", "paraphrased", "translated")


def write_inputs(folder: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    truth = random.integers(len(LABELS), size=rows)
    ids = pd.Series(np.arange(rows)).astype(str)

    def drawn(values: list[str]) -> pd.Series:
        return pd.Series(pd.array(values, dtype="str").take(random.integers(len(values), size=rows)))

    data = {"id": ids, "label": np.array(LABELS)[truth], "group": (np.arange(rows) // 4).astype(str)}
    data["text"] = ids + drawn([" word" * count for count in range(25, 125)])
    data["domain"] = drawn([f"domain {n}" for n in range(8)])
    data["generator"] = drawn([f"generator {n}" for n in range(40)]).where(truth > 0, "human")
    pd.DataFrame(data).to_parquet(folder / "data.parquet", row_group_size=50_000)
    odds = np.exp(random.normal(2 * np.eye(len(LABELS))[truth]))
    scores = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=[f"p_{label}" for label in LABELS])
    scores.assign(id=ids).to_parquet(folder / "scores.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        # In another process: a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(target=write_inputs, args=(Path(folder), rows))
        writer.start()
        writer.join()
        command = [str(Path(sys.executable).with_name("roberta-mod")), "evaluate", "--data", "data.parquet"]
        command += ["--predictions", "scores.parquet", "--resamples", "0", "--output", "out"]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
    if status:
        sys.exit("The evaluation failed.")
    print(f"{rows:,} rows: {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB at the peak")


if __name__ == "__main__":
    main()

"""Peak memory and time of `roberta-mod detect` on tables of 10,000 and 100,000 rows, with a tiny model, on Linux.

python -m benchmarks.job_memory TABLE [--formats csv jsonl parquet xlsx]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from transformers import AutoTokenizer

from modeling_mod import DEFAULT_MODEL, Detector, RobertaMoDConfig, RobertaMoDForSequenceClassification

SIZES = (10_000, 100_000)
WORDS = 30
DETECT = """
import sys
from benchmarks.timing import peak_megabytes
from modeling_mod.cli.main import main
assert main(["detect", *sys.argv[1:]]) == 0
print(peak_megabytes())
"""


def write_table(texts: pd.Series, rows: int, path: Path) -> None:
    starts = texts.map(lambda text: " ".join(text.split()[:WORDS])).sample(rows, replace=True, random_state=0)
    table = pd.DataFrame({"id": range(rows), "text": [f"{text} {row}" for row, text in enumerate(starts)]})
    if path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        {".csv": table.to_csv, ".parquet": table.to_parquet, ".xlsx": table.to_excel}[path.suffix](path, index=False)


def measure(*arguments: object) -> str:
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", DETECT, *map(str, arguments)])
    return f"{float(printed):.0f} MB, {time.perf_counter() - start:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="a Parquet file with a column of texts")
    parser.add_argument("--formats", nargs="+", default=["csv", "jsonl", "parquet", "xlsx"])
    arguments = parser.parse_args()
    texts, tokenizer = pd.read_parquet(arguments.table)["text"], AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = RobertaMoDConfig(vocab_size=len(tokenizer), num_experts=1, expert_kind="full", **shape)
    print(f"| table | {' | '.join(f'{rows:,} rows' for rows in SIZES)} |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        Detector(RobertaMoDForSequenceClassification(config), tokenizer).save_pretrained(folder)
        for suffix in arguments.formats:
            table, output, cells = (
                Path(folder, f"in.{suffix}"),
                Path(folder, f"out.{suffix.replace('xlsx', 'csv')}"),
                [],
            )
            for rows in SIZES:
                write_table(texts, rows, table)
                cells.append(measure(table, "--model", folder, "--output", output, "--overwrite"))
            print(f"| {suffix} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""A folder of runs of `roberta-mod train` and `evaluate`. What is finished there is not run again."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from modeling_mod.cli.main import main

Figures = dict[str, Any]

OPENAI_D = "openai-community/roberta-base-openai-detector"
SMALL_BINOCULARS = "binoculars:openai-community/gpt2,distilbert/distilgpt2"


def command(*arguments: object) -> None:
    if code := main(list(map(str, arguments))):
        raise SystemExit(code)


@dataclass(frozen=True)
class Experiments:
    corpus: Path
    folder: Path

    def split(self, name: str, query: str | None = None) -> pd.DataFrame:
        rows = pd.read_parquet(self.corpus / f"{name}.parquet")
        return rows.query(query) if query else rows

    def store(self, name: str, rows: pd.DataFrame) -> Path:
        path = self.folder / "data" / f"{name}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        rows.to_parquet(path, index=False)
        return path

    def train(self, name: str, *options: object) -> str:
        output = self.folder / "models" / name
        if not (output / "training.json").exists():
            command("train", "--output", output, *options)
        return str(output)

    def evaluate(self, name: str, data: Path, *options: object) -> Figures:
        """The figures of the one model that `options` name."""
        output = self.scores(name, data).parent
        if not (output / "metrics.json").exists():
            command("evaluate", "--data", data, "--output", output, "--overwrite", *options)
        (figures,) = json.loads((output / "metrics.json").read_bytes())["models"].values()
        return dict(figures)

    def scores(self, name: str, data: Path) -> Path:
        return self.folder / "evaluations" / data.stem / name / "scores.parquet"

    def report(self, name: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
        table = "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]]) + "\n"
        (self.folder / f"{name}.md").write_text(table, encoding="utf-8")
        print(f"\n{name}\n{table}")


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


def with_interval(figures: Figures, key: str) -> str:
    return f"{percent(figures[key])} ({'-'.join(map(percent, figures['intervals'][key]))})"

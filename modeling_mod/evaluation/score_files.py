"""Writing every row's score: our table, and the file that another benchmark's scorer wants."""

import json
from pathlib import Path

import pandas as pd

from ..data.outputs import spreadsheet_safe
from .predictions import EXPERT_PREFIX, PROBABILITY_PREFIX, Predictions

SCORES_FILE = "scores.parquet"
SCORES_FORMAT = 1
BENCHMARK_FILES = {"raid": "predictions.json", "semeval": "predictions.jsonl", "mgtbench": "predictions.csv"}


def write_scores(path: Path, rows: pd.DataFrame, models: list[Predictions]) -> None:
    parts = []
    for model in models:
        columns = {"model": model.name, "id": rows["id"], "label": rows.get("label"), "score": model.machine_score}
        columns["flagged"] = model.scores.flagged
        for prefix, names, values in (
            (PROBABILITY_PREFIX, model.labels, model.scores.probabilities),
            (EXPERT_PREFIX, model.expert_names, model.scores.expert_weights),
        ):
            columns |= {prefix + name: column for name, column in zip(names, values.T, strict=True)}
        parts.append(pd.DataFrame(columns).astype({"flagged": "boolean"}))
    table = pd.concat(parts)
    table.attrs["format_version"] = SCORES_FORMAT
    table.to_parquet(path, index=False)


def write_benchmark_file(path: Path, benchmark: str, rows: pd.DataFrame, model: Predictions) -> None:
    """Every id is there and no score is rounded, whether or not the text would get a verdict."""
    ids = rows["id"].tolist()
    if benchmark == "raid":
        records = [{"id": id_, "score": score} for id_, score in zip(ids, model.machine_score.tolist(), strict=True)]
        path.write_text(json.dumps(records), encoding="utf-8")
    elif benchmark == "semeval":
        lines = (json.dumps({"id": id_, "label": int(says)}) for id_, says in zip(ids, model.says_machine, strict=True))
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    else:
        long = rows.assign(row=rows["group"].astype(int), score=model.machine_score)
        wide = long.pivot(index="row", columns="generator", values="score")[long["generator"].unique()]
        wide.rename(columns=spreadsheet_safe).to_csv(path)

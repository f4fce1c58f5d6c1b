"""Score detectors on labelled texts: a table here, and metrics.json, scores.parquet and report.html in a folder."""

import argparse
import os
from pathlib import Path
from typing import Any

import datasets

from ..baselines.loading import load_scorer
from ..data.labels import fold
from ..data.tables import read_table
from ..evaluation.attacks import ATTACKS
from ..evaluation.report import FIGURE_NAMES, percent
from ..evaluation.rows import FORMATS, Selection
from ..evaluation.run import Options, evaluate_models
from ..hub.locations import BUNDLED
from .arguments import add_precision, at_least
from .views import aligned, printable

_IN_THE_TABLE = (
    "map",
    "map_equal_classes",
    "auroc",
    "avg_map",
    "f1",
    "binary_auroc",
    "tpr_at_1%_fpr",
    "human_flagged",
    "machine_flagged",
)


def _pair(argument: str) -> tuple[str, str]:
    name, equals, value = argument.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {argument}")
    return name, value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def several(flag: str, metavar: str, summary: str, **options: Any) -> None:
        parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=summary, **options)

    parser.add_argument("--data", required=True, metavar="FILE", help="CSV, JSON Lines, Parquet or a Hub dataset")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR")
    parser.add_argument("--overwrite", action="store_true", help="replace an evaluation in that folder")
    several("--model", "NAME", f"folders or Hub ids, or binoculars:OBSERVER,PERFORMER (default: {BUNDLED})")
    several("--predictions", "FILE", "scores made elsewhere, matched to the rows by id")
    parser.add_argument("--max-tokens", type=at_least(int, 0), metavar="N", help="read only each text's first tokens")
    add_precision(parser)
    parser.add_argument("--format", choices=FORMATS, default="table", help="the layout of the data")
    parser.add_argument("--split", default="test", help="of a Hub dataset (default: test)")
    parser.add_argument("--text-column", default="text", metavar="COLUMN")
    parser.add_argument("--label-column", default="label", metavar="COLUMN")
    several("--label-map", "NAME=LABEL", "what the data's labels mean", type=_pair)
    several("--model-label-map", "NAME=LABEL", "what the models' labels mean", type=_pair)
    several("--where", "COLUMN=VALUE", "keep these rows; values of one column are alternatives", type=_pair)
    parser.add_argument("--per-class", type=at_least(int, 0), metavar="N", help="keep the first N rows of each class")
    parser.add_argument("--trained-on", metavar="FILE", help="training data, whose generators count as seen")
    several("--attacks", "ATTACK", f"all, or some of {', '.join(ATTACKS)}", choices=["all", *ATTACKS])
    parser.add_argument(
        "--resamples", type=at_least(int, 0), default=200, metavar="N", help="for intervals; 0 for none"
    )


def run(arguments: argparse.Namespace) -> int:
    datasets.disable_progress_bars()
    where: dict[str, list[str]] = {}
    for column, value in arguments.where:
        where.setdefault(fold(column), []).append(value)
    selection = Selection(
        source=arguments.data,
        format=arguments.format,
        split=arguments.split,
        text_column=arguments.text_column,
        label_column=arguments.label_column,
        label_map=dict(arguments.label_map),
        where=where,
        per_class=arguments.per_class,
    )
    seen = None
    if arguments.trained_on:
        seen = set(map(fold, read_table(arguments.trained_on, ["generator"])["generator"].unique().to_pylist()))
    options = Options(
        max_tokens=arguments.max_tokens,
        resamples=arguments.resamples,
        attacks=list(ATTACKS) if "all" in arguments.attacks else arguments.attacks,
        seen_generators=seen,
        model_label_map=dict(arguments.model_label_map),
        overwrite=arguments.overwrite,
    )
    names = arguments.model or ([] if arguments.predictions else [BUNDLED])
    scorers = {name: load_scorer(name, arguments.precision) for name in names}
    results = evaluate_models(selection, scorers, arguments.output, arguments.predictions, options)
    print("\n".join(map(printable, [*_table(results["models"]), "", *results["notes"]])))
    print(f"Wrote {arguments.output}{os.sep}")
    return 0


def _table(models: dict[str, Any]) -> list[str]:
    if not models:
        return []
    rows = [["", *models], ["classes", *(str(len(model["classes"])) for model in models.values())]]
    rows += [[FIGURE_NAMES[key], *(percent(model[key]) for model in models.values())] for key in _IN_THE_TABLE]
    for name in dict.fromkeys(name for model in models.values() for name in model["attacks"]):
        losses = (model["attacks"].get(name, {}).get("loss", {}).get("map_equal_classes") for model in models.values())
        rows.append([f"mAP lost to {name}", *map(percent, losses)])
    return aligned([row for row in rows if set(row[1:]) != {"-"}])

"""One evaluation: score the rows with each model, measure, and write the files."""

import json
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.labels import HUMAN
from ..data.outputs import check_replaceable
from ..errors import InputError
from ..runtimes.scorer import Scorer
from .attacks import attack
from .predictions import Predictions, predict, read_predictions, standard_labels
from .report import expert_shares, illustrations, render_report
from .rows import SLICE_COLUMNS, Selection, read_rows
from .score_files import BENCHMARK_FILES, SCORES_FILE, write_benchmark_file, write_scores
from .slices import MOST_SLICES, Slices, find_slices, measure_slices
from .summary import RATES, document_numbers, figures, summarize
from .task import Task, check_labels

METRICS_FILE, REPORT_FILE = "metrics.json", "report.html"
METRICS_FORMAT = 1

_OUTPUT_FILES = (METRICS_FILE, REPORT_FILE, SCORES_FILE, *BENCHMARK_FILES.values())


@dataclass(frozen=True)
class Options:
    """`seen_generators` are those that the models were trained on, folded."""

    max_tokens: int | None = None
    resamples: int = 200
    attacks: Sequence[str] = ()
    seen_generators: Set[str] | None = None
    model_label_map: Mapping[str, str] = field(default_factory=dict)
    overwrite: bool = False


def evaluate_models(
    selection: Selection,
    scorers: Mapping[str, Scorer],
    output: Path,
    prediction_files: Sequence[str] = (),
    options: Options | None = None,
) -> dict[str, Any]:
    """What it writes to metrics.json. Rows without labels get only their scores."""
    options = options or Options()
    for existing in filter(Path.exists, (output / name for name in _OUTPUT_FILES)):
        check_replaceable(existing, [selection.source, *prediction_files], options.overwrite)
    rows = read_rows(selection)
    stored = [model for source in prediction_files for model in read_predictions(source, rows["id"])]
    names = [*scorers, *(model.name for model in stored)]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Give one or more models, each once; these are {names}.")
    labels = [x for name, s in scorers.items() for x in standard_labels(name, s.labels, options.model_label_map)]
    if "label" in rows:
        check_labels(rows["label"], labels + [label for model in stored for label in model.labels])

    output.mkdir(parents=True, exist_ok=True)
    score = partial(predict, max_tokens=options.max_tokens, label_map=options.model_label_map)
    models = [score(name, scorer, rows["text"]) for name, scorer in scorers.items()] + stored
    for name in _OUTPUT_FILES:
        (output / name).unlink(missing_ok=True)
    write_scores(output / SCORES_FILE, rows, models)
    if selection.format in BENCHMARK_FILES:
        write_benchmark_file(output / BENCHMARK_FILES[selection.format], selection.format, rows, models[0])

    results: dict[str, Any] = {"format_version": METRICS_FORMAT, "map": None, "auroc": None}
    results |= {"data": Path(selection.source).name, "rows": len(rows), "max_tokens": options.max_tokens}
    if "label" in rows:
        measured, illustrated = _measure(rows, models, scorers, options)
        results |= measured
        (output / REPORT_FILE).write_text(render_report(results, illustrated), encoding="utf-8")
    else:
        results |= {"models": {}, "notes": ["The rows have no labels, so they were scored and nothing was measured."]}
    (output / METRICS_FILE).write_text(json.dumps(results, indent=2, allow_nan=False) + "\n", encoding="utf-8")
    return results


def _measure(
    rows: pd.DataFrame, models: list[Predictions], scorers: Mapping[str, Scorer], options: Options
) -> tuple[dict[str, Any], dict[str, Any]]:
    slices, documents = find_slices(rows), document_numbers(rows)
    measured, illustrated = {}, {}
    for model in models:
        task = Task.of(rows["label"], model)
        own = summarize(task, documents, options.resamples) | measure_slices(task, slices, options.seen_generators)
        own["experts"] = expert_shares(model, slices)
        attacks = options.attacks if model.name in scorers else ()
        own["attacks"] = {name: _under_attack(name, rows, scorers[model.name], own, options) for name in attacks}
        measured[model.name], illustrated[model.name] = own, illustrations(task, rows)
    first = measured[models[0].name]
    return {
        "map": first["map"],
        "auroc": first["auroc"],
        "labels": {label: int(count) for label, count in rows["label"].value_counts().items()},
        "resamples": options.resamples,
        "notes": _notes(rows, slices, measured, options),
        "models": measured,
    }, illustrated


def _under_attack(
    name: str, rows: pd.DataFrame, scorer: Scorer, clean: Mapping[str, Any], options: Options
) -> dict[str, Any]:
    """Human rows are attacked too, or a model could tell the classes apart by the attack itself."""
    texts = rows["text"].map(partial(attack, name))
    task = Task.of(rows["label"], predict(name, scorer, texts, options.max_tokens, options.model_label_map))
    attacked = figures(task, np.ones(len(rows)))
    loss = {key: None if value is None else clean[key] - value for key, value in attacked.items()}
    return {"changed": float((texts != rows["text"]).mean()), **attacked, "loss": loss}


def _notes(rows: pd.DataFrame, slices: Slices, measured: Mapping[str, Any], options: Options) -> list[str]:
    """Every gap in the figures, and its cause."""
    notes = []
    for name, own in measured.items():
        if own["missing_classes"]:
            notes.append(f"{name}: no row is {' or '.join(own['missing_classes'])}, so the means leave that out.")
        if not set(rows["label"].unique()) <= set(own["classes"]):
            notes.append(f"{name} lacks some of the data's classes, so it is scored as human against machine.")
        if own["accuracy"] is None:
            notes.append(f"{name}: the scores are not probabilities, so only their order is measured.")
        if own["binary_auroc"] is not None and own["binary_auroc"] < 0.5:
            notes.append(
                f"Warning: {name} is worse than chance (binary AUROC {own['binary_auroc']:.2f}). If the labels are "
                "the other way round, name them, as in --label-map 0=machine 1=human."
            )
        if options.attacks and not own["attacks"]:
            notes.append(f"{name} is a file of scores, so it could not be attacked.")
    humans = int((rows["label"] == HUMAN).sum())
    if unmet := [f"{rate * 100:g}% needs {needed:,}" for rate, needed in RATES.values() if humans < needed]:
        notes.append(f"{humans:,} human rows are too few for some false-positive rates: {', '.join(unmet)}.")
    if absent := [column for column in SLICE_COLUMNS if column not in slices]:
        notes.append(f"There are no slices by {' or '.join(absent)}: the data has no such values.")
    notes += [
        f"Only the {MOST_SLICES} largest slices by {c} are measured." for c in slices if len(slices[c]) > MOST_SLICES
    ]
    if "generator" in slices and options.seen_generators is None:
        notes.append("To set seen and unseen generators apart, name the training data with --trained-on.")
    return notes

"""One self-contained HTML page. It has no script, and the template escapes all that comes from the data."""

from collections.abc import Mapping
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from .plots import task_plots
from .predictions import Predictions
from .slices import MOST_SLICES, Slices
from .task import Task

FIGURE_NAMES = {
    "map": "mAP",
    "map_equal_classes": "mAP, equal classes",
    "auroc": "AUROC",
    "avg_map": "avg mAP over generators",
    "avg_map_seen": "avg mAP, seen",
    "avg_map_unseen": "avg mAP, unseen",
    "accuracy": "accuracy",
    "f1": "F1",
    "calibration_error": "calibration error",
    "binary_auroc": "binary AUROC",
    "binary_ap": "binary AP",
    "binary_accuracy": "binary accuracy",
    "binary_f1": "binary F1",
    "tpr_at_1%_fpr": "found at 1% false positives",
    "tpr_at_0.1%_fpr": "found at 0.1% false positives",
    "human_flagged": "human texts flagged",
    "machine_flagged": "machine texts flagged",
}

_MISTAKES = 5
_EXCERPT = 400


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}".replace("-0.0", "0.0")


def _mistakes(task: Task, rows: pd.DataFrame) -> list[dict[str, Any]]:
    """People wrongly accused first: they are the worst errors, and the others would crowd them out."""
    wrong, confidence = task.predicted != task.truth, task.confidence
    chosen = []
    for side in (~task.is_machine, task.is_machine):
        found = np.flatnonzero(wrong & side)
        chosen += found[np.argsort(-confidence[found], kind="stable")[:_MISTAKES]].tolist()
    return [
        {
            **rows.iloc[row].to_dict(),
            "text": text if len(text := rows["text"].iloc[row]) <= _EXCERPT else f"{text[:_EXCERPT]}...",
            "said": task.classes[task.predicted[row]],
            "confidence": confidence[row],
        }
        for row in chosen
    ]


def expert_shares(model: Predictions, slices: Slices) -> dict[str, dict[str, float]]:
    """For all rows and for each domain, each expert's share of the gate's weight."""
    if not model.expert_names:
        return {}
    weights = model.scores.expert_weights
    parts = {"(all)": np.arange(len(weights)), **dict(list(slices.get("domain", {}).items())[:MOST_SLICES])}
    totals = {name: weights[rows].sum(axis=0) for name, rows in parts.items()}
    return {name: dict(zip(model.expert_names, (t / t.sum()).tolist(), strict=True)) for name, t in totals.items()}


def illustrations(task: Task, rows: pd.DataFrame) -> dict[str, Any]:
    return {"plots": task_plots(task), "mistakes": _mistakes(task, rows) if task.has_probabilities else []}


def render_report(results: Mapping[str, Any], illustrated: Mapping[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["percent"] = percent
    models = results["models"]
    measured = {key: name for key, name in FIGURE_NAMES.items() if any(m[key] is not None for m in models.values())}
    return environment.get_template("report.html.jinja").render(
        results=results, models=models, illustrated=illustrated, figure_names=measured
    )

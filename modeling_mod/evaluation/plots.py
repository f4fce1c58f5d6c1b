"""The report's plots, as SVG images in data URLs."""

import base64
import io
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from .metrics import Curve, Floats, class_curves, reliability
from .task import Task

_POINTS = 400
_STYLES = ("-", "--", "-.", ":")

Lines = Mapping[str, tuple[Floats, Floats]]


def _plot(lines: Lines, x_label: str, y_label: str, *, diagonal: bool = False, marker: str = "") -> str:
    figure = Figure(figsize=(3.7, 3.3), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if diagonal:
        axes.plot([0, 1], [0, 1], color="0.8", linewidth=1)
    for number, (name, (x, y)) in enumerate(lines.items()):
        # Evenly along the line's length, so that a million rows draw as quickly as a thousand.
        along = np.cumsum(np.abs(np.diff(x, prepend=x[0])) + np.abs(np.diff(y, prepend=y[0])))
        kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _POINTS)))
        axes.plot(x[kept], y[kept], _STYLES[number % len(_STYLES)], marker=marker, label=name.replace("$", r"\$"))
    axes.legend(fontsize="small")
    axes.spines[["top", "right"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def task_plots(task: Task) -> dict[str, str]:
    """By title."""
    ones = np.ones(len(task.truth))
    curves = {task.classes[index]: curve for index, curve in class_curves(task.truth, task.levels, ones).items()}
    if len(task.classes) > 2 and (binary := Curve.of(task.machine_levels, task.is_machine, ones)):
        curves["any machine"] = binary
    plots = {}
    if curves:
        roc = {name: (np.append(0, c.false_positive_rate), np.append(0, c.recall)) for name, c in curves.items()}
        plots["ROC, each class against the rest"] = _plot(roc, "false positives", "true positives", diagonal=True)
        precision = {
            name: (np.append(0, c.recall), np.append(c.precision[0], c.precision)) for name, c in curves.items()
        }
        plots["Precision and recall"] = _plot(precision, "recall", "precision")
    if task.has_probabilities:
        _, sure, right = reliability(task.confidence, task.predicted == task.truth, ones)
        line = {"most probable class": (sure, right)}
        plots["Reliability"] = _plot(line, "confidence", "accuracy", diagonal=True, marker="o")
    return plots

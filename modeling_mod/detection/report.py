"""A job's outcomes as one HTML file, which loads nothing and runs nothing."""

from collections import Counter
from collections.abc import Iterable
from typing import TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..data.column_types import as_cell
from .jobs import Job, Outcome, Result
from .results import LABEL_MEANINGS, UNCERTAIN, caution

MAX_REPORT_TEXTS = 10_000


def _verdict(result: Result) -> str:
    return "error" if isinstance(result, str) else result.label or result.status


def write_report(job: Job, outcomes: Iterable[Outcome], stream: TextIO) -> None:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"verdict": _verdict, "cell": as_cell, "percent": "{:.0%}".format}
    rows, detector = list(outcomes), job.detector
    machines = [label for label in detector.labels if label.casefold() != "human"]
    stream.writelines(
        environment.get_template("report.html.jinja").generate(
            rows=rows,
            counts=Counter(_verdict(result) for _, result in rows).most_common(),
            styles={UNCERTAIN: UNCERTAIN} | {label: f"machine m{n % 3}" for n, label in enumerate(machines)},
            labels=detector.labels,
            meanings=LABEL_MEANINGS,
            caution=caution(detector.false_positive_rate) if detector.thresholds else None,
        )
    )

"""A job's outcomes as one HTML file, which loads nothing and runs nothing."""

from collections import Counter
from collections.abc import Iterable
from typing import TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..data.column_types import as_cell
from ..data.labels import MEANINGS
from .jobs import Job, Outcome, Result
from .results import UNCERTAIN, caution

MAX_REPORT_TEXTS = 10_000


def short_verdict(result: Result) -> str:
    return "error" if isinstance(result, str) else result.label or result.status


def label_styles(labels: Iterable[str]) -> dict[str, str]:
    """The CSS classes of each label but human."""
    machines = [label for label in labels if label.casefold() != "human"]
    return {UNCERTAIN: UNCERTAIN} | {label: f"machine m{n % 3}" for n, label in enumerate(machines)}


def html_templates(package: str) -> Environment:
    """That package's templates, in which every value is escaped."""
    environment = Environment(
        loader=PackageLoader(package, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"verdict": short_verdict, "cell": as_cell, "percent": "{:.0%}".format}
    return environment


def write_report(job: Job, outcomes: Iterable[Outcome], stream: TextIO) -> None:
    rows, detector = list(outcomes), job.detector
    stream.writelines(
        html_templates(__package__)
        .get_template("report.html.jinja")
        .generate(
            rows=rows,
            counts=Counter(short_verdict(result) for _, result in rows).most_common(),
            styles=label_styles(detector.labels),
            labels=detector.labels,
            meanings=MEANINGS,
            caution=caution(detector.false_positive_rate) if detector.thresholds else None,
        )
    )

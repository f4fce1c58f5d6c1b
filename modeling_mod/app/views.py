"""Results as the page shows them. Downloads travel inside the page, so the server stores none."""

import base64
import io
import re
from collections import Counter
from functools import partial
from typing import Any, Literal

from ..data.column_types import as_cell
from ..data.labels import MEANINGS
from ..detection.detector import Detector
from ..detection.report import html_templates, label_styles, short_verdict, write_report
from ..detection.writers import Writer, write_table
from ..hub.locations import CARD_FILE
from .checks import Checked

TABLE_COLUMNS: dict[str, Literal["str", "number"]] = {
    "Verdict": "str",
    "Input": "str",
    "Row": "number",
    "Machine score, %": "number",
    "Text": "str",
}

_PREVIEW = 120
_CARD_SECTION = re.compile(r"^## (?:Results|Further results|Limits)\n.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
_VIEWS: Any = html_templates(__package__).get_template("views.html.jinja").module


def message(text: str, *, is_error: bool = False) -> str:
    return str(_VIEWS.message(text, is_error))


def verdict(checked: Checked, notes: list[str]) -> str:
    job, ((item, result),) = checked
    report = _download(write_report, checked, "text/html")
    return str(_VIEWS.verdict(item.read().text, result, notes, label_styles(job.detector.labels), MEANINGS, report))


def summary(checked: Checked) -> str:
    counts = Counter(short_verdict(result) for _, result in checked[1]).most_common()
    table, report = (
        _download(partial(write_table, ".csv"), checked, "text/csv"),
        _download(write_report, checked, "text/html"),
    )
    detector = checked[0].detector
    rate = detector.false_positive_rate if detector.thresholds else None
    return str(_VIEWS.summary(counts, label_styles(detector.labels), rate, table, report))


def table_rows(checked: Checked) -> list[list[object]]:
    rows: list[list[object]] = []
    for item, result in checked[1]:
        # Without spans it is not English prose, and the score means nothing.
        score = None if isinstance(result, str) or not result.spans else round(100 * result.score, 1)
        text = result if isinstance(result, str) else " ".join(item.read().text[:_PREVIEW].split())
        rows.append([short_verdict(result).replace("_", " "), as_cell(item.name), item.row, score, as_cell(text)])
    return rows


def accuracy(detector: Detector) -> str:
    """Markdown: the results and limits on the card of these very weights."""
    _, origin = detector.as_checkpoint()
    card = origin.file(CARD_FILE) if origin.is_same else None
    sections = _CARD_SECTION.findall(card.read_text(encoding="utf-8")) if card else []
    sections.sort(key=lambda section: not section.startswith("## Limits"))
    return "\n".join(sections) or "This checkpoint has no model card, so how well it does is unknown."


def _download(write: Writer, checked: Checked, kind: str) -> str:
    write(*checked, stream := io.StringIO(newline=""))
    return f"data:{kind};charset=utf-8;base64,{base64.b64encode(stream.getvalue().encode(errors='replace')).decode()}"

"""A checkpoint's model card."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..data.labels import MEANINGS
from ..errors import InputError
from ..hybrid import HYBRID_TYPE
from .locations import CALIBRATION_FILE, CARD_FILE, REPORT_FILE
from .origins import Origin

# From here on, a card is written anew at each push.
_LOADING = "\n## Loading it\n"


def read_results(paths: Sequence[str | os.PathLike[str]]) -> list[dict[str, Any]]:
    """From files or folders of `roberta-mod evaluate`: the figures of the first model in each."""
    results = []
    for path in map(Path, paths):
        try:
            content = json.loads((path / "metrics.json" if path.is_dir() else path).read_bytes())
            first = next(iter(content["models"].values()))
            results.append({key: content[key] for key in ("data", "rows", "max_tokens")} | {"figures": first})
        except (ValueError, KeyError, TypeError, AttributeError, StopIteration) as error:
            raise InputError(f"{path} is not the metrics.json of an evaluation on labelled rows.") from error
    return results


def write_card(
    folder: Path, repo_id: str, origin: Origin, results: list[dict[str, Any]], credit: str | None, tags: Sequence[str]
) -> None:
    """Beside the checkpoint in `folder`. A card that was written for the same weights is kept."""
    own, config = Origin(str(folder), True), json.loads((folder / "config.json").read_bytes())
    report, calibration = origin.json(REPORT_FILE), own.json(CALIBRATION_FILE)
    kept = origin.file(CARD_FILE) if origin.is_same else None
    environment = Environment(loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True)
    environment.filters["percent"] = lambda value: "-" if value is None else f"{100 * value:.1f}"
    card = environment.get_template("card.md.jinja").render(
        kept=kept and kept.read_text(encoding="utf-8").partition(_LOADING)[0],
        is_recalibrated=calibration != origin.json(CALIBRATION_FILE),
        repo_id=repo_id,
        config=config,
        is_hybrid=config["model_type"] == HYBRID_TYPE,
        labels=config.get("labels") or list(config["id2label"].values()),
        meanings=MEANINGS,
        calibration=calibration and (len(set(calibration.get("texts", ()))) or len(calibration["tokens"])),
        rate=calibration.get("false_positive_rate", 0.01),
        report=report if origin.is_same else {},
        results=results,
        credits=[text for text in (None if kept else report.get("data_credit"), credit) if text],
        tags=["machine-generated-text-detection", "roberta-mod", *tags],
    )
    (folder / CARD_FILE).write_text(card + "\n", encoding="utf-8")

"""Finding a checkpoint and its files."""

import os
from pathlib import Path
from typing import Any

from transformers import PreTrainedConfig
from transformers.utils import cached_file

from ..errors import InputError

DEFAULT_MODEL = str(Path(__file__).resolve().parent.parent / "pretrained")
FAST_MODEL = os.path.join(DEFAULT_MODEL, "fast")
BUNDLED = "roberta-mod"
CURRENT_PRESETS = {BUNDLED: DEFAULT_MODEL, "fast": FAST_MODEL}
FORMER_DEFAULTS = {"roberta-mod-0.3": os.path.join(DEFAULT_MODEL, "v0_3")}
PRESETS = CURRENT_PRESETS | FORMER_DEFAULTS

CALIBRATION_FILE, REPORT_FILE, CARD_FILE = "calibration.json", "training.json", "README.md"


def locate(name_or_path: str | os.PathLike[str] | None) -> str:
    """A folder or a Hub id. None is the bundled model. A checkpoint here goes before a preset of its name."""
    source = DEFAULT_MODEL if name_or_path is None else os.fspath(name_or_path)
    if source in PRESETS and not Path(source, "config.json").exists():
        return PRESETS[source]
    if not os.path.isdir(source) and (os.path.isabs(source) or source.startswith(".") or os.path.exists(source)):
        raise InputError(f"There is no folder {source}. Give a checkpoint's folder or a Hub id.")
    return source


def find_file(source: str, name: str, **hub_options: Any) -> Path | None:
    path = cached_file(source, name, _raise_exceptions_for_missing_entries=False, **hub_options)
    return None if path is None else Path(path)


def is_deltas_only(source: str) -> bool:
    return bool(PreTrainedConfig.get_config_dict(source)[0].get("deltas_only"))

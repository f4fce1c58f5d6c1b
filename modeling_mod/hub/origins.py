"""What is on record about some weights: the checkpoint that they were loaded from, or a bundled one."""

import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .locations import BUNDLED, CALIBRATION_FILE, FORMER_DEFAULTS, PRESETS, REPORT_FILE, find_file, locate
from .upload import Token

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Origin:
    """`is_same` is false once the weights have changed: then its thresholds and results no longer hold."""

    source: str | None
    is_same: bool
    token: Token = None

    def file(self, name: str) -> Path | None:
        return None if self.source is None else find_file(self.source, name, token=self.token)

    def json(self, name: str) -> dict[str, Any]:
        return json.loads(path.read_bytes()) if (path := self.file(name)) else {}


def find_origin(source: str | None, fingerprint: str, token: Token = None) -> Origin:
    if not source or (os.path.isabs(source) and not os.path.isdir(source)):
        source = None
    for candidate in (Origin(name, True, token) for name in (source, *PRESETS.values())):
        stored = candidate.json(CALIBRATION_FILE).get("fingerprint") or candidate.json(REPORT_FILE).get("fingerprint")
        if stored and fingerprint.startswith(stored):
            return candidate
    return Origin(source, False, token)


def locate_as_begun(name: str | None, fingerprint: str | None) -> str:
    """As `locate`, for unfinished work that began on those weights: a release may have changed the default since."""
    source = locate(name)
    if fingerprint and source == PRESETS[BUNDLED]:
        begun_on = find_origin(None, fingerprint).source
        for preset, folder in FORMER_DEFAULTS.items():
            if folder == begun_on:
                logger.warning("The unfinished work began on %s, and goes on with it.", preset)
                return folder
    return source

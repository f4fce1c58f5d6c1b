"""An unfinished job: a folder beside its output, with job.json and the results of each chunk in a file of their own.

Any process can do any chunk, so a job resumes under any number of them. The folder holds none of the texts.
"""

import hashlib
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ..data.outputs import replacing, unfinished_folder
from ..errors import InputError
from .jobs import Job, Outcome
from .results import Detection

logger = logging.getLogger(__name__)

JOURNAL_FORMAT = 1

_SETTINGS_FILE = "job.json"


def unfinished_model(output: Path) -> str | None:
    """The fingerprint of the model whose results wait to become `output`."""
    folder = unfinished_folder(output)
    return _settings(folder)["identity"]["model"] if _has_results(folder) else None


def _has_results(folder: Path) -> bool:
    return (folder / _SETTINGS_FILE).exists() and any(folder.glob("chunk-*.json"))


def _settings(folder: Path) -> dict[str, Any]:
    settings = json.loads((folder / _SETTINGS_FILE).read_bytes())
    if settings["format_version"] > JOURNAL_FORMAT:
        raise InputError(f"{folder} is from a newer roberta-mod. Upgrade to resume it.")
    return dict(settings)


class Journal:
    def __init__(self, job: Job, output: Path, text_column: str) -> None:
        self.job, self.text_column = job, text_column
        self.folder = unfinished_folder(output)

    def _identity(self) -> dict[str, Any]:
        detector = self.job.detector
        inputs = [[source.count, source.digest()] for source in self.job.sources]
        return {
            "inputs": hashlib.sha256(json.dumps(inputs).encode()).hexdigest(),
            "text column": self.text_column,
            "model": detector.scorer.fingerprint,
            "calibration": detector.calibration and hashlib.sha256(detector.calibration.evidence.data).hexdigest(),
            "false-positive rate": detector.false_positive_rate,
            "precision": detector.precision,
        }

    def _differences(self) -> list[str]:
        stored = _settings(self.folder)["identity"]
        return [name for name, value in self._identity().items() if stored.get(name) != value]

    def _chunk_file(self, number: int) -> Path:
        return self.folder / f"chunk-{number}.json"

    def begin(self, overwrite: bool) -> None:
        """The same job resumes, even under `overwrite`. Another's results are discarded only under it."""
        if _has_results(self.folder):
            if not (differences := self._differences()):
                logger.warning("Resuming the job in %s.", self.folder)
                return
            if not overwrite:
                raise InputError(
                    f"{self.folder} holds another unfinished job: it differs in its {' and '.join(differences)}. "
                    "Resume that one, give another --output, or discard it with --overwrite."
                )
        self.clear()
        settings = {"identity": self._identity(), "chunk_characters": self.job.chunk_characters}
        with replacing(self.folder / _SETTINGS_FILE) as file:
            json.dump({"format_version": JOURNAL_FORMAT, **settings}, file)

    def work(self, rank: int = 0, processes: int = 1) -> None:
        """Judge this process's chunks that have no results yet."""
        with tqdm(total=self.job.count, unit="text", disable=rank > 0 or None, delay=1, smoothing=0.1) as bar:
            for number, chunk in enumerate(self.job.chunks(_settings(self.folder)["chunk_characters"])):
                if (path := self._chunk_file(number)).exists():
                    # Counted as progress, it would make the time left look short.
                    bar.total -= len(chunk)
                    continue
                if number % processes == rank:
                    results = [own if isinstance(own, str) else own.to_dict() for own in self.job.judge(chunk)]
                    with replacing(path) as file:
                        json.dump(results, file)
                bar.update(len(chunk))

    def outcomes(self) -> Iterator[Outcome]:
        if self._differences():
            raise InputError("An input changed while the job ran. Run it again with --overwrite.")
        for number, chunk in enumerate(self.job.chunks(_settings(self.folder)["chunk_characters"])):
            for item, own in zip(chunk, json.loads(self._chunk_file(number).read_bytes()), strict=True):
                yield item, own if isinstance(own, str) else Detection.from_dict(own)

    def clear(self) -> None:
        for pattern in ("chunk-*.json*", f"{_SETTINGS_FILE}*"):
            for path in self.folder.glob(pattern):
                path.unlink()

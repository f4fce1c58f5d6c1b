"""What the page does, apart from how it looks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data.documents import Document
from ..data.sources import typed_source
from ..data.table_streams import TABLE_SUFFIXES
from ..detection.detector import Detector
from ..detection.jobs import Job, Outcome
from ..errors import InputError
from .uploads import Uploads, check_length, read_uploads

_RATES = (0.001, 0.005, 0.01, 0.02, 0.05)

Checked = tuple[Job, list[Outcome]]


@dataclass(frozen=True)
class Checks:
    detector: Detector
    uploads: Uploads

    @property
    def rates(self) -> list[float]:
        calibration = self.detector.calibration
        supported = filter(calibration.supports, _RATES) if calibration else ()
        return sorted({self.detector.false_positive_rate, *supported})

    def text(self, text: str | None, rate: float | None) -> Checked:
        if not isinstance(text, str | None):
            raise InputError("Give the text as a string.")
        check_length(text or "")
        job = Job(self._at(rate), [typed_source(text or "", "Your text")])
        return job, list(job.outcomes())

    def document(self, path: str) -> Document:
        try:
            if Path(path).suffix.lower() in TABLE_SUFFIXES:
                raise InputError(f"{Path(path).name} is a table. Check it in the tab Many texts.")
            (source,) = read_uploads([path], "")
        finally:
            self.uploads.delete([path])
        document = next(iter(source.items())).read()
        check_length(document.text)
        return document

    def files(
        self, paths: Sequence[str], text_column: str, rate: float | None, report: Callable[[int, int], object]
    ) -> Checked:
        """`report` hears how many of how many texts are done. After an error the files stay, for another try."""
        job = Job(self._at(rate), read_uploads(paths, text_column.strip() or "text"))
        if all(source.error for source in job.sources):
            raise InputError(job.sources[0].error)
        self.uploads.delete(paths)
        outcomes: list[Outcome] = []
        report(0, job.count)
        for outcome in job.outcomes():
            outcomes.append(outcome)
            report(len(outcomes), job.count)
        return job, outcomes

    def _at(self, rate: float | None) -> Detector:
        return self.detector if rate in (None, self.detector.false_positive_rate) else self.detector.at_rate(rate or 0)

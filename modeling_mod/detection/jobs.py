"""Many inputs through one detector, a chunk at a time."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..data.column_types import Types, join_types
from ..data.documents import Document
from ..data.sources import Item, Source
from ..errors import InputError
from ..runtimes.windows import chunks
from .detector import Detector
from .results import Detection

# Enough to fill batches of like length, few enough that a killed job loses only seconds.
_CHUNK_CHARACTERS = {"cpu": 64_000, "cuda": 2_000_000}
_SHORT_TEXT = 250

# A detection, or why the text could not be read.
Result = Detection | str
Outcome = tuple[Item, Result]


@dataclass(frozen=True)
class Job:
    detector: Detector
    sources: Sequence[Source]

    @cached_property
    def count(self) -> int:
        return sum(source.count for source in self.sources)

    @cached_property
    def types(self) -> Types:
        """The columns of all the user's tables."""
        return join_types(source.types for source in self.sources)

    @property
    def chunk_characters(self) -> int:
        return _CHUNK_CHARACTERS.get(self.detector.device.type, _CHUNK_CHARACTERS["cpu"])

    def chunks(self, characters: int) -> Iterator[list[Item]]:
        """The same on every call and in every process."""
        items = (item for source in self.sources for item in source.items())
        return chunks(items, lambda item: item.size, characters, characters // _SHORT_TEXT)

    def judge(self, chunk: Sequence[Item]) -> list[Result]:
        documents = list(map(_read, chunk))
        detections = iter(self.detector.detect([own.text for own in documents if isinstance(own, Document)]))
        return [own if isinstance(own, str) else _with_notes(next(detections), own.notes) for own in documents]

    def outcomes(self) -> Iterator[Outcome]:
        for chunk in self.chunks(self.chunk_characters):
            yield from zip(chunk, self.judge(chunk), strict=True)


def _read(item: Item) -> Document | str:
    try:
        return item.read()
    except (InputError, OSError) as error:
        return str(error)


def _with_notes(detection: Detection, notes: list[str]) -> Detection:
    return dataclasses.replace(detection, notes=notes + detection.notes)

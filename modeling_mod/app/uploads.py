"""Visitors' files: read into memory within the page's limits, and deleted."""

import os
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..data.documents import Document
from ..data.sources import Item, Source, find_sources
from ..errors import InputError

MAX_TEXT_CHARACTERS = 100_000
MAX_FILE_MB, MAX_REQUEST_MB = 20, 50
MAX_FILES, MAX_TEXTS, MAX_CHARACTERS = 200, 2_000, 2_000_000
_FOR_MORE = "For more, use roberta-mod detect."


class Uploads(set[Any]):
    """Gradio's record of the files that it was sent.

    It stores a file by its content and name, so visitors who send the same one share it, and the last must delete it.
    """

    def __init__(self) -> None:
        super().__init__()
        self._unread: Counter[str] = Counter()
        self._lock = threading.Lock()

    def update(self, *batches: Iterable[Any]) -> None:
        with self._lock:
            for path in (str(path) for batch in batches for path in batch):
                # Gradio forgets a file that it has deleted for its age.
                self._unread[path] = 1 + self._unread[path] * (path in self)
                self.add(path)

    def delete(self, paths: Iterable[str]) -> None:
        with self._lock:
            for path in filter(self.__contains__, map(str, paths)):
                self._unread[path] -= 1
                if not self._unread[path]:
                    del self._unread[path]
                    Path(path).unlink(missing_ok=True)


def check_length(text: str) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"The text has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. {_FOR_MORE}")


def read_uploads(paths: Sequence[str], text_column: str) -> list[Source]:
    """Sources that no longer need their files, and name them without the server's folders."""
    if not paths:
        raise InputError("Add one or more files first.")
    if len(paths) > MAX_FILES:
        raise InputError(f"These are {len(paths):,} files; the limit is {MAX_FILES}. {_FOR_MORE}")
    sources, texts, characters = [], 0, 0
    for path in paths:
        if not os.path.isfile(path):
            raise InputError(f"{Path(path).name} has been deleted from the server. Add it again.")
        folder = os.path.dirname(path) + os.sep
        for source in find_sources(path, text_column, MAX_TEXTS):
            if (texts := texts + source.count) > MAX_TEXTS:
                raise InputError(f"The files hold more than the limit of {MAX_TEXTS:,} texts. {_FOR_MORE}")
            items = []
            for item in source.items():
                items.append(_in_memory(item, folder))
                if (characters := characters + items[-1].size) > MAX_CHARACTERS:
                    raise InputError(
                        f"The files hold more than the limit of {MAX_CHARACTERS:,} characters. {_FOR_MORE}"
                    )
            error = source.error and source.error.replace(folder, "")
            sources.append(replace(source, name=source.name.replace(folder, ""), items=items.copy, error=error))
    return sources


def _in_memory(item: Item, folder: str) -> Item:
    content: Document | str
    try:
        content = item.read()
    except (InputError, OSError) as error:
        content = str(error).replace(folder, "")
    size = len(content.text) if isinstance(content, Document) else 0
    return replace(item, name=item.name.replace(folder, ""), read=partial(_stored, content), size=size)


def _stored(content: Document | str) -> Document:
    if isinstance(content, str):
        raise InputError(content)
    return content

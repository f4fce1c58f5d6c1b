"""Human articles, one at a time, from a user's files, a Hub dataset or the paper's sources."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ijson

from ..configuration_roberta_mod import DEFAULT_LABELS
from ..data.documents import parsing, read_document
from ..data.headers import find_column, require_column
from ..data.labels import MACHINE, standard_name
from ..data.sources import find_sources
from ..data.table_streams import TABLE_SUFFIXES
from ..data.tables import load_hub_dataset
from ..data.texts import read_lines
from ..errors import InputError

LAYOUTS = ("table", "goodnews", "visualnews", "wikitext")

_WIKI_HEADING = re.compile(r"((?:= ?)+)([^=].*?)(?: ?=)+")
# WikiText is tokenised. Left so, its spaces would give the human rows away.
_DETOKENIZE = (
    (r" @([-,.])@ ", r"\1"),
    (r'" ([^"]*?) "', r'"\1"'),
    (r" (?=[,.;:!?%)\]]|'(?:s|re|ve|ll|d|m|t)?(?: |$)|n't\b)", ""),
    (r"(?<=[(\[$\u00a3]) ", ""),
    (r"(?<=\d) \u2013 (?=\d)", "\u2013"),
)


@dataclass(frozen=True)
class Article:
    """`place` says where it came from. `error` is why it could not be read."""

    place: str
    text: str = ""
    title: str = ""
    domain: str = ""
    group: str = ""
    error: str = ""


@dataclass(frozen=True)
class ArticleSource:
    name: str
    layout: str = "table"
    split: str = "train"
    text_column: str = "text"
    title_column: str | None = None

    def __iter__(self) -> Iterator[Article]:
        path = Path(self.name)
        if self.layout == "table":
            return self._table()
        if self.layout == "wikitext":
            is_plain = path.is_file() and path.suffix.lower() not in TABLE_SUFFIXES
            return _wikitext(self.name, read_lines(path) if is_plain else (row.text for row in self._table()))
        file_name, read = {
            "goodnews": ("captioning_dataset.json", _goodnews),
            "visualnews": ("data.json", _visualnews),
        }[self.layout]
        path = path / file_name if path.is_dir() else path
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        return read(path)

    def _table(self) -> Iterator[Article]:
        return self._file_articles() if os.path.exists(self.name) else self.dataset_articles()

    def dataset_articles(self) -> Iterator[Article]:
        dataset = load_hub_dataset(self.name, self.split)
        column = require_column(self.name, self.text_column, dataset.column_names)
        for number, row in enumerate(dataset, start=1):
            yield self._article(f"{self.name}, row {number}", str(row[column] or ""), row, dataset.column_names)

    def _file_articles(self) -> Iterator[Article]:
        for source in find_sources(self.name, self.text_column):
            if source.error and source.name == self.name:
                raise InputError(source.error)
            for item in source.items():
                place = item.name if item.row is None else f"{item.name}, row {item.row}"
                try:
                    text = item.read().text
                except (InputError, OSError) as error:
                    yield Article(place, error=str(error))
                else:
                    yield self._article(place, text, item.columns, list(source.types))

    def _article(self, place: str, text: str, row: Mapping[str, Any], columns: list[str]) -> Article:
        def cell(name: str, is_required: bool = False) -> str:
            column = (require_column if is_required and columns else find_column)(self.name, name, columns)
            return "" if (value := row.get(column or "")) is None else str(value).strip()

        if (label := cell("label")) and standard_name(label, {}) in (MACHINE, *DEFAULT_LABELS[1:]):
            return Article(place, error=f"Its label is {label!r}, so a person did not write it.")
        title = cell(self.title_column or "title", self.title_column is not None)
        return Article(place, text, title, cell("domain"), cell("group"))


def _goodnews(path: Path) -> Iterator[Article]:
    """captioning_dataset.json: by id, `article` and `headline.main`."""
    with parsing(path), path.open("rb") as file:
        for key, entry in ijson.kvitems(file, ""):
            headline = entry.get("headline") or ""
            title = headline.get("main") or "" if isinstance(headline, dict) else headline
            yield Article(f"{path}, {key}", entry.get("article") or "", title, "news")


def _visualnews(path: Path) -> Iterator[Article]:
    """data.json: an entry for each image, with the `article_path` of a text file beside it."""
    with parsing(path), path.open("rb") as file:
        for relative, entries in itertools.groupby(ijson.items(file, "item"), lambda entry: entry["article_path"]):
            own = Path(os.path.normpath(path.absolute().parent / relative))
            try:
                # The file's text would be sent to the generator.
                if not own.is_relative_to(os.path.normpath(path.absolute().parent)):
                    raise InputError(f"{relative} is outside the dataset's folder.")
                yield Article(relative, read_document(own).text, next(entries).get("title") or "", "news")
            except (InputError, OSError) as error:
                yield Article(relative, error=str(error))


def _wikitext(name: str, lines: Iterable[str]) -> Iterator[Article]:
    """A line " = Title = " starts an article. Its sections' headings are left out."""
    title, paragraphs = "", []
    for line in itertools.chain(filter(None, map(str.strip, lines)), ["= end ="]):
        for pattern, replacement in _DETOKENIZE:
            line = re.sub(pattern, replacement, line)
        if not (heading := _WIKI_HEADING.fullmatch(line)):
            paragraphs.append(line)
        elif heading[1].count("=") == 1:
            if title and paragraphs:
                text, place = "\n\n".join(paragraphs), f"{name}, {title}"
                error = "It has <unk> for rare words. Use WikiText's raw files." * ("<unk>" in text)
                yield Article(place, text, title, "reference", error=error)
            title, paragraphs = heading[2].strip(), []

"""An unfinished run, in SQLite: its articles, and every reply as soon as it came.

A reply is found by its article, generator and prompt, so whatever else changes, none is paid for twice.
"""

import sqlite3
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from ..errors import InputError
from .articles import Article
from .requests import Reply, Request

STORE_FORMAT = 1

_TABLES = """
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, text TEXT, finish TEXT);
CREATE TABLE IF NOT EXISTS outputs (digest TEXT PRIMARY KEY);
CREATE TEMP TABLE articles (id TEXT UNIQUE, place TEXT, text TEXT, title TEXT, domain TEXT, "group" TEXT, error TEXT);
"""


class Store:
    """Articles are read anew by each run, into a temporary table. Without a path, nothing outlasts the run."""

    def __init__(self, path: Path | None) -> None:
        self._database = sqlite3.connect(path or "", isolation_level=None)
        try:
            if self._database.execute("PRAGMA user_version").fetchone()[0] > STORE_FORMAT:
                raise InputError(f"{path} is from a newer roberta-mod. Upgrade to resume it.")
            self._database.executescript(f"PRAGMA user_version = {STORE_FORMAT}; PRAGMA temp_store = FILE; {_TABLES}")
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} is damaged ({error}). Restore it, or remove it to start afresh.") from error

    def close(self) -> None:
        self._database.close()

    def add_article(self, id_: str | None, article: Article) -> bool:
        """False for an id that is there already. An article that was set aside has none."""
        values = (id_, *map(_storable, astuple(article)))
        return bool(
            self._database.execute("INSERT OR IGNORE INTO articles VALUES (?, ?, ?, ?, ?, ?, ?)", values).rowcount
        )

    def articles(self) -> Iterator[tuple[str | None, Article]]:
        for id_, *fields in self._database.execute("SELECT * FROM articles ORDER BY rowid"):
            yield id_, Article(*fields)

    def reply(self, request: Request) -> Reply | None:
        row = self._database.execute("SELECT text, finish FROM replies WHERE key = ?", (request.key,)).fetchone()
        return row and Reply(*row)

    def keep(self, request: Request, reply: Reply) -> None:
        values = (request.key, _storable(reply.text), reply.finish)
        self._database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", values)

    def holds_answers(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM replies WHERE finish != 'failed' LIMIT 1").fetchone())

    def note_output(self, digest: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO outputs VALUES (?)", (digest,))

    def wrote(self, digest: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM outputs WHERE digest = ?", (digest,)).fetchone())


def _storable(text: str) -> str:
    """JSON can hold half of a surrogate pair, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()

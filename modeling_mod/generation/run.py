"""One run of `generate`: read the articles, ask, and write the corpus, what was set aside, and its audit."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from ..data.outputs import check_replaceable, file_digest, hold_folder, replacing, unfinished_folder
from ..data.table_writers import TABLE_WRITERS
from ..errors import InputError
from ..evaluation.audit import Audit, audit
from .articles import ArticleSource
from .asking import Estimate, ask_all, estimate
from .requests import Sampling
from .store import Store
from .versions import COLUMNS, Plan, Row, draw

_STORE_FILE = "replies.sqlite"
_ARTICLES_IN_THE_AUDIT = 2500


@dataclass(frozen=True)
class Destination:
    """`shares` are those of the groups that go to files of their own, by the split's name."""

    path: Path
    shares: Mapping[str, float] = field(default_factory=dict)
    overwrite: bool = False

    @property
    def splits(self) -> dict[str, Path]:
        others = {name: self.path.with_suffix(f".{name}{self.path.suffix}") for name, s in self.shares.items() if s}
        return {"train": self.path, **others}

    @property
    def rejected(self) -> Path:
        return self.path.with_name(f"{self.path.name}.rejected.jsonl")

    @property
    def store(self) -> Path:
        return unfinished_folder(self.path) / _STORE_FILE

    def split_of(self, group: str) -> str:
        place = draw("split", group)
        return next((name for name, share in self.shares.items() if (place := place - share) < 0), "train")


@dataclass(frozen=True)
class Summary:
    """Rows kept by label, and set aside by (label, reason)."""

    kept: Counter[str]
    rejected: Counter[tuple[str, str]]
    audit: Audit

    @property
    def failed(self) -> int:
        return sum(count for (_, reason), count in self.rejected.items() if reason == "failed")


def dry_run(articles: ArticleSource, plan: Plan, destination: Destination, limit: int | None) -> tuple[int, Estimate]:
    """The usable articles, and what is still to ask for them. Nothing is sent."""
    with contextlib.closing(Store(destination.store if destination.store.exists() else None)) as store:
        return _load(articles, plan, store, limit), estimate(plan, store)


def generate(
    articles: ArticleSource, plan: Plan, destination: Destination, sampling: Sampling, limit: int | None = None
) -> Summary:
    """The replies are kept until a run ends with no request failed."""
    if destination.path.suffix.lower() not in TABLE_WRITERS:
        raise InputError(f"The output must end in one of {', '.join(TABLE_WRITERS)}.")
    if not destination.path.parent.is_dir():
        raise InputError(f"There is no folder {destination.path.parent} for the output.")
    if Path(articles.name).is_dir() and destination.path.resolve().is_relative_to(Path(articles.name).resolve()):
        raise InputError(f"{destination.path} is inside {articles.name}, so it would be read as articles. Move it.")
    with hold_folder(destination.store.parent, is_temporary=True):
        store, is_done = Store(destination.store), False
        try:
            _check_outputs(articles, destination, store)
            _load(articles, plan, store, limit)
            ask_all(plan, store, sampling)
            _check_outputs(articles, destination, store)
            summary = _write(plan, store, destination)
            is_done = not summary.failed
        finally:
            is_done = is_done or not (store.holds_answers() or destination.path.exists())
            store.close()
            if is_done:
                destination.store.unlink()
    return summary


def _check_outputs(articles: ArticleSource, destination: Destination, store: Store) -> None:
    """A run may replace the files that it wrote itself while some requests had failed."""
    for path in filter(Path.exists, (*destination.splits.values(), destination.rejected)):
        check_replaceable(path, [articles.name], destination.overwrite or store.wrote(file_digest(path)))


def _load(articles: ArticleSource, plan: Plan, store: Store, limit: int | None) -> int:
    usable, faults = 0, Counter[str]()
    for given in articles:
        id_, article = plan.prepare(given)
        if not store.add_article(id_, article):
            store.add_article(id_ := None, article := replace(article, error="duplicate"))
        if id_ is None:
            faults[given.error[:100] if len(faults) < 3 and given.error else article.error] += 1
        elif (usable := usable + 1) == limit:
            break
    if not usable:
        reasons = "; ".join(f"{count:,}: {reason}" for reason, count in faults.most_common())
        raise InputError(f"{articles.name} has no usable article ({reasons or 'check --layout'}).")
    return usable


def _write(plan: Plan, store: Store, destination: Destination) -> Summary:
    kept, rejected, sample = Counter[str](), Counter[tuple[str, str]](), list[Row]()
    share = _ARTICLES_IN_THE_AUDIT / sum(id_ is not None for id_, _ in store.articles())
    write, drafts = TABLE_WRITERS[destination.path.suffix.lower()], destination.store.parent

    with contextlib.ExitStack() as files:
        aside = files.enter_context(replacing(destination.rejected, drafts))

        def rows(split: str) -> Iterator[Row]:
            for id_, article in store.articles():
                if split != ("train" if id_ is None else destination.split_of(plan.group(id_, article))):
                    continue
                unused: Row = {
                    "label": "article",
                    "reason": article.error,
                    "input": article.place,
                    "text": article.text,
                }
                for row in [unused] if id_ is None else plan.rows(id_, article, store.reply):
                    if "reason" in row:
                        rejected[str(row["label"]), str(row["reason"])] += 1
                        print(json.dumps(row), file=aside)
                        continue
                    kept[str(row["label"])] += 1
                    if draw("audit", str(id_)) < share:
                        sample.append(row | {"split": split})
                    yield row

        for split, path in destination.splits.items():
            write(dict.fromkeys(COLUMNS, pa.string()), rows(split), files.enter_context(replacing(path, drafts)))
    for path in (*destination.splits.values(), destination.rejected):
        store.note_output(file_digest(path))
    return Summary(kept, rejected, audit({name: [row[name] or "" for row in sample] for name in (*COLUMNS, "split")}))

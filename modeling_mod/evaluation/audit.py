"""Shortcuts in a labelled corpus: what tells the label without reading the text, and texts on both sides of a split."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import OneHotEncoder

from .duplicates import near_duplicates
from .metrics import class_curves, class_levels

AUDITED_COLUMNS = ("domain", "source", "operation")
# The AUROC for some class from which a shortcut is worth a warning, if chance is three standard errors below.
WARNING_AUROC = 0.6

# In standard deviations.
_NOTABLE = 0.2
_MOST_ROWS, _FEWEST_ROWS, _FOLDS = 8000, 20, 3
_PUNCTUATION = {
    "commas": ",",
    "full stops": r"\.",
    "colons": ":",
    "semicolons": ";",
    "question marks": r"\?",
    "exclamation marks": "!",
    "brackets": r"\(",
    "hyphens": r"\w-\w",
    "dashes": r"[\u2013\u2014]| - |--",
    "quotation marks": r'["\u201c\u201d]',
}
_FORMATTING = {
    "curly quotes": r"[\u2018\u2019\u201c\u201d]",
    "straight quotes": "[\"']",
    "Markdown": r"\*\*|(?m:^\s{0,3}(?:#{1,6}|[-*]|\d+\.) )",
    "line breaks": r"\n",
    "blank lines": r"\n\s?\n",
    "double spaces": "  ",
    "a space before punctuation": r" [,.;:!?](?:\s|$)",
    "white space at an end": r"\A\s|\s\Z",
    "no mark at the end": r"\w\s?\Z",
}

Strings = NDArray[np.object_]


@dataclass(frozen=True)
class Shortcut:
    """`auroc` is for each class against the rest, from this alone, on documents that were not fitted on."""

    name: str
    auroc: dict[str, float]
    examples: list[str]
    is_serious: bool


@dataclass(frozen=True)
class Audit:
    """`overlaps` say what the splits have in common, and `notes` what could not be measured."""

    shortcuts: list[Shortcut]
    overlaps: list[str]
    notes: list[str]

    def warnings(self) -> list[str]:
        lines = []
        for own in filter(lambda shortcut: shortcut.is_serious, self.shortcuts):
            label = max(own.auroc, key=own.auroc.__getitem__)
            finding = f"{own.name.capitalize()} alone tells {label} with AUROC {own.auroc[label]:.2f}"
            lines.append(f"{finding}: {'; '.join(own.examples)}.")
        return lines + self.overlaps


def audit(columns: Mapping[str, Sequence[str]]) -> Audit:
    """`columns` has text and label, and may have group, split and `AUDITED_COLUMNS`, with "" where unknown."""
    table = {name: np.array(values, dtype=object) for name, values in columns.items()}
    overlaps = list(_overlaps(table)) if "split" in table else []
    rows = np.random.default_rng(0).permutation(len(table["text"]))[:_MOST_ROWS]
    counts = Counter(table["label"][rows])
    rows = rows[[counts[label] >= _FEWEST_ROWS for label in table["label"][rows]]]
    notes = [f"Too few rows are {label} to audit that class." for label, n in counts.items() if n < _FEWEST_ROWS]
    table = {name: values[rows] for name, values in table.items()}
    texts, labels = table["text"], table["label"]
    keys = (group or text for group, text in zip(table.get("group", texts), texts, strict=True))
    folds = np.array([zlib.crc32(key.encode(errors="replace")) % _FOLDS for key in keys])
    if len(set(labels)) < 2 or len(set(folds)) < 2:
        return Audit([], overlaps, [*notes, f"Shortcuts need two classes of {_FEWEST_ROWS} rows, in several groups."])

    words = np.array([max(len(text.split()), 1) for text in texts])
    marks = np.array([[len(re.findall(mark, text)) for mark in _PUNCTUATION.values()] for text in texts])
    rates = 100 * marks / words[:, None]
    has = np.array([[bool(re.search(mark, text)) for mark in _FORMATTING.values()] for text in texts])
    medians = ", ".join(f"{np.median(words[labels == label]):.0f} for {label}" for label in sorted(set(labels)))
    features: dict[str, tuple[np.ndarray, list[str]]] = {}
    features["length"] = (words[:, None], [f"the median is, in words, {medians}"])
    for name in ("domain", "source"):
        if len(set(table.get(name, ()))) > 1:
            encoded = OneHotEncoder(max_categories=200, sparse_output=False).fit_transform(table[name][:, None])
            features[name] = (encoded, _lopsided(name, table[name], labels))
        else:
            notes.append(f"There is one {name} or none, so it tells nothing.")
    features["punctuation"] = (
        rates,
        _contrasts(rates, [f"{name} in 100 words" for name in _PUNCTUATION], labels, "")[:3],
    )
    examples = _contrasts(100 * has, list(_FORMATTING), labels, "%") + _within_sources(has, table)
    features["formatting"] = (has, examples)
    shortcuts = [_measure(name, values, labels, folds, examples) for name, (values, examples) in features.items()]
    return Audit(shortcuts, overlaps, notes + list(_make_up(table)))


def _measure(name: str, features: np.ndarray, labels: Strings, folds: np.ndarray, examples: list[str]) -> Shortcut:
    classes, truth = np.unique(labels, return_inverse=True)
    probabilities = np.zeros((len(truth), len(classes)))
    for fold in set(folds):
        forest = RandomForestClassifier(30, min_samples_leaf=max(3, len(truth) // 400), class_weight="balanced")
        forest.set_params(random_state=0).fit(features[folds != fold], truth[folds != fold])
        probabilities[np.ix_(folds == fold, forest.classes_)] = forest.predict_proba(features[folds == fold])
    curves = class_curves(truth, class_levels(probabilities), np.ones(len(truth)))
    aurocs, sizes = np.array([curve.auroc() for curve in curves.values()]), np.bincount(truth)
    errors = np.sqrt((len(truth) + 1) / (12 * sizes * (len(truth) - sizes)))
    is_serious = bool((aurocs >= np.maximum(WARNING_AUROC, 0.5 + 3 * errors)).any())
    return Shortcut(name, dict(zip(classes, aurocs.tolist(), strict=True)), examples, is_serious)


def _lopsided(column: str, values: Strings, labels: Strings) -> list[str]:
    """The values in which some class is furthest from its share of the whole, weighed by their rows."""
    found = []
    for value, count in Counter(values).most_common(200):
        shares = {label: (np.mean(labels[values == value] == label), np.mean(labels == label)) for label in set(labels)}
        label, (own, whole) = max(sorted(shares.items()), key=lambda item: abs(item[1][0] - item[1][1]))
        line = f"{own:.0%} of the {column} {value[:40]!r} is {label}, against {whole:.0%} of all"
        found.append((abs(own - whole) * count**0.5, line))
    return [line for _, line in sorted(found, reverse=True)[:4]]


def _contrasts(values: np.ndarray, names: list[str], labels: Strings, unit: str) -> list[str]:
    """The features whose mean sets a class apart from the rest, the clearest first."""
    found = []
    for name, column in zip(names, values.T, strict=True):
        means = {label: (column[labels == label].mean(), column[labels != label].mean()) for label in set(labels)}
        label, (own, rest) = max(sorted(means.items()), key=lambda item: abs(item[1][0] - item[1][1]))
        if abs(own - rest) > _NOTABLE * column.std() > 0:
            line = f"{name}, {own:.1f}{unit} for {label} and {rest:.1f}{unit} for the rest"
            found.append((abs(own - rest) / column.std(), line))
    return [line for _, line in sorted(found, reverse=True)]


def _within_sources(has: np.ndarray, table: Mapping[str, Strings]) -> list[str]:
    """A mark may favour one class in one source and another elsewhere, and so vanish from the whole."""
    found = []
    for source, _ in Counter(table.get("source", ())).most_common(50):
        own = table["source"] == source
        labels = table["label"][own]
        if own.sum() >= 5 * _FEWEST_ROWS and not own.all() and len(sizes := Counter(labels)) > 1:
            large = [
                label for label, size in sizes.items() if size >= _FEWEST_ROWS and size < len(labels) - _FEWEST_ROWS
            ]
            for label, (index, name) in ((label, mark) for label in sorted(large) for mark in enumerate(_FORMATTING)):
                mine, rest = has[own, index][labels == label].mean(), has[own, index][labels != label].mean()
                line = f"in the source {source[:40]!r}, {name}, {mine:.0%} for {label} and {rest:.0%} for the rest"
                found.append((mine - rest, name, line))
    strongest = {name: (gap, line) for gap, name, line in sorted(found) if gap > 0.1}
    return [line for _, line in sorted(strongest.values(), reverse=True)[:4]]


def _make_up(table: Mapping[str, Strings]) -> Iterator[str]:
    """A class that was mostly made in one of several ways will be learnt as that way."""
    for label in sorted(set(table["label"]) - {"human"}) if "operation" in table else ():
        ways = Counter(table["operation"][table["label"] == label])
        (way, count), *others = ways.most_common()
        if way and others and count > ways.total() * 2 / 3:
            yield (
                f"{count / ways.total():.0%} of the {label} rows have the operation {way[:40]!r}, "
                f"and {others[0][1] / ways.total():.0%} {others[0][0][:40]!r}."
            )


def _overlaps(table: Mapping[str, Strings]) -> Iterator[str]:
    texts, splits = table["text"].tolist(), table["split"].tolist()
    pairs: dict[tuple[str, str], dict[int, None]] = {}
    for first, second in near_duplicates(texts, splits):
        pairs.setdefault((splits[first], splits[second]), {})[second] = None
    for (first_split, second_split), rows in pairs.items():
        start = " ".join(texts[next(iter(rows))].split())[:50]
        yield f"{len(rows):,} rows of {second_split} nearly repeat rows of {first_split}, such as {start!r}."
    places = set(zip(table.get("group", ()), splits, strict=False))
    if shared := sorted(group for group, count in Counter(group for group, _ in places).items() if group and count > 1):
        yield f"{len(shared):,} groups are in more than one split, such as {shared[0][:50]!r}. Split by group."

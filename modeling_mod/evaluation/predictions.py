"""A model's scores for the rows: made by a scorer, or read from a file and matched by id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from ..data.labels import HUMAN, MACHINE, standard_name
from ..data.tables import read_table
from ..errors import InputError
from ..runtimes.scorer import Scorer, Scores
from .metrics import Flags, Floats

PROBABILITY_PREFIX, EXPERT_PREFIX = "p_", "expert_"

_TEXTS_AT_ONCE = 512


@dataclass(frozen=True)
class Predictions:
    """`labels` are standard names, each once."""

    name: str
    labels: list[str]
    expert_names: list[str]
    scores: Scores

    @property
    def machine_score(self) -> Floats:
        """1 - P(human), as a sum, which keeps the order of the smallest values."""
        return np.delete(self.scores.probabilities, self.labels.index(HUMAN), axis=1).sum(axis=1)

    @property
    def says_machine(self) -> Flags:
        return self.scores.probabilities.argmax(axis=1) != self.labels.index(HUMAN)


def standard_labels(name: str, labels: Sequence[str], label_map: Mapping[str, str]) -> list[str]:
    names = [standard_name(label, label_map) for label in labels]
    if HUMAN not in names or len(set(names)) < 2:
        raise InputError(
            f"The labels of {name} are {', '.join(labels)}, which does not say which is human and which is not. "
            f"Say so, as in --model-label-map {labels[0]}=human {labels[-1]}=machine."
        )
    return names


def predict(
    name: str, scorer: Scorer, texts: pd.Series, max_tokens: int | None, label_map: Mapping[str, str]
) -> Predictions:
    names = standard_labels(name, scorer.labels, label_map)
    parts = []
    with tqdm(desc=name, total=len(texts), unit="text", disable=None, leave=False) as bar:
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            parts.append(scorer.score(texts.iloc[start : start + _TEXTS_AT_ONCE].tolist(), max_tokens))
            bar.update(len(parts[-1].probabilities))
    labels = list(dict.fromkeys(names))
    # Two of the model's labels may mean one class.
    probabilities = np.concatenate([part.probabilities for part in parts]) @ np.equal.outer(names, labels)
    if not np.isfinite(probabilities).all():
        raise InputError(f"{name} gave scores that are not numbers. Its weights or its precision are at fault.")
    flags = [part.flagged for part in parts if part.flagged is not None]
    weights = np.concatenate([part.expert_weights for part in parts])
    return Predictions(
        name,
        labels,
        list(scorer.expert_names),
        Scores(probabilities, weights, np.concatenate(flags) if flags else None),
    )


def read_predictions(source: str, ids: pd.Series) -> list[Predictions]:
    """From our scores.parquet, or any table of `id` and a `score` or a 0 or 1 `label`, higher for machine."""
    table = read_table(source, ["id"], None).to_pandas()
    table = table[table["id"].notna() & (table["id"] != "")]
    is_ours = PROBABILITY_PREFIX + HUMAN in table and "model" in table
    parts = table.groupby("model", sort=False) if is_ours else [(source, table)]
    return [_from_columns(str(name), _in_order(source, part, ids)) for name, part in parts]


def _in_order(source: str, table: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    given, wanted = pd.Index(table["id"].astype(str)), pd.Index(ids.astype(str))
    for name, index in ((source, given), ("The data", wanted)):
        if not index.is_unique:
            raise InputError(f"{name} has the id {index[index.duplicated()][0]!r} twice. Each row needs its own.")
    positions = given.get_indexer(wanted)
    if len(missing := wanted[positions < 0]):
        raise InputError(
            f"{source} has no score for {len(missing):,} of the ids, such as {missing[0]!r}. Score every row."
        )
    return table.iloc[positions].dropna(axis="columns", how="all")


def _from_columns(name: str, table: pd.DataFrame) -> Predictions:
    def named(prefix: str) -> list[str]:
        return [column.removeprefix(prefix) for column in table if column.startswith(prefix)]

    def numbers(columns: list[str]) -> Floats:
        values = table[columns].apply(pd.to_numeric, errors="coerce").to_numpy(np.float64)
        if len(bad := np.argwhere(~np.isfinite(values))):
            row, column = table.iloc[bad[0, 0]], columns[bad[0, 1]]
            raise InputError(f"In {name}, the {column} of the id {row['id']} is {row[column]!r}. Write it as 0.25 is.")
        return values

    if HUMAN in (labels := named(PROBABILITY_PREFIX)):
        probabilities = numbers([PROBABILITY_PREFIX + label for label in labels])
    elif column := next((column for column in ("score", "label") if column in table), None):
        labels, score = [HUMAN, MACHINE], numbers([column])
        probabilities = np.hstack([1 - score, score])
    else:
        raise InputError(f"{name} has no column 'score' or 'label'. Give one, higher for machine.")
    experts = named(EXPERT_PREFIX)
    flagged = table["flagged"].astype(str).str.lower().isin(["true", "1"]).to_numpy() if "flagged" in table else None
    weights = numbers([EXPERT_PREFIX + expert for expert in experts])
    return Predictions(name, labels, experts, Scores(probabilities, weights, flagged))

"""The user's table, checked and divided: rows to train on, to validate on and to set thresholds with."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ..data.corpus import Corpus
from ..data.labels import fold, human_index
from ..data.sampling import first_of_each_class, length_bands, raked_weights, stratum_weights
from ..data.splits import document_ids, hold_out
from ..data.tables import read_table
from ..errors import InputError
from ..evaluation.audit import AUDITED_COLUMNS, audit
from .settings import Settings

logger = logging.getLogger(__name__)

_LENGTH = "length"
_MOST_EXPERTS = 64
_VALIDATION_SHARE = 0.1
_CALIBRATION_SHARE = 0.25
# A trial of a few steps should not spend minutes on what surrounds them; this many still support 1%.
_TRIAL_CALIBRATION_ROWS = 320


@dataclass(frozen=True)
class TrainingData:
    """`tokens` keeps those of each training row that has come up: a GPU would wait for the tokenizer."""

    train: Corpus
    weights: NDArray[np.float64]
    train_experts: NDArray[np.int64]
    validation: Corpus
    validation_experts: NDArray[np.int64]
    calibration_texts: list[str]
    expert_names: list[str]
    fingerprint: str
    tokens: dict[int, NDArray[np.int32]] = field(default_factory=dict)


def within_trial(settings: Settings, rows: int, fewest: int = 64) -> int:
    """`rows`, or under `max_steps` no more than a stage trains on."""
    if settings.max_steps is None:
        return rows
    return min(rows, max(fewest, settings.max_steps * settings.batch_size * settings.gradient_accumulation))


def prepare_data(settings: Settings) -> TrainingData:
    if settings.method == "mpu" and human_index(settings.labels) is None:
        raise InputError("The method mpu needs a class named 'human'. Name one with --labels and label_map.")
    corpus = read_corpus(settings)
    for label in absent_labels(corpus.labels, settings):
        present = " ".join(settings.labels[index] for index in np.unique(corpus.labels))
        raise InputError(
            f"{settings.data} has no row of the class {label!r}. Add some, or train with --labels {present}"
        )

    for column, by_value in settings.row_weights.items():
        if unknown := [value for value in by_value if fold(value) not in corpus.columns[column]]:
            raise InputError(f"row_weights names the {column} {unknown[0]!r}, and no row of {settings.data} has it.")

    random = np.random.default_rng(settings.seed)
    documents = document_ids(corpus, settings.group_column)
    human = corpus.labels == human_index(settings.labels)
    wanted = within_trial(settings, settings.calibration_rows, _TRIAL_CALIBRATION_ROWS)
    # A member that comes trained may have seen any row of the data.
    count = 0 if settings.roberta_member else min(wanted, int(human.sum() * _CALIBRATION_SHARE))
    # Rows that are weighted up are too scarce to spend on thresholds.
    aside = hold_out(documents, human & (_given_weights(settings, corpus) <= 1), count, random)
    calibration_texts = corpus.texts[aside & human].tolist()

    each = -(-within_trial(settings, settings.validation_rows) // len(settings.labels))
    if settings.validation_data:
        validation = read_corpus(settings, is_validation=True)
    else:
        held = np.zeros(len(corpus), dtype=bool)
        for index in range(len(settings.labels)):
            free = (corpus.labels == index) & ~aside
            count = min(each, int(free.sum()) - 1, max(1, int(free.sum() * _VALIDATION_SHARE)))
            held |= hold_out(documents, free & ~held, count - int((free & held).sum()), random)
        validation, aside = corpus.take(held), aside | held
    train = corpus.take(~aside)
    if not len(validation) or absent_labels(train.labels, settings):
        raise InputError(
            f"{settings.data} has too few rows of some class, or too few values of {settings.group_column!r}, "
            "to set some aside and train on the rest. Add rows, or give --validation-data."
        )
    validation = validation.take(random.permutation(len(validation)))
    kept = first_of_each_class(validation.labels, each)
    if settings.validation_data:
        # A tenth more make up for repeats and texts that get no verdict, which calibration leaves out.
        spare = np.setdiff1d(np.flatnonzero(validation.labels == human_index(settings.labels)), kept)
        seen = set(corpus.texts)
        unseen = [text for text in validation.texts[spare] if text not in seen]
        calibration_texts += unseen[: wanted + wanted // 10 - len(calibration_texts)]
    validation = validation.take(kept)

    names, owners = _expert_corpora(settings, corpus)
    train_experts = _assign(train, settings, names, owners, random)
    if settings.method in ("mod", "avg"):
        _check_corpora(train, train_experts, names, settings)
    warn_of_shortcuts(settings, train, validation)
    return TrainingData(
        train,
        sampling_weights(settings, train),
        train_experts,
        validation,
        _assign(validation, settings, names, owners, random),
        calibration_texts,
        names,
        corpus.fingerprint() + validation.fingerprint(),
    )


def read_corpus(settings: Settings, *, is_validation: bool = False) -> Corpus:
    source, split, needed = settings.data, settings.split, [settings.expert_column, settings.balance_column]
    needed += [*settings.row_weights, *(name for name in settings.neutralize if name != _LENGTH)]
    if settings.group_column != Settings.model_fields["group_column"].default:
        needed.append(settings.group_column)
    if is_validation:
        source, split, needed = str(settings.validation_data), settings.validation_split, []
    required = [settings.text_column, settings.label_column, *filter(None, needed)]
    optional = [name for name in (settings.group_column, settings.expert_column) if name]
    table = read_table(source, required, [*optional, *AUDITED_COLUMNS], split)
    try:
        corpus = Corpus.from_table(
            table, settings.labels, settings.text_column, settings.label_column, settings.label_map
        )
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    return replace(corpus, unused=frozenset(AUDITED_COLUMNS) - {*required, *optional})


def sampling_weights(settings: Settings, train: Corpus) -> NDArray[np.float64]:
    weights = _given_weights(settings, train)
    if settings.balance_column:
        strata = train.columns[settings.balance_column]
        weights *= stratum_weights(train.labels, strata, settings.balance_strength)
    if settings.neutralize:
        partitions = [
            length_bands(train.texts) if own == _LENGTH else train.columns[own] for own in settings.neutralize
        ]
        weights = raked_weights(weights, train.labels, partitions)
    return weights


def _given_weights(settings: Settings, corpus: Corpus) -> NDArray[np.float64]:
    weights = np.ones(len(corpus))
    for column, by_value in settings.row_weights.items():
        for value, weight in by_value.items():
            weights[corpus.columns[column] == fold(value)] *= weight
    return weights


def warn_of_shortcuts(settings: Settings, train: Corpus, validation: Corpus) -> None:
    if not settings.audit:
        return
    parts = {"train": train, "validation": validation}
    columns: dict[str, list[str]] = {
        "text": [*train.texts, *validation.texts],
        "label": [settings.labels[label] for part in parts.values() for label in part.labels],
        "split": [name for name, part in parts.items() for _ in range(len(part))],
    }
    for name, column in ({name: name for name in AUDITED_COLUMNS} | {"group": settings.group_column}).items():
        columns[name] = [value for part in parts.values() for value in part.columns.get(column, [""] * len(part))]
    for warning in audit(columns).warnings():
        logger.warning("Shortcut in the data: %s", warning)


def absent_labels(labels: NDArray[np.int64], settings: Settings) -> list[str]:
    return [label for index, label in enumerate(settings.labels) if index not in labels]


def _expert_corpora(settings: Settings, corpus: Corpus) -> tuple[list[str], dict[str, int]]:
    """The experts' names, and which expert each value of the expert column belongs to."""
    if settings.has_one_expert:
        return list(settings.detectors) or ["detector"], {}
    if not settings.expert_column:
        if settings.expert_corpora:
            raise InputError("expert_corpora lists values of a column. Name that column with --expert-column.")
        return list(settings.detectors) or [f"expert_{n}" for n in range(settings.model.num_experts or 4)], {}
    values = sorted(set(corpus.columns[settings.expert_column]))
    if "" in values:
        raise InputError(f"Some rows have no {settings.expert_column!r}. Fill it in, or train without --expert-column.")
    corpora = settings.expert_corpora or {value: [value] for value in values}
    owners = {fold(value): index for index, members in enumerate(corpora.values()) for value in members}
    if len(owners) < sum(map(len, corpora.values())):
        raise InputError("expert_corpora lists a value twice. Give each value to one expert.")
    if unowned := [value for value in values if value not in owners]:
        raise InputError(
            f"No expert takes the rows whose {settings.expert_column} is {unowned[0]!r}. Add it to expert_corpora."
        )
    if len(corpora) > _MOST_EXPERTS:
        raise InputError(
            f"The column {settings.expert_column!r} would make {len(corpora)} experts; the limit is {_MOST_EXPERTS}. "
            "Join values with expert_corpora, or name another column."
        )
    if settings.detectors and list(map(fold, settings.detectors)) != list(map(fold, corpora)):
        raise InputError(f"Name the detectors after the experts' corpora, in this order: {', '.join(corpora)}.")
    return list(corpora), owners


def _assign(
    corpus: Corpus, settings: Settings, names: list[str], owners: dict[str, int], random: np.random.Generator
) -> NDArray[np.int64]:
    """Each row's expert. Rows that the expert column does not assign are dealt out evenly, class by class."""
    experts = np.empty(len(corpus), dtype=np.int64)
    experts[np.lexsort((random.random(len(corpus)), corpus.labels))] = np.arange(len(corpus)) % len(names)
    for row, value in enumerate(corpus.columns.get(settings.expert_column or "", ())):
        experts[row] = owners.get(value, experts[row])
    return experts


def _check_corpora(train: Corpus, experts: NDArray[np.int64], names: list[str], settings: Settings) -> None:
    remedy = "join its corpus to another with expert_corpora" if settings.expert_column else "lower model.num_experts"
    for index, name in enumerate(names):
        for label in absent_labels(train.labels[experts == index], settings):
            raise InputError(
                f"The expert {name!r} has no training row of the class {label!r}, so it could not learn that class. "
                f"Add rows, or {remedy}."
            )

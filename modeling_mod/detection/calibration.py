"""Thresholds for a false-positive rate, from how a model scores human texts that it was not trained on."""

import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from ..data.outputs import replacing
from ..errors import InputError
from ..hub.locations import CALIBRATION_FILE
from ..runtimes.scorer import TokenScorer
from ..runtimes.windows import read_texts
from .thresholds import BAND_STARTS, Thresholds, evidence

CALIBRATION_FORMAT = 2
DEFAULT_FALSE_POSITIVE_RATE = 0.01

_TEXTS_AT_ONCE = 64
# Of the rate, left for texts that are flagged only for a passage.
_PASSAGE_SHARE = 0.1
_TAIL_SHARE, _FEWEST_IN_A_TAIL = 0.05, 10


def check_rate(rate: float) -> None:
    if not 0 < rate < 1:
        raise InputError(f"The false-positive rate is {rate}; give a fraction between 0 and 1, such as 0.01 for 1%.")


def texts_needed(rate: float, machine_classes: int) -> int:
    return math.ceil(machine_classes / rate - 1e-9)


def check_support(rate: float, machine_classes: int, texts: int) -> None:
    check_rate(rate)
    if texts < (needed := texts_needed(rate, machine_classes)):
        raise InputError(
            f"A false-positive rate of {rate * 100:g}% needs {needed:,} human texts, and the calibration has "
            f"{texts:,}. Use a higher rate, or calibrate on more."
        )


@dataclass(frozen=True)
class Calibration:
    """The evidence against human texts, so that any rate can be set later.

    Attributes:
        evidence, tokens, texts: For each reading, of a whole text or of its start: the evidence for each machine
            class, the length, and the text's number.
        false_positive_rate: The rate to use where none is asked for.
        added: For each expert that was added later, the readings of its own corpus. The rate holds for each.
    """

    fingerprint: str
    human: int
    evidence: NDArray[np.float64]
    tokens: NDArray[np.int64]
    texts: NDArray[np.int64]
    false_positive_rate: float = DEFAULT_FALSE_POSITIVE_RATE
    added: tuple[Calibration, ...] = ()

    @classmethod
    def fit(cls, scorer: TokenScorer, texts: Sequence[str], human: int, false_positive_rate: float) -> Self:
        """Each text is read whole, and cut short for each shorter band, so long texts set short ones' limits too."""
        random, rows = np.random.default_rng(0), []
        with tqdm(desc="calibration", total=len(texts), unit="text", disable=None, delay=1, leave=False) as bar:
            for first in range(0, len(texts), _TEXTS_AT_ONCE):
                readings = dict(enumerate(read_texts(scorer, texts[first : first + _TEXTS_AT_ONCE]), first))
                rows += [(number, own.tokens, own.probabilities) for number, own in readings.items()]
                starts = [
                    (number, own.layout.ids[: random.integers(shortest, end)])
                    for number, own in readings.items()
                    for shortest, end in itertools.pairwise(BAND_STARTS)
                    if end <= min(own.tokens, scorer.encoder.window + 2)
                ]
                if starts:
                    scores = scorer.score_tokens([ids[: scorer.encoder.window] for _, ids in starts]).probabilities
                    rows += [(number, len(ids), own) for (number, ids), own in zip(starts, scores, strict=True)]
                bar.update(len(readings))
        numbers, tokens, probabilities = map(np.array, zip(*rows, strict=True))
        odds = evidence(probabilities, human).round(3)
        return cls(scorer.fingerprint, human, odds, tokens, numbers, false_positive_rate)

    @property
    def text_count(self) -> int:
        return len(np.unique(self.texts))

    def supports(self, rate: float) -> bool:
        return self.text_count >= texts_needed(rate, self.evidence.shape[1])

    def with_expert(self, own: Calibration) -> Calibration:
        """The old texts cannot be read again. Most hardly reach the new expert, so their readings are kept."""
        return replace(self, fingerprint=own.fingerprint, added=(*self.added, own))

    def thresholds(self, rate: float) -> Thresholds:
        check_support(rate, self.evidence.shape[1], self.text_count)
        bands = self._bands(rate)
        limits, tails = np.array([_limits(own, rate) for own in bands]), np.array([*map(_tails, bands)])
        added = [own._extrapolated_limits(rate, tails) for own in self.added]
        return Thresholds(self.human, np.max([limits, *added], axis=0), tails)

    def _extrapolated_limits(self, rate: float, tails: NDArray[np.float64]) -> NDArray[np.float64]:
        """For the lowest rate that the texts support, and from there along the tails of the larger calibration."""
        lowest = max(rate, self.evidence.shape[1] / self.text_count)
        return np.asarray([_limits(own, lowest) for own in self._bands(lowest)] + tails * math.log(lowest / rate))

    def _bands(self, rate: float) -> list[NDArray[np.float64]]:
        fewest, edges = texts_needed(rate, self.evidence.shape[1]), [0, *BAND_STARTS[1:], math.inf]
        return [self._band_evidence(start, end, fewest) for start, end in itertools.pairwise(edges)]

    def _band_evidence(self, start: float, end: float, fewest: int) -> NDArray[np.float64]:
        """One reading of each text that has one in the band and, while they are too few, the nearest in length."""
        distance = np.maximum(np.maximum(start - self.tokens, self.tokens + 1 - end), 0)
        order = np.argsort(distance, kind="stable")
        nearest = order[np.sort(np.unique(self.texts[order], return_index=True)[1])]
        return self.evidence[nearest[: max(fewest, np.count_nonzero(distance[nearest] == 0))]]

    def _to_dict(self) -> dict[str, Any]:
        content = {name: own.tolist() if isinstance(own, np.ndarray) else own for name, own in vars(self).items()}
        return content | {"added": [own._to_dict() for own in self.added]}

    @classmethod
    def _from_dict(cls, content: dict[str, Any]) -> Self:
        odds, tokens, texts = (np.array(content[name]) for name in ("evidence", "tokens", "texts"))
        added = tuple(map(Calibration._from_dict, content["added"]))
        return cls(content["fingerprint"], content["human"], odds, tokens, texts, content["false_positive_rate"], added)

    def save(self, folder: Path) -> None:
        with replacing(folder / CALIBRATION_FILE) as file:
            print(
                json.dumps({"format_version": CALIBRATION_FORMAT, **self._to_dict()}, separators=(",", ":")), file=file
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
            if (version := content["format_version"]) == 1:
                # It read each text once, whole.
                content |= {"texts": range(len(content["tokens"])), "added": []}
                content["false_positive_rate"] = DEFAULT_FALSE_POSITIVE_RATE
            if version <= CALIBRATION_FORMAT:
                return cls._from_dict(content)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged ({error!r}). Restore it, or remove it and calibrate again.") from error
        raise InputError(f"{path} has format {version}, and this roberta-mod reads {CALIBRATION_FORMAT}. Upgrade it.")


def _limits(odds: NDArray[np.float64], rate: float) -> NDArray[np.float64]:
    """The lowest limits, at the same rank in every class, that keep new human texts within the rate.

    Each class gets an equal share of the budget: under one limit for all, the class most like human writing would
    use it up and hide the others.
    """
    texts, classes = odds.shape
    # A new text is as likely to pass a limit as the text that set it, so each limit counts as one alarm.
    allowed = max(math.floor((1 - _PASSAGE_SHARE) * rate * texts + 1e-9) - classes, 0)
    order = np.argsort(-odds, axis=0, kind="stable")
    best_ranks = np.argsort(order, axis=0).min(axis=1)
    texts_at_limits = order[int(np.sort(best_ranks)[allowed])]
    limits = odds[texts_at_limits, np.arange(classes)]
    # Whatever the budget, a text that is most probably human is not flagged.
    return np.maximum(limits, 0.0)


def _tails(odds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The scale of an exponential tail: the mean excess of the highest values over the next."""
    highest = -np.sort(-odds, axis=0)[: max(_FEWEST_IN_A_TAIL, round(_TAIL_SHARE * len(odds))) + 1]
    return np.asarray((highest[:-1] - highest[-1]).mean(axis=0))

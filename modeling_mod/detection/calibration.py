"""Thresholds for a false-positive rate, from how a model scores human texts that it was not trained on."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

CALIBRATION_FILE = "calibration.json"
CALIBRATION_FORMAT = 1
DEFAULT_FALSE_POSITIVE_RATE = 0.01


def evidence(probabilities: NDArray[np.float64], human: int) -> NDArray[np.float64]:
    """The log odds of each machine class against human. Doubt between two machine classes does not lower them."""
    logs = np.log(np.maximum(probabilities, np.finfo(np.float64).tiny))
    odds: NDArray[np.float64] = np.delete(logs, human, axis=-1) - logs[..., human, None]
    return odds


def check_rate(rate: float) -> None:
    if not 0 < rate < 1:
        raise InputError(f"The false-positive rate is {rate}; give a fraction between 0 and 1, such as 0.01 for 1%.")


@dataclass(frozen=True)
class Thresholds:
    """A text is flagged when the evidence for any machine class is past that class's limit."""

    human: int
    limits: NDArray[np.float64]

    def flags(self, probabilities: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.asarray((evidence(probabilities, self.human) > self.limits).any(axis=-1))


@dataclass(frozen=True)
class Calibration:
    """The evidence against each human text, so that any rate can be set later, and the text's length in tokens."""

    fingerprint: str
    human: int
    evidence: NDArray[np.float64]
    tokens: NDArray[np.int64]

    def texts_needed(self, rate: float) -> int:
        return math.ceil(self.evidence.shape[1] / rate - 1e-9)

    def supports(self, rate: float) -> bool:
        return len(self.evidence) >= self.texts_needed(rate)

    def thresholds(self, rate: float) -> Thresholds:
        """The lowest limits, at the same rank in every class, that flag no more than `rate` of new human texts.

        Each class gets an equal share of the budget: under one limit for all, the class most like human
        writing would use it up and hide the others.
        """
        check_rate(rate)
        texts, classes = self.evidence.shape
        if not self.supports(rate):
            raise InputError(
                f"A false-positive rate of {rate * 100:g}% needs {self.texts_needed(rate):,} human texts, and the "
                f"calibration has {texts:,}. Use a higher rate, or calibrate on more."
            )
        # A new text is as likely to pass a limit as the text that set it, so each limit counts as one alarm.
        allowed = math.floor(rate * texts + 1e-9) - classes
        order = np.argsort(-self.evidence, axis=0, kind="stable")
        best_ranks = np.argsort(order, axis=0).min(axis=1)
        limits = self.evidence[order[np.sort(best_ranks)[allowed]], np.arange(classes)]
        # Whatever the budget, a text that is most probably human is not flagged.
        return Thresholds(self.human, np.maximum(limits, 0.0))

    def save(self, folder: Path) -> None:
        content = {
            "format_version": CALIBRATION_FORMAT,
            "fingerprint": self.fingerprint,
            "human": self.human,
            "evidence": self.evidence.tolist(),
            "tokens": self.tokens.tolist(),
        }
        (folder / CALIBRATION_FILE).write_text(json.dumps(content) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
            if (version := content["format_version"]) <= CALIBRATION_FORMAT:
                odds, tokens = np.array(content["evidence"], dtype=np.float64), np.array(content["tokens"])
                return cls(content["fingerprint"], content["human"], odds, tokens)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged ({error!r}). Restore it, or remove it and calibrate again.") from error
        raise InputError(f"{path} has format {version}, and this roberta-mod reads {CALIBRATION_FORMAT}. Upgrade it.")

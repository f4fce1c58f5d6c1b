"""The front door: texts in, verdicts out."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerFast

from ..data.labels import human_index
from ..data.texts import as_texts
from ..errors import InputError
from ..runtimes.scorer import Scores
from ..runtimes.windows import read_texts
from .abstention import reason_to_abstain
from .calibration import CALIBRATION_FILE, DEFAULT_FALSE_POSITIVE_RATE, Calibration, Thresholds, check_rate, evidence
from .checkpoints import Model, build_scorer, find_file, load_checkpoint, locate
from .disguises import disguise_notes
from .results import Detection
from .verdicts import Judge


class Detector:
    """A mixture or a hybrid, with its tokenizer and thresholds. Threads can share one.

    Args:
        false_positive_rate: The share of human texts that may be flagged; 1% if not given. A rate that was asked
            for and that the calibration cannot support is refused. Without one, such a detector flags nothing.
        device: By default CUDA where there is one.
        precision: "auto" for the fastest of "fp32", "bf16" and "fp16" that the device has, or the coarser "int8".
    """

    def __init__(
        self,
        model: Model,
        tokenizer: PreTrainedTokenizerFast,
        calibration: Calibration | None = None,
        *,
        false_positive_rate: float | None = None,
        device: str | torch.device | None = None,
        precision: str = "auto",
    ) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.scorer = build_scorer(model, tokenizer, device, precision)
        self.labels, self.expert_names = self.scorer.labels, self.scorer.expert_names
        self._rate_was_asked = false_positive_rate is not None
        self.false_positive_rate = DEFAULT_FALSE_POSITIVE_RATE if false_positive_rate is None else false_positive_rate
        check_rate(self.false_positive_rate)
        self._use(calibration)

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: str | os.PathLike[str] | None = None,
        *,
        false_positive_rate: float | None = None,
        device: str | torch.device | None = None,
        precision: str = "auto",
        **hub_options: Any,
    ) -> Self:
        """The bundled model, a folder or a Hub id. `hub_options` are transformers', such as `revision` or `token`."""
        source = locate(name_or_path)
        model, tokenizer = load_checkpoint(source, **hub_options)
        calibration = Calibration.load(path) if (path := find_file(source, CALIBRATION_FILE, **hub_options)) else None
        return cls(
            model, tokenizer, calibration, false_positive_rate=false_positive_rate, device=device, precision=precision
        )

    def save_pretrained(self, folder: str | os.PathLike[str], *, deltas_only: bool = False) -> None:
        """The model, the tokenizer and the calibration. Without `deltas_only` the folder loads with no network."""
        self.model.save_pretrained(folder, deltas_only=deltas_only)
        self.tokenizer.save_pretrained(folder)
        if self.calibration is None:
            # Any that is there belonged to the model just replaced.
            Path(folder, CALIBRATION_FILE).unlink(missing_ok=True)
        else:
            self.calibration.save(Path(folder))

    def predict_proba(self, texts: str | Iterable[str | None], max_tokens: int | None = None) -> NDArray[np.float64]:
        """An (n, classes) array in the order of `labels`, from every token or from the first `max_tokens`."""
        readings = read_texts(self.scorer, as_texts(texts), max_tokens)
        return np.array([reading.probabilities for reading in readings]).reshape(-1, len(self.labels))

    @overload
    def detect(self, texts: str | None) -> Detection: ...  # type: ignore[overload-overlap]
    @overload
    def detect(self, texts: Iterable[str | None]) -> list[Detection]: ...
    def detect(self, texts: str | Iterable[str | None] | None) -> Detection | list[Detection]:
        """The verdict on a text, or a list of verdicts on several."""
        judge = Judge(self.labels, self.expert_names, self._human(), self.thresholds)
        given = as_texts(texts)
        detections = [
            judge.detection(reading, self._abstention(text), disguise_notes(text))
            for text, reading in zip(given, read_texts(self.scorer, given), strict=True)
        ]
        return detections[0] if isinstance(texts, str) or not isinstance(texts, Iterable) else detections

    def score(self, texts: Iterable[str], max_tokens: int | None = None) -> Scores:
        """The probabilities, the routing and what `detect` would flag, as arrays."""
        given = as_texts(texts)
        readings = list(read_texts(self.scorer, given, max_tokens))
        probabilities = np.array([reading.probabilities for reading in readings]).reshape(-1, len(self.labels))
        weights = np.array([reading.expert_weights for reading in readings]).reshape(-1, len(self.expert_names))
        if self.thresholds is None:
            return Scores(probabilities, weights)
        flagged = self.thresholds.flags(probabilities)
        flagged[flagged] = [self._abstention(text) is None for text in itertools.compress(given, flagged)]
        return Scores(probabilities, weights, flagged)

    def calibrate(self, human_texts: Iterable[str]) -> None:
        """Refit the thresholds on texts by people, which the model was not trained on."""
        human = self._human()
        readings = list(read_texts(self.scorer, (text for text in as_texts(human_texts) if text.strip())))
        if not readings:
            raise InputError("There is no text to calibrate on.")
        odds = evidence(np.array([reading.probabilities for reading in readings]), human).round(4)
        tokens = np.array([reading.sizes.sum() for reading in readings])
        self._use(Calibration(self.scorer.fingerprint, human, odds, tokens))

    def _use(self, calibration: Calibration | None) -> None:
        thresholds: Thresholds | None = None
        if calibration is None:
            if self._rate_was_asked:
                raise InputError(
                    "The checkpoint has no calibration, so it cannot hold a false-positive rate. "
                    "Load it without one, then call calibrate with human texts and save it."
                )
        elif calibration.fingerprint != self.scorer.fingerprint:
            raise InputError(
                f"The calibration was fitted for other weights. Remove {CALIBRATION_FILE} and calibrate again."
            )
        elif self._rate_was_asked or calibration.supports(self.false_positive_rate):
            thresholds = calibration.thresholds(self.false_positive_rate)
        self.calibration, self.thresholds = calibration, thresholds

    def _abstention(self, text: str) -> str | None:
        return reason_to_abstain(self.scorer.encoder.normalize(text))

    def _human(self) -> int:
        if (index := human_index(self.labels)) is None:
            raise InputError(
                f"A verdict needs a class named 'human', and the labels are {self.labels}. Use predict_proba."
            )
        return index

"""The front door: texts in, verdicts out."""

import logging
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerFast

from ..data.headers import require_column
from ..data.labels import human_index
from ..data.texts import as_texts
from ..errors import InputError
from ..hub.locations import CALIBRATION_FILE, find_file, locate
from ..hub.models import Save, push_checkpoint
from ..hub.origins import Origin, find_origin
from ..hub.upload import Token
from ..runtimes.hardware import best_device
from ..runtimes.scorer import Scores
from ..runtimes.windows import read_texts
from .abstention import reason_to_abstain
from .calibration import DEFAULT_FALSE_POSITIVE_RATE, Calibration, check_rate, check_support
from .checkpoints import Model, build_scorer, load_checkpoint
from .columns import detection_cells, detection_types, free_names
from .disguises import disguise_notes
from .results import Detection
from .thresholds import Thresholds
from .verdicts import Judge

logger = logging.getLogger(__name__)


class Detector:
    """A mixture or a hybrid, with its tokenizer and thresholds. Threads can share one.

    Args:
        false_positive_rate: The share of human texts that may be flagged; by default the calibration's own, or 1%.
            A rate that was asked for and that the calibration cannot support is refused. Without one, such a
            detector flags nothing.
        device: By default CUDA where there is one.
        precision: "fp32", "bf16", "fp16", "int8", or "auto" for the fastest that the device has.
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
        self.model, self.tokenizer, self.precision = model, tokenizer, precision
        self.device = best_device() if device is None else torch.device(device)
        self.scorer = build_scorer(model, tokenizer, self.device, precision)
        self.labels, self.expert_names = self.scorer.labels, self.scorer.expert_names
        self.source: str | None = getattr(model, "name_or_path", None)
        self._asked_rate = false_positive_rate
        if false_positive_rate is not None:
            check_rate(false_positive_rate)
        self._use(calibration)

    def __reduce__(self) -> tuple[Any, ...]:
        """For other processes. The scorer is built anew there, since its packed weights cannot be pickled."""
        build = partial(type(self), false_positive_rate=self._asked_rate, device=self.device, precision=self.precision)
        return build, (self.model, self.tokenizer, self.calibration)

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
        """The bundled model, "fast", a folder or a Hub id. `hub_options` are transformers', such as `revision`."""
        source = locate(name_or_path)
        model, tokenizer = load_checkpoint(source, **hub_options)
        calibration = Calibration.load(path) if (path := find_file(source, CALIBRATION_FILE, **hub_options)) else None
        detector = cls(
            model, tokenizer, calibration, false_positive_rate=false_positive_rate, device=device, precision=precision
        )
        detector.source = source
        return detector

    def at_rate(self, false_positive_rate: float) -> Self:
        """A detector for another rate, which shares this one's model."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _asked_rate=false_positive_rate)
        check_rate(false_positive_rate)
        other._use(self.calibration)
        return other

    def save_pretrained(self, folder: str | os.PathLike[str], *, deltas_only: bool = False) -> None:
        """The model, the tokenizer and the calibration. Without `deltas_only` the folder loads with no network."""
        self.model.save_pretrained(folder, deltas_only=deltas_only)
        self.tokenizer.save_pretrained(folder)
        if self.calibration is None:
            # Any that is there belonged to the model just replaced.
            Path(folder, CALIBRATION_FILE).unlink(missing_ok=True)
        else:
            self.calibration.save(Path(folder))

    def push_to_hub(self, repo_id: str, *, deltas_only: bool = False, **options: Any) -> str:
        """Publish what `save_pretrained` writes, with a model card. The options are in docs/deploying.md."""
        return push_checkpoint(*self.as_checkpoint(deltas_only, options.get("token")), repo_id, **options)

    def as_checkpoint(self, deltas_only: bool = False, token: Token = None) -> tuple[Save, Origin]:
        """How to save it, and what is on record about its weights."""
        origin = find_origin(self.source, self.scorer.fingerprint, token)
        return partial(self.save_pretrained, deltas_only=deltas_only), origin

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
        given, judge = as_texts(texts), self._judge()
        detections = []
        for text, reading in zip(given, read_texts(self.scorer, given), strict=True):
            # The tokens spell the normalised text, at a fraction of the cost of normalising it again.
            (normalized,) = self.scorer.encoder.decode([reading.layout.ids])
            detections.append(judge.detection(reading, reason_to_abstain(text, normalized), disguise_notes(text)))
        return detections[0] if isinstance(texts, str) or not isinstance(texts, Iterable) else detections

    def detect_table(self, table: pa.Table, text_column: str = "text") -> pa.Table:
        """An Arrow table with the verdicts' columns after its own. Their types are the same for every batch."""
        texts = table[require_column("The table", text_column, table.column_names)].to_pylist()
        types = detection_types(self.labels, self.expert_names)
        ours = pa.Table.from_pylist(list(map(detection_cells, self.detect(texts))), pa.schema(types))
        for name, free in free_names(types, table.column_names).items():
            table = table.append_column(free, ours[name])
        return table

    def score(self, texts: Iterable[str], max_tokens: int | None = None) -> Scores:
        """The probabilities, the routing and what `detect` would flag, as arrays."""
        given, judge = as_texts(texts), self._judge() if self.thresholds else None
        probabilities, weights = (np.zeros((len(given), len(names))) for names in (self.labels, self.expert_names))
        flagged = np.zeros(len(given), dtype=bool)
        for row, reading in enumerate(read_texts(self.scorer, given, max_tokens)):
            probabilities[row], weights[row] = reading.probabilities, reading.expert_weights
            flagged[row] = judge and judge.is_machine(judge.verdict(reading)[0]) and not self._abstention(given[row])
        return Scores(probabilities, weights, flagged if judge else None)

    def calibrate(self, human_texts: Iterable[str], false_positive_rate: float | None = None) -> None:
        """Refit the thresholds on texts by people, which the model was not trained on.

        Repeats and texts that would get no verdict are left out. A rate that was asked for, here or on loading, and
        that the rest cannot support is refused before any is scored; otherwise it is kept with the calibration.
        """
        human, given = self._human(), as_texts(human_texts)
        different = dict(zip(map(self.scorer.encoder.normalize, given), given, strict=True))
        usable = [text for text in different.values() if not self._abstention(text)]
        if len(usable) < len(given):
            logger.warning("Left out %d texts: repeats, or too short or not English prose.", len(given) - len(usable))
        rate = self._asked_rate if false_positive_rate is None else false_positive_rate
        if rate is not None:
            check_support(rate, len(self.labels) - 1, len(usable))
        if not usable:
            raise InputError("There is no text to calibrate on.")
        calibration = Calibration.fit(self.scorer, usable, human, rate or self.false_positive_rate)
        self._asked_rate = rate
        self._use(calibration)

    def _use(self, calibration: Calibration | None) -> None:
        rate = self._asked_rate or (calibration.false_positive_rate if calibration else DEFAULT_FALSE_POSITIVE_RATE)
        thresholds: Thresholds | None = None
        if calibration is None:
            if self._asked_rate:
                raise InputError(
                    "The checkpoint has no calibration, so it cannot hold a false-positive rate. "
                    "Fit one on human texts with roberta-mod calibrate."
                )
        # Format 1 holds only the first part of the fingerprint.
        elif not self.scorer.fingerprint.startswith(calibration.fingerprint):
            raise InputError(
                f"The calibration was fitted for other weights. Remove {CALIBRATION_FILE} and calibrate again."
            )
        elif self._asked_rate or calibration.supports(rate):
            thresholds = calibration.thresholds(rate)
        self.calibration, self.thresholds, self.false_positive_rate = calibration, thresholds, rate

    def _judge(self) -> Judge:
        return Judge(self.labels, self.expert_names, self._human(), self.thresholds, self.false_positive_rate)

    def _abstention(self, text: str) -> str | None:
        return reason_to_abstain(text, self.scorer.encoder.normalize(text))

    def _human(self) -> int:
        if (index := human_index(self.labels)) is None:
            raise InputError(
                f"A verdict needs a class named 'human', and the labels are {self.labels}. Use predict_proba."
            )
        return index

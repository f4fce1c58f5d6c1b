"""Refit the thresholds on texts by people, of the kind that you will check, and save the checkpoint with them."""

import argparse
import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..data.headers import find_column
from ..data.labels import HUMAN, standard_name
from ..data.outputs import is_same_file
from ..data.sources import Source
from ..detection.calibration import DEFAULT_FALSE_POSITIVE_RATE
from ..detection.checkpoints import load_checkpoint
from ..detection.detector import Detector
from ..errors import InputError
from ..hub.locations import CALIBRATION_FILE, REPORT_FILE, find_file, is_deltas_only, locate
from .arguments import add_inputs_and_model, read_sources

logger = logging.getLogger(__name__)

MAX_TEXTS = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs_and_model(parser)
    parser.add_argument("--output", required=True, type=Path, metavar="FOLDER", help="may be the --model folder")
    parser.add_argument("--overwrite", action="store_true", help="replace the checkpoint or calibration there")
    parser.add_argument(
        "--label-column", default="label", metavar="COLUMN", help="if a table has it, only its human rows are used"
    )


def run(arguments: argparse.Namespace) -> int:
    output, source = arguments.output, locate(arguments.model)
    if output.is_file():
        raise InputError(f"{output} is a file. Give --output a folder.")
    in_place = is_same_file(output, source)
    if not arguments.overwrite and any(output.glob(CALIBRATION_FILE if in_place else "*")):
        raise InputError(f"{output} is not empty. Give another --output, or --overwrite to replace what it holds.")
    sources = read_sources(arguments)
    if (count := sum(source.count for source in sources)) > MAX_TEXTS:
        raise InputError(f"There are {count:,} texts, and the limit is {MAX_TEXTS:,}. Give a sample.")
    texts = list(_human_texts(sources, arguments.label_column))
    rate = arguments.false_positive_rate
    detector = Detector(*load_checkpoint(source), precision=arguments.precision)
    detector.calibrate(texts, DEFAULT_FALSE_POSITIVE_RATE if rate is None else rate)
    assert detector.calibration is not None
    if in_place:
        detector.calibration.save(output)
    else:
        detector.save_pretrained(output, deltas_only=is_deltas_only(source))
        # It credits the training data, which a model card needs.
        if report := find_file(source, REPORT_FILE):
            shutil.copyfile(report, output / REPORT_FILE)
    print(
        f"Fitted thresholds for {detector.false_positive_rate * 100:g}% false positives on "
        f"{detector.calibration.text_count:,} texts. Try: roberta-mod detect --model {output} FILE"
    )
    return 0


def _human_texts(sources: Sequence[Source], label_column: str) -> Iterator[str]:
    for source in sources:
        column, others = find_column(source.name, label_column, list(source.types)), 0
        for item in source.items():
            # A number is no name: corpora differ on whether 0 is human.
            if column is None or standard_name(item.columns.get(column), {}) == HUMAN:
                yield item.read().text
            else:
                others += 1
        if others == source.count:
            raise InputError(
                f"No row of {source.name} has the {column} 'human'. Write the classes' names there or, if people wrote "
                "every row, give --label-column none."
            )
        if others:
            logger.warning("Left out %d rows of %r whose %s is not 'human'.", others, source.name, column)

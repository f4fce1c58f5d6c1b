"""Say how texts were produced: by a person, or generated, paraphrased or translated by a machine."""

import argparse
import contextlib
import itertools
import sys
from pathlib import Path

from ..data.outputs import check_replaceable
from ..detection.detector import Detector
from ..errors import InputError
from ..runtimes.pytorch import PRECISIONS
from .inputs import read_input, typed_input
from .views import caution, json_view, printable, readable_view

# Enough to fill batches of like length, few enough that results appear as the job goes.
_INPUTS_AT_ONCE = 128


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="a text file, - for standard input, or a text in quotes"
    )
    parser.add_argument("--text", action="append", default=[], help="a text, even if it looks like a file's name")
    parser.add_argument("--json", action="store_true", help="one JSON object a line")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write here; .jsonl and .json imply --json")
    parser.add_argument("--overwrite", action="store_true", help="replace the output file if it exists")
    parser.add_argument("--model", help="a checkpoint's folder or Hub id (default: the bundled model)")
    parser.add_argument("--false-positive-rate", type=float, metavar="RATE", help="a fraction (default: 0.01)")
    parser.add_argument("--precision", choices=PRECISIONS, default="auto", help="auto is the fastest float type")


def run(arguments: argparse.Namespace) -> int:
    names, output = arguments.inputs, arguments.output
    if not names and not arguments.text:
        if sys.stdin.isatty():
            raise InputError("Give a text file or a text in quotes, or pipe a text in.")
        names = ["-"]
    if output:
        _check_output(output, names, arguments.overwrite)
    as_json = arguments.json or (output and output.suffix.lower() in (".json", ".jsonl"))
    view = json_view if as_json else readable_view
    detector = Detector.from_pretrained(
        arguments.model, false_positive_rate=arguments.false_positive_rate, precision=arguments.precision
    )
    inputs = itertools.chain(map(read_input, names), map(typed_input, arguments.text))
    failures = 0
    with output.open("w", encoding="utf-8") if output else contextlib.nullcontext(sys.stdout) as stream:
        while sources := list(itertools.islice(inputs, _INPUTS_AT_ONCE)):
            detections = iter(detector.detect([source.text for source in sources if source.error is None]))
            for source in sources:
                print(view(source, None if source.error else next(detections)), file=stream, flush=True)
                failures += bool(source.error)
                if source.error and (as_json or output):
                    print(f"roberta-mod: {printable(source.error)}", file=sys.stderr)
        if not as_json and detector.thresholds is not None:
            print(caution(detector.false_positive_rate), file=stream)
    return 1 if failures else 0


def _check_output(output: Path, names: list[str], overwrite: bool) -> None:
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent} for the output.")
    if output.is_file():
        check_replaceable(output, names, overwrite)

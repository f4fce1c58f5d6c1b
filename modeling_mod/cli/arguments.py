"""Arguments that several commands share."""

import argparse
import sys
from collections.abc import Callable

from ..data.sources import Source, find_sources, typed_source
from ..errors import InputError
from ..runtimes.pytorch import PRECISIONS


def at_least(kind: type[int] | type[float], lowest: float) -> Callable[[str], float]:
    def number(argument: str) -> float:
        if not (value := kind(argument)) >= lowest:
            raise argparse.ArgumentTypeError(f"write {lowest} or more, not {argument}")
        return value

    return number


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a checkpoint's folder or Hub id, or fast (default: the bundled model)")


def add_rate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--false-positive-rate", type=float, metavar="RATE", help="a fraction (default: the checkpoint's, or 0.01)"
    )


def add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--precision", choices=PRECISIONS, default="auto", help="auto is the fastest on this machine")


def add_inputs_and_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="a document, a table, a folder, - for standard input, or a text in quotes",
    )
    parser.add_argument("--text", action="append", default=[], help="a text, even if it looks like a file's name")
    parser.add_argument("--text-column", default="text", metavar="COLUMN", help="of tables (default: text)")
    add_model(parser)
    add_rate(parser)
    add_precision(parser)


def read_sources(arguments: argparse.Namespace) -> list[Source]:
    names = arguments.inputs
    if not names and not arguments.text:
        if sys.stdin.isatty():
            raise InputError("Give a file, a folder or a text in quotes, or pipe a text in.")
        names = ["-"]
    found = [source for name in names for source in find_sources(name, arguments.text_column)]
    return found + list(map(typed_source, arguments.text))

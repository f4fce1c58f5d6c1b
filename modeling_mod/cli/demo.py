"""Serve the page on this machine, and open it in a browser."""

import argparse
import sys

from ..app.server import serve
from ..detection.detector import Detector
from .arguments import add_model, add_precision, add_rate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_rate(parser)
    add_precision(parser)
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> int:
    rate, precision = arguments.false_positive_rate, arguments.precision
    detector = Detector.from_pretrained(arguments.model, false_positive_rate=rate, precision=precision)
    serve(detector, arguments.port, open_browser=sys.stdout.isatty() and not arguments.no_browser)
    return 0

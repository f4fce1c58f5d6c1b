"""Finds the subcommand, imports only that one, and turns errors into messages."""

import argparse
import contextlib
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

from transformers.utils import logging as transformers_logging

from ..errors import InputError, needs_extra
from .views import printable

# Each command's summary, and the extra that installs what it needs.
COMMANDS = {
    "detect": ("say how texts were produced", None),
    "calibrate": ("refit the thresholds on your own human texts", None),
    "evaluate": ("score detectors on labelled texts", "evaluate"),
    "generate": ("build a four-class corpus from human articles", "generate"),
    "audit": ("find the shortcuts in a labelled corpus", "train"),
    "train": ("train a detector on labelled texts, or add an expert to one", "train"),
    "demo": ("open the page in your browser", "demo"),
    "export": ("write an ONNX model that runs without torch", "export"),
    "push": ("publish a model or a Space on the Hugging Face Hub", None),
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="roberta-mod", description="Human, generated, paraphrased or translated?")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, (summary, _) in COMMANDS.items():
        subparsers.add_parser(name, help=summary)
    name = parser.parse_args(argv[:1]).command
    try:
        with needs_extra(extra, name) if (extra := COMMANDS[name][1]) else contextlib.nullcontext():
            command = importlib.import_module(f"{__package__}.{name}")
    except InputError as error:
        return _fail(str(error))
    parser = argparse.ArgumentParser(prog=f"roberta-mod {name}", description=command.__doc__, allow_abbrev=False)
    command.add_arguments(parser)
    arguments = parser.parse_intermixed_args(argv[1:])

    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that lacks a character of someone's text must not end the job.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=name == "demo" or None)
    transformers_logging.disable_progress_bar()
    logger = logging.getLogger("modeling_mod")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    try:
        return int(command.run(arguments))
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return 130


def _fail(message: str) -> int:
    print("roberta-mod:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return 2

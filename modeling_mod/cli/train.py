"""Train a mixture of detectors. Running the same command again resumes it."""

import argparse
import logging
import os
import typing

import datasets
from tqdm.contrib.logging import logging_redirect_tqdm

from ..data.texts import parse_yaml
from ..errors import InputError
from ..training.run import train
from ..training.settings import Settings, load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recipe", metavar="FILE", help="a YAML file of settings; flags override it")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="any setting, as in joint.steps=100"
    )
    for name, field in Settings.model_fields.items():
        if field.description is None:
            continue
        options: dict[str, typing.Any] = {"metavar": name.split("_")[-1].upper()}
        if field.annotation is bool:
            options = {"action": argparse.BooleanOptionalAction}
        elif typing.get_origin(field.annotation) is list:
            options["nargs"] = "+"
        default = f" (default: {field.default})" if field.default and not field.is_required() else ""
        flag = "--from" if name == "start_from" else f"--{name.replace('_', '-')}"
        parser.add_argument(flag, dest=name, default=argparse.SUPPRESS, help=field.description + default, **options)


def run(arguments: argparse.Namespace) -> int:
    overrides = {name: value for name, value in vars(arguments).items() if name in Settings.model_fields}
    for assignment in arguments.set:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value. Write --set NAME=VALUE.")
        overrides[name.strip()] = parse_yaml(value, f"The value of {name}")
    settings = load_settings(arguments.recipe, overrides)
    datasets.disable_progress_bars()
    logger = logging.getLogger("modeling_mod")
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    with logging_redirect_tqdm([logger]):
        train(settings)
    logger.info("Done. Try: roberta-mod detect --model %s FILE", settings.output)
    return 0

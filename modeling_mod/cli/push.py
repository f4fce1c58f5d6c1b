"""Publish a checkpoint on the Hugging Face Hub, or the page as a Space. The token is HF_TOKEN or your login's."""

import argparse

from ..detection.detector import Detector
from ..errors import InputError
from ..hub.spaces import push_space
from ..hub.upload import check_target
from .arguments import add_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo_id", metavar="USER/NAME", help="the repository, which is made if it is new")
    add_model(parser)
    parser.add_argument("--space", action="store_true", help="publish the page, with the package and the model")
    parser.add_argument("--private", action="store_true", default=None, help="if the repository is new")
    parser.add_argument("--deltas-only", action="store_true", help="only what was trained, and the name of the base")
    parser.add_argument("--metrics", nargs="+", default=[], metavar="DIR", help="outputs of evaluate, for the card")
    parser.add_argument("--data-credit", metavar="TEXT", help="where the training data came from, for the card")
    parser.add_argument("--message", help="of the commit")


def run(arguments: argparse.Namespace) -> int:
    check_target(arguments.repo_id)
    options = {"private": arguments.private, "commit_message": arguments.message}
    if arguments.space and (arguments.metrics or arguments.data_credit):
        raise InputError("--metrics and --data-credit are for a model's card. Leave them out of a Space.")
    if arguments.space and arguments.model is None:
        address = push_space(arguments.repo_id, **options)
    else:
        detector = Detector.from_pretrained(arguments.model, device="cpu", precision="fp32")
        if arguments.space:
            address = push_space(arguments.repo_id, detector.as_checkpoint(arguments.deltas_only), **options)
        else:
            options |= {"metrics": arguments.metrics, "data_credit": arguments.data_credit}
            address = detector.push_to_hub(arguments.repo_id, deltas_only=arguments.deltas_only, **options)
    print(f"Pushed: {address}")
    return 0

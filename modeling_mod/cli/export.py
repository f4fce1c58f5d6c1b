"""Write a mixture as an ONNX model, which runs with onnxruntime and tokenizers alone."""

import argparse
import logging
from pathlib import Path

from ..detection.detector import Detector
from ..detection.export import export_detector
from ..errors import InputError
from .arguments import add_model, add_rate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_rate(parser)
    parser.add_argument("--output", required=True, type=Path, metavar="FOLDER")
    parser.add_argument("--overwrite", action="store_true", help="replace an export there")


def run(arguments: argparse.Namespace) -> int:
    output = arguments.output
    if output.is_file() or (output / "config.json").exists():
        raise InputError(f"{output} is a file or a checkpoint. Give --output a folder of its own.")
    if not arguments.overwrite and any(output.glob("*")):
        raise InputError(f"{output} is not empty. Give another --output, or --overwrite to replace an export there.")
    rate = arguments.false_positive_rate
    detector = Detector.from_pretrained(arguments.model, false_positive_rate=rate, device="cpu", precision="fp32")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    change = export_detector(detector, output)
    print(f"Wrote {output}. On sample texts its probabilities are within {change:.1g} of PyTorch's.")
    return 0

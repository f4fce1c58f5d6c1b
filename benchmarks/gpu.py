"""The bundled models on CUDA against the OpenAI RoBERTa detector's pipeline, and how far half precision moves them.

python -m benchmarks.gpu TABLE [--texts 4096] [--max-tokens 128]
"""

import argparse
from functools import partial

import numpy as np
import torch
from transformers import pipeline

from modeling_mod import Detector
from modeling_mod.data.tables import read_table
from modeling_mod.hub.locations import CURRENT_PRESETS

from .experiments import OPENAI_D
from .peer import Run
from .speed import best_rates, shortened


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="a table with a text column")
    parser.add_argument("--models", nargs="+", default=list(CURRENT_PRESETS))
    parser.add_argument("--peer", default=OPENAI_D)
    parser.add_argument("--texts", type=int, default=4096)
    parser.add_argument("--max-tokens", type=int, default=128)
    arguments = parser.parse_args()

    detectors = {name: Detector.from_pretrained(name, device="cuda") for name in arguments.models}
    whole = read_table(arguments.table, ["text"])["text"][: arguments.texts].to_pylist()
    texts = shortened(whole, detectors[arguments.models[0]], arguments.max_tokens)
    runs: dict[str, Run] = {}
    for dtype in (torch.float32, torch.bfloat16):
        peer = pipeline("text-classification", model=arguments.peer, device="cuda", dtype=dtype)
        runs |= {f"peer, {dtype}, batch {size}": partial(peer, batch_size=size, truncation=True) for size in (64, 256)}
    for name, detector in detectors.items():
        runs |= {f"{name}, predict_proba": detector.predict_proba, f"{name}, detect": detector.detect}
    print(f"{torch.cuda.get_device_name()}, {len(texts)} texts\n| | texts a second |\n|---|---|")
    for name, rate in best_rates(runs, texts, rounds=2).items():
        print(f"| {name} | {rate:,.0f} |")
    for name, detector in detectors.items():
        exact = Detector.from_pretrained(name, device="cuda", precision="fp32").predict_proba(texts)
        drift = np.abs(detector.predict_proba(texts) - exact).max(axis=1)
        print(f"{name} against fp32: a probability moves by {drift.mean():.4f} on average, {drift.max():.3f} at most")


if __name__ == "__main__":
    main()

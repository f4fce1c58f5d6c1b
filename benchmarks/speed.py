"""Texts a second of roberta-mod and of the OpenAI RoBERTa detector in a stock pipeline, on the same texts in one run.

python -m benchmarks.speed TABLE [--texts 128] [--max-tokens 128]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import torch
from transformers import pipeline

from modeling_mod import DEFAULT_MODEL, Detector
from modeling_mod.data.tables import read_table
from modeling_mod.runtimes.hardware import has_int8

PEER = "openai-community/roberta-base-openai-detector"
PEER_BATCH_SIZES = (1, 8, 32)

Run = Callable[[list[str]], object]


def contenders(model: str) -> dict[str, Run]:
    peer = pipeline("text-classification", model=PEER, device="cpu", dtype=torch.float32)
    runs: dict[str, Run] = {
        f"peer, batch {size}": partial(peer, batch_size=size, truncation=True) for size in PEER_BATCH_SIZES
    }
    runs["pipeline, batch 8"] = partial(pipeline("text-classification", model=model, device="cpu"), batch_size=8)
    for precision in ("auto", "int8") if has_int8(torch.device("cpu")) else ("auto",):
        detector = Detector.from_pretrained(model, device="cpu", precision=precision)
        runs[f"Detector.predict_proba, {precision}"] = detector.predict_proba
        runs[f"Detector.detect, {precision}"] = detector.detect
    return runs


def shortened(texts: list[str], model: str, max_tokens: int) -> list[str]:
    """Cut beforehand, so that every contender is handed the same words."""
    encoder = Detector.from_pretrained(model).scorer.encoder
    spans = (encoding.token_to_chars(encoder.text_tokens(max_tokens)) for encoding in encoder.encode(texts))
    return [text[: span[0]] if span else text for text, span in zip(texts, spans, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="a table with a text column")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--texts", type=int, default=128)
    parser.add_argument("--max-tokens", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=2, help="the contenders take turns, and each one's best counts")
    arguments = parser.parse_args()

    texts = read_table(arguments.table, ["text"])["text"][: arguments.texts].to_pylist()
    texts = shortened(texts, arguments.model, arguments.max_tokens)
    runs = contenders(arguments.model)
    rates = dict.fromkeys(runs, 0.0)
    for _ in range(arguments.rounds):
        for name, run in runs.items():
            run(texts[:2])
            start = time.perf_counter()
            run(texts)
            rates[name] = max(rates[name], len(texts) / (time.perf_counter() - start))

    peer = max(rate for name, rate in rates.items() if name.startswith("peer"))
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads, {len(texts)} texts")
    for name, rate in rates.items():
        print(f"{name:32}{rate:8.1f} texts/s{rate / peer:7.2f}x")


if __name__ == "__main__":
    main()

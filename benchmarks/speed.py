"""The bundled models against the OpenAI RoBERTa detector, on the same texts and threads in one run.

python -m benchmarks.speed TABLE [--texts 64] [--max-tokens 128] [--rounds 2]
"""

import argparse
import copy
from collections.abc import Callable
from functools import partial

import torch
from transformers import pipeline

from modeling_mod import DEFAULT_MODEL, Detector, RobertaMoDForSequenceClassification
from modeling_mod.data.tables import read_table
from modeling_mod.runtimes.int8 import Int8Linear

from .peer import Run, stock_runs, tuned_runs
from .timing import seconds

SHORT_TOKENS = 48
DEFAULT, ONE_EXPERT = "Detector.predict_proba", "one expert"


def best_rates(runs: dict[str, Run], texts: list[str], rounds: int) -> dict[str, float]:
    """Texts a second. The contenders take turns, and each one's best round counts."""
    rates = dict.fromkeys(runs, 0.0)
    for _ in range(rounds):
        for name, run in runs.items():
            run(texts[:2])
            rates[name] = max(rates[name], len(texts) / seconds(partial(run, texts)))
    return rates


def shortened(texts: list[str], detector: Detector, max_tokens: int) -> list[str]:
    """Cut beforehand, so that every contender is handed the same words."""
    encoder = detector.scorer.encoder
    spans = (encoding.token_to_chars(encoder.text_tokens(max_tokens)) for encoding in encoder.encode(texts))
    return [text[: span[0]] if span else text for text, span in zip(texts, spans, strict=True)]


def one_expert(detector: Detector) -> Detector:
    """Of the same shape. Its weights are random, which takes as long."""
    assert isinstance(detector.model, RobertaMoDForSequenceClassification)
    config = copy.deepcopy(detector.model.config)
    config.num_experts, config.num_experts_per_text, config.expert_names = 1, 1, ["one"]
    return Detector(RobertaMoDForSequenceClassification(config), detector.tokenizer, device="cpu")


def share_of_matrix_rate(detector: Detector, texts: list[str], rate: float) -> float:
    """The operations in a text's linear layers, against the rate of large products in the same precision."""
    assert isinstance(detector.model, RobertaMoDForSequenceClassification)
    body, precision = detector.model.roberta, vars(detector.scorer)["precision"]
    stacks = [body.shared, *body.experts[: body.config.num_experts_per_text]]
    named = [(name, own) for stack in stacks for name, own in stack.layer.named_parameters() if own.dim() == 2]
    weights = sum(own.numel() for name, own in named if "lora" not in name)
    tokens = sum(len(encoding.ids) + 2 for encoding in detector.scorer.encoder.encode(texts)) / len(texts)
    rows, weight = torch.randn(2048, 768), torch.randn(3072, 768)
    product: Callable[[], object]
    if precision == "int8":
        product = partial(Int8Linear(weight, weight[:, 0], rows).product.multiply, rows.abs().to(torch.uint8))
    else:
        dtype = torch.bfloat16 if precision == "bf16" else torch.float32
        product = partial(torch.nn.functional.linear, rows.to(dtype), weight.to(dtype))
    peak = len(rows) * weight.numel() / min(seconds(product) for _ in range(20))
    print(f"Large products in {precision}: {2 * peak / 1e9:.0f} billion operations a second")
    return float(rate * tokens * weights / peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="a table with a text column")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--texts", type=int, default=64)
    parser.add_argument("--max-tokens", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()

    detector, fast = (Detector.from_pretrained(name, device="cpu") for name in (arguments.model, "fast"))
    whole = read_table(arguments.table, ["text"])["text"][: arguments.texts].to_pylist()
    texts, stock = shortened(whole, detector, arguments.max_tokens), stock_runs()
    tuned = tuned_runs()
    ours: dict[str, Run] = {
        "pipeline, batch 8": partial(pipeline("text-classification", arguments.model, device="cpu"), batch_size=8),
        DEFAULT: detector.predict_proba,
        "Detector.detect": detector.detect,
        ONE_EXPERT: one_expert(detector).predict_proba,
        "fast, predict_proba": fast.predict_proba,
        "fast, detect": fast.detect,
    }
    rates = best_rates(stock | tuned | ours, texts, arguments.rounds)
    usual, fastest = (max(rates[name] for name in names) for names in (stock, stock | tuned))
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads, {len(texts)} texts")
    print("| | texts a second | against the stock peer | against its fastest |\n|---|---|---|---|")
    for name, rate in rates.items():
        print(f"| {name} | {rate:.1f} | {rate / usual:.1f} | {rate / fastest:.1f} |")
    print(f"The mixture's time against one expert's: {rates[ONE_EXPERT] / rates[DEFAULT]:.2f}")
    for name, own in {DEFAULT: detector, "fast, predict_proba": fast}.items():
        print(f"Share of the matrix-product rate, {name}: {share_of_matrix_rate(own, texts, rates[name]):.0%}")

    singly = {"peer": next(iter(stock.values())), DEFAULT: detector.predict_proba, "fast": fast.predict_proba}
    runs: dict[str, Run] = {name: partial(_one_by_one, run) for name, run in singly.items()}
    rates = best_rates(runs, shortened(whole[:24], detector, SHORT_TOKENS), arguments.rounds)
    for name, rate in rates.items():
        print(f"One text of {SHORT_TOKENS} tokens, {name}: {1000 / rate:.1f} ms, {rate / rates['peer']:.1f}x")


def _one_by_one(run: Run, texts: list[str]) -> None:
    for text in texts:
        run([text])


if __name__ == "__main__":
    main()

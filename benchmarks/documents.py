"""How well spans find a generated passage, and whether human documents collect false ones as they grow.

python -m benchmarks.documents TABLE [--model CHECKPOINT]
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

from modeling_mod import Detection, Detector

# Human words, generated words, and documents in each order. One word stands for one row.
MIXED = ((1, 1, 100), (1500, 600, 10))
HUMAN_ONLY = ((500, 40), (5000, 6), (50_000, 1))


def join(texts: Iterator[str], words: int) -> str:
    parts = []
    while words > 0:
        parts.append(next(texts))
        words -= len(parts[-1].split())
    return "\n\n".join(parts)


def character_labels(detection: Detection, length: int) -> np.ndarray:
    labels = np.full(length, "uncertain", dtype=object)
    for span in detection.spans:
        labels[span.start : span.end] = span.label if span.label in ("human", "uncertain") else "machine"
    return labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="a Parquet file with text and label")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    detector, rows = Detector.from_pretrained(arguments.model), pd.read_parquet(arguments.table)
    humans, machines = (iter(rows["text"][rows["label"] == label]) for label in ("human", "generated"))

    print("| document | first | right side | human flagged | generated flagged | uncertain |\n|" + "---|" * 6)
    for human_words, machine_words, count in MIXED:
        pairs = [(join(humans, human_words) + "\n\n", join(machines, machine_words) + "\n\n") for _ in range(count)]
        for first, order in (("human", 1), ("generated", -1)):
            texts = ["".join(pair[::order]) for pair in pairs]
            said = np.concatenate(list(map(character_labels, detector.detect(texts), map(len, texts), strict=True)))
            truth = np.concatenate([np.repeat([False, True][::order], [*map(len, pair[::order])]) for pair in pairs])
            flagged = said == "machine"
            shares = (flagged == truth, flagged[~truth], flagged[truth], said == "uncertain")
            name = "one row of each" if human_words == 1 else f"{human_words:,} and {machine_words} words"
            print(f"| {name} | {first} | {' | '.join(f'{share.mean():.1%}' for share in shares)} |", flush=True)

    print("\n| human words | documents | flagged spans |\n|---|---|---|")
    humans = iter(rows["text"][rows["label"] == "human"])
    for words, count in HUMAN_ONLY:
        detections = detector.detect([join(humans, words) for _ in range(count)])
        spans = sum(span.label not in ("human", "uncertain") for detection in detections for span in detection.spans)
        print(f"| {words:,} | {count} | {spans} |", flush=True)


if __name__ == "__main__":
    main()

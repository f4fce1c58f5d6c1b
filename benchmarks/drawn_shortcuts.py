"""The shortcut audit on a corpus as it stands, and on the crops that a recipe draws from it.

python -m benchmarks.drawn_shortcuts RECIPE TABLE
"""

import argparse

import numpy as np

from modeling_mod import DEFAULT_MODEL
from modeling_mod.data.sampling import draw_balanced
from modeling_mod.evaluation.audit import audit
from modeling_mod.runtimes.encoding import TextEncoder
from modeling_mod.tokenization_roberta_mod import RobertaMoDTokenizer
from modeling_mod.training.batches import crop_rows
from modeling_mod.training.dataset import prepare_data
from modeling_mod.training.settings import load_settings

ROWS = 8000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("table", help="with the columns domain, source and group")
    arguments = parser.parse_args()
    settings = load_settings(arguments.recipe, {"data": arguments.table, "output": "unused", "audit": False})
    tokenizer = RobertaMoDTokenizer.from_pretrained(DEFAULT_MODEL)
    data, encoder = prepare_data(settings), TextEncoder(tokenizer, tokenizer.model_max_length)
    train, random = data.train, np.random.default_rng(0)
    stored = random.permutation(len(train))[:ROWS]
    drawn = draw_balanced(np.arange(len(train)), train.labels, data.weights, ROWS, random)
    samples = {
        "as stored": (stored, list(train.texts[stored])),
        "as drawn": (drawn, encoder.decode(crop_rows(drawn, data, encoder, settings, random))),
    }
    print("The highest AUROC of any class, from this alone:")
    for name, (rows, texts) in samples.items():
        columns = {column: list(train.columns[column][rows]) for column in ("domain", "source", "group")}
        found = audit(columns | {"text": texts, "label": [settings.labels[own] for own in train.labels[rows]]})
        print(f"{name}:", ", ".join(f"{own.name} {max(own.auroc.values()):.2f}" for own in found.shortcuts))


if __name__ == "__main__":
    main()

"""Table 2 of the RoBERTa hybrid paper, binary and in four classes.

python -m benchmarks.hybrid_paper CORPUS OUTPUT [--roberta CHECKPOINT] [--max-tokens 128]
"""

import argparse
import itertools
from pathlib import Path

from modeling_mod.configuration_roberta_mod import DEFAULT_LABELS
from modeling_mod.hub.locations import BUNDLED

from .experiments import Experiments, percent

CLASSIFIERS = {
    "stylometric": ["stylometric"],
    "character n-grams": ["ngrams"],
    "RoBERTa + stylometric": ["stylometric", "roberta"],
    "RoBERTa + stylometric + n-grams": ["stylometric", "ngrams", "roberta"],
}
TASKS = {"binary": ("human", "machine"), "four classes": DEFAULT_LABELS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with train, validation, test and transfer.parquet")
    parser.add_argument("output", type=Path)
    parser.add_argument("--roberta", default=BUNDLED, help="a four-class mixture that has not trained on validation")
    parser.add_argument("--max-tokens", type=int, default=128)
    parser.add_argument("--train-rows", type=int, default=8000, help="for the linear members")
    parser.add_argument("--rows", type=int, default=100, help="of each of the four classes, to score")
    arguments = parser.parse_args()
    runs, tokens = Experiments(arguments.corpus, arguments.output), ["--max-tokens", arguments.max_tokens]
    training = [*tokens, "--method", "hybrid", "--calibration-rows", 0, "--validation-rows", 400, "--no-audit"]
    training += ["--data", runs.store("train", runs.split("train").head(arguments.train_rows))]
    training += ["--validation-data", runs.corpus / "validation.parquet"]
    splits = {"test": runs.split("test"), "detectrl": runs.split("transfer", "source == 'detectrl'")}

    cells: dict[str, list[str]] = {name: [] for name in (*CLASSIFIERS, "RoBERTa alone")}
    for (task, labels), (split, rows) in itertools.product(TASKS.items(), splits.items()):
        # Equal classes, so that chance is 50% or 25%.
        machines = (
            rows[rows["label"] != "human"].groupby("label").head(arguments.rows // (3 if task == "binary" else 1))
        )
        humans = rows[rows["label"] == "human"].head(len(machines) // (len(labels) - 1))
        data = runs.store(f"{split}-{len(labels)}", rows.loc[[*humans.index, *machines.index]])
        for name, own in cells.items():
            model, key = arguments.roberta, "binary_accuracy" if task == "binary" else "accuracy"
            if members := CLASSIFIERS.get(name):
                options = [*training, "--labels", *labels, "--members", *members]
                options += ["--roberta-member", arguments.roberta] * ("roberta" in members)
                model = runs.train(f"{'-'.join(members)}-{len(labels)}", *options)
            figures = runs.evaluate(Path(model).name, data, "--model", model, *tokens)
            own.append(f"{percent(figures[key])} / {percent(figures['binary_auroc' if task == 'binary' else 'auroc'])}")
    header = [f"{task}, {split}" for task, split in itertools.product(TASKS, splits)]
    runs.report("table-2", ["accuracy / AUROC", *header], ([name, *own] for name, own in cells.items()))


if __name__ == "__main__":
    main()

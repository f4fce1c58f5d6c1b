"""The figures of the bundled models' cards.

python -m benchmarks.bundled_results CORPUS OUTPUT [--models roberta-mod fast] [--only PART ...]
"""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from modeling_mod.configuration_roberta_mod import DEFAULT_LABELS
from modeling_mod.data.labels import HUMAN
from modeling_mod.hub.locations import CURRENT_PRESETS

from .experiments import OPENAI_D, SMALL_BINOCULARS, Experiments, Figures, percent, with_interval

# Each one's split, its rows there, and how many of each class are scored.
SETS = {
    "test": ("test", None, 400),
    "detectrl": ("transfer", "source == 'detectrl'", 300),
    "matched": ("matched", None, 120),
    "wmt23": ("transfer", "source == 'wmt23'", 300),
}
FOUR_CLASS_SETS = list(SETS)[:3]
ATTACKED_ROWS, PEER_ROWS = 100, 120
_HYBRID_ROWS, _FEWEST_IN_A_SLICE = 8000, 40
_EXACT = ("--precision", "fp32")


def flagged_share(flags: pd.Series) -> str:
    interval = binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson")
    return f"{percent(flags.mean())} ({percent(interval.low)}-{percent(interval.high)})"


@dataclass(frozen=True)
class Results:
    runs: Experiments
    models: list[str]

    def rows(self, name: str, each: int | None = None) -> Path:
        split, query, most = SETS[name]
        each = min(each or most, most)
        return self.runs.store(f"{name}-{each}", self.runs.split(split, query).groupby("label").head(each))

    def at_128(self, model: str, data: Path, *options: str) -> Figures:
        name = "-".join([Path(model).name, *options])
        return self.runs.evaluate(name, data, "--model", model, "--max-tokens", 128, *options)

    def scores(self, model: str, data: Path, *options: str) -> pd.DataFrame:
        return pd.read_parquet(self.runs.scores("-".join([Path(model).name, *options]), data))

    def ranking(self) -> Iterator[list[str]]:
        yield ["rows", "model", "mAP", "AUROC", *DEFAULT_LABELS, "calibration error"]
        for name in SETS:
            for model in self.models:
                own = self.at_128(model, self.rows(name))
                precisions = (percent(own["per_class"].get(label, {}).get("ap")) for label in DEFAULT_LABELS)
                figures = [with_interval(own, "map_equal_classes"), percent(own["auroc"]), *precisions]
                yield [name, model, *figures, f"{own['calibration_error']:.3f}"]

    def slices(self, names: list[str], column: str, *keys: str) -> Iterator[list[str]]:
        """Each is evaluated apart from the stored scores, for its intervals. A generator faces all the human rows."""
        runs, model = self.runs, Path(self.models[0]).name
        for name in names:
            whole, rows = self.at_128(self.models[0], data := self.rows(name)), pd.read_parquet(data)
            for value, counted in whole["slices"][column].items():
                if counted["rows"] >= _FEWEST_IN_A_SLICE:
                    kept = rows[(rows[column] == value) | ((rows["label"] == HUMAN) & (column == "generator"))]
                    part = runs.store(f"{name}-{value}", kept)
                    own = runs.evaluate(model, part, "--predictions", runs.scores(model, data))
                    yield [name, value, str(counted["rows"]), *(with_interval(own, key) for key in keys)]

    def domains(self) -> Iterator[list[str]]:
        yield ["rows", "domain", "texts", "mAP", "human against machine, AUROC"]
        yield from self.slices(FOUR_CLASS_SETS, "domain", "map_equal_classes", "binary_auroc")

    def generators(self) -> Iterator[list[str]]:
        yield ["rows", "generator", "texts", "against human, AUROC", "flagged"]
        yield from self.slices(["detectrl"], "generator", "binary_auroc", "machine_flagged")

    def peers(self) -> Iterator[list[str]]:
        """Two of them know only human and machine, so each machine class is also set against human alone."""
        yield ["rows", "detector", "mAP", "human against machine, AUROC", *DEFAULT_LABELS[1:]]
        options = ["--method", "hybrid", "--roberta-member", self.models[0], "--max-tokens", "128", "--no-audit"]
        options += ["--data", str(self.runs.store("train", self.runs.split("train").head(_HYBRID_ROWS)))]
        options += ["--validation-data", str(self.runs.corpus / "validation.parquet"), "--calibration-rows", "0"]
        detectors = {name: name for name in self.models} | {"hybrid": self.runs.train("hybrid", *options)}
        detectors |= {"OpenAI detector": OPENAI_D, "Binoculars": SMALL_BINOCULARS}
        for name, (title, model) in itertools.product(FOUR_CLASS_SETS, detectors.items()):
            own, scores = self.at_128(model, data := self.rows(name, PEER_ROWS)), self.scores(model, data)
            pairs = (scores[scores["label"].isin([HUMAN, label])] for label in DEFAULT_LABELS[1:])
            aurocs = [percent(roc_auc_score(pair["label"] != HUMAN, pair["score"])) for pair in pairs]
            ranking = with_interval(own, "map_equal_classes") if len(own["classes"]) > 2 else ""
            yield [name, title, ranking, with_interval(own, "binary_auroc"), *aurocs]

    def flags(self) -> Iterator[list[str]]:
        """Of whole texts, as `detect` reads them."""
        yield ["rows", "kind", "texts", *self.models]
        runs = self.runs
        kinds = {"test": (runs.store("test-first", runs.split("test").head(2500)), "label")}
        kinds |= {name: (self.rows(name, 150), "label") for name in FOUR_CLASS_SETS[1:]}
        kinds["evasion"] = (runs.corpus / "evasion.parquet", "label")
        kinds["false_alarms"] = (runs.corpus / "false_alarms.parquet", "source")
        kinds["polish"] = (runs.store("polish", runs.split("polish").groupby("operation").head(100)), "operation")
        for name, (data, column) in kinds.items():
            for model in self.models:
                self.runs.evaluate(f"{Path(model).name}-whole", data, "--model", model, "--resamples", 0)
            flags = [self.scores(model, data, "whole")["flagged"] for model in self.models]
            for kind, rows in pd.read_parquet(data).groupby(column).indices.items():
                yield [name, kind, f"{len(rows):,}", *(flagged_share(own.iloc[rows]) for own in flags)]

    def attacks(self) -> Iterator[list[str]]:
        yield ["attack", "mAP lost"]
        figures = self.at_128(self.models[0], self.rows("test", ATTACKED_ROWS), "--attacks", "all")
        yield from ([name, percent(own["loss"]["map_equal_classes"])] for name, own in figures["attacks"].items())

    def precision(self) -> Iterator[list[str]]:
        yield ["model", "precision", "mAP", "human flagged", "mean change", "largest change", "flags that differ"]
        data = self.rows("test")
        for model in self.models:
            for precision, options in (("fp32", _EXACT), ("auto", ())):
                figures = self.at_128(model, data, *options)
                exact, own = self.scores(model, data, *_EXACT), self.scores(model, data, *options)
                change = (own.filter(regex="^p_") - exact.filter(regex="^p_")).abs().max(axis=1)
                cells = [f"{100 * figures['map']:.2f}", percent(figures["human_flagged"]), f"{change.mean():.3f}"]
                yield [model, precision, *cells, f"{change.max():.3f}", percent((own.flagged != exact.flagged).mean())]


def main() -> None:
    parts = ["ranking", "domains", "generators", "peers", "flags", "attacks", "precision"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with the corpus's Parquet files")
    parser.add_argument("output", type=Path)
    parser.add_argument("--models", nargs="+", default=list(CURRENT_PRESETS))
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    results = Results(Experiments(arguments.corpus, arguments.output), arguments.models)
    for part in arguments.only:
        header, *rows = getattr(results, part)()
        results.runs.report(part, header, rows)


if __name__ == "__main__":
    main()

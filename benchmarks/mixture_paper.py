"""Tables 1-4 and Figures 3-4 of the RoBERTa-MoD paper, with every method trained on the same number of texts.

python -m benchmarks.mixture_paper CORPUS OUTPUT [--full-size] [--tables 1 2 3 4]
"""

import argparse
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .experiments import OPENAI_D, SMALL_BINOCULARS, Experiments, Figures, percent, with_interval

RECIPES = Path(__file__).parent.parent / "recipes"
METHODS = {
    "tfidf": "TF-IDF",
    "openai-d": "OpenAI-D, new head",
    "mpu": "RoBERTa-MPU",
    "single": "one RoBERTa (LLM-DetectAIve)",
    "avg": "RoBERTa-Avg",
    "moe": "RoBERTa-MoE",
    "mod": "RoBERTa-MoD",
}
EXPERTS = 3
BINARY_DOMAINS = ("essay", "news", "creative")
TRANSFER_DOMAINS = ("news", "academic")
LENGTHS = (32, 64, 128, 256, 512)
ROWS_FOR_A_COLUMN = 30


@dataclass(frozen=True)
class Size:
    """`budget` is in `unit`s over all stages. `rows` is the most of a class to score."""

    recipe: str
    unit: str
    budget: int
    rows: int
    binoculars: str


SMALL = Size("small.yaml", "steps", 180, 100, SMALL_BINOCULARS)
FULL = Size("paper.yaml", "epochs", 6, 1000, "binoculars:tiiuae/falcon-7b,tiiuae/falcon-7b-instruct")


def by_generator(rows: pd.DataFrame) -> pd.Series:
    """Corpora within one domain: each class's generators are dealt out, largest first, and human texts at random."""
    corpus = rows["group"].map(lambda group: zlib.crc32(group.encode()) % EXPERTS)
    for _, own in rows[rows["label"] != "human"].groupby("label"):
        places = {name: rank % EXPERTS for rank, name in enumerate(own["generator"].value_counts().index)}
        corpus[own.index] = own["generator"].map(places)
    return corpus.astype(str)


class Paper:
    def __init__(self, runs: Experiments, size: Size) -> None:
        self.runs, self.size = runs, size
        news = runs.split("train", "domain == 'news'")
        self.seen = set(news["generator"])
        self.news = runs.store("news-train", news.assign(corpus=by_generator(news)))
        self.news_validation = runs.store("news-validation", runs.split("validation", "domain == 'news'"))

    def method_options(self, method: str) -> list[object]:
        size = self.size
        apart = {"mod": size.budget // 2, "avg": size.budget}.get(method, 0)
        options: list[object] = ["--recipe", RECIPES / size.recipe]
        options += ["--set", f"joint.{size.unit}={size.budget - apart}"]
        # A step of the experts' stage reads one batch for each expert.
        options += ["--set", f"experts.{size.unit}={apart // EXPERTS if size.unit == 'steps' else apart}"]
        if method != "openai-d":
            return [*options, "--method", method]
        start = ["--base-model", OPENAI_D] if size is SMALL else ["--set", f"detectors.openai-d={OPENAI_D}"]
        return [*options, "--method", "single", *start]

    def news_model(self, method: str) -> str:
        data = ["--data", self.news, "--validation-data", self.news_validation, "--expert-column", "corpus"]
        return self.runs.train(f"news-{method}", *data, *self.method_options(method))

    def on(self, method: str, data: Path, tokens: int = 128) -> Figures:
        options = ["--model", self.news_model(method), "--max-tokens", tokens, "--trained-on", self.news]
        return self.runs.evaluate(f"{method}-{tokens}", data, *options)

    def table_1(self) -> None:
        rows = self.runs.split("test", "domain == 'news'")
        is_human = rows["label"] == "human"
        rows = pd.concat([rows[is_human].head(2 * self.size.rows), rows[~is_human]])
        data = self.runs.store("news-test", rows)
        counts = rows["generator"].value_counts()
        unseen = [name for name in counts.index[counts >= ROWS_FOR_A_COLUMN] if name not in self.seen]
        lines = []
        for method, name in METHODS.items():
            own = self.on(method, data)
            columns = [own["slices"]["generator"][generator.casefold()]["map_equal_classes"] for generator in unseen]
            values = map(percent, [own["avg_map_seen"], *columns, own["avg_map"]])
            lines.append([name, *values, with_interval(own, "map_equal_classes"), percent(own["auroc"])])
        self.runs.report("table-1", ["method", "seen generators", *unseen, "avg mAP", "mAP", "AUROC"], lines)
        self.figures_3_and_4(rows, self.runs.scores("mod-128", data))

    def figures_3_and_4(self, rows: pd.DataFrame, scores: Path) -> None:
        is_seen, is_human = rows["generator"].isin(self.seen), rows["label"] == "human"
        figure = Figure(figsize=(9, 3.9), layout="constrained")
        for axes, (name, own) in zip(
            figure.subplots(1, 2), {"seen": is_seen, "unseen": ~is_seen | is_human}.items(), strict=True
        ):
            figures = self.runs.evaluate("mod", self.runs.store(f"news-{name}", rows[own]), "--predictions", scores)
            shares = np.array(figures["confusion"]) / np.sum(figures["confusion"], axis=1, keepdims=True)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
            for (true, said), share in np.ndenumerate(shares):
                axes.text(said, true, f"{share:.0%}", ha="center", va="center", color="w" if share > 0.55 else "k")
            axes.set(title=f"{name} generators", xlabel="most probable class", ylabel="true class")
            axes.set_xticks(range(len(shares)), figures["classes"], fontsize="small")
            axes.set_yticks(range(len(shares)), figures["classes"], fontsize="small")
        figure.savefig(self.runs.folder / "confusion.png", dpi=100)

    def transfer(self, domain: str) -> Path:
        rows = self.runs.split("transfer", f"source == 'detectrl' and domain == '{domain}'")
        return self.runs.store(f"transfer-{domain}", rows.groupby("label").head(self.size.rows))

    def table_2(self) -> None:
        files = [self.transfer(domain) for domain in TRANSFER_DOMAINS]
        lines = [
            [name, *(cell for data in files for cell in _map_and_auroc(self.on(method, data)))]
            for method, name in METHODS.items()
        ]
        header = [f"{domain}: {figure}" for domain in TRANSFER_DOMAINS for figure in ("mAP", "AUROC")]
        self.runs.report("table-2", ["method", *header], lines)

    def table_3(self) -> None:
        def rows(split: str, domains: tuple[str, ...]) -> pd.DataFrame:
            return self.runs.split(split, f"domain in {domains} and label in ('human', 'generated')")

        options: list[object] = ["--labels", "human", "machine", "--balance-column", "domain"]
        options += ["--expert-column", "domain", "--data", self.runs.store("binary", rows("train", BINARY_DOMAINS))]
        validation = rows("validation", BINARY_DOMAINS)
        options += ["--validation-data", self.runs.store("binary-validation", validation)]
        models = {m: self.runs.train(f"binary-{m}", *options, *self.method_options(m)) for m in ("mpu", "mod")}
        models = {"released": OPENAI_D, **models, "binoculars": self.binoculars(validation)}
        names = METHODS | {"released": "OpenAI-D, as released", "binoculars": "Binoculars"}
        files = []
        for domain in BINARY_DOMAINS:
            own = rows("test", (domain,))
            each = min(self.size.rows, own["label"].value_counts().min())
            files.append(self.runs.store(f"binary-{domain}", own.groupby("label").head(each)))
        keys = {"AP": "binary_ap", "F1": "binary_f1", "AUROC": "binary_auroc"}
        lines = []
        for method, model in models.items():
            results = [self.runs.evaluate(method, data, "--model", model, "--max-tokens", 128) for data in files]
            lines.append([names[method], *(" / ".join(percent(own[key]) for own in results) for key in keys.values())])
        self.runs.report("table-3", [" / ".join(BINARY_DOMAINS), *keys], lines)

    def binoculars(self, validation: pd.DataFrame) -> str:
        """With the threshold that is the most accurate on validation rows."""
        data = self.runs.store("binary-threshold", validation.groupby("label").head(self.size.rows // 2))
        self.runs.evaluate("binoculars", data, "--model", self.size.binoculars, "--max-tokens", 128)
        scores = pd.read_parquet(self.runs.scores("binoculars", data))
        ratios, is_machine = -scores["score"], scores["label"] != "human"
        return f"{self.size.binoculars},{max(ratios, key=lambda limit: ((ratios <= limit) == is_machine).sum()):.4f}"

    def table_4(self) -> None:
        data = self.transfer(TRANSFER_DOMAINS[0])
        lines = [[str(tokens), *_map_and_auroc(self.on("mod", data, tokens))] for tokens in LENGTHS]
        self.runs.report("table-4", ["tokens", "mAP", "AUROC"], lines)


def _map_and_auroc(figures: Figures) -> list[str]:
    return [with_interval(figures, "map_equal_classes"), percent(figures["auroc"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with train, validation, test and transfer.parquet")
    parser.add_argument("output", type=Path)
    parser.add_argument("--full-size", action="store_true", help="the paper's models and budget, for a GPU")
    parser.add_argument("--tables", nargs="+", choices="1234", default="1234")
    arguments = parser.parse_args()
    paper = Paper(Experiments(arguments.corpus, arguments.output), FULL if arguments.full_size else SMALL)
    for number in arguments.tables:
        getattr(paper, f"table_{number}")()


if __name__ == "__main__":
    main()

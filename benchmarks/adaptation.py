"""Adding an expert on 500 rows of one domain of another corpus: mAP on that domain's other rows, and on `test`.

python -m benchmarks.adaptation CORPUS OUTPUT [--domain news] [--model CHECKPOINT]
"""

import argparse
import time
from pathlib import Path

from modeling_mod.hub.locations import BUNDLED

from .experiments import Experiments, percent, with_interval

ROWS = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with test and transfer.parquet")
    parser.add_argument("output", type=Path)
    parser.add_argument("--domain", default="news")
    parser.add_argument("--model", default=BUNDLED)
    arguments = parser.parse_args()
    runs = Experiments(arguments.corpus, arguments.output)
    rows = runs.split("transfer", f"source == 'detectrl' and domain == '{arguments.domain}'")
    sizes = rows.groupby("group", sort=False).size()
    is_given = rows["group"].isin(sizes.index[sizes.cumsum() <= ROWS])

    start = time.perf_counter()
    options = ["--from", arguments.model, "--add-expert", "added", "--data", runs.store("given", rows[is_given])]
    models = {"before": arguments.model, "after": runs.train("adapted", *options)}
    print(f"{is_given.sum()} rows, {time.perf_counter() - start:.0f} s")

    files = {"the domain's other rows": runs.store("other", rows[~is_given])}
    files["test"] = runs.store("test", runs.split("test").groupby("label").head(400))
    lines = []
    for title, data in files.items():
        for name, model in models.items():
            own = runs.evaluate(name, data, "--model", model, "--max-tokens", 128)
            flagged = (percent(own[key]) for key in ("human_flagged", "machine_flagged"))
            lines.append([title, name, with_interval(own, "map_equal_classes"), *flagged])
    runs.report("adaptation", ["rows", "model", "mAP", "human flagged", "machine flagged"], lines)


if __name__ == "__main__":
    main()

"""Build a four-class corpus from human articles and a language model. Running the same command again resumes it."""

import argparse
import dataclasses
from pathlib import Path

import datasets

from ..errors import InputError
from ..generation.articles import LAYOUTS, ArticleSource
from ..generation.generators import Generator, parse_generators
from ..generation.prompts import load_prompts
from ..generation.requests import Sampling
from ..generation.run import Destination, Summary, dry_run, generate
from ..generation.versions import LANGUAGES, Plan
from .arguments import at_least
from .views import audit_view


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, count, number = parser.add_argument, at_least(int, 1), at_least(float, 0)
    add("articles", metavar="ARTICLES", help="a table, a folder of documents or a Hub dataset")
    add("--generator", required=True, action="append", metavar="MODEL", help="MODEL or MODEL@URL; may be repeated")
    add("--server", metavar="URL", help="of an OpenAI-compatible API; without one, models run here")
    add("--translator", metavar="MODEL", help="a local translation model, in place of the generators' round trips")
    add("--output", required=True, type=Path, metavar="FILE", help=".parquet, .jsonl, .csv or .tsv")
    add("--overwrite", action="store_true", help="replace the output files")
    add("--dry-run", action="store_true", help="count requests and tokens, and send nothing")

    add = parser.add_argument_group("the articles").add_argument
    add("--layout", choices=LAYOUTS, default="table")
    add("--split", default="train", help="of a Hub dataset")
    add("--text-column", default="text", metavar="COLUMN")
    add("--title-column", metavar="COLUMN", help="(default: title, if there is one)")
    add("--limit", type=count, metavar="N", help="use the first N usable articles")
    add("--max-words", type=at_least(int, 40), default=Plan.max_words, metavar="N", help="(default: %(default)s)")

    add = parser.add_argument_group("the corpus").add_argument
    add("--prompts", type=Path, metavar="FILE", help="YAML, in place of some or all of ours")
    add("--languages", nargs="+", choices=LANGUAGES, default=list(LANGUAGES), help="of the round trips")
    add("--skip-first-paragraph", action="store_true", help="of every class, as the paper does")
    add("--domain", help="for that column")
    for split in ("validation", "test"):
        add(f"--{split}-share", type=number, default=0.0, metavar="SHARE", help="of the groups, in a file of their own")

    add = parser.add_argument_group("the requests").add_argument
    add("--temperature", type=number, help="(default: the server's; 0.7 here)")
    add("--max-new-tokens", type=count, metavar="N", help="(default: by the article's length)")
    for flag, kind, summary in (
        ("seed", int, "of a local model"),
        ("batch-size", count, "of a local model"),
        ("concurrency", count, "requests to a server at once"),
        ("retries", at_least(int, 0), "of a request that failed"),
        ("timeout", at_least(float, 0.01), "seconds for a reply"),
    ):
        default = getattr(Sampling, flag.replace("-", "_"))
        add(f"--{flag}", type=kind, default=default, metavar="N", help=f"{summary} (default: {default})")


def run(arguments: argparse.Namespace) -> int:
    datasets.disable_progress_bars()
    shares = {"test": arguments.test_share, "validation": arguments.validation_share}
    if sum(shares.values()) >= 1:
        raise InputError("The shares leave nothing to train on. Give fractions, such as 0.1.")
    articles = ArticleSource(
        arguments.articles, arguments.layout, arguments.split, arguments.text_column, arguments.title_column
    )
    plan = Plan(
        generators=parse_generators(arguments.generator, arguments.server),
        prompts=load_prompts(arguments.prompts),
        source=Path(arguments.articles).absolute().stem if arguments.layout == "table" else arguments.layout,
        domain=arguments.domain,
        translator=arguments.translator and Generator(arguments.translator, is_translator=True),
        languages=arguments.languages,
        max_words=arguments.max_words,
        skip_first_paragraph=arguments.skip_first_paragraph,
    )
    destination = Destination(arguments.output, shares, arguments.overwrite)
    if arguments.dry_run:
        usable, cost = dry_run(articles, plan, destination, arguments.limit)
        print(
            f"{usable:,} articles need {cost.requests:,} requests, with about {cost.prompt_tokens:,.0f} tokens of "
            f"prompts and {cost.reply_tokens:,.0f} of replies. Nothing was sent."
        )
        return 0
    sampling = Sampling(**{field.name: getattr(arguments, field.name) for field in dataclasses.fields(Sampling)})
    summary = generate(articles, plan, destination, sampling, arguments.limit)
    print(_counts(summary), audit_view(summary.audit), sep="\n\n")
    print(f"\nWrote {', '.join(map(str, destination.splits.values()))} and {destination.rejected}.")
    if summary.failed:
        print(f"{summary.failed:,} requests failed. Run the same command again to ask for only those.")
        return 1
    print(f"Next: roberta-mod train --from roberta-mod --add-expert mine --data {destination.path} --output FOLDER")
    return 0


def _counts(summary: Summary) -> str:
    lines = []
    for label in dict.fromkeys([*summary.kept, *(label for label, _ in summary.rejected)]):
        aside = ", ".join(f"{n:,} {reason}" for (own, reason), n in summary.rejected.most_common() if own == label)
        kept = "articles" if label == "article" else f"{label}: {summary.kept[label]:,} kept"
        lines.append(f"{kept}; set aside: {aside}" if aside else kept)
    return "\n".join(lines)

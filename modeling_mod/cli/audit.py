"""Say how well length, domain, source, punctuation and formatting alone tell the label, and what splits share."""

import argparse

import datasets

from ..data.labels import fold, standard_name
from ..data.tables import check_texts, read_table
from ..evaluation.audit import AUDITED_COLUMNS, audit
from .views import audit_view


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="one for each split, or one with a column 'split'")
    parser.add_argument("--text-column", default="text", metavar="COLUMN")
    parser.add_argument("--label-column", default="label", metavar="COLUMN")


def run(arguments: argparse.Namespace) -> int:
    datasets.disable_progress_bars()
    optional = ("group", "split", *AUDITED_COLUMNS)
    columns: dict[str, list[str]] = {name: [] for name in ("text", "label", *optional)}
    for file in arguments.files:
        table = read_table(file, [arguments.text_column, arguments.label_column], optional)
        check_texts(table, arguments.text_column)
        for row in table.to_pylist():
            if (text := row[arguments.text_column]) and (label := standard_name(row[arguments.label_column], {})):
                own = {name: fold(row.get(name)) for name in optional} | {"text": text, "label": label}
                own["split"] = own["split"] or file
                for name, value in own.items():
                    columns[name].append(value)
    print(audit_view(audit(columns)))
    return 0

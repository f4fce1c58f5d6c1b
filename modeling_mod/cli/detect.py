"""Say how texts were produced: by a person, or generated, paraphrased or translated by a machine."""

import argparse
import contextlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from tqdm.auto import tqdm

from ..data.outputs import check_replaceable, hold_folder, replacing
from ..data.sources import Source
from ..data.table_streams import TABLE_SUFFIXES
from ..detection.detector import Detector
from ..detection.jobs import Job, Outcome
from ..detection.journal import Journal, unfinished_model
from ..detection.report import MAX_REPORT_TEXTS, write_report
from ..detection.writers import Writer, write_json, write_table
from ..errors import InputError
from ..hub.origins import locate_as_begun
from ..runtimes.processes import Processes
from .arguments import add_inputs_and_model, read_sources
from .views import printable, write_readable

_WRITERS: dict[str, Writer] = {
    ".json": write_json,
    ".jsonl": write_json,
    ".ndjson": write_json,
    **{suffix: partial(write_table, suffix) for suffix in (".csv", ".tsv", ".parquet")},
    ".htm": write_report,
    ".html": write_report,
}
_MOST_ERRORS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs_and_model(parser)
    parser.add_argument("--json", action="store_true", help="one JSON object a line")
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help=".jsonl, .csv, .tsv, .parquet, .html or .txt; a killed job resumes"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the output file, or another unfinished job")


def run(arguments: argparse.Namespace) -> int:
    output, processes = arguments.output, Processes()
    write = write_json if arguments.json else _WRITERS.get(output and output.suffix.lower(), write_readable)
    sources = read_sources(arguments)
    # A device or a pipe, such as /dev/stdout, can only be written to as the job goes.
    is_stream = output is None or (output.exists() and not output.is_file() and not output.is_dir())
    if not is_stream:
        _check_output(output, sources, write, arguments.overwrite)
    elif processes.count > 1:
        raise InputError("Several processes need a file to share. Give --output.")
    begun_on = None if is_stream or arguments.overwrite else unfinished_model(output)
    detector = Detector.from_pretrained(
        locate_as_begun(arguments.model, begun_on),
        false_positive_rate=arguments.false_positive_rate,
        device=processes.device,
        precision=arguments.precision,
    )
    job, failures = Job(detector, sources), _Failures(is_quiet=write is write_readable and output is None)
    if is_stream:
        with output.open("w", encoding="utf-8", newline="") if output else contextlib.nullcontext(sys.stdout) as stream:
            # On a terminal the verdicts themselves show the progress.
            bar = tqdm(job.outcomes(), total=job.count, unit="text", disable=stream.isatty() or None, delay=1)
            write(job, failures.watch(bar), stream)
        return failures.exit_code()

    journal = Journal(job, output, arguments.text_column)
    with hold_folder(journal.folder, is_temporary=True) if processes.is_main else contextlib.nullcontext():
        if processes.is_main:
            journal.begin(arguments.overwrite)
        processes.wait()
        journal.work(processes.rank, processes.count)
        processes.wait()
        if not processes.is_main:
            return 0
        _check_output(output, sources, write, arguments.overwrite)
        with replacing(output, journal.folder) as stream:
            write(job, failures.watch(journal.outcomes()), stream)
            if failures.count == job.count and output.exists():
                journal.clear()
                raise InputError(f"No input could be read, so {output} is left as it was.")
        journal.clear()
    return failures.exit_code()


class _Failures:
    def __init__(self, is_quiet: bool) -> None:
        self.count, self._is_quiet = 0, is_quiet

    def watch(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        for item, result in outcomes:
            if isinstance(result, str):
                self.count += 1
                if self.count <= _MOST_ERRORS_SHOWN and not self._is_quiet:
                    print(f"roberta-mod: {printable(result)}", file=sys.stderr)
            yield item, result

    def exit_code(self) -> int:
        if self.count > _MOST_ERRORS_SHOWN:
            print(f"roberta-mod: {self.count:,} texts in all could not be read.", file=sys.stderr)
        return 1 if self.count else 0


def _check_output(output: Path, sources: Sequence[Source], write: Writer, overwrite: bool) -> None:
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent} for the output.")
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give --output a file's name.")
    if output.exists():
        check_replaceable(output, [source.origin for source in sources if isinstance(source.origin, Path)], overwrite)
    if write is write_readable and output.suffix.lower() in (".docx", ".pdf", ".xls", ".xlsx"):
        raise InputError(f"{output.suffix} files are not written. Use .csv for a spreadsheet, or .html for a report.")
    if write is write_report and (count := sum(source.count for source in sources)) > MAX_REPORT_TEXTS:
        raise InputError(f"A report holds up to {MAX_REPORT_TEXTS:,} texts, and these are {count:,}. Use .csv.")
    # Such as a wrong --text-column: a file of one error row would only stand in the way of the next try.
    if all(source.error and Path(source.name).suffix.lower() in TABLE_SUFFIXES for source in sources):
        raise InputError(sources[0].error)

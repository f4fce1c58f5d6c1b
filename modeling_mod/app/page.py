"""The page's layout, and what its controls and its API call."""

import contextlib
import html
import io
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from ..detection.detector import Detector
from ..detection.writers import write_json
from ..errors import InputError
from . import views
from .checks import Checked, Checks
from .uploads import MAX_CHARACTERS, MAX_FILE_MB, MAX_FILES, MAX_TEXT_CHARACTERS, MAX_TEXTS, Uploads

MAX_WAITING = 64
# Seconds between sweeps, and the age at which an upload that was never read is deleted.
_SWEEP = (30, 600)
# Tables wait in a line of their own, so that none holds up a pasted text.
_TEXTS: dict[str, Any] = {"concurrency_id": "texts", "concurrency_limit": 2}
_FILES: dict[str, Any] = {"concurrency_id": "files", "concurrency_limit": 1}
_EXAMPLES = {
    "Human": ["human"],
    "Generated": ["generated"],
    "Paraphrased": ["paraphrased"],
    "Translated": ["translated"],
    "Mixed": ["human", "generated"],
}
_TITLE = """# How was this text produced?
By a person, or generated, paraphrased or translated by a machine.
For English prose of 25 words or more. Nothing is kept."""
_PROMPT = "The verdict will appear here. Paste a text, drop a file or pick an example."


def build_page(detector: Detector) -> gr.Blocks:
    checks = Checks(detector, Uploads())
    with gr.Blocks(title="roberta-mod", analytics_enabled=False, delete_cache=_SWEEP) as page:
        page.upload_file_set = checks.uploads
        page.temp_file_sets.append(checks.uploads)
        gr.Markdown(_TITLE, elem_id="title")
        rate = gr.Radio(
            [(f"{100 * rate:g}%", rate) for rate in checks.rates],
            value=detector.false_positive_rate,
            label="False-positive rate",
            info="The share of human texts that may be flagged. A lower one accuses fewer people and misses more.",
        )
        with gr.Tab("One text"):
            _one_text(checks, rate)
        with gr.Tab("Many texts"):
            _many_texts(checks, rate)
        with gr.Tab("Accuracy"):
            gr.Markdown(views.accuracy(detector), elem_id="accuracy", latex_delimiters=[])
    return page.queue(max_size=MAX_WAITING, api_open=False)


def example(*names: str) -> str:
    texts = (Path(__file__).with_name("examples") / f"{name}.txt" for name in names)
    return "\n\n".join(path.read_text(encoding="utf-8").strip() for path in texts)


def _one_text(checks: Checks, rate: gr.Radio) -> None:
    with gr.Row():
        with gr.Column():
            text = gr.Textbox(
                label="Text", lines=11, max_lines=11, placeholder=f"Paste up to {MAX_TEXT_CHARACTERS:,} characters"
            )
            button = gr.Button("Check", variant="primary")
            gr.Markdown("Examples. The human one is by Jerome K. Jerome (1889); a model wrote the others.")
            with gr.Row(elem_id="examples"):
                examples = {name: gr.Button(name, size="sm", min_width=96) for name in _EXAMPLES}
            file = gr.File(label=f"Or a PDF, DOCX, HTML or text file, up to {MAX_FILE_MB} MB", height=150)
        result = gr.HTML(views.message(_PROMPT), elem_classes="result", elem_id="result", min_width=320)

    def check(text: str | None, rate: float, notes: tuple[str, ...] = ()) -> str:
        try:
            return views.verdict(checks.text(text, rate), list(notes)) if text else views.message(_PROMPT)
        except InputError as error:
            return views.message(str(error), is_error=True)

    def check_file(path: str, rate: float) -> tuple[object, None, str]:
        try:
            document = checks.document(path)
        except InputError as error:
            return gr.skip(), None, views.message(str(error), is_error=True)
        return document.text, None, check(document.text or " ", rate, tuple(document.notes))

    def check_example(names: list[str], rate: float) -> tuple[str, str]:
        return example(*names), check(example(*names), rate)

    def detect(text: str, false_positive_rate: float) -> dict[str, Any]:
        """The detection of one text."""
        with _as_api_error():
            return _as_json(checks.text(text, false_positive_rate))[0]

    options = {**_TEXTS, "api_visibility": "private", "show_progress_on": result, "scroll_to_output": True}
    gr.on([button.click, text.submit, rate.input], check, [text, rate], result, trigger_mode="always_last", **options)
    file.upload(check_file, [file, rate], [text, file, result], **options)
    for name, own in examples.items():
        own.click(partial(check_example, _EXAMPLES[name]), rate, [text, result], **options)
    gr.Button(visible=False).click(detect, [text, rate], gr.JSON(visible=False), api_name="detect", **_TEXTS)


def _many_texts(checks: Checks, rate: gr.Radio) -> None:
    with gr.Row():
        files = gr.File(label="Documents, or tables with a text in each row", file_count="multiple", height=190)
        with gr.Column():
            gr.Markdown(
                f"PDF, DOCX, HTML, text, CSV, XLSX, JSON Lines or Parquet. Up to {MAX_FILES} files, "
                f"{MAX_TEXTS:,} texts and {MAX_CHARACTERS:,} characters in all."
            )
            column = gr.Textbox("text", label="Column of texts, in tables", max_lines=1)
            button = gr.Button("Check all", variant="primary")
    summary = gr.HTML(views.message("The verdicts will appear here."), elem_classes="result", min_height=90)
    table = gr.Dataframe(
        headers=list(views.TABLE_COLUMNS),
        datatype=list(views.TABLE_COLUMNS.values()),
        label="Verdicts. Sort by a column's menu.",
        column_widths=["125px", "180px", "90px", "180px", "560px"],
        latex_delimiters=[],
        interactive=False,
        visible=False,
        elem_id="verdicts",
    )

    def check(
        paths: list[str] | None,
        column: str,
        rate: float,
        progress: gr.Progress = gr.Progress(),  # noqa: B008  Gradio finds it by this default
    ) -> tuple[object, str, gr.Dataframe]:
        try:
            checked = checks.files(paths or [], column, rate, lambda *done: progress(done, unit="texts"))
        except InputError as error:
            return gr.skip(), views.message(str(error), is_error=True), gr.Dataframe(visible=False)
        return None, views.summary(checked), gr.Dataframe(views.table_rows(checked), visible=True)

    def detect_files(files: list[str], text_column: str, false_positive_rate: float) -> list[dict[str, Any]]:
        """The detection of each document, and of each row of each table."""
        with _as_api_error():
            return _as_json(checks.files(files or [], text_column, false_positive_rate, lambda *_: None))

    inputs = [files, column, rate]
    button.click(check, inputs, [files, summary, table], api_visibility="private", show_progress_on=summary, **_FILES)
    gr.Button(visible=False).click(detect_files, inputs, gr.JSON(visible=False), api_name="detect_files", **_FILES)


def _as_json(checked: Checked) -> list[dict[str, Any]]:
    write_json(*checked, stream := io.StringIO())
    return list(map(json.loads, stream.getvalue().rstrip("\n").split("\n")))


@contextlib.contextmanager
def _as_api_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        # Gradio's messages are HTML.
        raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from error

"""Serving the page, with every default that stores or sends anything turned off."""

import contextlib
import os
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from ..detection.detector import Detector
from .page import build_page, example
from .uploads import MAX_FILE_MB, MAX_REQUEST_MB

_HERE = Path(__file__).parent
# Named fonts would be fetched from Google. The stock colours have too little contrast.
_THEME = gr.themes.Default(primary_hue="indigo", font=["system-ui", "sans-serif"], font_mono=["monospace"]).set(
    button_primary_background_fill="*primary_600",
    body_text_color_subdued="*neutral_600",
    color_accent="*primary_500",
)


def serve(detector: Detector, port: int | None = None, *, open_browser: bool = False) -> None:
    """Until interrupted. It listens on this machine only, unless GRADIO_SERVER_NAME names another address."""
    # The first visitor should not wait for what loads on first use.
    detector.detect(example("human"))
    with _private_uploads():
        page = build_page(detector)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        page.launch(
            server_port=port,
            inbrowser=open_browser,
            share=False,
            run_history=False,
            enable_monitoring=False,
            mcp_server=False,
            ssr_mode=False,
            max_file_size=MAX_FILE_MB * 10**6,
            app_kwargs={"middleware": [Middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST_MB * 10**6)]},
            theme=_THEME,
            css_paths=_HERE / "page.css",
            favicon_path=_HERE / "icon.svg",
            footer_links=["api"],
        )


@contextlib.contextmanager
def _private_uploads() -> Iterator[None]:
    """Gradio's own folder is shared with other users and apps, and outlives the server."""
    parent = os.environ.get("GRADIO_TEMP_DIR")
    if parent:
        os.makedirs(parent, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="roberta-mod-", dir=parent or None) as folder:
        os.environ["GRADIO_TEMP_DIR"] = folder
        try:
            yield
        finally:
            os.environ["GRADIO_TEMP_DIR"] = parent or ""

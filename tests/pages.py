"""The page in a process of its own."""

import contextlib
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from tiny import ROOT, environment


@contextlib.contextmanager
def served(*arguments, cwd=ROOT):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        log, uploads = Path(folder, "log"), Path(folder, "uploads")
        variables = {"GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": str(uploads)}
        variables |= {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": ""}
        defaults = {name: value for name, value in environment().items() if not name.startswith("GRADIO_")}
        with log.open("w") as file:
            command = [sys.executable, *map(str, arguments)]
            process = subprocess.Popen(command, cwd=cwd, env=defaults | variables, stdout=file, stderr=file)
        try:
            deadline = time.monotonic() + 300
            while not (address := re.search(r"local URL: +(\S+)", log.read_text())):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline
                time.sleep(0.1)
            yield SimpleNamespace(url=address[1], uploads=uploads, log=log)
        finally:
            process.terminate()
            process.wait(60)
        assert not list(uploads.glob("roberta-mod-*"))

"""From what the user names to a back end."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ..errors import InputError
from .local_backends import ChatBackend, TranslationBackend
from .requests import Backend, Sampling
from .server_backend import ServerBackend

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"


@dataclass(frozen=True)
class Generator:
    """A local chat or translation model or, with `url`, a server's model."""

    model: str
    url: str | None = None
    key_variable: str | None = None
    is_translator: bool = False

    @property
    def name(self) -> str:
        """For the corpus, which should not tell where a local model lies."""
        return Path(self.model).name if self.url is None and Path(self.model).is_absolute() else self.model

    def backend(self, sampling: Sampling) -> Backend:
        if self.url:
            return ServerBackend(self.model, self.url, self.key_variable, sampling)
        return (TranslationBackend if self.is_translator else ChatBackend)(self.model, sampling)


def parse_generators(names: Sequence[str], server: str | None = None) -> list[Generator]:
    """Each is MODEL, on `server` if there is one, or MODEL@URL. After a URL, #NAME names the variable with its key."""
    found = []
    for name in names:
        own = re.fullmatch(r"(.+?)@(\w+://.*)", name)
        model, address = own.groups() if own else (name, server)
        url, _, variable = (address or "").partition("#")
        if address is not None and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
            raise InputError(f"The server of {model} needs a whole URL, such as http://localhost:8000/v1.")
        found.append((model, url or None, variable or None))
    # A key meant for one server must not reach another.
    default = DEFAULT_KEY_VARIABLE if len({urlsplit(url).netloc for _, url, _ in found if url}) == 1 else None
    generators = [Generator(model, url, variable or default) for model, url, variable in found]
    if len({generator.name for generator in generators}) < len(generators):
        raise InputError("Two generators have the same name. Give each once.")
    return generators

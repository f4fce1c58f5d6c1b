"""What passes between the corpus builder and a back end."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Request:
    """
    Attributes:
        article: Its id. Two articles with one title each get their own reply.
        prompt: For a translation model, the text alone.
        languages: From and into, for a translation.
        words: About how many the reply should have.
    """

    article: str
    generator: str
    prompt: str
    words: int
    languages: tuple[str, str] | None = None

    @property
    def key(self) -> str:
        return hashlib.sha256(
            json.dumps([self.article, self.generator, self.prompt, self.languages]).encode()
        ).hexdigest()

    @property
    def token_limit(self) -> int:
        """With room to spare, since other languages take more tokens a word."""
        return 128 + self.words * (6 if self.languages and self.languages[1] != "en" else 3)


@dataclass(frozen=True)
class Reply:
    """`finish` is "stop", "cut_off", "refused", or "failed": then `text` is the error, and a later run asks again."""

    text: str
    finish: str = "stop"


Keep = Callable[[Request, Reply], None]


class Backend(Protocol):
    def complete(self, requests: Iterable[Request], keep: Keep) -> None:
        """Hand each reply to `keep` as soon as it is there, from the calling thread."""


@dataclass(frozen=True)
class Sampling:
    """Where one is None, the server's default holds, or each request's `token_limit`."""

    temperature: float | None = None
    max_new_tokens: int | None = None
    seed: int = 0
    batch_size: int = 8
    concurrency: int = 8
    retries: int = 4
    timeout: float = 300.0

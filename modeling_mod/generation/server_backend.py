"""Any server with OpenAI's chat API, through the official client."""

import ipaddress
import json
import os
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any
from urllib.parse import urlsplit

import openai

from ..errors import InputError
from .requests import Keep, Reply, Request, Sampling

_FINISHES = {"length": "cut_off", "content_filter": "refused"}
_HOPELESS = (openai.AuthenticationError, openai.PermissionDeniedError, openai.NotFoundError)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class ServerBackend:
    def __init__(self, model: str, url: str, key_variable: str | None, sampling: Sampling) -> None:
        self.model, self.sampling, self._key_variable = model, sampling, key_variable
        self._host = urlsplit(url).hostname or ""
        self._key = os.environ.get(key_variable or "", "").strip()
        self._client = openai.OpenAI(
            base_url=url,
            # The client insists on one, and a local server ignores it.
            api_key=self._key or "none",
            max_retries=sampling.retries,
            timeout=sampling.timeout,
            # A redirect, or a proxy before a local server, would take the text where the user did not send it.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not _is_loopback(self._host)),
        )

    def complete(self, requests: Iterable[Request], keep: Keep) -> None:
        running: dict[Future[Reply], Request] = {}

        def collect() -> None:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                keep(running.pop(future), future.result())

        with ThreadPoolExecutor(self.sampling.concurrency) as pool:
            try:
                for request in requests:
                    running[pool.submit(self._ask, request)] = request
                    if len(running) >= self.sampling.concurrency:
                        collect()
                while running:
                    collect()
            finally:
                # After an error or Ctrl-C, the replies under way are paid for all the same.
                for future, request in running.items():
                    if future.exception() is None and future.result().finish != "failed":
                        keep(request, future.result())

    def _ask(self, request: Request) -> Reply:
        # OpenAI's newer models refuse the older name, and most other servers ignore the newer.
        is_openai = self._host.endswith(("api.openai.com", ".openai.azure.com"))
        limit = self.sampling.max_new_tokens or request.token_limit
        options: dict[str, Any] = {"max_completion_tokens" if is_openai else "max_tokens": limit}
        if self.sampling.temperature is not None:
            options["temperature"] = self.sampling.temperature
        try:
            answer = self._client.chat.completions.create(
                model=self.model, messages=[{"role": "user", "content": request.prompt}], **options
            )
        except _HOPELESS as error:
            key = f"the key in {self._key_variable}" if self._key_variable else "name the key's variable with URL#NAME"
            raise InputError(
                f"{self._host} refused {self.model}: {self._without_key(error)} "
                f"Check the model's name and the URL, which mostly ends in /v1, and {key}."
            ) from None
        except (openai.APIError, json.JSONDecodeError) as error:
            return Reply(f"{self._host}: {self._without_key(error)}", "failed")
        if not getattr(answer, "choices", None) or answer.choices[0].message is None:
            return Reply(f"{self._host}: the answer is not a chat completion.", "failed")
        message, finish = answer.choices[0].message, answer.choices[0].finish_reason
        if message.refusal:
            return Reply(message.refusal, "refused")
        # Some servers say "stop" at the limit too.
        is_full = answer.usage is not None and answer.usage.completion_tokens == limit
        return Reply(message.content or "", _FINISHES.get(finish, "cut_off" if is_full else "stop"))

    def _without_key(self, error: Exception) -> str:
        """Servers quote the key in their errors."""
        return (str(error).replace(self._key, "[key]") if self._key else str(error))[:300]

"""Getting every reply that the store lacks: first from the articles, then the round trips' way back."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from tqdm.auto import tqdm

from ..errors import InputError
from .requests import Reply, Request, Sampling
from .store import Store
from .versions import Plan

_MOST_FAILURES_IN_A_ROW = 10
_CHARACTERS_A_TOKEN, _TOKENS_A_WORD, _FOREIGN_TOKENS_A_WORD = 4, 1.3, 2.0


@dataclass
class Estimate:
    requests: int = 0
    prompt_tokens: float = 0
    reply_tokens: float = 0


def _is_open(reply: Reply | None) -> bool:
    return reply is None or reply.finish == "failed"


def open_requests(plan: Plan, store: Store, *, way_back: bool) -> Iterator[Request]:
    for id_, article in store.articles():
        requests = [] if id_ is None else list(plan.requests(id_, article).values())
        if way_back:
            backs = (plan.way_back(r, reply, article) for r in requests if r.languages and (reply := store.reply(r)))
            requests = [back for back in backs if isinstance(back, Request)]
        yield from (request for request in requests if _is_open(store.reply(request)))


def estimate(plan: Plan, store: Store) -> Estimate:
    """Of what is still to ask, by rules of thumb. A way out counts with its way back."""
    total = Estimate()
    for way_back in (False, True):
        for request in open_requests(plan, store, way_back=way_back):
            foreign = request.words * _FOREIGN_TOKENS_A_WORD
            goes_out = bool(request.languages) and not way_back
            total.requests += 1 + goes_out
            total.prompt_tokens += (
                foreign if way_back else len(request.prompt) / _CHARACTERS_A_TOKEN + foreign * goes_out
            )
            total.reply_tokens += request.words * _TOKENS_A_WORD + foreign * goes_out
    return total


def ask_all(plan: Plan, store: Store, sampling: Sampling) -> None:
    """One generator at a time, so that only one model is in memory."""
    failures = 0

    def keep(request: Request, reply: Reply) -> None:
        nonlocal failures
        # Requests that fail on every run must not bar the way to the others for good.
        is_news = store.reply(request) is None
        store.keep(request, reply)
        bar.update()
        failures = failures + is_news if reply.finish == "failed" else 0
        if failures >= _MOST_FAILURES_IN_A_ROW:
            raise InputError(f"{failures} requests failed in a row. Mend the cause and run again. {reply.text}")

    with tqdm(total=estimate(plan, store).requests, unit="request", disable=None, smoothing=0.02) as bar:
        for generator in filter(None, (*plan.generators, plan.translator)):
            backend = None
            for way_back in (False, True):
                requests = (r for r in open_requests(plan, store, way_back=way_back) if r.generator == generator.name)
                if first := next(requests, None):
                    backend = backend or generator.backend(sampling)
                    backend.complete(itertools.chain([first], requests), keep)
                    # A way out that was set aside has no way back.
                    bar.total = bar.n + estimate(plan, store).requests

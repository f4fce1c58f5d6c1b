"""Batches side by side on a CPU. Threads that share each product wait for one another hundreds of times a batch."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

# More would queue for the interpreter.
_WORKER_COUNTS = (4, 3, 2, 1)
_FEWEST_BATCHES_EACH = 2


def map_batches[Batch, Result](run: Callable[[Batch], Result], batches: Sequence[Batch]) -> Iterator[Result]:
    """In order. The workers divide the caller's torch threads among them."""
    threads = torch.get_num_threads()
    workers = next(count for count in _WORKER_COUNTS if threads % count == 0)
    if workers == 1 or len(batches) < _FEWEST_BATCHES_EACH * workers:
        return map(run, batches)
    return _pool(os.getpid(), workers, threads).map(run, batches)


@functools.cache
def _pool(process: int, workers: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since a fork has none of its parent's threads."""
    pool, together = ThreadPoolExecutor(workers, "roberta-mod"), threading.Barrier(workers)

    def take_share(_: int) -> None:
        # A thread's first call takes the process's default, which would undo the second.
        torch.get_num_threads()
        torch.set_num_threads(threads // workers)
        together.wait()

    list(pool.map(take_share, range(workers)))
    # Each of those calls also set the default for threads yet to start.
    torch.set_num_threads(threads)
    return pool

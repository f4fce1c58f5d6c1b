"""This process's place among those that `accelerate launch` or `torchrun` started."""

import os
from datetime import timedelta

import torch


class Processes:
    def __init__(self) -> None:
        self._state, self.rank, self.count, self.device = None, 0, 1, None
        if "LOCAL_RANK" in os.environ:
            from accelerate import PartialState

            # They meet only at a job's start and end, which some reach hours before others.
            self._state = state = PartialState(cpu=not torch.cuda.is_available(), timeout=timedelta(days=30))
            self.rank, self.count, self.device = state.process_index, state.num_processes, state.device

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def wait(self) -> None:
        if self._state is not None:
            self._state.wait_for_everyone()

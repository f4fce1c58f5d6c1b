"""Batches of sequences of like length."""

from collections.abc import Sequence, Sized

# On a CPU, larger batches fall out of the cache and lose time to page faults.
BATCH_TOKENS = {"cpu": 512}
ACCELERATOR_BATCH_TOKENS = 32768


def batches_by_length(sequences: Sequence[Sized], device_type: str) -> list[list[int]]:
    """Indices of the sequences, longest first, in batches of a size that suits the device, padding counted."""
    budget = BATCH_TOKENS.get(device_type, ACCELERATOR_BATCH_TOKENS)
    batches: list[list[int]] = []
    for index in sorted(range(len(sequences)), key=lambda index: -len(sequences[index])):
        if batches and (len(batches[-1]) + 1) * (len(sequences[batches[-1][0]]) + 2) <= budget:
            batches[-1].append(index)
        else:
            batches.append([index])
    return batches

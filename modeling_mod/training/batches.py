"""A stage's batches, as a function of the seed and the step: a resumed run needs no sampler's state."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import numpy as np

from ..data.corpus import Rows
from ..data.sampling import draw_balanced, random_crop
from ..evaluation.attacks import ATTACKS, WORD_ATTACKS
from ..runtimes.encoding import TextEncoder
from .dataset import TrainingData
from .mpu import drop_sentences
from .settings import Settings
from .stages import Stage

# The rows of this many steps are sorted by length together, so that a batch holds little padding.
_POOL_STEPS = 32


@dataclass(frozen=True)
class Batch:
    tokens: list[list[int]]
    labels: np.ndarray
    corpus: int


def generator(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), *numbers])


def crop_rows(
    rows: Rows, data: TrainingData, encoder: TextEncoder, settings: Settings, random: np.random.Generator
) -> list[list[int]]:
    longest = min(encoder.window, encoder.text_tokens(settings.max_tokens))
    changed = {place: text for place, row in enumerate(rows) if (text := _changed(data, row, settings, random))}
    unread = list({row for place, row in enumerate(rows) if place not in changed and row not in data.tokens})
    encodings = encoder.encode([*changed.values(), *data.train.texts[unread]])
    tokens = [np.array(encoding.ids, dtype=np.int32) for encoding in encodings]
    data.tokens.update(zip(unread, tokens[len(changed) :], strict=True))
    own = dict(zip(changed, tokens, strict=False))
    whole = (own[place] if place in own else data.tokens[row] for place, row in enumerate(rows))
    return [random_crop(ids.tolist(), settings.typical_tokens, longest, random) for ids in whole]


def _changed(data: TrainingData, row: int, settings: Settings, random: np.random.Generator) -> str | None:
    """The row's text as it is trained on this time, unless that is as it stands."""
    text = original = data.train.texts[row]
    if settings.attack_share and random.random() < settings.attack_share:
        text = ATTACKS[random.choice(WORD_ATTACKS)](text, Random(int(random.integers(2**62))))
    if settings.method == "mpu":
        text = drop_sentences(text, random)
    return None if text == original else text


def stage_batches(
    stage: Stage,
    data: TrainingData,
    encoder: TextEncoder,
    settings: Settings,
    first_step: int,
    rank: int,
    processes: int,
) -> Iterator[list[Batch]]:
    """For each step from `first_step` on, the batches of the process `rank`."""
    passes = settings.gradient_accumulation
    step_rows = settings.batch_size * passes * processes
    draws = [
        draw_balanced(
            rows, data.train.labels, data.weights, stage.steps * step_rows, generator(settings.seed, stage.name, n)
        )
        for n, rows in enumerate(stage.corpora)
    ]
    for start in range(first_step - first_step % _POOL_STEPS, stage.steps, _POOL_STEPS):
        steps: list[list[Batch]] = [[] for _ in range(min(_POOL_STEPS, stage.steps - start))]
        for corpus, draw in enumerate(draws):
            random = generator(settings.seed, f"{stage.name} pool", corpus, start)
            rows = draw[start * step_rows : (start + len(steps)) * step_rows]
            crops = crop_rows(rows, data, encoder, settings, random)
            # The processes take turns through one bucket of lengths, so that none waits for a longer batch.
            buckets = np.argsort(list(map(len, crops)), kind="stable").reshape(-1, settings.batch_size * processes)
            for number, bucket in enumerate(random.permutation(buckets)):
                own = bucket[rank::processes]
                steps[number // passes].append(Batch([crops[i] for i in own], data.train.labels[rows[own]], corpus))
        yield from steps[max(first_step - start, 0) :]

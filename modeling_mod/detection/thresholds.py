"""When the evidence against a text or a passage is enough to flag it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Each band of lengths, from these tokens on, has limits of its own: short human texts stray the furthest.
BAND_STARTS = (32, 64, 128, 256)
# A text n times as long as a passage has more than n places for one, since passages overlap and differ in length.
# Chosen on validation rows and on simulated documents.
_PLACES_POWER = 1.5


def evidence(probabilities: NDArray[np.float64], human: int) -> NDArray[np.float64]:
    """The log odds of each machine class against human. Doubt between two machine classes does not lower them."""
    logs = np.log(np.maximum(probabilities, np.finfo(np.float64).tiny))
    odds: NDArray[np.float64] = np.delete(logs, human, axis=-1) - logs[..., human, None]
    return odds


@dataclass(frozen=True)
class Thresholds:
    """
    Attributes:
        limits: (bands, machine classes). A text is flagged when the evidence for any class is past its limit.
        tails: (bands, machine classes). How much higher a limit must be for e times fewer human texts to pass it.
    """

    human: int
    limits: NDArray[np.float64]
    tails: NDArray[np.float64]

    def text_limits(self, tokens: int) -> NDArray[np.float64]:
        return self.limits[_band(tokens)]

    def passage_limits(self, tokens: int, text_tokens: int) -> NDArray[np.float64]:
        """A longer text has more places for a passage to stand out by chance, so each place gets less of the rate."""
        return self.text_limits(tokens) + self.tails[_band(tokens)] * _PLACES_POWER * np.log(text_tokens / tokens)

    def is_past(self, probabilities: NDArray[np.float64], limits: NDArray[np.float64]) -> bool:
        return bool((evidence(probabilities, self.human) > limits).any())


def _band(tokens: int) -> int:
    return sum(tokens >= start for start in BAND_STARTS[1:])

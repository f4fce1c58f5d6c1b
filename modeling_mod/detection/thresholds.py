"""When the evidence against a text or a passage is enough to flag it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

# Each band of lengths, from these tokens on, has limits of its own: short human texts stray the furthest.
BAND_STARTS = (32, 64, 128, 256)
# The part of the false-positive rate that is spent on passages of texts that are not flagged whole.
PASSAGE_SHARE = 0.2
# The gate weight from which an expert moves a text's evidence.
_CONSULTED = 0.05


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
        added: By the number of an expert that was added later, further limits for the texts that consult it.
    """

    human: int
    limits: NDArray[np.float64]
    tails: NDArray[np.float64]
    added: dict[int, NDArray[np.float64]] = field(default_factory=dict)

    def for_routing(self, expert_weights: NDArray[np.float64]) -> "Thresholds":
        further = [own for index, own in self.added.items() if expert_weights[index] >= _CONSULTED]
        return Thresholds(self.human, np.max([self.limits, *further], axis=0), self.tails) if further else self

    def text_limits(self, tokens: int) -> NDArray[np.float64]:
        return self.limits[_band(tokens)]

    def passage_limits(self, tokens: int, text_tokens: int) -> NDArray[np.float64]:
        """A longer text has more places for a passage to stand out by chance, so each place gets less of the rate."""
        return self.text_limits(tokens) + self.tails[_band(tokens)] * np.log(text_tokens / tokens / PASSAGE_SHARE)

    def is_past(self, probabilities: NDArray[np.float64], limits: NDArray[np.float64]) -> bool:
        return bool((evidence(probabilities, self.human) > limits).any())


def _band(tokens: int) -> int:
    return sum(tokens >= start for start in BAND_STARTS[1:])

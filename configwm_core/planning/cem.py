"""The cross-entropy method."""

from collections.abc import Callable

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array
from configwm_core.settings import Settings


class CemSettings(Settings):
    samples: int = Field(300, ge=2, le=4096)
    elites: int = Field(30, ge=2)
    iterations: PositiveInt = Field(30, le=1000)

    @model_validator(mode="after")
    def _enough_samples(self) -> "CemSettings":
        if self.elites > self.samples:
            raise ValueError(f"'elites' ({self.elites}) must not exceed 'samples' ({self.samples})")
        return self


def cem(
    cost: Callable[[Array], Array],
    start: Array,
    std: Array,
    limits: ActionSpec,
    settings: CemSettings,
    rng: np.random.Generator,
) -> Array:
    """Actions (T, A) within the limits that cost no more than `start`. `cost` maps (N, T, A) to (N,)."""
    low, high = (np.broadcast_to(limit, start.shape).copy() for limit in (limits.low, limits.high))
    mean, count = start, settings.samples * start.size
    noise = rng.standard_normal(2 * count, np.float32)  # drawing is most of the work, so each round reads a window
    for first in rng.integers(count, size=settings.iterations):
        samples = noise[first : first + count].reshape(-1, *start.shape) * std + mean
        samples[0] = mean
        costs = cost(np.minimum(np.maximum(samples, low), high))
        elites = samples[np.argpartition(costs, settings.elites - 1)[: settings.elites]]
        mean = elites.sum(0) / len(elites)
        std = np.sqrt(np.square(elites - mean).sum(0) / (len(elites) - 1))
    finalists = np.stack([start, mean]).clip(low, high)
    return finalists[np.argmin(cost(finalists))]

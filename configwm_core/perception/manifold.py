"""A state has more numbers than its object has joints, so most of a misreading is a state that cannot occur."""

from dataclasses import replace

import numpy as np

from configwm_core.model.memory import Memory
from configwm_core.model.world_model import Sight

MAX_ROWS, NEIGHBOURS = 10_000, 30
MAX_CORRECTION = 4  # in spreads: a state further from the memory than this is new, and not misread


class Manifold:
    """The states that the memory holds."""

    def __init__(self, memory: Memory) -> None:
        self._states = memory.states[:: len(memory.states) // MAX_ROWS + 1].copy()
        self._half_norms = np.square(self._states).sum(1) / 2

    def project(self, sight: Sight) -> Sight:
        """The likeliest state, with the nearest remembered ones as the prior. A part seen well corrects the others."""
        gaps = self._half_norms - self._states @ sight.state
        near = self._states[np.argpartition(gaps, min(NEIGHBOURS, len(gaps) - 1))[:NEIGHBOURS]]
        noise = np.diag(np.square(sight.spread))
        correction = noise @ np.linalg.solve(np.cov(near.T) + noise, near.mean(0) - sight.state)
        if np.linalg.norm(correction) > MAX_CORRECTION * np.linalg.norm(sight.spread):
            return sight
        return replace(sight, state=(sight.state + correction).astype(np.float32))

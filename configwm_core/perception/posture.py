"""Before a bare background, a moved camera shows only in the robot: its parts no longer sit as they can."""

from collections import deque

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.manifest import Part
from configwm_core.model.memory import Memory
from configwm_core.model.world_model import Sight
from configwm_core.perception.visibility import FOUND
from configwm_core.planning.metric import roles

MAX_ROWS, NEIGHBOURS = 10_000, 60
KEPT, JUDGED = 100, 9  # the last sights, and how many of them are compared
STRANGE = 4.5  # standard deviations
STRANGER = 1.5  # times the goal image, which shows how well this model usually does there
MOVED = "the robot does not look as it did in the recording and the goal image: the camera may have moved"


class Postures:
    """The robot as it was seen during one task; or the object, if there is no robot."""

    def __init__(self, memory: Memory, parts: tuple[Part, ...], goal: Sight) -> None:
        is_robot = ~roles(parts)
        self._body = is_robot if is_robot.any() else ~is_robot
        self._recorded = memory.states[:: len(memory.states) // MAX_ROWS + 1, self._body]
        self._half_norms = np.square(self._recorded).sum(1) / 2
        self._limit = max(STRANGE, STRANGER * self._strangeness(goal.state, goal.spread))
        self._seen: deque[tuple[Array, Array]] = deque(maxlen=KEPT)
        self._unjudged, self._are_strange = JUDGED, False

    def add(self, sight: Sight) -> None:
        if sight.presence > FOUND:
            self._seen.append((sight.state, sight.spread))
            self._unjudged += 1

    def are_strange(self) -> bool:
        """Whether most of them lie outside what the recording showed."""
        if self._seen and self._unjudged >= JUDGED:
            chosen, self._unjudged = list(self._seen)[:: len(self._seen) // JUDGED + 1], 0
            self._are_strange = bool(np.median([self._strangeness(*it) for it in chosen]) > self._limit)
        return self._are_strange

    def _strangeness(self, state: Array, spread: Array) -> float:
        """The Mahalanobis distance from the nearest recorded states, given the encoder's own expected error."""
        state, spread = state[self._body], spread[self._body]
        gaps = self._half_norms - self._recorded @ state
        near = self._recorded[np.argpartition(gaps, min(NEIGHBOURS, len(gaps) - 1))[:NEIGHBOURS]]
        offset = state - near.mean(0)
        return float(np.sqrt(offset @ np.linalg.solve(np.cov(near.T) + np.diag(np.square(spread)), offset)))

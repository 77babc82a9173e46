"""Routes through the memory: they give anchors and the distance to go without being told how far the goal is."""

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.memory import Memory

LANDMARKS = 600
MAX_ROWS = 60_000
LINK_STEPS = 6


class Atlas:
    """Landmark states spread evenly over the memory, linked wherever any episode went from one to another.

    A route along the links thus joins pieces of different episodes, and its cost does not grow with the memory.
    """

    def __init__(self, memory: Memory) -> None:
        states, rows = memory.states, np.flatnonzero(memory.steps_left >= LINK_STEPS)
        rows = rows[:: len(rows) // MAX_ROWS + 1]
        self.landmarks = _spread(states[:: len(states) // 8000 + 1], LANDMARKS)
        self._half_norms = np.square(self.landmarks).sum(1) / 2
        cells, used = np.zeros(len(states), int), np.unique(rows[:, None] + np.arange(LINK_STEPS + 1))
        for share in np.array_split(used, len(used) // 2000 + 1):
            cells[share] = self.nearest(states[share])
        moves = np.linalg.norm(states[rows + 1] - states[rows], axis=1) + 1e-9
        speed = np.average(moves, weights=moves)  # when moving: idle stretches do not count
        steps = np.full((len(self.landmarks),) * 2, np.inf, np.float32)
        for gap in range(LINK_STEPS, 0, -1):
            steps[cells[rows], cells[rows + gap]] = gap
        # Crossing the border of two cells takes one step, but going from the middle of one to the other takes more.
        apart = np.sqrt(
            np.maximum(2 * (self._half_norms[:, None] + self._half_norms - self.landmarks @ self.landmarks.T), 0)
        )
        self.steps = np.maximum(steps, apart / speed)

    def nearest(self, states: Array) -> Array:
        return (states @ self.landmarks.T - self._half_norms).argmax(-1)


class Route:
    """The shortest way from every landmark to one goal."""

    def __init__(self, atlas: Atlas, goal: Array) -> None:
        self._atlas, self._goal = atlas, goal
        self._to_go = np.full(len(atlas.steps), np.inf, np.float32)
        self._next = np.arange(len(atlas.steps))
        improved = np.array([atlas.nearest(goal)])
        self._to_go[improved] = 0
        while len(improved):
            via = atlas.steps[:, improved] + self._to_go[improved]
            better = np.flatnonzero(via.min(1) < self._to_go)
            self._to_go[better], self._next[better] = via.min(1)[better], improved[via.argmin(1)[better]]
            improved = better

    def anchor(self, state: Array, reach: float) -> tuple[Array, float | None]:
        """The state about `reach` steps along the way, or the goal if that is nearer; and the steps to the goal."""
        here = int(self._atlas.nearest(state))
        remaining = float(self._to_go[here])
        if not reach < remaining < np.inf:
            return self._goal, remaining if remaining < np.inf else None
        while remaining - self._to_go[here] < reach:
            here = self._next[here]
        return self._atlas.landmarks[here] if self._to_go[here] else self._goal, remaining


def _spread(states: Array, count: int) -> Array:
    """Farthest-point sampling."""
    norms = np.square(states).sum(1)
    gaps, chosen = np.full(len(states), np.inf, np.float32), []
    for _ in range(min(count, len(states))):
        chosen.append(pick := gaps.argmax())
        gaps = np.minimum(gaps, norms + norms[pick] - 2 * (states @ states[pick]))
    return states[chosen]

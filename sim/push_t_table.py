"""Three physical blocks, any or all of which can be asked for. The pusher's place never counts."""

import copy
from itertools import combinations
from typing import Any

import mujoco
import numpy as np

from configwm_core.arrays import Array
from configwm_sim.push_t import TOLERANCE_M, TOLERANCE_RAD, PushT
from configwm_sim.world import wrap

# Discs of the pusher's radius, 15 mm, at these places cover a block. They are x + iy from its centre.
DISCS = np.r_[np.linspace(-0.045, 0.045, 4) + 0.0257j, -0.005j, -0.035j, -0.064j]
SPACING_M = 0.07  # between the centres of two blocks' discs: room for the pusher


class PushTTable(PushT):
    fixed_colours = ("red", "green", "blue")
    object_bodies = tuple((colour,) for colour in fixed_colours)
    tasks = ("move", "tidy")
    time_limit_s = 90.0

    def info(self) -> dict[str, Any]:
        """`disturbed` is how far a block that was not asked for has moved, in tolerances."""
        info = super().info()
        shifts = np.linalg.norm((_blocks(self.data) - _blocks(self._start))[:, :2], axis=1)
        if self._task == "tidy":
            return info | {"query": "everything"}
        return info | {"disturbed": float(np.delete(shifts, self._asked).max() / TOLERANCE_M)}

    def errors(self) -> dict[str, float]:
        """Each block's true distance from its place in the goal, 1 at the tolerance."""
        assert self._goal is not None
        change = _blocks(self.data) - _blocks(self._goal)
        errors = np.maximum(np.hypot(*change.T[:2]) / TOLERANCE_M, np.abs(wrap(change[:, 2])) / TOLERANCE_RAD)
        return dict(zip(self.objects, errors.tolist(), strict=True))

    def _error(self, goal: mujoco.MjData) -> float:
        return max(self.errors().values()) if self._task else self._moved(self.data, goal)

    def _draw_free_pair(self, options: dict[str, Any]) -> None:
        """With the option `unoccupied`, each block can also go to its place in a `tidy` goal by itself."""
        while True:
            start, goal = self._scatter(), self._scatter()
            if self._task == "move":
                goal = np.where(np.arange(len(goal))[:, None] == self._asked, goal, start)
            alone = [np.where(row[:, None], goal, start) for row in np.eye(len(goal), dtype=bool)]
            if not _has_room(goal) or (options.get("unoccupied") and not all(map(_has_room, alone))):
                continue
            self._lay_out(goal)
            self._goal = copy.copy(self.data)
            self._lay_out(start)
            if self._moved(self.data, self._goal) >= self.min_move:
                return

    def _scatter(self) -> Array:
        while not _has_room(blocks := self._draw_blocks()):
            pass
        return blocks

    def _lay_out(self, blocks: Array) -> None:
        """The pusher goes anywhere that is free."""
        mujoco.mj_resetData(self.model, self.data)
        while True:
            self.data.qpos = np.append(self._draw_pusher(), blocks)
            mujoco.mj_forward(self.model, self.data)
            if not self.data.ncon:
                return


def _blocks(data: mujoco.MjData) -> Array:
    return data.qpos[2:].reshape(-1, 3)


def _has_room(blocks: Array) -> bool:
    discs = [x + 1j * y + DISCS * np.exp(1j * angle) for x, y, angle in blocks]
    return all(np.abs(one[:, None] - other).min() > SPACING_M for one, other in combinations(discs, 2))

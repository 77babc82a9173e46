"""Three physical blocks, any of which can be asked for. Only the queried block's place counts."""

from typing import Any

import mujoco
import numpy as np

from configwm_core.agent import OBJECT_ONLY
from configwm_sim.push_t import TOLERANCE_M, PushT


class PushTTable(PushT):
    fixed_colours = ("red", "green", "blue")
    agent_settings = OBJECT_ONLY
    object_bodies = tuple((colour,) for colour in fixed_colours)

    def _error(self, goal: mujoco.MjData) -> float:
        return self._moved(self.data, goal)

    def info(self) -> dict[str, Any]:
        shifts = (self.data.qpos - self._start.qpos)[2:].reshape(-1, 3)[:, :2]
        others = np.delete(np.linalg.norm(shifts, axis=1), self._asked)
        return super().info() | {"disturbed": float(others.max() / TOLERANCE_M)}

"""Reacher: a torque-controlled arm with two joints. The arm is itself the queried object."""

from collections.abc import Iterator

import mujoco
import numpy as np

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import Array
from configwm_sim.world import World, heading, wrap

TOLERANCE_RAD = 0.05


class Reacher(World):
    model_name = "reacher"
    noun = "arm"
    action_spec = ActionSpec(
        channels=(Channel(name="shoulder", kind="torque"), Channel(name="elbow", kind="torque")), step_s=0.04
    )
    long_offset = 150
    object_bodies = (("upper", "fore"),)
    layer_m = 0.06

    def _place(self) -> None:
        self.data.qpos = self.rng.uniform(-1, 1, 2) * [np.pi, self.model.joint("elbow").range[1]]

    def _state(self) -> dict[str, Array]:
        shoulder, elbow = self.data.qpos
        return {"upper arm": heading(shoulder), "forearm": heading(shoulder + elbow)}

    def _pose(self, data: mujoco.MjData) -> Array:
        return data.qpos / TOLERANCE_RAD

    def _moved(self, start: mujoco.MjData, end: mujoco.MjData) -> float:
        """A whole turn of the shoulder counts as none, since no image can show it."""
        shoulder, elbow = end.qpos - start.qpos
        return float(max(abs(wrap(shoulder)), abs(elbow)) / TOLERANCE_RAD)

    def _policy(self) -> Iterator[Array]:
        while True:
            yield self.rng.uniform(-1, 1, 2)

"""Push-T: a round pusher moves a T-shaped block."""

from collections.abc import Iterator
from typing import ClassVar

import mujoco
import numpy as np

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import Array
from configwm_sim.world import World, heading, wrap

TOLERANCE_M, TOLERANCE_RAD = 0.02, np.pi / 9
FULL_STEP_M = 0.04


class PushT(World):
    model_name = "push_t"
    noun = "block"
    action_spec = ActionSpec(channels=(Channel(name="x"), Channel(name="y")), step_s=0.1)
    long_offset = 140
    robot_bodies = (("pusher",),)
    object_bodies: ClassVar[tuple[tuple[str, ...], ...]] = (("block",),)
    layer_m = 0.009

    def _scene(self) -> mujoco.MjSpec:
        """Each block is a 120 x 30 bar on a 30 x 90 stem, with its origin at the centre of mass."""
        spec = super()._scene()
        block = spec.find_default("block")
        for (name,) in self.object_bodies:
            body = spec.worldbody.add_body(name=name)
            for axis in np.eye(3)[:2]:
                body.add_joint(block, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
            body.add_joint(block, axis=[0, 0, 1], damping=0.02)
            body.add_geom(block, pos=[0, 0.0257, 0.01], size=[0.06, 0.015, 0.01])
            body.add_geom(block, pos=[0, -0.0343, 0.01], size=[0.015, 0.045, 0.01])
        return spec

    def _block(self, data: mujoco.MjData) -> Array:
        """x, y and angle of the queried block."""
        return data.qpos[2:].reshape(-1, 3)[self._asked]

    def _place(self) -> None:
        self.data.qpos = np.append(self._draw_pusher(), self._draw_blocks())

    def _draw_pusher(self) -> Array:
        return self.rng.uniform(-0.2, 0.2, 2)

    def _draw_blocks(self) -> Array:
        return self.rng.uniform(-1, 1, (len(self.object_bodies), 3)) * [0.15, 0.15, np.pi]

    def _state(self) -> dict[str, Array]:
        block = self._block(self.data)
        return {"pusher": self.data.qpos[:2].copy(), "block": block[:2].copy(), "angle": heading(block[2])}

    def _pose(self, data: mujoco.MjData) -> Array:
        return self._block(data) / [TOLERANCE_M, TOLERANCE_M, TOLERANCE_RAD]

    def _moved(self, start: mujoco.MjData, end: mujoco.MjData) -> float:
        change = self._block(end) - self._block(start)
        return float(max(np.hypot(*change[:2]) / TOLERANCE_M, abs(wrap(change[2])) / TOLERANCE_RAD))

    def _error(self, goal: mujoco.MjData) -> float:
        if self._task:  # the pusher's place does not count in a free goal
            return self._moved(self.data, goal)
        joint = np.linalg.norm(self.data.qpos[:4] - goal.qpos[:4]) / TOLERANCE_M
        return float(max(joint, self._moved(self.data, goal)))

    def _policy(self) -> Iterator[Array]:
        """Strokes at random points near the block, often after going round it. It knows no goal."""
        rng = self.rng
        while True:
            centre = self._block(self.data)[:2]
            if np.abs(centre).max() > 0.13:  # a block against a wall cannot be fetched back
                yield from self._circle(np.arctan2(centre[1], centre[0]) + rng.normal(0, 0.5))
            elif rng.random() < 0.4:
                yield from self._circle(rng.uniform(-np.pi, np.pi))
            aim = self._block(self.data)[:2] + rng.normal(0, 0.04 if rng.random() < 0.7 else 0.1, 2)
            speed, noise = rng.uniform(0.08, 0.6), rng.uniform(0, 0.12)
            for _ in range(rng.integers(3, 10)):
                yield self._towards(aim, speed) + rng.normal(0, noise, 2)

    def _circle(self, side: float) -> Iterator[Array]:
        speed, radius = self.rng.uniform(0.4, 1), self.rng.uniform(0.085, 0.115)
        for _ in range(16):
            centre = self._block(self.data)[:2]
            x, y = self.data.qpos[:2] - centre
            if abs(turn := wrap(side - np.arctan2(y, x))) < 0.25:
                return
            waypoint = centre + radius * heading(np.arctan2(y, x) + np.clip(turn, -0.5, 0.5))
            yield self._towards(waypoint, speed) + self.rng.normal(0, 0.05, 2)

    def _towards(self, point: Array, speed: float) -> Array:
        way = (np.clip(point, -0.235, 0.235) - self.data.qpos[:2]) / FULL_STEP_M
        return way * speed / max(speed, np.hypot(*way))

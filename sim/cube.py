"""Cube: pick and place with a gripper that holds by friction, seen from a slanted camera."""

from collections.abc import Iterator

import mujoco
import numpy as np

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import Array
from configwm_sim.world import World, wrap

TOLERANCE_M = 0.04
WORKSPACE_M = np.array([0.125, 0.3])
FULL_STEP = np.array([0.05, 0.05, 0.05, 0.3])  # x, y, z and yaw
OPEN, CLOSE = -1.0, 1.0


class Cube(World):
    model_name = "cube"
    noun = "cube"
    action_spec = ActionSpec(channels=tuple(Channel(name=n) for n in ("x", "y", "z", "yaw", "grip")), step_s=0.05)
    long_offset = 150
    robot_bodies = (("carriage",), ("palm", "left", "right"))
    object_bodies = (("cube",),)
    layer_m = 0.0005

    def _spot(self, height: float) -> Array:
        return np.append(self.rng.uniform(-WORKSPACE_M, WORKSPACE_M), height)

    def _place(self) -> None:
        half_turn, opening = self.rng.uniform(0, np.pi), self.rng.uniform(0.012, 0.045)
        hand = [*self._spot(self.rng.uniform(0.06, 0.2)), self.rng.uniform(-0.8, 0.8), opening, opening]
        self.data.qpos = [*hand, *self._spot(0.02), np.cos(half_turn), 0, 0, np.sin(half_turn)]
        self.data.act = -5 * opening

    def _state(self) -> dict[str, Array]:
        return {"cube": self.data.qpos[6:9].copy(), "gripper": self.data.qpos[:3].copy()}

    def _pose(self, data: mujoco.MjData) -> Array:
        return data.qpos[6:9] / TOLERANCE_M

    def _policy(self) -> Iterator[Array]:
        """A noisy oracle that carries the cube to one random place after another, and now and then fumbles."""
        while True:
            self._speed, noise = self.rng.uniform(0.4, 0.7), self.rng.uniform(0, 0.1)
            for action in self._carry(self._spot(0.022), self.rng.uniform(0.07, 0.15)):
                yield action + self.rng.normal(0, noise, 5) * [1, 1, 1, 3, 5]
                if self.rng.random() < 0.02:
                    yield from [self.rng.uniform(-1, 1, 5) * [0.5, 0.7, 0.7, 0.7, 2]] * int(self.rng.integers(2, 8))

    def _carry(self, place: Array, height: float) -> Iterator[Array]:
        qpos, yaw = self.data.qpos, self.rng.uniform(-0.6, 0.6)
        hand, cube = qpos[:3], qpos[6:9]
        for _ in range(100):
            gap = np.hypot(*(cube - hand)[:2])
            at_cube = gap < 0.014 and abs(hand[2] - cube[2]) < 0.016
            if not at_cube or qpos[4] < 0.016:
                clear = np.interp(gap + max(0, 0.035 - qpos[4]), [0.01, 0.03, 0.15], [0.02, 0.075, height])
                yield self._servo(cube, clear, self._cube_yaw(), OPEN)
            elif qpos[4] > 0.028 or self.data.act[0] < -0.09:
                yield self._servo(cube, 0.02, qpos[3], CLOSE)
            elif (way := np.hypot(*(place - hand)[:2])) > 0.015 or hand[2] > 0.028:
                yield self._servo(place, np.interp(way, [0.01, 0.08], [0.02, height]), yaw, CLOSE)
            else:
                break
        for _ in range(2):
            yield np.array([0, 0, 0, 0, OPEN])
        away = hand + self.rng.normal(0, 0.08, 3)
        for _ in range(self.rng.integers(5, 10)):
            yield self._servo(away, height + 0.03, yaw, OPEN)

    def _cube_yaw(self) -> float:
        """The turn of the gripper that meets two faces squarely."""
        axes = self.data.body("cube").xmat.reshape(3, 3).T
        level = axes[np.abs(axes[:, 2]).argmin()]
        return float(wrap(np.arctan2(level[1], level[0]), np.pi / 2))

    def _servo(self, over: Array, height: float, yaw: float, grip: float) -> Array:
        """Head for a place at a height, rising clear of the table before moving across."""
        way = 0.6 * ([*over[:2], height, yaw] - self.data.qpos[:4]) / FULL_STEP
        across = self._speed * (0.1 if self.data.qpos[2] < min(0.06, height - 0.01) else 1)
        way[:2] *= across / max(across, np.hypot(*way[:2]))
        return np.append(np.clip(way, -self._speed, self._speed), grip)

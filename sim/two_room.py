"""Two-Room: a ball drives between two rooms that one door joins."""

from collections.abc import Iterator

import mujoco
import numpy as np

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import Array
from configwm_sim.world import World

TOLERANCE_M = 0.016
REACH_M = 0.091
DOOR = np.array([0, 0.063])


class TwoRoom(World):
    model_name = "two_room"
    noun = "ball"
    action_spec = ActionSpec(channels=(Channel(name="x"), Channel(name="y")), step_s=0.1)
    long_offset = 100
    object_bodies = (("ball",),)
    min_move = 2.0  # at 1.5, random actions reach a sixth of the short goals
    layer_m = 0.03

    def _place(self) -> None:
        self.data.qpos = self.rng.uniform(-REACH_M, REACH_M, 2)

    def _state(self) -> dict[str, Array]:
        return {"ball": self.data.qpos.copy()}

    def _pose(self, data: mujoco.MjData) -> Array:
        return data.qpos / TOLERANCE_M

    def _accepts(self, start: mujoco.MjData, offset: int) -> bool:
        crosses = start.qpos[0] * self.data.qpos[0] < 0
        return super()._accepts(start, offset) and (crosses or offset < self.long_offset)

    def _policy(self) -> Iterator[Array]:
        """The published noisy expert, given one random target after another."""
        while True:
            target = self.rng.uniform([0.012, -REACH_M], REACH_M) * [self.rng.choice([-1, 1]), 1]
            while np.hypot(*(target - (ball := self.data.qpos))) > TOLERANCE_M / 2:
                if ball[0] * target[0] > 0 and abs(ball[0]) > 0.008:
                    way = target - ball
                elif np.hypot(*(DOOR - ball)) > 0.0105 and ball[0] * target[0] < 0:
                    way = DOOR - ball
                else:
                    way = np.array([target[0], 0])
                yield way / np.hypot(*way) + self.rng.normal(0, 2, 2)

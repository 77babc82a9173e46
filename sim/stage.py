"""A world as the simulator node runs it: one scene after another, each with a goal for all of its objects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import configwm_sim
from configwm_core.arrays import Array, Image
from configwm_core.robot.choice import simulated_robot
from configwm_sim.push_t_table import PushTTable
from configwm_sim.so101 import SO101


@dataclass(frozen=True)
class Offer:
    query: str  # one that suits the goal
    goal_image: Image  # of the first camera
    rest: Array  # the action that keeps the robot where it starts


class PolicyStage:
    """Goals lie `offset` steps along the world's data policy. The query stays the same from scene to scene."""

    def __init__(self, env: Any) -> None:
        self.env, self.robot = env, simulated_robot(env.action_spec)
        self._object = ""

    def draw(self, seed: int, offset: int, task: str, wanted: str) -> Offer:
        self._object = self._object or wanted
        _, info = self.env.reset(seed=seed, options={"offset": offset, "object": self._object or None})
        self._object = self._object or info["object"]
        return Offer(f"the {self._object}", info["goal_image"], np.zeros(self.env.action_spec.size))

    def pictures(self) -> dict[str, Image]:
        return dict.fromkeys(self.robot.cameras, self.env.render())

    def errors(self) -> dict[str, float]:
        """Each object's true distance from its goal, 1 at the tolerance."""
        return {self._object: float(self.env.info()["error"])}


class TableStage(PolicyStage):
    """Goals are free ones of `task`, in which each block can be asked for by itself."""

    def draw(self, seed: int, offset: int, task: str, wanted: str) -> Offer:
        _, info = self.env.reset(seed=seed, options={"task": task, "unoccupied": True})
        return Offer(f"the {info['object']}", info["goal_image"], np.zeros(self.env.action_spec.size))

    def errors(self) -> dict[str, float]:
        return dict(self.env.errors())


class ArmStage:
    """Goals are free ones of `task`."""

    def __init__(self, env: SO101) -> None:
        self.env, self.robot = env, env.robot

    def draw(self, seed: int, offset: int, task: str, wanted: str) -> Offer:
        _, info = self.env.reset(seed=seed, options={"task": task})
        goal = info["goal_image"]
        first = goal[self.env.cameras[0]] if isinstance(goal, dict) else goal
        return Offer(info["query"], first, self.env.servos.commanded())

    def pictures(self) -> dict[str, Image]:
        return self.env.pictures()

    def errors(self) -> dict[str, float]:
        return dict(self.env.info()["errors"])


def open_stage(world: str, distractors: int, height: int | None, width: int | None) -> PolicyStage | ArmStage:
    """A side of the picture that is not given is the world's own."""
    own_height, own_width = configwm_sim.make(world).size
    env = configwm_sim.make(world, distractors, (height or own_height, width or own_width))
    if isinstance(env, SO101):
        return ArmStage(env)
    return TableStage(env) if isinstance(env, PushTTable) else PolicyStage(env)

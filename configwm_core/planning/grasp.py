"""How the robot holds an object and comes to it, as the memory shows. D is a state's size, O and R its two roles'."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.manifest import Part
from configwm_core.model.memory import Memory
from configwm_core.planning.metric import roles

STILL = 0.02  # an object that moves less than this, about a pixel, is at rest
WINDOW = 8  # steps of rest before a pick-up, and of travel after it
MIN_PICKS = 20
RIGID = 0.04  # a held object tells the robot's state to within this; a pushed one does not
LOOSE = 0.1  # a robot further than this from that state does not hold it
FUNNEL = 0.08  # the approach begins where the pick-ups agree to within this
RIDGE = 0.01  # what varies less than this is noise, and predicts nothing


@dataclass(frozen=True)
class Grasp:
    """Linear maps from the object's state to the robot's."""

    is_object: Array  # (D,)
    maps: Array  # (K, O + 1, R): while it holds the object, then step by step back from the pick-up
    resting: Array  # (D,) what is the same whenever the object lies still, such as its height; nan for the rest

    @classmethod
    def learn(cls, memory: Memory, parts: Sequence[Part]) -> "Grasp | None":
        """None unless the memory shows a robot that carries the object."""
        is_object = roles(parts)
        objects, robots = memory.states[:, is_object], memory.states[:, ~is_object]
        rows = np.flatnonzero(memory.steps_left >= 2 * WINDOW) + WINDOW

        def moved(steps: int) -> Array:
            return np.linalg.norm(objects[rows + steps, :2] - objects[rows, :2], axis=1)

        carried = rows[(moved(-2) > STILL) & (moved(2) > STILL)]
        picks = rows[(moved(-WINDOW) < STILL) & (moved(1) > STILL) & (moved(WINDOW) > WINDOW * STILL)]
        if is_object.all() or min(len(picks), len(carried)) < MIN_PICKS:
            return None
        holding, error = _regress(objects[carried], robots[carried])
        if error > RIGID:
            return None
        approach = [_regress(objects[picks], robots[picks - steps]) for steps in range(WINDOW + 1)]
        maps = np.array([holding, *(weights for weights, error in approach if error < FUNNEL)])
        low, usual, high = np.percentile(memory.states[picks - WINDOW], [5, 50, 95], axis=0).astype(np.float32)
        return cls(is_object, maps, np.where(is_object & (high - low < STILL), usual, np.nan))

    def holding(self, state: Array) -> Array:
        """`state` with the robot holding the object."""
        return self._states(state)[0]

    def ready(self, state: Array) -> Array:
        """`state` with the robot where its approach begins: for a gripper, open and above the object."""
        return self._states(state)[-1]

    def gap(self, state: Array) -> float:
        """How far the robot is from the nearest state between those two."""
        return float(np.linalg.norm(self._states(state) - state, axis=1).min())

    def set_down(self, state: Array) -> Array:
        """`state` with the object at rest, unless it is held: one that lies behind a raised hand can look lifted."""
        is_held = np.linalg.norm(self.holding(state) - state) < LOOSE
        return state if is_held else np.where(np.isnan(self.resting), state, self.resting)

    def _states(self, state: Array) -> Array:
        states = np.tile(state, (len(self.maps), 1))
        states[:, ~self.is_object] = np.r_[state[self.is_object], 1] @ self.maps
        return states


def _regress(inputs: Array, outputs: Array) -> tuple[Array, float]:
    """An affine map that leaves out the worst rows, such as those of a fumble; and its median error."""
    inputs = np.c_[inputs, np.ones(len(inputs))]
    kept = np.ones(len(inputs), bool)
    for _ in range(4):
        ridge = kept.sum() * RIDGE**2 * np.eye(inputs.shape[1])
        weights = np.linalg.solve(inputs[kept].T @ inputs[kept] + ridge, inputs[kept].T @ outputs[kept])
        errors = np.linalg.norm(inputs @ weights - outputs, axis=1)
        kept = errors <= 1.5 * np.median(errors)
    return weights, float(np.median(errors))

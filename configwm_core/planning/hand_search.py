"""One step of the hand towards a waypoint: the skill's own, or the best near it by the learned dynamics."""

import math
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.arm_fit import ArmFit
from configwm_core.robot.arm import Arm
from configwm_core.robot.hand import HandState

RESPONSE_S = 0.3  # the skill closes the gap to its waypoint at this pace
CANDIDATES = np.linspace(-1, 3, 33)[:, None]  # multiples of the skill's step
EFFORT = 0.5  # weight of a step's length against the miss, which keeps an arm with some more delay from ringing
OUTSIDE = 100  # weight of leaving the workspace
LEAST_GAIN = 0.1  # for an axis that the recording never moved
MEMORY_S = 1.0  # over which the misses of the prediction add up
SURPRISE_M = 0.03
SURPRISE_SHARE = 0.6  # of the predicted motion, on top of that


@dataclass(frozen=True)
class Waypoint:
    offset: Array  # (4,) from the hand, in x, y, z and yaw
    grip: float
    speed: float


class HandDynamics:
    """The hand moves by a weighted sum of its last commands. Steps (4,) are in x, y, z and yaw."""

    def __init__(self, fit: ArmFit, step_s: float) -> None:
        self._response, self._fading = np.array(fit.response), math.exp(-step_s / MEMORY_S)
        self._still_due = np.cumsum(self._response[::-1], 0)[::-1][1:]  # of each earlier command
        self._commands = np.zeros_like(self._response)  # the newest first
        self._predicted, self._moved = np.zeros(3), np.zeros(3)
        self.gain = np.maximum(self._response.sum(0), LEAST_GAIN)

    @property
    def miss(self) -> Array:
        """(3,): how the hand has lately moved, less how it should have."""
        return self._moved - self._predicted

    @property
    def is_surprised(self) -> bool:
        allowed = SURPRISE_M + SURPRISE_SHARE * np.linalg.norm(self._predicted)
        return bool(np.linalg.norm(self.miss) > allowed)

    def update(self, commanded: Array, moved: Array) -> None:
        self._commands = np.vstack([commanded, self._commands[:-1]])
        predicted = (self._response * self._commands).sum(0)
        self._predicted = self._fading * self._predicted + predicted[:3]
        self._moved = self._fading * self._moved + moved

    def predict(self, steps: Array) -> Array:
        """Where the hand comes to rest (N, 4), from where it is, after each of `steps` (N, 4)."""
        return (self._still_due * self._commands[:-1]).sum(0) + self.gain * steps


class HandSearch:
    def __init__(self, fit: ArmFit, arm: Arm, step_s: float, dynamics: HandDynamics, searches: bool) -> None:
        assert arm.workspace
        self._dynamics, self._searches, self._step_s = dynamics, searches, step_s
        self._max_speed, self._max_turn = arm.max_speed, fit.skill.turn_rate * step_s
        self._low, self._high = np.array([arm.workspace.low, arm.workspace.high])

    def step(self, hand: HandState, waypoint: Waypoint) -> Array:
        low, high = np.minimum(self._low - hand.tool, 0), np.maximum(self._high - hand.tool, 0)
        offset = np.append(waypoint.offset[:3].clip(low, high), waypoint.offset[3])
        reach = min(waypoint.speed, self._max_speed) * self._step_s
        step = self._limit(offset * min(1, self._step_s / RESPONSE_S) / self._dynamics.gain, reach)
        if not self._searches:
            return step
        candidates = self._limit(CANDIDATES * step, reach)
        ends = self._dynamics.predict(candidates)
        costs = np.square(ends - offset) + EFFORT * np.square(self._dynamics.gain * candidates)
        costs[:, :3] += OUTSIDE * np.square(ends[:, :3] - ends[:, :3].clip(low, high))
        return self._limit(candidates[costs.argmin(0), range(4)], reach)  # each axis answers only to its own command

    def _limit(self, steps: Array, reach: float) -> Array:
        """Shorten steps (..., 4) without changing their direction."""
        length = np.linalg.norm(steps[..., :3], axis=-1, keepdims=True)
        shift = steps[..., :3] * (reach / np.maximum(length, reach))
        return np.concatenate([shift, steps[..., 3:].clip(-self._max_turn, self._max_turn)], -1)

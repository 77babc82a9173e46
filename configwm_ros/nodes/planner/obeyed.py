"""What the robot really obeyed, as heard on its command topics. Tracking and the frozen-camera stop rest on it."""

import math
import time
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.robot.commands import CommandLog, read_command
from configwm_core.robot.description import Robot
from configwm_ros.wiring.messages import FROM_ANY, message_type
from configwm_ros.wiring.node import Node


class Obeyed(CommandLog):
    def __init__(self, node: Node[Any], robot: Robot) -> None:
        super().__init__(robot)
        self._node, self._middle = node, robot.action.middle
        self._heard_at = [-math.inf] * len(robot.commands)
        for index, command in enumerate(robot.commands):
            node.create_subscription(message_type(command), command.obeyed, partial(self._hear, index), FROM_ANY)

    def silent_since(self, moment: float) -> list[str]:
        return [command.obeyed for command, at in zip(self._robot.commands, self._heard_at, strict=True) if at < moment]

    def during(self, start: float, end: float) -> Array:
        """(A,). A position or grip that has never been commanded is taken to be in the middle of its range."""
        mean = self.mean(start, end)
        return np.where(np.isnan(mean), self._middle, mean)

    def in_half_steps(self, start: float, end: float) -> Array:
        """(T, A), evenly from `start` to `end`."""
        count = max(1, math.ceil(2 * (end - start) / self._robot.step_s))
        return np.array([self.during(*span) for span in pairwise(np.linspace(start, end, count + 1))])

    def _hear(self, index: int, message: Any) -> None:
        command, now = self._robot.commands[index], time.monotonic()
        try:
            self.add(index, read_command(command, message), now)
            self._heard_at[index] = now
        except InputError as error:
            self._node.get_logger().warning(str(error), throttle_duration_sec=10)

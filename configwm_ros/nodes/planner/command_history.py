"""What the robot really obeyed, as heard on its command topics. Tracking and the frozen-camera stop rest on it."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import ValidationError
from rclpy.serialization import deserialize_message
from std_msgs.msg import String

from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.robot.commands import MESSAGE_TYPES, CommandLog, read_command
from configwm_core.robot.description import Robot
from configwm_ros.nodes.planner.hold import Hold
from configwm_ros.nodes.planner.measured_state import MeasuredState
from configwm_ros.wiring.link import Heartbeat
from configwm_ros.wiring.messages import FROM_ANY, NEWEST, message_type
from configwm_ros.wiring.node import Node


class CommandHistory(CommandLog):
    def __init__(
        self,
        node: Node[Any],
        robot: Robot,
        state: MeasuredState,
        keep: Callable[[str, str, bytes], None] = lambda *_: None,
    ) -> None:
        super().__init__(robot)
        self._node, self._state, self._keep = node, state, keep
        self._columns, self._fingerprint = robot.columns, robot.fingerprint
        self._unheard = robot.action.middle.copy()  # the guard names each grip's value before it moves a robot
        self._hold, self._types = Hold(robot), [message_type(command) for command in robot.commands]
        self._heard_at = [-math.inf] * len(robot.commands)
        for index, command in enumerate(robot.commands):
            node.create_subscription(self._types[index], command.obeyed, partial(self._hear, index), FROM_ANY, raw=True)
        if any(axis.is_held and not axis.joint for axis in robot.axes):
            node.create_subscription(String, "guard/heartbeat", self._hear_guard, NEWEST)
        node.every(0.1, lambda: self._hold.observe(state.positions(), time.monotonic()))

    def silent_since(self, moment: float) -> list[str]:
        return [command.obeyed for command, at in zip(self._robot.commands, self._heard_at, strict=True) if at < moment]

    def during(self, start: float, end: float) -> Array:
        """(A,). A position or grip whose last command no longer holds is where it is measured to be."""
        measured = self._state.positions()
        obeyed = np.where(self._hold.is_lost(measured, time.monotonic()), measured, self.mean(start, end))
        return np.where(np.isnan(obeyed), self._unheard, obeyed)  # only a grip that has no joint to measure

    def in_half_steps(self, start: float, end: float) -> Array:
        """(T, A), evenly from `start` to `end`."""
        count = max(1, math.ceil(2 * (end - start) / self._robot.step_s))
        return np.array([self.during(*span) for span in pairwise(np.linspace(start, end, count + 1))])

    def _hear_guard(self, message: String) -> None:
        """The guard may know a grip's last command from before this node started."""
        with suppress(ValidationError):
            beat = Heartbeat.model_validate_json(message.data)
            if beat.robot == self._fingerprint:
                self._unheard[list(beat.grips)] = list(beat.grips.values())

    def _hear(self, index: int, data: bytes) -> None:
        now, columns, command = time.monotonic(), self._columns[index], self._robot.commands[index]
        self._keep(command.obeyed, MESSAGE_TYPES[command.type], data)
        try:
            values = read_command(command, deserialize_message(data, self._types[index]))
        except InputError as error:
            self._node.get_logger().warning(str(error), throttle_duration_sec=10)
            return
        if self._hold.is_lost(self._state.positions(), now)[columns].any():
            self._logs[index].clear()  # or the moments before this command would be filled with the lost one
        self.add(index, values, now)
        self._hold.command(columns, values, now)
        self._heard_at[index] = now

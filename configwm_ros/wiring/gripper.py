"""A gripper behind the GripperCommand action. Nothing here waits: a silent server must not delay a stop."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionClient

from configwm_core.errors import InputError
from configwm_core.robot.description import Command
from configwm_ros.wiring.node import Node

GOAL_PERIOD_S = 0.1  # each goal interrupts the last, so they are spaced
ANSWER_S = 1.0
DEADBAND = 0.002  # of the grip's range


class GripperClient:
    def __init__(self, node: Node[Any], command: Command, on_failure: Callable[[str], None]) -> None:
        try:
            from control_msgs.action import GripperCommand
        except ImportError:
            raise InputError(
                f"the GripperCommand on {command.topic} needs control_msgs: "
                "install ros-$ROS_DISTRO-control-msgs, and source ROS 2"
            ) from None
        self._client, self._goal_type = ActionClient(node, GripperCommand, command.topic), GripperCommand.Goal
        self._command, self._on_failure = command, on_failure
        self._deadband = DEADBAND * (command.channels[0].high - command.channels[0].low)
        self._told, self._told_at = math.inf, -math.inf
        self._answer: Any = None

    @property
    def problem(self) -> str:
        return "" if self._client.server_is_ready() else f"no GripperCommand action is served on {self._command.topic}"

    def send(self, position: float) -> None:
        """Call this on every tick. A goal goes out when the position has changed."""
        now = time.monotonic()
        if self._answer and not self._answer.done() and now < self._told_at + ANSWER_S:
            return
        self._check_answer()
        if abs(position - self._told) > self._deadband and now >= self._told_at + GOAL_PERIOD_S:
            goal = self._goal_type()
            goal.command.position, goal.command.max_effort = position, self._command.max_effort or 0.0
            self._answer, self._told, self._told_at = self._client.send_goal_async(goal), position, now

    def forget(self) -> None:
        """While the guard is silent, others may move the gripper."""
        self._told, self._answer = math.inf, None

    def _check_answer(self) -> None:
        answer, self._answer = self._answer, None
        if answer and not (answer.done() and answer.result().accepted):
            self._told = math.inf
            verb = "rejected" if answer.done() else "did not answer"
            answer.cancel()
            self._on_failure(f"the gripper on {self._command.topic} {verb} a goal")

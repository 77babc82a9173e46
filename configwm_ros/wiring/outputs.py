"""The guard's outputs: a publisher for each command, and an action client for a gripper that needs one."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.duration import Duration
from rclpy.time import Time

from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.robot.clock import RobotClock
from configwm_core.robot.commands import MESSAGE_TYPES, read_command
from configwm_core.robot.description import Command, Robot
from configwm_ros.wiring.gripper import GripperClient
from configwm_ros.wiring.messages import FROM_ANY, NEWEST, command_message, message_type
from configwm_ros.wiring.node import Node

OUR_NODES = {"guard", "planner", "recorder"}
RIVAL_S = 0.5  # how long another node's command is remembered


class Rival:
    """Hears whether another node, such as a leader arm's, sends positions too. The arm would jump between the two."""

    def __init__(self, node: Node[Any], command: Command) -> None:
        self.ours: deque[list[float]] = deque(maxlen=100)
        self._command, self._heard_at = command, -math.inf
        node.create_subscription(message_type(command), command.topic, self._hear, FROM_ANY)

    @property
    def problem(self) -> str:
        if time.monotonic() > self._heard_at + RIVAL_S:
            return ""
        return f"another node sends positions on {self._command.topic}: stop it, or the leader arm's teleoperation"

    def _hear(self, message: Any) -> None:
        with suppress(InputError):
            if read_command(self._command, message).tolist() in self.ours:
                return
        self._heard_at = time.monotonic()


class Outputs:
    def __init__(self, node: Node[Any], robot: Robot, dry_run: bool, on_failure: Callable[[str], None]) -> None:
        self._node, self._robot = node, robot
        self.clock = RobotClock(robot.max_age_s)
        self.needs_clock = not dry_run and any(robot.needs_clock(command) for command in robot.commands)
        self._topics = [
            f"preview/command_{index}" if dry_run else command.obeyed if command.is_action else command.topic
            for index, command in enumerate(robot.commands)
        ]
        self._publishers = [
            node.create_publisher(message_type(command), topic, NEWEST)
            for command, topic in zip(robot.commands, self._topics, strict=True)
        ]
        self._grippers = {
            columns.start: GripperClient(node, command, on_failure)
            for command, columns in zip(robot.commands, robot.columns, strict=True)
            if command.is_action and not dry_run
        }
        self._rivals = {
            command.topic: Rival(node, command)
            for command in robot.commands
            if not dry_run and any(axis.kind == "position" for axis in command.channels)
        }
        self._last: Array | None = None

    @property
    def are_private(self) -> bool:
        """Whether all lie in the nodes' own namespace and none is remapped, so that no hardware can be listening."""
        namespace, resolve = self._node.get_namespace().rstrip("/"), self._node.resolve_topic_name
        remapped = any(resolve(topic) != resolve(topic, only_expand=True) for topic in self._topics)
        inside = all(resolve(topic).startswith(f"{namespace}/") for topic in self._topics)
        return inside and not remapped

    @property
    def problem(self) -> str:
        """Why a command would not be obeyed now."""
        if self.needs_clock and not self.clock.is_known(time.monotonic()):
            source = (self._robot.arm and self._robot.arm.pose_topic) or self._robot.joint_states
            return (
                f"a twist for Servo is stamped by the robot's clock, but nothing on {source} shows that clock: "
                "correct that topic, or give a base's command 'stamp: zero'"
            )
        watched: list[GripperClient | Rival] = [*self._grippers.values(), *self._rivals.values()]
        return next(filter(None, (each.problem for each in watched)), "")

    def publish(self, values: Array | None) -> None:
        """`values` (A,) is the command of this tick, or None in a silence."""
        last, self._last = values if self._last is None else self._last, values
        if values is None or last is None:
            for gripper in self._grippers.values():
                gripper.forget()
            return
        robot = self._robot
        for publisher, command, columns in zip(self._publishers, robot.commands, robot.columns, strict=True):
            stamp = Time(seconds=self.clock.stamp_s(time.monotonic()) if robot.needs_clock(command) else 0).to_msg()
            publisher.publish(command_message(command, values[columns], stamp, 1 / robot.rate_hz, last[columns]))
            if command.topic in self._rivals:
                self._rivals[command.topic].ours.append(values[columns].tolist())
        for column, gripper in self._grippers.items():
            gripper.send(float(values[column]))

    def flush(self) -> None:
        for publisher in self._publishers:
            publisher.wait_for_all_acked(Duration(seconds=0.2))

    def wrong_subscriber(self) -> str:
        for command, topic in zip(self._robot.commands, self._topics, strict=True):
            for info in self._node.get_subscriptions_info_by_topic(topic):
                if info.topic_type != MESSAGE_TYPES[command.type]:
                    return (
                        f"{info.node_namespace.rstrip('/')}/{info.node_name} expects {info.topic_type} on {topic}, "
                        f"but the robot file says {command.type}: change its 'type'"
                    )
        return ""

    def unheard(self) -> str:
        """A remark on command topics that only our own nodes read, as a misspelt one is."""
        topics = [
            self._node.resolve_topic_name(topic)
            for command, topic in zip(self._robot.commands, self._topics, strict=True)
            if not command.is_action
            and {it.node_name for it in self._node.get_subscriptions_info_by_topic(topic)} <= OUR_NODES
        ]
        return f", but no controller subscribes to {', '.join(topics)}" if topics else ""

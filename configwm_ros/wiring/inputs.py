"""What the guard hears of the robot: its joints, hand and clock, who publishes them, and commands to its grips."""

import math
import time
from contextlib import suppress
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from configwm_core.errors import InputError
from configwm_core.robot.clock import RobotClock
from configwm_core.robot.commands import read_command
from configwm_core.robot.guard import Guard
from configwm_core.robot.state import CONFLICT_S
from configwm_ros.wiring.messages import FROM_ANY, age_s, message_type, seconds
from configwm_ros.wiring.node import Node

LISTEN_S = 0.6  # to several publishers of joint states, before they are taken to agree


class Inputs:
    def __init__(self, node: Node[Any], guard: Guard, clock: RobotClock | None) -> None:
        self.guard = guard
        self._node, self._robot, self._clock = node, guard.robot, clock
        self._pose_topic = guard.robot.arm.pose_topic if guard.robot.arm else None
        self._publishers, self._most_joints, self._joined_at = 0, 0, -math.inf
        self._zeros_at, self._late_s, self._pose_frame = -math.inf, 0.0, ""
        if guard.state.joints or (not self._pose_topic and (guard.robot.arm or clock)):
            node.create_subscription(JointState, guard.robot.joint_states, self._on_joints, FROM_ANY)
            node.every(0.1, self._count_publishers)
        if self._pose_topic:
            node.create_subscription(PoseStamped, self._pose_topic, self._on_pose, FROM_ANY)
        for index, command in enumerate(guard.robot.commands):
            if any(axis.is_held and not axis.joint for axis in command.channels):
                hear = partial(self._on_command, index)
                node.create_subscription(message_type(command), command.obeyed, hear, FROM_ANY)

    @property
    def problem(self) -> str:
        """Why the robot must not move, beyond what the values themselves show."""
        return self._placeholder() or self._wrong_frame()

    def refusal(self, now: float) -> str:
        """Why the guard cannot be armed, with all that is known of the cause."""
        refusal, topic = self.guard.refusal(now), self._robot.joint_states
        self._count_publishers()
        if refusal.startswith("no fresh") and self._late_s > self._robot.max_age_s:
            return f"{refusal}: the last stamp was {self._late_s:.2f} s old, so synchronise the robot's clock with ours"
        if "second publisher" in refusal and topic in refusal:
            return f"{refusal} (it has {', '.join(self._publisher_names())})"
        if not refusal and self.guard.state.joints and self._publishers > 1 and now < self._joined_at + LISTEN_S:
            return f"{topic} has {self._publishers} publishers, which may disagree: try again in a second"
        return refusal

    def _placeholder(self) -> str:
        """joint_state_publisher invents zeros for joints that it does not hear, and they look like a robot at rest."""
        if time.monotonic() > self._zeros_at + CONFLICT_S:
            return ""
        names = [name for name in self._publisher_names() if "joint_state_publisher" in name]
        return f"{names[0]} publishes zeros on {self._robot.joint_states}: stop that publisher" if names else ""

    def _wrong_frame(self) -> str:
        for command in self._robot.commands:
            if command.type == "TwistStamped" and self._pose_frame not in ("", command.frame_id):
                return f"the hand's pose is in '{self._pose_frame}': give {command.topic} that 'frame_id' too"
        return ""

    def _publisher_names(self) -> list[str]:
        infos = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(self._robot.joint_states))
        return sorted(f"{info.node_namespace.rstrip('/')}/{info.node_name}" for info in infos)

    def _count_publishers(self) -> None:
        count = self._node.count_publishers(self._node.resolve_topic_name(self._robot.joint_states))
        if count > self._publishers:
            self._joined_at = time.monotonic()
        self._publishers = count

    def _on_joints(self, state: JointState) -> None:
        """Of several publishers, the one with the most joints is taken for the arm's, whose clock counts."""
        joints = self.guard.state.joints
        ours = [angle for name, angle in zip(state.name, state.position, strict=False) if name in joints]
        if joints and not ours:
            return
        if ours and not any(ours) and not len(state.velocity):
            self._zeros_at = time.monotonic()
        self._most_joints = max(self._most_joints, len(state.name))
        sets_clock = not self._pose_topic and len(state.name) == self._most_joints
        self.guard.observe(state.name, state.position, state.velocity, self._measured(state.header.stamp, sets_clock))

    def _on_pose(self, message: PoseStamped) -> None:
        place, self._pose_frame = message.pose.position, message.header.frame_id
        self.guard.observe_hand([place.x, place.y, place.z], self._measured(message.header.stamp, sets_clock=True))

    def _on_command(self, index: int, message: Any) -> None:
        with suppress(InputError):
            self.guard.overhear(index, read_command(self._robot.commands[index], message))

    def _measured(self, stamp: Any, sets_clock: bool) -> float:
        """A driver that does not stamp its state is taken to share our clock."""
        now, self._late_s = time.monotonic(), age_s(self._node, stamp)
        if self._clock and sets_clock:
            self._clock.observe(seconds(stamp) or self._node.get_clock().now().nanoseconds * 1e-9, now)
        return now - self._late_s

"""What the robot measures of itself: the newest state of each joint, matched by name, and the hand's pose."""

import math
import time
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from configwm_core.arrays import Array
from configwm_core.data.recording import JOINT_STATE, POSE
from configwm_core.robot.description import Robot
from configwm_ros.wiring.messages import FROM_ANY, age_s
from configwm_ros.wiring.node import Node

Keep = Callable[[str, str, bytes, object], None]  # a topic, its type, a message as it came, and what that is about


class MeasuredState:
    """An arm's model needs all of `Robot.joints`. For any other, only positions and grips need their joints."""

    def __init__(
        self, node: Node[Any], robot: Robot, is_arm: bool, on_change: Callable[[], None], keep: Keep = lambda *_: None
    ) -> None:
        self._keep = keep
        self._node, self._robot, self._is_arm, self._on_change = node, robot, is_arm, on_change
        self._channel_joints = [axis.joint if axis.is_held else None for axis in robot.axes]
        self._joints = robot.joints if is_arm else tuple(filter(None, self._channel_joints))
        self._positions = dict.fromkeys(self._joints, math.nan)
        self._measured_at = dict.fromkeys(self._joints, -math.inf)
        self._pose_topic = robot.arm.pose_topic if is_arm and robot.arm else None
        self._pose: Array | None = None
        self.pose_frame = ""
        self._root = _root_link(robot.arm.urdf) if robot.arm and robot.arm.urdf else ""
        self._pose_at = -math.inf if self._pose_topic else math.inf
        if self._joints:
            node.create_subscription(JointState, robot.joint_states, self._on_joints, FROM_ANY, raw=True)
        if self._pose_topic:
            node.create_subscription(PoseStamped, self._pose_topic, self._on_pose, FROM_ANY, raw=True)

    @property
    def base_frame(self) -> str:
        """An arm's, once it is known."""
        return (self._root or self.pose_frame).lstrip("/")

    @property
    def measured_at(self) -> float:
        """Of its oldest part, by time.monotonic()."""
        return min([self._pose_at, *self._measured_at.values()])

    def problem(self) -> str:
        """What is missing or too old to plan on."""
        since = time.monotonic() - self._robot.max_age_s
        if stale := [joint for joint, at in self._measured_at.items() if at < since]:
            return f"no fresh state of {', '.join(stale)} on {self._node.resolve_topic_name(self._robot.joint_states)}"
        if self._pose_at < since:
            return f"no fresh pose of the hand on {self._node.resolve_topic_name(self._pose_topic)}"
        return ""

    def positions(self) -> Array:
        """(A,): where the joint of each position or grip is. NaN for other channels, and where it is not fresh."""
        since = time.monotonic() - self._robot.max_age_s
        fresh = {joint: self._positions[joint] for joint, at in self._measured_at.items() if at >= since}
        return np.array([fresh.get(joint or "", math.nan) for joint in self._channel_joints])

    def for_agent(self) -> dict[str, Array | None]:
        """`joints` (J,) and `pose` (7,) for `Agent.step`. Ask only while there is no `problem`."""
        if not self._is_arm:
            return {}
        joints = np.array(list(self._positions.values())) if self._joints else None
        return {"joints": joints, "pose": self._pose}

    def _on_joints(self, data: bytes) -> None:
        """A message may hold only some of the joints, as when a gripper has a driver of its own."""
        state = deserialize_message(data, JointState)
        if len(state.name) != len(state.position):
            return
        self._keep(self._robot.joint_states, JOINT_STATE, data, tuple(state.name))
        measured = time.monotonic() - age_s(self._node, state.header.stamp)
        for joint, position in zip(state.name, state.position, strict=True):
            if joint in self._positions and math.isfinite(position) and measured >= self._measured_at[joint]:
                self._positions[joint], self._measured_at[joint] = position, measured
        self._on_change()

    def _on_pose(self, data: bytes) -> None:
        message = deserialize_message(data, PoseStamped)
        place, turn = message.pose.position, message.pose.orientation
        pose = np.array([place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w])
        if np.isfinite(pose).all() and math.isclose(np.linalg.norm(pose[3:]), 1, abs_tol=0.01):
            self._pose, self._pose_at = pose, time.monotonic() - age_s(self._node, message.header.stamp)
            self.pose_frame = message.header.frame_id
            self._keep(str(self._pose_topic), POSE, data, POSE)
            self._on_change()


def _root_link(urdf: str) -> str:
    """Empty for a file that only the lenient parser of the kinematics can read."""
    try:
        robot = ElementTree.fromstring(urdf.strip())
    except ElementTree.ParseError:
        return ""
    children = {child.get("link") for child in robot.findall("joint/child")}
    return next((link.get("name", "") for link in robot.findall("link") if link.get("name") not in children), "")

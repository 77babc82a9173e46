"""What the recorder hears of the robot itself: its joint states, its hand's pose and its URDF."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from configwm_core.data.recording import JOINT_STATE, POSE, needed_joints
from configwm_core.data.signals import conflict
from configwm_core.errors import InputError
from configwm_core.robot.description import Robot
from configwm_ros.wiring.messages import LATCHED, seconds
from configwm_ros.wiring.node import Node

MIN_INTERVAL_S = 0.008  # between two stored messages about the same joints, so 100 Hz is stored whole
SILENT_S = 1.0
BACKLOG = 500  # messages
QOS = QoSProfile(depth=BACKLOG, reliability=ReliabilityPolicy.BEST_EFFORT)


class StateFeed:
    def __init__(self, node: Node[Any], robot: Robot, keep: Callable[[str, str, bytes], None]) -> None:
        """`keep` gets the topic, the type and the bytes of each message that is to be stored."""
        self.robot = robot  # with its URDF, once that has come
        self._node, self._keep = node, keep
        self._needed = needed_joints(robot)
        self._urdf_problem = ""
        self._kept_at: dict[object, tuple[float, float]] = {}  # arrival and stamp of the last one stored
        self._pose_at = -np.inf
        self._joints: dict[str, deque[tuple[float, float]]] = defaultdict(partial(deque, maxlen=2000))
        arm = robot.arm
        if robot.joints or (arm and not arm.uses_pose):
            self._subscribe(JointState, robot.joint_states, self._on_joints)
        if arm and arm.pose_topic:
            self._subscribe(PoseStamped, arm.pose_topic, partial(self._on_pose, arm.pose_topic))
        elif arm and not arm.urdf:
            self._urdf_problem = f"no URDF on {arm.description_topic}: start robot_state_publisher, or give 'urdf'"
            node.create_subscription(String, arm.description_topic, self._on_description, LATCHED)

    def problem(self) -> str:
        """Why a recording would lack something that its import needs."""
        if self._urdf_problem:
            return self._urdf_problem
        since = time.monotonic() - SILENT_S
        if self.robot.arm and (topic := self.robot.arm.pose_topic) and self._pose_at < since:
            return f"no geometry_msgs/PoseStamped on {self._node.resolve_topic_name(topic)}"
        topic = self._node.resolve_topic_name(self.robot.joint_states)
        fresh = [name for name, samples in self._joints.items() if samples[-1][0] >= since]
        if missing := [name for name in self._needed if name not in fresh]:
            return f"no position of {', '.join(missing)} on {topic} (joints there: {', '.join(fresh[:30]) or 'none'})"
        for name in self._needed:
            times, positions = np.transpose(self._joints[name])
            is_recent = times >= since - SILENT_S
            if problem := conflict(name, times[is_recent], positions[is_recent]):
                return f"on {topic}, {problem}"
        return ""

    def _subscribe(self, kind: Any, topic: str, on_message: Callable[[bytes], None]) -> None:
        """The executor hands over one message a turn, and would fall behind 1 kHz. So each turn takes all that wait."""

        def drain(data: bytes) -> None:
            on_message(data)
            with subscription.handle:
                for _ in range(BACKLOG):
                    if (taken := subscription.handle.take_message(kind, True)) is None:
                        break
                    on_message(taken[0])

        subscription = self._node.create_subscription(kind, topic, drain, QOS, raw=True)

    def _on_joints(self, data: bytes) -> None:
        state, now = deserialize_message(data, JointState), time.monotonic()
        for name, position in zip(state.name, state.position, strict=False):
            if np.isfinite(position):
                self._joints[name].append((now, position))
        if self._is_due(tuple(state.name), now, seconds(state.header.stamp)):
            self._keep(self.robot.joint_states, JOINT_STATE, data)

    def _on_pose(self, topic: str, data: bytes) -> None:
        self._pose_at = time.monotonic()
        if self._is_due(POSE, self._pose_at, seconds(deserialize_message(data, PoseStamped).header.stamp)):
            self._keep(topic, POSE, data)

    def _is_due(self, subject: object, now: float, stamp: float) -> bool:
        """Each set of joints is thinned by itself, so that a slow gripper is not lost among a fast arm's messages."""
        last_arrival, last_stamp = self._kept_at.get(subject, (-np.inf, 0.0))
        if max(now - last_arrival, abs(stamp - last_stamp)) < MIN_INTERVAL_S:  # a backlog arrives all at once
            return False
        self._kept_at[subject] = now, stamp
        return True

    def _on_description(self, message: String) -> None:
        assert self.robot.arm
        topic = self.robot.arm.description_topic
        try:
            self.robot = self.robot.with_urdf(message.data)
            self._needed, self._urdf_problem = needed_joints(self.robot), ""
        except InputError as error:
            self._urdf_problem = f"on {topic}, {error}"

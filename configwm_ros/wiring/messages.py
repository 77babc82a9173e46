"""ROS messages and their qualities of service."""

import array
import time
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from configwm_core.arrays import Array, Image
from configwm_core.robot.commands import MESSAGE_TYPES, write_command
from configwm_core.robot.description import Command
from configwm_core.robot.guard import TimedPlan
from configwm_core.status import Status

NEWEST = QoSProfile(depth=1)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FROM_ANY = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)  # connects to every publisher
OTHER_CLOCK_S = 3600.0


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def age_s(node: Any, stamp: Any) -> float:
    """How old a stamp says its message is. One that is zero, ahead or from another clock says nothing."""
    age = float(node.get_clock().now().nanoseconds * 1e-9 - seconds(stamp))
    return age if seconds(stamp) and 0 < age < OTHER_CLOCK_S else 0.0


def status_message(status: Status, reason: str) -> String:
    return String(data=f"{status} - {reason}" if reason else str(status))


def image_message(image: Image, stamp: Any = None, frame_id: str = "") -> ImageMessage:
    height, width = image.shape[:2]
    message = ImageMessage(height=height, width=width, encoding="rgb8", step=3 * width)
    message.data = array.array("B", image.tobytes())
    message.header.frame_id = frame_id
    if stamp is not None:
        message.header.stamp = stamp
    return message


def message_type(command: Command) -> Any:
    package, _, name = MESSAGE_TYPES[command.type].split("/")
    return getattr(import_module(f"{package}.msg"), name)


def command_message(command: Command, values: Array, stamp: Any, period_s: float, last: Array | None = None) -> Any:
    """A trajectory leads from the `last` values to these in one period, and its zero stamp means "now".

    Its first point is due at once. Before that point, the controller would start anew from the measured state.
    """
    message = message_type(command)()
    if command.type == "TwistStamped":
        message.header.stamp, message.header.frame_id = stamp, command.frame_id
    elif command.type == "JointTrajectory":
        start = JointTrajectoryPoint(positions=[float(value) for value in (values if last is None else last)])
        message.points = [start, JointTrajectoryPoint(time_from_start=Duration(seconds=period_s).to_msg())]
    write_command(command, values, message)
    return message


def plan_message(plan: TimedPlan, step_s: float) -> JointTrajectory:
    """Stamped with its frame's time by the system clock, which two machines can share and /clock cannot pause."""
    message = JointTrajectory()
    message.header.frame_id = plan.token
    message.header.stamp = Time(seconds=plan.captured + time.time() - time.monotonic()).to_msg()
    message.points = [
        JointTrajectoryPoint(
            positions=row, time_from_start=Duration(seconds=plan.start - plan.captured + index * step_s).to_msg()
        )
        for index, row in enumerate(plan.actions.tolist())
    ]
    return message


def read_plan(message: JointTrajectory) -> TimedPlan:
    rows = [point.positions for point in message.points]
    actions = np.array(rows, float) if len({len(row) for row in rows}) < 2 else np.full((1, 1), np.nan)
    captured = seconds(message.header.stamp) + time.monotonic() - time.time()
    delay = seconds(message.points[0].time_from_start) if rows else 0.0
    return TimedPlan(message.header.frame_id, actions, captured, captured + delay)

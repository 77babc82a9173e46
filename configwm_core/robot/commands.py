"""Between actions and command messages. Messages are duck-typed, so rclpy's and a bag reader's both serve."""

from collections import deque
from operator import attrgetter
from typing import Any

import numpy as np

from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.robot.description import Command, Robot

MESSAGE_TYPES = {  # on `Command.obeyed`
    "Twist": "geometry_msgs/msg/Twist",
    "TwistStamped": "geometry_msgs/msg/TwistStamped",
    "Float64MultiArray": "std_msgs/msg/Float64MultiArray",
    "JointTrajectory": "trajectory_msgs/msg/JointTrajectory",
    "GripperCommand": "std_msgs/msg/Float64MultiArray",
}


def read_command(command: Command, message: Any) -> Array:
    """The values of `command`'s channels in a message. Of a trajectory, its last point counts."""
    if command.type.startswith("Twist"):
        values = [attrgetter(str(axis.field))(getattr(message, "twist", message)) for axis in command.channels]
    elif command.type == "JointTrajectory":
        named = dict(zip(message.joint_names, message.points[-1].positions, strict=False)) if message.points else {}
        values = [named[axis.joint] for axis in command.channels if axis.joint in named]
    else:
        values = list(message.data)
    if len(values) != len(command.channels) or not np.isfinite(values).all():
        names = ", ".join(axis.name for axis in command.channels)
        raise InputError(f"a message on {command.obeyed} does not hold one finite value for each of {names}")
    return np.array(values, float)


def write_command(command: Command, values: Array, message: Any) -> None:
    """Put `values` into an empty message. A trajectory must come with its points, and the last is filled."""
    if command.type.startswith("Twist"):
        for axis, value in zip(command.channels, values, strict=True):
            vector, component = str(axis.field).split(".")
            setattr(getattr(getattr(message, "twist", message), vector), component, float(value))
    elif command.type == "JointTrajectory":
        message.joint_names = [axis.joint for axis in command.channels]
        message.points[-1].positions = [float(value) for value in values]
    else:
        message.data = [float(value) for value in values]


class CommandLog:
    """What a robot obeyed in the last while. A velocity or torque holds only as long as its driver would hold it."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._logs: list[deque[tuple[float, Array]]] = [deque(maxlen=2000) for _ in robot.commands]

    def add(self, index: int, values: Array, now: float) -> None:
        """`index` counts the robot's commands."""
        self._logs[index].append((now, values))

    def mean(self, start: float, end: float) -> Array:
        """(A,) over that time. Not a number for a position or grip that has never been commanded."""
        end = max(end, start + 1e-6)
        means = []
        for command, log in zip(self._robot.commands, self._logs, strict=True):
            held = np.array([axis.is_held for axis in command.channels])
            total, until, values = np.zeros(len(held)), end, np.full(len(held), np.nan)
            for time, values in reversed(log):
                since, lapse = max(time, start), time + (command.driver_timeout_s or np.inf)
                total += values * np.maximum(np.where(held, until, min(until, lapse)) - since, 0)
                until = min(until, since)
                if time <= start:
                    break
            means.append((total + np.where(held, values, 0) * (until - start)) / (end - start))
        return np.concatenate(means).astype(np.float32)

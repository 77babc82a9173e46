"""The robot file's `commands`: the topics that a robot obeys, their channels, and the limits on each."""

import math
from typing import Literal

from pydantic import Field, PositiveFloat, model_validator

from configwm_core.actions import Channel
from configwm_core.robot.arm import Topic
from configwm_core.settings import Settings

BASE_FIELDS = ("linear.x", "linear.y", "angular.z")
FOLLOWING_ERROR = {"rad": 0.25, "deg": 15.0, "m": 0.03}  # by a position's unit
# Defaults as shares of a channel's range:
POSITION_FOLLOWING_ERROR = 0.1  # in any other unit
GRIP_FOLLOWING_ERROR = 0.2
GRIP_SQUEEZE = 0.06
GRIP_RATE = 4.0  # a second


class Axis(Channel):
    """A channel of the action, where it goes in the command, and what the guard allows on it."""

    never_blank = ("joint", "max_rate", "min_position", "max_position", "max_following_error", "max_squeeze", "damping")

    field: Literal["linear.x", "linear.y", "linear.z", "angular.x", "angular.y", "angular.z"] | None = None
    joint: str | None = None
    max_rate: PositiveFloat | None = None  # change of the command a second, in its unit
    min_position: float | None = None
    max_position: float | None = None
    max_following_error: PositiveFloat | None = None  # how far a position or grip may be ahead of its joint
    max_squeeze: PositiveFloat | None = None  # the same for a grip that has stopped against something
    damping: PositiveFloat | None = None  # braking torque for each unit of joint speed

    @property
    def is_bounded(self) -> bool:
        return self.min_position is not None or self.max_position is not None

    @property
    def bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.min_position is None else self.min_position,
            math.inf if self.max_position is None else self.max_position,
        )

    @property
    def needs_joint_state(self) -> bool:
        return self.kind in ("position", "torque") or self.is_bounded or self.is_measured_grip

    @property
    def is_measured_grip(self) -> bool:
        return self.kind == "grip" and bool(self.joint)

    @property
    def rate_limit(self) -> float:
        return self.max_rate or (GRIP_RATE * (self.high - self.low) if self.is_measured_grip else math.inf)

    @property
    def following_limit(self) -> float:
        if self.max_following_error:
            return self.max_following_error
        if self.kind == "grip":
            return max(GRIP_FOLLOWING_ERROR * (self.high - self.low), self.max_squeeze or 0)
        return FOLLOWING_ERROR.get(self.unit, POSITION_FOLLOWING_ERROR * (self.high - self.low))

    @property
    def squeeze_limit(self) -> float:
        return min(self.max_squeeze or GRIP_SQUEEZE * (self.high - self.low), self.following_limit)

    @model_validator(mode="after")
    def _can_stop(self) -> "Axis":
        if len(self.model_fields_set & {"low", "high"}) == 1:
            raise ValueError(f"{self.name} needs both 'low' and 'high', or the other side would be left at 1")
        if self.needs_joint_state and not self.joint:
            raise ValueError(f"{self.name} needs 'joint': the guard stops and limits it by its joint state")
        if self.kind == "position" and not self.max_rate:
            raise ValueError(f"{self.name} needs 'max_rate', or a far target would be a lunge")
        if self.kind == "torque" and not self.damping:
            raise ValueError(f"{self.name} needs 'damping' to brake with")
        if not self.is_held and not self.low <= 0 <= self.high:
            raise ValueError(f"'low' to 'high' must include zero for {self.name}")
        if self.is_held and self.is_bounded:
            raise ValueError(f"{self.name} is a position already: limit it with 'low' and 'high'")
        if self.max_following_error and not (self.is_held and self.joint):
            raise ValueError(f"'max_following_error' is for a position or a grip with a 'joint', unlike {self.name}")
        if self.max_squeeze and not self.is_measured_grip:
            raise ValueError(f"'max_squeeze' is for a grip with a 'joint', unlike {self.name}")
        if self.bounds[0] >= self.bounds[1]:
            raise ValueError(f"'min_position' must be below 'max_position' for {self.name}")
        return self


class Command(Settings):
    """One topic that the robot takes commands on. A GripperCommand's `topic` is the name of its action."""

    never_blank = ("max_effort",)

    topic: Topic
    type: Literal["Twist", "TwistStamped", "Float64MultiArray", "JointTrajectory", "GripperCommand"]
    channels: tuple[Axis, ...] = Field(min_length=1)
    frame_id: str = ""
    stamp: Literal["auto", "zero", "robot"] = "auto"  # of a TwistStamped: none, or the time by the robot's clock
    driver_timeout_s: PositiveFloat | None = None  # the driver stops by itself this long after the last command
    obeyed_topic: Topic | None = None  # behind a multiplexer: its output, of the same type
    max_effort: PositiveFloat | None = None  # of a GripperCommand, in its controller's unit

    @property
    def is_action(self) -> bool:
        return self.type == "GripperCommand"

    @property
    def obeyed(self) -> str:
        """Where the commands can be heard. An action's goals cannot be, so the guard repeats them on a topic."""
        if self.is_action:
            return f"{self.topic}/commanded"
        return self.obeyed_topic or self.topic

    @model_validator(mode="after")
    def _fits_type(self) -> "Command":
        kinds, fields = {axis.kind for axis in self.channels}, [axis.field for axis in self.channels]
        if self.type.startswith("Twist"):
            if None in fields or len(set(fields)) < len(fields) or kinds != {"velocity"}:
                raise ValueError(f"each channel of a {self.type} is a velocity with a 'field' of its own")
        elif any(fields):
            raise ValueError(f"'field' is for a Twist, not a {self.type}")
        if self.type == "JointTrajectory" and (kinds - {"position", "grip"} or not all(a.joint for a in self.channels)):
            raise ValueError("each channel of a JointTrajectory has a 'joint' and the 'kind' position or grip")
        if self.is_action and (len(self.channels) > 1 or kinds != {"grip"} or not self.channels[0].joint):
            raise ValueError("a GripperCommand has one channel, with a 'joint' and the 'kind' grip")
        if self.is_action and self.obeyed_topic:
            raise ValueError("a GripperCommand has no 'obeyed_topic': the goals of an action cannot be overheard")
        if self.max_effort and not self.is_action:
            raise ValueError(f"'max_effort' is for a GripperCommand, not a {self.type}")
        return self

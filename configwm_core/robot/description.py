"""The robot file: camera, command interfaces and limits, for recording and planning alike."""

import hashlib
import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from configwm_core.actions import ActionSpec, Channel
from configwm_core.errors import InputError
from configwm_core.model.manifest import read_manifest
from configwm_core.settings import Settings, load_versioned

FORMAT_VERSION = 1
LOCKSTEP_AGE_S = 120.0
Topic = Annotated[str, Field(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$", max_length=200)]


class Camera(Settings):
    topic: Topic = "image"  # sensor_msgs/Image or CompressedImage, whichever is published
    reliability: Literal["auto", "reliable", "best_effort"] = "auto"
    encoding: str | None = None  # replaces the one in the messages, such as 8UC3
    use_stamps: bool = True
    delay_s: NonNegativeFloat = 0.0  # the least age of a frame when it arrives, whatever its stamp says
    frozen_s: PositiveFloat = 0.5  # how long the robot may be driven while the picture stays the same


class Axis(Channel):
    """A channel of the action, where it goes in the command, and what the guard allows on it."""

    field: Literal["linear.x", "linear.y", "linear.z", "angular.x", "angular.y", "angular.z"] | None = None
    joint: str | None = None
    max_rate: PositiveFloat | None = None  # change of the command a second, in its unit
    min_position: float | None = None
    max_position: float | None = None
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
        return self.kind in ("position", "torque") or self.is_bounded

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
        if self.bounds[0] >= self.bounds[1]:
            raise ValueError(f"'min_position' must be below 'max_position' for {self.name}")
        return self


class Command(Settings):
    """One topic that the robot takes commands on."""

    topic: Topic
    type: Literal["Twist", "TwistStamped", "Float64MultiArray", "JointTrajectory"]
    channels: tuple[Axis, ...] = Field(min_length=1)
    frame_id: str = ""
    driver_timeout_s: PositiveFloat | None = None  # the driver stops by itself this long after the last command
    obeyed_topic: Topic | None = None  # behind a multiplexer: its output, of the same type

    @property
    def obeyed(self) -> str:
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
        return self


class Robot(Settings):
    """The action is the channels of all `commands`, in order."""

    format_version: int = FORMAT_VERSION
    step_s: PositiveFloat = 0.1
    camera: Camera = Camera()
    commands: tuple[Command, ...] = Field(min_length=1)
    joint_states: Topic = "/joint_states"
    odometry: Topic | None = None
    rate_hz: float = Field(50.0, ge=5, le=500)
    max_age_s: float = Field(0.25, gt=0, le=5)  # of the frame behind a command, and of the joint state
    resume_within_s: NonNegativeFloat = 1.0  # a longer gap in the plans ends the task
    stop_burst_s: float = Field(0.3, gt=0, le=2)
    agent: dict[str, Any] = Field({})  # agent settings that suit this robot, laid over the model's

    @property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(axis for command in self.commands for axis in command.channels)

    @property
    def action(self) -> ActionSpec:
        channels = (Channel(**axis.model_dump(include=set(Channel.model_fields))) for axis in self.axes)
        return ActionSpec(channels=tuple(channels), step_s=self.step_s)

    @property
    def columns(self) -> list[slice]:
        """Where each command's channels lie in an action."""
        sizes = [len(command.channels) for command in self.commands]
        return [slice(sum(sizes[:index]), sum(sizes[: index + 1])) for index in range(len(sizes))]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    @model_validator(mode="after")
    def _consistent(self) -> "Robot":
        if len({axis.name for axis in self.axes}) < len(self.axes):
            raise ValueError("each channel needs a 'name' of its own")
        if len({command.topic for command in self.commands}) < len(self.commands):
            raise ValueError("each of the 'commands' needs a 'topic' of its own")
        if self.camera.delay_s >= self.max_age_s:
            raise ValueError("'max_age_s' must be above the camera's 'delay_s', or every frame is too old")
        if any(self.rate_hz * (command.driver_timeout_s or math.inf) < 2 for command in self.commands):
            raise ValueError("'rate_hz' must give at least two commands in each 'driver_timeout_s'")
        return self

    def check_model(self, spec: ActionSpec) -> None:
        """Refuse a model that learned other actions. The robot's limits may differ: the guard applies them."""
        if (learned := spec.summary) != (taken := self.action.summary):
            raise InputError(
                f"the model learned {learned}, but the robot file has {taken}: "
                "use the robot file that its data was recorded with, or train a model for this robot"
            )


def load_robot(path: str | Path) -> Robot:
    return load_versioned(Robot, Path(path).expanduser(), FORMAT_VERSION)


def simulated_robot(spec: ActionSpec, lockstep: bool = False) -> Robot:
    """The robot of a simulated world. All its topics are in the nodes' namespace."""
    planar = [(channel.name, channel.kind) for channel in spec.channels] == [("x", "velocity"), ("y", "velocity")]
    axes = [
        Axis(
            **channel.model_dump()
            | ({"field": f"linear.{channel.name}"} if planar else {})
            | ({"joint": channel.name, "damping": 0.15} if channel.kind == "torque" else {})
        )
        for channel in spec.channels
    ]
    kind: Literal["TwistStamped", "Float64MultiArray"] = "TwistStamped" if planar else "Float64MultiArray"
    command = Command(topic="command", type=kind, channels=tuple(axes), driver_timeout_s=0.5)
    robot = Robot(step_s=spec.step_s, commands=(command,), joint_states="joint_states")
    return robot.model_copy(update={"max_age_s": LOCKSTEP_AGE_S}) if lockstep else robot


def choose_robot(robot: str, model: str, lockstep: bool = False) -> Robot:
    """The robot file, checked against the model if there is one; without a file, the model's own world."""
    if not robot:
        manifest = read_manifest(model)
        if manifest.world is None:
            raise InputError(f"the model '{model}' is not of a simulated world: give its robot file, robot:=YAML")
        return simulated_robot(manifest.action, lockstep)
    if lockstep:
        raise InputError("only the simulator can wait in lockstep: leave out 'lockstep' or 'robot'")
    loaded = load_robot(robot)
    if model:
        loaded.check_model(read_manifest(model).action)
    return loaded

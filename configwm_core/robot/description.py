"""The robot file: cameras, command interfaces and limits, for recording and planning alike."""

import hashlib
import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import WHOLE, Crop
from configwm_core.errors import InputError
from configwm_core.robot.arm import Arm, Box, Topic, read_urdf
from configwm_core.robot.channels import BASE_FIELDS, Axis, Command
from configwm_core.robot.coverage import check_channels, check_urdf
from configwm_core.settings import Settings, load_versioned

FORMAT_VERSION = 2
CameraName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,40}$")]


class Camera(Settings):
    topic: Topic = "image"  # sensor_msgs/Image or CompressedImage, whichever is published
    reliability: Literal["auto", "reliable", "best_effort"] = "auto"
    encoding: str | None = None  # replaces the one in the messages, such as 8UC3
    use_stamps: bool = True
    delay_s: NonNegativeFloat = 0.0  # the least age of a frame when it arrives, whatever its stamp says
    frozen_s: PositiveFloat = 0.5  # how long the robot may be driven while the picture stays the same
    fixed: bool = True  # false for one that the robot carries: it is recorded, but no model uses it
    crop: Crop = WHOLE

    @model_validator(mode="after")
    def _crop_is_inside(self) -> "Camera":
        left, top, right, bottom = self.crop
        if not (0 <= left <= right - 0.05 and right <= 1 and 0 <= top <= bottom - 0.05 and bottom <= 1):
            raise ValueError("'crop' is left, top, right, bottom as fractions of the picture, such as [0.2, 0, 0.9, 1]")
        return self


class Robot(Settings):
    """The action is the channels of all `commands`, in order."""

    never_blank = ("arm",)

    format_version: int = FORMAT_VERSION
    step_s: PositiveFloat = 0.1
    cameras: dict[CameraName, Camera] = Field({"camera": Camera()}, max_length=8)
    arm: Arm | None = None
    commands: tuple[Command, ...] = Field(min_length=1)
    joint_states: Topic = "/joint_states"
    odometry: Topic | None = None
    rate_hz: float = Field(50.0, ge=5, le=500)
    max_age_s: float = Field(0.25, gt=0, le=5)  # of the frame behind a command, and of the joint state
    resume_within_s: NonNegativeFloat = 1.0  # a longer gap in the plans ends the task
    stop_burst_s: float = Field(0.3, gt=0, le=2)
    agent: dict[str, Any] = Field({})  # agent settings that suit this robot, laid over the model's

    @property
    def fixed_cameras(self) -> dict[str, Camera]:
        """Those that a model uses."""
        return {name: camera for name, camera in self.cameras.items() if camera.fixed}

    @property
    def camera(self) -> Camera:
        """The first fixed camera. Its frames set the pace."""
        return next(iter(self.fixed_cameras.values()))

    @property
    def joints(self) -> tuple[str, ...]:
        """The joints of a joint state, in order: the channels', then any others that move the hand."""
        commanded = [axis.joint for axis in self.axes if axis.joint]
        moving = self.arm.kinematics().joints if self.arm and self.arm.urdf else ()
        return tuple(dict.fromkeys([*commanded, *moving]))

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

    @model_validator(mode="before")
    @classmethod
    def _one_camera(cls, values: Any) -> Any:
        """`camera` is short for `cameras` with one entry."""
        if not isinstance(values, dict) or "camera" not in values:
            return values
        if "cameras" in values:
            raise ValueError("give 'camera' or 'cameras', not both")
        others = {key: value for key, value in values.items() if key != "camera"}
        return others | {"cameras": {"camera": values["camera"] or {}}}

    @model_validator(mode="after")
    def _consistent(self) -> "Robot":
        if not self.fixed_cameras:
            raise ValueError("at least one of the 'cameras' must be fixed")
        if len({camera.topic for camera in self.cameras.values()}) < len(self.cameras):
            raise ValueError("each of the 'cameras' needs a 'topic' of its own")
        if len({axis.name for axis in self.axes}) < len(self.axes):
            raise ValueError("each channel needs a 'name' of its own")
        if len({command.topic for command in self.commands}) < len(self.commands):
            raise ValueError("each of the 'commands' needs a 'topic' of its own")
        if any(camera.delay_s >= self.max_age_s for camera in self.fixed_cameras.values()):
            raise ValueError("'max_age_s' must be above the camera's 'delay_s', or every frame is too old")
        if any(self.rate_hz * (command.driver_timeout_s or math.inf) < 2 for command in self.commands):
            raise ValueError("'rate_hz' must give at least two commands in each 'driver_timeout_s'")
        if self.arm:
            check_channels(self.arm, self.commands)
        return self

    def needs_clock(self, command: Command) -> bool:
        """Whether its stamps must be the robot's time, as for MoveIt Servo. A base takes a zero stamp for "now"."""
        if command.type != "TwistStamped" or command.stamp != "auto":
            return command.type == "TwistStamped" and command.stamp == "robot"
        moves_a_hand = bool(self.arm) or any(axis.field not in BASE_FIELDS for axis in command.channels)
        return moves_a_hand or "servo" in command.topic or "delta_twist" in command.topic

    def with_urdf(self, urdf: str) -> "Robot":
        """This robot with the text of its URDF, which must hold its tool frame and fit its channels."""
        assert self.arm
        arm = self.arm.model_copy(update={"urdf": urdf})
        check_urdf(arm.kinematics(), self.commands)
        return self.model_copy(update={"arm": arm})

    def fitted(self, recorded: "Robot | None", workspace: Box | None) -> "Robot":
        """This robot with what a model knows of it: the URDF that it was calibrated on, and where the hand went."""
        if not recorded or not recorded.arm:
            return self
        if not self.arm or (self.arm.tool_frame, self.arm.uses_pose) != (
            recorded.arm.tool_frame,
            recorded.arm.uses_pose,
        ):
            raise InputError("the model was recorded with another 'arm' section: use the robot file of its recording")
        arm = self.arm.model_copy(update={"urdf": recorded.arm.urdf, "workspace": self.arm.workspace or workspace})
        fitted = self.model_copy(update={"arm": arm})
        return fitted.with_urdf(arm.urdf) if arm.urdf else fitted

    def check_model(self, spec: ActionSpec) -> None:
        """Refuse a model that learned other actions. The robot's limits may differ: the guard applies them."""
        if (learned := spec.summary) != (taken := self.action.summary):
            raise InputError(
                f"the model learned {learned}, but the robot file has {taken}: "
                "use the robot file that its data was recorded with, or train a model for this robot"
            )


def load_robot(path: str | Path) -> Robot:
    """Read a robot file, and the URDF file that it names."""
    path = Path(path).expanduser()
    robot = load_versioned(Robot, path, FORMAT_VERSION, stored=False)
    if not robot.arm or not robot.arm.urdf:
        return robot
    if robot.arm.urdf.lstrip().startswith("<"):
        return robot.with_urdf(robot.arm.urdf)
    return robot.with_urdf(read_urdf(path.parent / Path(robot.arm.urdf).expanduser()))

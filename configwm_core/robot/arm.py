"""The robot file's `arm` section: how the robot knows where its hand is, and where that may go."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, model_validator

from configwm_core.errors import InputError
from configwm_core.settings import Settings

if TYPE_CHECKING:
    from configwm_core.robot.kinematics import Kinematics

Topic = Annotated[str, Field(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$", max_length=200)]
Point = tuple[float, float, float]  # metres in the robot's base frame, with z up
MAX_URDF_BYTES = 4_000_000


class Box(Settings):
    low: Point
    high: Point

    @model_validator(mode="after")
    def _ordered(self) -> "Box":
        if any(low >= high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("'low' must be below 'high' in x, y and z")
        return self


class Arm(Settings):
    """The hand's pose comes from a URDF and joint states, or from a pose topic."""

    never_blank = ("workspace",)

    tool_frame: str | None = None  # the URDF's link at the fingertips
    urdf: str | None = None  # a file beside the robot file; once loaded, its text
    description_topic: Topic = "/robot_description"  # where the recorder finds the URDF if there is no file
    pose_topic: Topic | None = None  # geometry_msgs/PoseStamped
    workspace: Box | None = None  # of the tool frame; by default, where it went in the model's recording
    max_speed: float = Field(0.25, gt=0, le=2)  # of the tool frame, in metres a second
    park: Point | None = None  # where the hand waits to clear the view; by default training chooses

    @property
    def uses_pose(self) -> bool:
        return self.pose_topic is not None

    @model_validator(mode="after")
    def _one_source(self) -> "Arm":
        if self.uses_pose == bool(self.tool_frame) or (self.uses_pose and self.urdf):
            raise ValueError("give either 'tool_frame', for a URDF, or 'pose_topic'")
        return self

    def kinematics(self) -> "Kinematics":
        """A new one each time, so that no two threads share it."""
        from configwm_core.robot.kinematics import Kinematics  # only arms need Pinocchio

        if not self.urdf or not self.tool_frame:
            raise InputError(f"the arm's URDF is not known: give 'urdf', or record with {self.description_topic} up")
        return Kinematics(self.urdf, self.tool_frame)


def read_urdf(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_URDF_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_URDF_BYTES} bytes")
        return path.read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the URDF {path}: {error}") from None

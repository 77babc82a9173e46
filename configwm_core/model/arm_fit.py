"""arm.json: what training has fitted of an arm, its cameras, its objects and its moves. Lengths are in metres."""

from pathlib import Path

from pydantic import PositiveFloat

from configwm_core.model.manifest import FIT, FORMAT_VERSION
from configwm_core.robot.arm import Point
from configwm_core.settings import Settings, load_versioned

Row = tuple[float, float, float, float]


class HandFit(Settings):
    """Directions and `point` are in the tool frame."""

    joint_offsets: dict[str, float]  # added to the measured angles
    point: Point  # the centre of a held object; "the hand" is this point
    down: Point  # what points down in a grasp
    closing: Point  # along which the fingers close; its heading is the hand's yaw


class GripFit(Settings):
    """In the units of the gripper's joint."""

    open: float
    closed: float  # the command that holds an object
    widest: float  # measured with an object in the fingers
    empty: float  # measured past this, the fingers have closed on nothing

    def closure(self, grip: float) -> float:
        """0 when open, and 1 when closed."""
        return (grip - self.open) / (self.closed - self.open)


class Shape(Settings):
    width: PositiveFloat
    height: PositiveFloat
    movable: bool  # it was moved in the recording, or is no larger than one that was


class SkillFit(Settings):
    """The recorded moves, averaged in the frame of the object that was moved."""

    approach: Point  # the open hand from the object's centre: along the fingers' closing, across it, and up
    speed: PositiveFloat
    descent_speed: PositiveFloat  # onto the object, and with it onto its place
    turn_rate: PositiveFloat
    yaw: float  # the hand's usual yaw, less its bearing from the base
    yaw_range: float  # to each side of that
    inner_radius: float  # the hand stays this far from the base's axis


class ArmFit(Settings):
    format_version: int = FORMAT_VERSION
    cameras: dict[str, tuple[Row, Row, Row]]  # projections from the base frame into the cropped picture
    table: float  # its height
    hand: HandFit
    grip: GripFit
    shapes: dict[str, Shape]
    skill: SkillFit
    response: tuple[Row, ...]  # the hand's motion in x, y, z and yaw, 0, 1, 2... steps after a unit command
    arm_radius: PositiveFloat  # this near to a line of sight, the arm may hide what is behind it
    views: tuple[Point, ...]  # places of the hand that clear the view; the second shows what the first hides
    spots: tuple[tuple[float, float], ...]  # on the table, among the places where objects have stood


def read_fit(folder: Path) -> ArmFit:
    return load_versioned(ArmFit, folder / FIT, FORMAT_VERSION)

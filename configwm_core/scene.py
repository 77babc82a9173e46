"""What the robot senses, and what perception makes of it."""

from dataclasses import dataclass
from typing import Literal

from configwm_core.arrays import Array, Image


@dataclass(frozen=True)
class Frame:
    """A camera's cropped picture, as it would have looked in the recording."""

    image: Image  # of any size
    pixels: Image  # the model's square of it
    is_doubtful: bool = False  # most landmarks do not show, which a robot in front of them would also explain
    gain: Array | None = None  # (3,) that was undone, if the light is not the recording's


@dataclass(frozen=True)
class Observation:
    frames: dict[str, Frame]  # by camera; the first camera comes first
    joints: Array | None  # (J,) in the order of `Robot.joints`
    pose: Array | None  # (7,) from the pose topic
    elapsed_s: float  # since the observation before
    applied: Array  # (A,) obeyed in that time
    delay_s: float  # until a plan can start
    meanwhile: Array  # (any, A) obeyed in that time


@dataclass(frozen=True)
class Entity:
    """An object. A model that knows no table has a single one, whose pose is its whole state."""

    name: str
    pose: Array  # x, y and z of its centre; z is 0 for a pusher
    std: float = 0.0  # expected error of the pose
    width: float = 0.0
    height: float = 0.0
    seen: bool = True  # in this frame
    held: bool = False
    yaw: float = 0.0  # only a pusher's model measures it

    @property
    def top(self) -> float:
        return float(self.pose[2] + self.height / 2)


@dataclass(frozen=True)
class Scene:
    objects: dict[str, Entity]
    lost: str = ""  # why the cameras do not show what the task needs
    surprise: str = ""  # what went against the model's prediction


Action = Literal["grasp", "carry", "release", "push"]


@dataclass(frozen=True)
class Intent:
    """What the robot is doing to one object, and where the model expects that to leave it."""

    number: int  # counts a task's attempts to pick and place, or its strokes
    action: Action
    expected: Entity
    hand: Array  # (3,) where the hand or the pusher is now


@dataclass(frozen=True)
class Overlay:
    """What to draw on the first camera's cropped picture, with x and y from -1 to 1."""

    attention: Array  # (rows, columns) from 0 to 1
    paths: list[Array]  # each (T, 2)
    targets: Array  # (N, 2) aimed at on the way
    goals: Array  # (N, 2)

"""push.json: what training has fitted of a robot that pushes things about a table.

Lengths are in the table's plane, where a velocity action moves the robot by its own value in one step, and a change
of a position action by that change.
"""

import math
from pathlib import Path

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from configwm_core.arrays import Array
from configwm_core.model.manifest import FORMAT_VERSION, PUSH_FIT
from configwm_core.settings import Settings, load_versioned

Pair = tuple[float, float]
Row = tuple[float, float, float]
NORMALS = np.exp(2j * np.pi * np.arange(8) / 8)  # of the sides of a region, outwards


class Contact(Settings):
    """Quasi-static pushing with an ellipsoidal limit surface."""

    standoff: PositiveFloat  # of the robot's centre from the outline when they touch
    inertia: PositiveFloat  # a length: the larger it is, the less the object turns
    friction: NonNegativeFloat  # between the two
    centre: Pair = (0, 0)  # of the table's friction, from the centroid


class Shape(Settings):
    outline: tuple[Pair, ...]  # in the object's frame, from its centroid
    radius: PositiveFloat  # of gyration
    symmetry: NonNegativeInt  # it looks the same this many times in a turn; 0 if it is round
    contact: Contact


class Servo(Settings):
    """The robot follows its commands with a first-order lag."""

    takes_positions: bool
    lag: PositiveFloat  # in steps

    def lead(self, lead: Array | complex, driven: Array | complex, steps: float) -> Array | complex:
        """How far the robot is behind its commands, after they have taken it `driven` further in that time."""
        decay = math.exp(-steps / self.lag)
        return decay * lead + driven * (decay if self.takes_positions else self.lag * (1 - decay) / steps)


class PushFit(Settings):
    format_version: int = FORMAT_VERSION
    plane: tuple[Row, Row, Row]  # the homography from the cropped picture, -1 to 1
    metres: PositiveFloat | None  # in one unit of the plane
    servo: Servo
    parallax: Pair  # from where the robot seems to be, among objects of another height, to where it is
    speed: PositiveFloat  # in a step, when it touches nothing
    push_speed: PositiveFloat
    reach: tuple[float, ...]  # how far the robot's centre has been along each of `NORMALS`
    bounds: tuple[float, ...]  # and how far an object may stick out
    shapes: tuple[Shape, ...]
    objects: dict[str, NonNegativeInt]  # the shape of each


def to_plane(plane: Array, points: Array) -> Array:
    """Complex places of `points` (..., 2) under a homography."""
    mapped = points @ plane[:, :2].T + plane[:, 2]
    return (mapped[..., 0] + 1j * mapped[..., 1]) / mapped[..., 2]


def to_pairs(places: Array | complex) -> Array:
    array = np.asarray(places)
    return np.stack([array.real, array.imag], -1)


def read_push_fit(folder: Path) -> PushFit:
    return load_versioned(PushFit, folder / PUSH_FIT, FORMAT_VERSION)

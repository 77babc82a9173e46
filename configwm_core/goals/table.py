"""What a family of models must know of its table, for clauses to become terms."""

from typing import Protocol

from configwm_core.arrays import Array
from configwm_core.goals.terms import At
from configwm_core.scene import Entity


class Table(Protocol):
    """Places are x and y on the table, in the units of the scene's poses, which are the same along x and y."""

    metres: float | None  # in one such unit, if the model has a scale
    can_lift: bool  # and so put one object on or in another
    can_turn: bool
    room: float  # that the tool needs between two objects
    outline: Array  # (N, 2) corners of the convex region to which objects can be brought however they are turned
    overhang: float  # by which a place that is given, and not chosen, may lie outside that

    def project(self, places: Array) -> Array:
        """Where places (N, 2) show in the first camera's cropped picture, from -1 to 1."""
        ...

    def unproject(self, point: Array, camera: str) -> Array:
        """The place (2,) that a point of a camera's cropped picture shows."""
        ...

    def locate(self, position: Array) -> Array | None:
        """The place (2,) below a position (3,) in metres in the robot's base frame, if the model knows that frame."""
        ...

    def gaps(self, entity: Entity, places: Array, other: Entity) -> Array:
        """(N,) from the outline of `other` to that of `entity` at each of `places`. Not positive if they touch."""
        ...

    def term(self, entity: Entity, place: Array, base: Entity | None = None, turn: float = 0.0) -> At:
        """`entity` at `place`, on the table or on or in `base`, and turned anticlockwise as the picture shows it."""
        ...

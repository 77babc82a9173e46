"""What a task asks for, as typed fields. Words, a click and the ReachGoal action all become clauses."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, model_validator

from configwm_core.errors import InputError
from configwm_core.settings import Settings

# fmt: off
Relation = Literal[
    "shown",  # where the goal image shows them, or the saved goal `goal`
    "on", "in", "next_to", "left_of", "right_of", "in_front_of", "behind",  # one reference
    "between",  # two references
    "left", "right", "front", "back",  # by `distance_m`
    "turn",  # by `angle_rad`
    "middle", "front_left", "front_right", "back_left", "back_right",  # of the workspace
    "at",  # `pixel` or `position`
    "swap", "stack", "line_up",  # several objects; a stack is named from the bottom, and a line from the left
]
# fmt: on
SIDES = ("left_of", "right_of", "in_front_of", "behind")
DIRECTIONS = ("left", "right", "front", "back")
REGIONS = ("middle", "front_left", "front_right", "back_left", "back_right")
LIFTING = ("on", "in", "stack")
REFERENCES = {**dict.fromkeys(("on", "in", "next_to", *SIDES), 1), "between": 2}
OWNERS = {
    "distance_m": DIRECTIONS,
    "angle_rad": ("turn",),
    **dict.fromkeys(("pixel", "camera", "position"), ("at",)),
    "goal": ("shown",),
}
MAX_CLAUSES = 32

Name = Annotated[str, Field(max_length=200)]
Pixels = Annotated[float, Field(ge=0, le=100_000)]
Metres = Annotated[float, Field(ge=-100, le=100)]


class Point(Settings):
    """A click. It has either a pixel or a position."""

    pixel: tuple[Pixels, Pixels] | None = None  # x and y in the uncropped frames of `camera`
    camera: Name = ""  # by default the first
    position: tuple[Metres, Metres, Metres] | None = None  # in the robot's base frame; the height is not used

    @model_validator(mode="after")
    def _check(self) -> "Point":
        if (self.pixel is None) == (self.position is None) or (self.camera and self.pixel is None):
            raise ValueError("give either a 'pixel', with its 'camera' if that is not the first, or a 'position'")
        return self


class Clause(Settings):
    """Directions are those of the first camera's picture: the front is its lower edge."""

    objects: tuple[Name, ...] = Field((), max_length=32)  # to be moved; none means everything
    relation: Relation = "shown"
    references: tuple[Name, ...] = Field((), max_length=32)
    distance_m: float | None = Field(None, gt=0, le=100)
    angle_rad: float | None = Field(None, gt=-2 * math.pi, lt=2 * math.pi)  # anticlockwise
    pixel: tuple[Pixels, Pixels] | None = None  # these three are those of `Point`
    camera: Name = ""
    position: tuple[Metres, Metres, Metres] | None = None
    goal: Name = ""
    then: bool = False  # it begins once the clauses before it are done; otherwise it is to hold together with them

    @model_validator(mode="after")
    def _check_fields(self) -> "Clause":
        for field, owners in OWNERS.items():
            if getattr(self, field) not in (None, "") and self.relation not in owners:
                raise ValueError(f"'{field}' belongs to {', '.join(owners)}, and not to '{self.relation}'")
        if self.relation in DIRECTIONS and not self.distance_m:
            raise ValueError(f"'{self.relation}' needs a 'distance_m'")
        if self.relation == "turn" and not self.angle_rad:
            raise ValueError("'turn' needs an 'angle_rad' that is not zero")
        if (self.pixel and self.position) or (self.camera and not self.pixel):
            raise ValueError("give either a 'pixel', with its 'camera' if that is not the first, or a 'position'")
        return self

    @model_validator(mode="after")
    def _check_names(self) -> "Clause":
        relation, count, names = self.relation, len(self.objects), self.objects + self.references
        if len(self.references) != (wanted := REFERENCES.get(relation, 0)):
            taken = ("no references", "one reference", "two references")[wanted]
            raise ValueError(f"'{relation}' takes {taken}, not {len(self.references)}")
        if relation == "at" and count != 1:
            raise ValueError("a point takes one object")
        if relation == "swap" and count != 2:
            raise ValueError("a swap takes two objects")
        if relation in ("stack", "line_up") and count == 1:
            raise ValueError("a stack or a line takes two or more objects")
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"'{twice[0]}' is named twice in one clause")
        return self

    @property
    def needs_image(self) -> bool:
        return self.relation == "shown" and not self.goal

    @property
    def needs_point(self) -> bool:
        """As in "put the red cube there"."""
        return self.relation == "at" and not self.pixel and not self.position


def needs_image(clauses: Sequence[Clause]) -> bool:
    """Whether `Agent.set_task` needs a goal image, if it is given no point."""
    return any(clause.needs_image for clause in clauses)


def needs_point(clauses: Sequence[Clause]) -> bool:
    """Whether `Agent.set_task` needs `at`."""
    return any(clause.needs_point for clause in clauses)


def takes_point(clauses: Sequence[Clause]) -> bool:
    """Whether `Agent.set_task` accepts `at`: a clause needs it, or the task is only the name of one object."""
    return needs_point(clauses) or (len(clauses) == 1 and clauses[0].needs_image and len(clauses[0].objects) == 1)


def with_point(clauses: Sequence[Clause], point: Point) -> tuple[Clause, ...]:
    if not takes_point(clauses):
        raise InputError("this task has no use for a point: name one object, as in 'put the red cube there'")
    is_plain, fields = not needs_point(clauses), {"relation": "at", **point.model_dump()}
    return tuple(clause.model_copy(update=fields) if clause.needs_point or is_plain else clause for clause in clauses)

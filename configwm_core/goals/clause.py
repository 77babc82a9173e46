"""What a task asks for, as typed fields. Words, a click and the ReachGoal action all become clauses."""

from typing import Literal

from pydantic import Field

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


class Clause(Settings):
    """Directions are those of the first camera's picture: the front is its lower edge."""

    objects: tuple[str, ...] = Field((), max_length=32)  # to be moved; none means everything
    relation: Relation = "shown"
    references: tuple[str, ...] = ()
    distance_m: float | None = None
    angle_rad: float | None = None  # anticlockwise
    pixel: tuple[float, float] | None = None  # x and y in the uncropped frames of `camera`
    camera: str = ""  # by default the first
    position: tuple[float, float, float] | None = None  # metres in the robot's base frame
    goal: str = ""
    then: bool = False  # it begins once the clauses before it are done; otherwise it is to hold together with them

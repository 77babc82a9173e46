"""What the agent hands to a family of models, and how the family declines."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from configwm_core.arrays import Array
from configwm_core.goals.clause import Clause
from configwm_core.goals.table import Table
from configwm_core.goals.terms import Goal
from configwm_core.scene import Frame, Scene
from configwm_core.status import Status

# A goal that is chosen once the robot has looked: from the scene, the table and the objects that never move.
Chooser = Callable[[Scene, Table, Collection[str]], Goal]


class Refusal(Exception):
    """A task that was understood cannot be done. Raised when it begins or in a step, this ends it with that status."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class Request:
    clauses: tuple[Clause, ...]  # with the model's own names for objects and cameras
    pictures: Mapping[str, dict[str, Frame]]  # those needed, by `Clause.goal` and camera; "" is the goal image
    # Where a pixel of a camera lies in its `Frame`, from -1 to 1. It is known from the first step on.
    to_frame: Callable[[tuple[float, float], str], Array]
    text: str = ""  # the query, if it came in words
    choose: Chooser | None = None  # in place of clauses

    @property
    def stages(self) -> list[list[Clause]]:
        """The runs of clauses that are to hold together."""
        stages: list[list[Clause]] = []
        for clause in self.clauses:
            if clause.then or not stages:
                stages.append([])
            stages[-1].append(clause)
        return stages or [[]]

    @property
    def is_plain(self) -> bool:
        """Whether it only names objects of the goal image."""
        return len(self.clauses) == 1 and self.clauses[0].needs_image


def picture_name(goal: str) -> str:
    return f"the saved goal '{goal}'" if goal else "the goal image"

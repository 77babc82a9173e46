"""What the agent and the monitor ask of a task under way, and of the family of models that made it."""

from typing import Protocol

import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals.request import Request
from configwm_core.goals.terms import Goal
from configwm_core.scene import Frame, Intent, Observation, Overlay, Scene


class Task(Protocol):
    """`goals.agenda.Agenda` gives the goals. `observe`, `has_arrived` and `act` may raise `Refusal`."""

    goal: Goal  # of the present stage
    activity: str  # what it is doing, in words; the monitor adds what was asked
    obstacle: str  # why it cannot go on, once it has given up
    moves: int  # begun so far; progress is counted anew in each
    remaining: float | None  # how much of the present move is left, if that is known

    @property
    def move(self) -> tuple[int, int]:
        """Which move of an object is under way, and of how many."""
        ...

    @property
    def intent(self) -> Intent | None:
        """Of the grasp, carry or stroke that is under way."""
        ...

    def observe(self, observation: Observation) -> Scene: ...

    def has_arrived(self, scene: Scene, elapsed_s: float, idle_s: float, was_resting: bool) -> bool:
        """Whether to stand still and confirm the goal. `idle_s` is the time without progress."""
        ...

    def act(self, scene: Scene) -> tuple[Array | None, bool]:
        """Actions (T, A) from now on, or None to rest; and whether they come from a new decision."""
        ...

    def pause(self) -> None:
        """Called in place of `act` while the robot stands still."""
        ...

    def overlay(self) -> Overlay: ...

    def close(self) -> None:
        """Called once it is replaced. A motion refers to its task, so frames would wait for the garbage collector."""
        ...


class Family(Protocol):
    def begin(self, request: Request, rng: np.random.Generator) -> Task:
        """Raises `UnknownQuery` or `Refusal`."""
        ...

    def encode(self, frame: Frame, query: str) -> Array: ...

    def look(self, frames: dict[str, Frame]) -> Scene:
        """The objects that these frames show on the table, if the model knows one."""
        ...

    def warm_up(self) -> None:
        """Do the work of one frame, on a blank picture."""
        ...

"""The newest click, for as long as it stands in for the goal image."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from configwm_core.errors import InputError
from configwm_core.goals.clause import Clause, Point, needs_point, takes_point

FRESH_S = 60.0  # a point that no query has taken by then may have been forgotten by whoever clicked


@dataclass(frozen=True)
class Click:
    point: Point | None  # none if it was refused
    refusal: str = ""
    at: float = field(default_factory=time.monotonic)


class GoalPoint:
    """A click that was refused or has lapsed stands in too, so that no query goes to the goal it was to replace."""

    def __init__(self) -> None:
        self._click: Click | None = None
        self._taker: Sequence[Clause] = ()  # the task that has it, and gets it again if it is repeated

    def set(self, click: Click | None) -> None:
        self._click, self._taker = click, ()

    def offered(self, now: float) -> Point | None:
        """The point that the next query for one object would take."""
        return self._click.point if self._click and not self._taker and not self._problem(now) else None

    def note(self, now: float) -> str:
        """What there is to know of a click that no task has taken."""
        if point := self.offered(now):
            return f"a point is set at {_in_words(point)}: ask for one object within {FRESH_S:g} s"
        return self._problem(now)

    def serves(self, clauses: Sequence[Clause]) -> bool:
        return bool(self._click) and takes_point(clauses) and self._taker in ((), clauses)

    def take(self, clauses: Sequence[Clause], now: float) -> Point | None:
        """The point for a task that is about to begin. Only a point that is still on offer outlasts another task."""
        if self._click and self.serves(clauses):
            if problem := self._problem(now):
                raise InputError(f"{problem}. Click again or send a goal image, and then ask again")
            self._taker = clauses
            return self._click.point
        if needs_point(clauses):
            raise InputError("this task needs a point: click first, and then ask again")
        if not self.offered(now):
            self.set(None)
        return None

    def _problem(self, now: float) -> str:
        if not self._click or self._taker:
            return ""
        if not self._click.point:
            return f"the click was refused: {self._click.refusal}"
        return f"the point has lapsed, {FRESH_S:g} s after its click" if now > self._click.at + FRESH_S else ""


def _in_words(point: Point) -> str:
    if point.position:
        return f"({point.position[0]:.3f}, {point.position[1]:.3f}) m"
    assert point.pixel
    return f"the pixel ({point.pixel[0]:.0f}, {point.pixel[1]:.0f})"

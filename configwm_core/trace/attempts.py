"""A run as the robot's attempts: each pick and place, or each stroke, with what was expected and what came of it."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from configwm_core.trace.format import Doing, Step, Thing

Result = Literal["done", "missed", "dropped", "short", "misplaced", "unmoved", "unfinished"]
FAILURES = ("missed", "dropped", "short", "misplaced", "unmoved")
# In widths of the object:
LIFTED = 0.15  # an object that is lost lower than this was never in the hand's grip
SHORT, ASTRAY = 0.6, 0.25  # from its place: when it is let go, and afterwards
LEAST_STROKE = 0.1  # the outcome of a smaller one is lost in the noise
UNMOVED = 0.25  # of the expected motion
SETTLE_S = 0.4  # after a stroke, until the frames show where it has left the object


@dataclass(frozen=True)
class Attempt:
    doing: Doing  # as it ended
    first: int  # the number of its first step
    ended: int  # of the step that showed its result
    judged: int  # of the step at which the object's place afterwards is taken
    result: Result
    before: Thing
    after: Thing
    is_seen: bool  # or else `after` is only what the model believes
    error: float  # from the expected place to `after`, in the scene's units

    @property
    def name(self) -> str:
        return self.doing.name


def attempts_of(steps: list[Step]) -> list[Attempt]:
    spans, times = list(_spans(steps)), [step.time_s for step in steps]
    attempts = []
    for (first, last), (following, _) in zip(spans, [*spans[1:], (len(steps), 0)], strict=False):
        doing, ended = steps[last].doing, min(last + 1, len(steps) - 1)
        assert doing
        until = bisect_right(times, times[ended] + SETTLE_S) if doing.action == "push" else following
        if known := [index for index in range(first, max(until, ended + 1)) if doing.name in steps[index].objects]:
            attempts.append(_attempt(steps, doing, known, ended))
    return attempts


def _attempt(steps: list[Step], doing: Doing, known: list[int], ended: int) -> Attempt:
    """`known` are the steps whose scene has the object, from the attempt's first until its outcome is clear."""
    first, judged, name = known[0], known[-1], doing.name
    before, after, target = steps[first].objects[name], steps[judged].objects[name], steps[judged].targets.get(name)
    if ((going_on := steps[ended].doing) and going_on.number == doing.number) or not steps[ended].objects:
        result: Result = "unfinished"
    elif doing.action == "push":
        result = _pushed(doing, before, after)
    else:
        is_at_goal = target is not None and target.error is not None and target.error < 1
        result = _carried(steps[first : ended + 1], doing, before, after, is_at_goal)
    is_seen = any(steps[index].objects[name].seen for index in known if index >= ended)
    return Attempt(doing, first, ended, judged, result, before, after, is_seen, math.dist(doing.pose, after.pose))


def _spans(steps: list[Step]) -> Iterator[tuple[int, int]]:
    """The first and the last step of each attempt."""
    numbered = groupby(range(len(steps)), lambda index: (doing := steps[index].doing) and doing.number)
    for number, group in numbered:
        if number is not None:
            indices = list(group)
            yield indices[0], indices[-1]


def _carried(steps: list[Step], doing: Doing, before: Thing, after: Thing, is_at_goal: bool) -> Result:
    """`steps` are those of the attempt, and the one after it."""
    held = [it for step in steps if (it := step.objects.get(doing.name)) and it.held]
    if not held:
        return "missed"
    if doing.action == "release":
        if math.dist(held[-1].pose[:2], doing.pose[:2]) > SHORT * before.width:
            return "short"
        is_astray = math.dist(after.pose[:2], doing.pose[:2]) > ASTRAY * before.width
        return "misplaced" if is_astray and not is_at_goal else "done"
    if (last := steps[-1].objects.get(doing.name)) and last.held:
        return "unfinished"  # its place was taken
    was_lifted = before.held or max(it.pose[2] for it in held) > before.pose[2] + LIFTED * before.width
    return "dropped" if was_lifted else "missed"


def _pushed(doing: Doing, before: Thing, after: Thing) -> Result:
    expected, moved = math.dist(doing.pose, before.pose), math.dist(after.pose, before.pose)
    return "unmoved" if expected > LEAST_STROKE * before.width and moved < UNMOVED * expected else "done"

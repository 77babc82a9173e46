"""What went wrong in a run, in one sentence. A failed attempt that led to the end counts before the end itself."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum

from configwm_core.status import Status
from configwm_core.trace.attempts import FAILURES, Attempt
from configwm_core.trace.format import Outcome
from configwm_core.trace.reading import Trace

STUCK_AFTER, STUCK_WITHIN = 3, 5  # strokes that move nothing, of the last ones


class Cause(str, Enum):
    NONE = "none"
    MISSED_GRASP = "missed_grasp"
    DROPPED = "dropped_object"
    MISPLACED = "misplaced_object"
    STUCK = "stuck_object"
    HIDDEN = "hidden_object"
    LOOKALIKE = "lookalike"
    OUT_OF_REACH = "out_of_reach"
    IN_THE_WAY = "in_the_way"
    DISTURBED = "disturbed"
    CAMERA = "camera"
    ROBOT = "robot"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    OTHER = "other"

    def __str__(self) -> str:
        return self.value


# What the planner's own reasons mean. The first that matches counts.
PATTERNS = {
    Cause.CAMERA: r"camera( '\w+')? (has moved|may have moved|is frozen)|camera frames|taken .* apart",
    Cause.OUT_OF_REACH: r"outside the workspace|outside what the model sees|not high enough",
    Cause.IN_THE_WAY: r"not part of the task|no room|no free (spot|place)|fingers do not fit",
    Cause.DISTURBED: r"was moved during|did not stay in place",
    Cause.ROBOT: r"wired|robot's channels|as it is told|no fresh|no command comes back",
    Cause.LOOKALIKE: r"two objects that fit",
    Cause.HIDDEN: r"(camera|image|goal '.*') does not show (?!where|the learned|the scene)|hides",
}
OPENINGS = {
    Cause.CAMERA: "The camera failed or was moved{when}",
    Cause.OUT_OF_REACH: "The {subject} is out of reach",
    Cause.IN_THE_WAY: "Something is in the way",
    Cause.DISTURBED: "Another object was moved",
    Cause.ROBOT: "The robot did not obey or answer{when}",
    Cause.LOOKALIKE: "Two objects look alike",
    Cause.HIDDEN: "An object was hidden or gone{when}",
    Cause.CANCELLED: "The task was cancelled{when}",
    Cause.OTHER: "The task ended as {status}{when}",
}
CAUSES = {
    "missed": Cause.MISSED_GRASP,
    "dropped": Cause.DROPPED,
    "short": Cause.OUT_OF_REACH,
    "misplaced": Cause.MISPLACED,
    "unmoved": Cause.STUCK,
}


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    sentence: str
    time_s: float | None = None  # when it first went wrong


def diagnose(trace: Trace, attempts: list[Attempt]) -> Diagnosis:
    outcome = trace.outcome
    if outcome and outcome.status is Status.REACHED:
        return _reached(trace, attempts)
    ending = _ending(trace, outcome)
    failures = _last_failures(attempts)
    if not failures or not _explains(trace, failures, ending.cause):
        return ending
    time_s = trace.steps[failures[0].ended].time_s
    often = {1: "", 2: "twice, first "}.get(len(failures), f"{len(failures)} times, first ")
    when = f"{often}at {time_s:.1f} s"
    sentence = _failure(trace, failures[-1], when)
    if outcome and ending.cause in (Cause.HIDDEN, Cause.OUT_OF_REACH, Cause.IN_THE_WAY):
        sentence += f"; in the end, {_last_words(trace, outcome)[0]}"
    return Diagnosis(CAUSES[failures[-1].result], f"{sentence}.", time_s)


def length(trace: Trace, distance: float, width: float) -> str:
    """`width` is the object's, for a model that has no scale."""
    metres = trace.header.layout.metres if trace.header.layout else None
    return f"{distance * metres * 1e3:.0f} mm" if metres else f"{distance / (width or 1):.1f} widths"


def _reached(trace: Trace, attempts: list[Attempt]) -> Diagnosis:
    counts = Counter[str](attempt.result for attempt in attempts)
    slips = [
        f"{counts[result]} {noun}{'s' * (counts[result] > 1)}"
        for result, noun in (("missed", "missed grasp"), ("dropped", "drop"))
        if counts[result]
    ]
    took = f" after {trace.steps[-1].time_s:.1f} s" if trace.steps else ""
    if slips:
        return Diagnosis(Cause.NONE, f"The goal was reached{took}, despite {' and '.join(slips)}.")
    return Diagnosis(Cause.NONE, f"Nothing went wrong: the goal was reached{took}.")


def _ending(trace: Trace, outcome: Outcome | None) -> Diagnosis:
    """By the last words alone."""
    if not outcome:
        end_s = trace.steps[-1].time_s
        sentence = (
            f"The run breaks off at {end_s:.1f} s: it is still going on, the planner was killed, or it is damaged."
        )
        return Diagnosis(Cause.INTERRUPTED, sentence, end_s)
    reason, time_s = _last_words(trace, outcome)
    by_status = {Status.CANCELLED: Cause.CANCELLED, Status.TARGET_LOST: Cause.HIDDEN}.get(outcome.status, Cause.OTHER)
    cause = next((cause for cause, pattern in PATTERNS.items() if re.search(pattern, reason)), by_status)
    if cause is Cause.HIDDEN:
        time_s = _hidden_since(trace, reason) or time_s
    when = f" at {time_s:.1f} s" if time_s else " at the start"
    subject = "object" if "lies outside" in reason and not re.search(r"'s goal|the place for", reason) else "goal"
    return Diagnosis(
        cause, f"{OPENINGS[cause].format(when=when, subject=subject, status=outcome.status)}: {reason}.", time_s
    )


def _hidden_since(trace: Trace, reason: str) -> float | None:
    """When an object that the reason names was last seen."""
    sightings = (
        step.time_s for step in trace.steps for name, it in step.objects.items() if it.seen and f"the {name}" in reason
    )
    return max(sightings, default=None)


def _last_words(trace: Trace, outcome: Outcome) -> tuple[str, float | None]:
    """Why the task ended, and since when. One that ran out of time or was cancelled while it was lost, was lost."""
    steps = [step for step in trace.steps if step.status is not Status.TIMED_OUT]
    if not steps:
        return outcome.reason, None
    if steps[-1].status is not Status.TARGET_LOST or outcome.status is Status.FAULT:
        return outcome.reason, trace.steps[-1].time_s
    found = max((index for index, step in enumerate(steps) if step.status is not Status.TARGET_LOST), default=-1)
    return steps[-1].reason, steps[found + 1].time_s


def _last_failures(attempts: list[Attempt]) -> list[Attempt]:
    """The commonest way in which attempts failed on the object that failed last, unless it was put right since."""
    finished = [attempt for attempt in attempts if attempt.result != "unfinished"]
    if finished and finished[-1].doing.action == "push":
        unmoved = [attempt for attempt in finished[-STUCK_WITHIN:] if attempt.result == "unmoved"]
        names = {attempt.name for attempt in unmoved[-1:] if len(unmoved) >= STUCK_AFTER}
        return [attempt for attempt in finished if attempt.result == "unmoved" and attempt.name in names]
    latest = {attempt.name: attempt for attempt in finished}
    if not (failed := [attempt for attempt in latest.values() if attempt.result in FAILURES]):
        return []
    name = max(failed, key=lambda attempt: attempt.first).name
    failures = [attempt for attempt in finished if attempt.name == name and attempt.result in FAILURES]
    result = Counter(attempt.result for attempt in failures).most_common(1)[0][0]
    return [attempt for attempt in failures if attempt.result == result]


def _explains(trace: Trace, failures: list[Attempt], ending: Cause) -> bool:
    """Whether the failed attempts are why the run ended as it did."""
    last = failures[-1]
    if ending is Cause.HIDDEN and last.result == "missed" and len(failures) == 1:  # it may have been gone already
        return any((it := step.objects.get(last.name)) and it.seen for step in trace.steps[last.ended :])
    if ending in (Cause.ROBOT, Cause.CANCELLED):
        return len(failures) > 1
    is_fault = trace.outcome is not None and trace.outcome.status is Status.FAULT
    return not is_fault and ending not in (Cause.CAMERA, Cause.INTERRUPTED)


def _failure(trace: Trace, attempt: Attempt, when: str) -> str:
    name, before, doing = attempt.name, attempt.before, attempt.doing
    off = length(trace, attempt.error, before.width)
    if attempt.result == "missed":
        gap = math.dist(doing.hand, before.pose)
        if gap > before.width / 2:
            return f"The gripper missed the {name} {when}: the hand stopped {length(trace, gap, before.width)} away"
        return f"The gripper missed the {name} {when}: the hand got there, but took hold of nothing"
    if attempt.result == "dropped":
        return f"The {name} was dropped {when}: it slipped from the closed gripper, {off} from its place"
    if attempt.result == "short":
        return f"The goal is out of reach: the hand stopped short with the {name} {when}, and left it {off} away"
    if attempt.result == "misplaced":
        return (
            f"The {name} was put down beside its place {when}: it came to rest {off} from where the model expected it"
        )
    expected = length(trace, math.dist(doing.pose, before.pose), before.width)
    moved = length(trace, math.dist(attempt.after.pose, before.pose), before.width)
    return f"The {name} is stuck: it did not give way {when}; the last stroke moved it {moved}, not {expected}"

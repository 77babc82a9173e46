"""The one judge of a task: moving, reached, stalled, lost, surprised or out of time, and why."""

import numpy as np
from pydantic import PositiveFloat

from configwm_core.goals.request import Request
from configwm_core.goals.sentence import in_words, sentence
from configwm_core.planning.task import Task
from configwm_core.scene import Scene
from configwm_core.settings import Settings
from configwm_core.status import Status

GAIN = 0.95  # progress is an error this much below the best so far
SETBACK = 4  # an error this many times the best means a push, and progress counts from there


class ArrivalSettings(Settings):
    """An arm uses the first two. Tolerances are distances between states; a compact model's image is 2 wide."""

    confirm_s: PositiveFloat = 0.2  # at rest within the tolerance, before the goal counts as reached
    patience_s: PositiveFloat = 12.0  # without progress, before giving up
    object_tolerance: PositiveFloat = 0.04
    robot_tolerance: PositiveFloat | None = None  # null: only the object has to arrive
    leeway: PositiveFloat = 1.3  # in tolerances: once at rest, noise may carry the error this far
    polish_s: PositiveFloat = 0.6  # without progress, before a near miss is accepted
    near_miss: PositiveFloat = 1.4  # in tolerances
    obstructed_s: PositiveFloat = 3.0  # with the object in place and no progress, before the robot's place is ignored


class Monitor:
    def __init__(self, task: Task, request: Request, settings: ArrivalSettings, timeout_s: float) -> None:
        """Each stage of the request adds `timeout_s`."""
        self._task, self._settings, self._timeout_s = task, settings, timeout_s * len(request.stages)
        self._understood = _understood(request)
        self._age_s: float | None = None  # since the first frame
        self._idle_s = self._resting_s = 0.0
        self._moves, self._best, self._least_remaining = 0, np.inf, np.inf
        self.distance = np.nan  # to the goal, in tolerances
        self.resting = False  # the robot should stand still, to see whether it has arrived

    @property
    def activity(self) -> str:
        return ": ".join(filter(None, (self._understood, self._task.activity)))

    def judge(self, scene: Scene, elapsed_s: float) -> tuple[Status, str]:
        task = self._task
        self._age_s = 0.0 if self._age_s is None else self._age_s + elapsed_s
        if scene.surprise:
            return Status.FAULT, scene.surprise
        if not scene.lost:
            self._track_progress(scene, elapsed_s)
            was_resting, self.resting = self.resting, task.has_arrived(scene, elapsed_s, self._idle_s, self.resting)
            self._resting_s = self._resting_s + elapsed_s if self.resting and was_resting else 0
            names = list(task.goal.places)
            if self._resting_s > self._settings.confirm_s - 1e-6 and all(scene.objects[name].seen for name in names):
                return Status.REACHED, self._outcome(names)
        if self._age_s > self._timeout_s + 1e-6:
            return Status.TIMED_OUT, f"not there after {self._timeout_s:g} s"
        if scene.lost:
            return Status.TARGET_LOST, scene.lost
        if task.obstacle:
            return Status.STALLED, task.obstacle
        if self._idle_s > self._settings.patience_s and not self.resting:
            return Status.STALLED, f"no progress for {self._settings.patience_s:g} s"
        return Status.MOVING, self.activity

    def _outcome(self, names: list[str]) -> str:
        if self._understood:
            return f"{self._understood}: done"
        verb, pronoun = ("is", "it") if len(names) == 1 else ("are", "them")
        return f"{in_words(names)} {verb} where the goal image shows {pronoun}"

    def _track_progress(self, scene: Scene, elapsed_s: float) -> None:
        task = self._task
        self.distance = task.goal.error(scene)
        self._idle_s += elapsed_s
        if self.distance < GAIN * self._best:
            self._best, self._idle_s = self.distance, 0
        if self.distance > SETBACK * (self._best + 1) or task.moves != self._moves:
            self._best, self._least_remaining, self._moves = self.distance, np.inf, task.moves
        if task.remaining is not None and task.remaining < self._least_remaining:
            self._least_remaining, self._idle_s = task.remaining, 0


def _understood(request: Request) -> str:
    if request.choose:
        return "practising"
    return "" if request.is_plain else sentence(request.clauses)

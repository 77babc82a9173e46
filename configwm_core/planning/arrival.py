"""Deciding, from the model's own states, that the goal is reached or that nothing more is being gained."""

import numpy as np
from pydantic import PositiveFloat

from configwm_core.arrays import Array
from configwm_core.model.world_model import History
from configwm_core.planning.metric import roles
from configwm_core.planning.planner import Dynamics
from configwm_core.settings import Settings

COAST_STEPS = 2  # further ahead, the prediction's own drift would outweigh a fine tolerance
GAIN = 0.95  # progress is an error this much below the best so far
SETBACK = 4  # an error this many times the best means a push, and progress counts from there


class ArrivalSettings(Settings):
    """Tolerances are distances between states. For the compact model, 2 is the width of the image."""

    object_tolerance: PositiveFloat = 0.04
    robot_tolerance: PositiveFloat | None = None  # null: only the object has to arrive
    leeway: PositiveFloat = 1.3  # in tolerances: once at rest, noise may carry the error this far
    confirm_s: PositiveFloat = 0.2  # at rest within the tolerance, before the goal counts as reached
    polish_s: PositiveFloat = 0.6  # without progress, before a near miss is accepted
    near_miss: PositiveFloat = 1.4  # in tolerances
    obstructed_s: PositiveFloat = 3.0  # with the object in place and no progress, before the robot is let off
    patience_s: PositiveFloat = 12.0  # without progress, before giving up


class Arrival:
    def __init__(self, model: Dynamics, goal: Array, settings: ArrivalSettings) -> None:
        self._model, self._goal, self._settings = model, goal, settings
        self._is_object = roles(model.manifest.parts)
        self._scale = np.where(self._is_object, 1 / settings.object_tolerance, 1 / (settings.robot_tolerance or np.inf))
        self._best, self._fewest_steps = np.inf, np.inf
        self._idle_s = self._placed_s = self._resting_s = 0.0
        self.distance, self.resting = np.nan, False

    @property
    def reached(self) -> bool:
        return self._resting_s > self._settings.confirm_s - 1e-6

    @property
    def stalled(self) -> bool:
        return self._idle_s > self._settings.patience_s

    def update(self, history: History, steps: float, remaining: float | None) -> None:
        """`resting` becomes true while the robot should stand still to see whether it has arrived."""
        manifest = self._model.manifest
        self.distance = float(np.linalg.norm((history.states[-1] - self._goal) * self._scale))
        self._idle_s += (elapsed_s := steps * manifest.action.step_s)
        if self.distance < GAIN * self._best:
            self._best, self._idle_s = self.distance, 0
        if self.distance > SETBACK * (self._best + 1):
            self._best, self._fewest_steps = self.distance, np.inf
        if remaining is not None and remaining < self._fewest_steps:
            self._fewest_steps, self._idle_s = remaining, 0
        placed = (
            np.linalg.norm(((history.states[-1] - self._goal) * self._scale)[self._is_object]) < self._settings.leeway
        )
        self._placed_s = self._placed_s + elapsed_s if placed else 0
        was_resting, self.resting = self.resting, self._near(history.states[-1], self._settings.leeway)
        if self.resting and not was_resting:  # it must also stay: an arm that sweeps through the goal has not arrived
            rest = np.tile(manifest.action.rest(history.actions[-1]), (1, manifest.block, 1))
            self.resting = self._near(self._model.predict(history, rest)[0, (COAST_STEPS - 1) // manifest.stride], 1)
        self._resting_s = self._resting_s + elapsed_s if self.resting and was_resting else 0

    def _near(self, state: Array, margin: float) -> bool:
        polished = self._idle_s > self._settings.polish_s
        errors = (state - self._goal) * self._scale
        if min(self._idle_s, self._placed_s) > self._settings.obstructed_s:
            errors = errors[self._is_object]
        return bool(np.linalg.norm(errors) < margin * (self._settings.near_miss if polished else 1))

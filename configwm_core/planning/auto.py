"""The default planner: one small round of search on every frame, which starts from the plan of the frame before."""

from collections.abc import Callable

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from configwm_core.arrays import Array
from configwm_core.model.manifest import Manifest
from configwm_core.model.world_model import History
from configwm_core.perception.state_filter import shift
from configwm_core.planning.metric import Metric
from configwm_core.planning.monitor import GAIN
from configwm_core.planning.planner import Decision
from configwm_core.planning.route import Route
from configwm_core.settings import Settings

Imagine = Callable[[History, Array, Array, Array], tuple[Array, Array]]


class SearchSettings(Settings):
    proposals: int = Field(12, ge=1, le=2048)  # rollouts of the learned proposal, with growing noise
    variations: int = Field(12, ge=1, le=2048)  # of the previous plan
    proposal_noise: NonNegativeFloat = 0.25  # at most, as a share of an action's range
    variation_noise: NonNegativeFloat = 0.06
    robot_weight: NonNegativeFloat = 0.35  # of the robot's distance to its goal, against the object's
    step_cost: NonNegativeFloat = 0.002
    speed_cost: NonNegativeFloat = 0.5  # a plan should end slowly enough to stop
    idle_steps: PositiveFloat = 8  # without gain, before trying to recover
    recover_steps: NonNegativeFloat = 12
    reach_steps: PositiveFloat | None = 12  # aim this far along the memory's route; null aims at the goal itself


class Auto:
    def __init__(
        self,
        imagine: Imagine,
        manifest: Manifest,
        route: Route | None,
        goal: Array,
        settings: SearchSettings,
        rng: np.random.Generator,
    ) -> None:
        self._imagine, self._route, self.goal, self._settings, self._rng = imagine, route, goal, settings, rng
        self._metric, self._spec = Metric(manifest.parts, settings.robot_weight), manifest.action
        self._object_metric = Metric(manifest.parts, 0)
        horizon, proposals, variations = manifest.horizon, settings.proposals, settings.variations
        self._trust = np.repeat(np.array([1, 0], np.float32), [proposals, variations])[:, None, None]
        noise = np.r_[
            np.linspace(0, settings.proposal_noise, proposals), np.linspace(0, settings.variation_noise, variations)
        ]
        self._noise = (noise[:, None, None] * (self._spec.high - self._spec.low)).astype(np.float32)
        knots = np.linspace(0, horizon - 1, horizon // 4 + 1)  # noise is smooth: straight lines between knots
        self._smooth = np.maximum(0, 1 - np.abs(np.arange(horizon)[:, None] - knots) / knots[1]).astype(np.float32)
        self._charge = settings.step_cost * np.arange(horizon, dtype=np.float32)
        self._plan: Array | None = None
        self._best, self._planned_at, self._gained_at, self._recover_until = np.inf, 0.0, 0.0, -np.inf

    def decide(self, history: History, step: float) -> Decision:
        target, remaining, horizon = self.goal, None, len(self._charge)
        if self._route and self._settings.reach_steps:
            target, remaining = self._route.anchor(history.states[-1], self._settings.reach_steps)
        recovering = self._recovering(float(self._metric(history.states[-1], self.goal)) + (remaining or 0), step)
        if self._plan is None:
            self._search(history, target, np.tile(self._spec.rest(history.actions[-1]), (horizon, 1)), recovering)
            self._planned_at = step
        assert self._plan is not None
        previous, self._planned_at = shift(self._plan, step - self._planned_at, horizon), step
        actions, path = self._search(history, target, previous, recovering)
        return Decision(actions, target, path, remaining=remaining)

    def _recovering(self, distance: float, step: float) -> bool:
        """When nothing is gained, drop the plan and for a while let the robot go anywhere for the object's sake."""
        if distance < GAIN * self._best:
            self._best, self._gained_at = distance, step
        if step - max(self._gained_at, self._recover_until) > self._settings.idle_steps:
            self._plan, self._best, self._recover_until = None, distance, step + self._settings.recover_steps
        return step < self._recover_until

    def _search(self, history: History, target: Array, previous: Array, recovering: bool) -> tuple[Array, Array]:
        """The best candidate's actions and states, up to its best step."""
        count, settings = len(self._trust), self._settings
        knots = self._rng.standard_normal((count, self._smooth.shape[1], self._spec.size), np.float32)
        nudges = self._smooth @ knots * self._noise
        nudges[settings.proposals :] += previous
        actions, states = self._imagine(history, target, self._trust, nudges)
        before = np.concatenate([np.broadcast_to(history.states[-1], (count, 1, len(target))), states[:, :-1]], 1)
        metric, charge = (self._object_metric, self._charge / 4) if recovering else (self._metric, self._charge)
        costs = metric(states, target) + settings.speed_cost * metric(states, before) + charge
        best, last = np.unravel_index(costs.argmin(), costs.shape)
        self._plan = actions[best]
        return np.vstack([actions[best, : last + 1], self._spec.rest(actions[best, last])]), states[best, : last + 1]

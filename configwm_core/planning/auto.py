"""The default planner: one small round of search on every frame, which starts from the plan of the frame before."""

from collections.abc import Callable

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from configwm_core.arrays import Array
from configwm_core.model.manifest import Manifest
from configwm_core.model.world_model import History
from configwm_core.planning.metric import Metric
from configwm_core.planning.planner import Decision
from configwm_core.planning.route import Route
from configwm_core.planning.tracking import shift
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
        self._imagine, self._route, self._goal, self._settings, self._rng = imagine, route, goal, settings, rng
        self._metric, self._spec = Metric(manifest.parts, settings.robot_weight), manifest.action
        horizon, proposals, variations = manifest.horizon, settings.proposals, settings.variations
        self._trust = np.repeat(np.float32([1, 0]), [proposals, variations])[:, None, None]
        noise = np.r_[
            np.linspace(0, settings.proposal_noise, proposals), np.linspace(0, settings.variation_noise, variations)
        ]
        self._noise = (noise[:, None, None] * (self._spec.high - self._spec.low)).astype(np.float32)
        knots = np.linspace(0, horizon - 1, horizon // 4 + 1)  # noise is smooth: straight lines between knots
        self._smooth = np.maximum(0, 1 - np.abs(np.arange(horizon)[:, None] - knots) / knots[1]).astype(np.float32)
        self._charge = settings.step_cost * np.arange(horizon, dtype=np.float32)
        self._plan: Array | None = None
        self._planned_at = 0.0

    def decide(self, history: History, step: float) -> Decision:
        target, remaining = self._goal, None
        if self._route and self._settings.reach_steps:
            target, remaining = self._route.anchor(history.states[-1], self._settings.reach_steps)
        if self._plan is None:
            self._search(history, target, np.tile(self._spec.rest(history.actions[-1]), (len(self._charge), 1)))
            self._planned_at = step
        assert self._plan is not None
        actions, path = self._search(history, target, shift(self._plan, step - self._planned_at, len(self._plan)))
        self._planned_at = step
        return Decision(actions, target, path, remaining=remaining)

    def _search(self, history: History, target: Array, previous: Array) -> tuple[Array, Array]:
        """The best candidate's actions and states, up to its best step."""
        count, size = len(self._trust), self._spec.size
        nudges = (
            self._smooth @ self._rng.standard_normal((count, self._smooth.shape[1], size), np.float32) * self._noise
        )
        nudges[self._settings.proposals :] += previous
        actions, states = self._imagine(history, target, self._trust, nudges)
        before = np.concatenate([np.broadcast_to(history.states[-1], (count, 1, len(target))), states[:, :-1]], 1)
        costs = self._metric(states, target) + self._settings.speed_cost * self._metric(states, before) + self._charge
        best, last = np.unravel_index(costs.argmin(), costs.shape)
        self._plan = actions[best]
        return np.vstack([actions[best, : last + 1], self._spec.rest(actions[best, last])]), states[best, : last + 1]

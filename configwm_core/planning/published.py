"""The planners of LeWM, ConfigWM, IMWM and Anchored Planning, and two that look at nothing.

Each published planner is a target (the goal, or an anchor a few steps along a recorded route) and a rule
for reaching it (search by CEM, rank recorded actions, or replay them).
"""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.model.memory import Memory
from configwm_core.model.world_model import History
from configwm_core.planning.cem import CemSettings, cem
from configwm_core.planning.planner import Decision, Dynamics, Planner
from configwm_core.planning.retrieval import index_of

PUBLISHED = ("cem", "rank", "ap_cem", "ap_rank", "direct")
BLIND = ("random", "still")


class PublishedSettings(CemSettings):
    horizon: PositiveInt | None = Field(None, le=200)  # steps planned and played; 25 for `cem`, else 5
    spread: PositiveFloat | None = None  # CEM's first deviation, in those of the data; 1 for `cem`, else 1/3
    retrieved_start: bool = False  # start CEM from retrieved actions, as IMWM does
    neighbours: PositiveInt = Field(8, le=4096)  # recorded segments to rank
    target: Literal["retrieved", "transported", "learned"] = "retrieved"
    target_offset: PositiveInt = 5  # steps from a segment's start to the anchor
    memory_share: float = Field(1.0, gt=0, le=1)
    whiten: bool = False  # weigh all dimensions alike in retrieval, as published; the compact model's are not alike
    offset: PositiveInt | None = None  # the true steps from start to goal; without it the span is guessed
    shrink_span: bool = True  # take the steps played from `offset`


class Published:
    def __init__(
        self,
        name: str,
        settings: PublishedSettings,
        model: Dynamics,
        memory: Memory,
        goal: Array,
        rng: np.random.Generator,
    ) -> None:
        self.name, self.settings, self.model, self.goal, self.rng = name, settings, model, goal, rng
        horizon, spread = (25, 1.0) if name == "cem" else (5, 1 / 3)
        block = model.manifest.block
        self.horizon = block * int(np.ceil((settings.horizon or horizon) / block))
        self.spread = settings.spread or spread
        self.index = index_of(memory, settings.memory_share)
        self.retrieves = name != "cem" or settings.retrieved_start
        self.room = max(self.horizon, settings.target_offset)
        if self.retrieves and self.index.longest < self.room:
            raise InputError(f"'{name}' needs recorded episodes of {self.room} steps: lower horizon or target_offset")

    def decide(self, history: History, step: float) -> Decision:
        state, target, limits = history.states[-1], self.goal, self.model.manifest.action
        start = np.tile(self.index.action_mean, (self.horizon, 1))
        if self.retrieves:
            span = self._span(state, step)
            rows = self.index.nearest(state, self.goal, span, self.room, self.settings.neighbours, self.settings.whiten)
            segments = rows[:, None] + np.arange(self.horizon)
            recorded = self.index.actions[segments].clip(limits.low, limits.high)
            if self.name == "direct":
                path = self.index.states[segments[0] + 1]
                return Decision(recorded[0], path[-1], path, self.horizon)
            if self.name.startswith("ap_"):
                target = self._anchor(state, rows[0], span)
            if self.settings.retrieved_start:
                start = recorded[0]

        def cost(actions: Array) -> Array:
            return np.square(self.model.predict(history, actions)[:, -1] - target).sum(1)

        if self.name.endswith("rank"):
            actions = recorded[np.argmin(cost(recorded))]
        else:
            actions = cem(cost, start, self.spread * self.index.action_std, limits, self.settings, self.rng)
        return Decision(actions, target, self.model.predict(history, actions[None])[0], self.horizon)

    def _span(self, state: Array, step: float) -> int:
        """The steps that are thought to lie between here and the goal."""
        if self.settings.offset is None:
            return self.index.guess_span(state, self.goal, self.horizon)
        left = self.settings.offset - (round(step) if self.settings.shrink_span else 0)
        return min(max(left, self.horizon), self.index.longest)

    def _anchor(self, state: Array, row: int, span: int) -> Array:
        ahead, states = self.settings.target_offset, self.index.states
        if self.settings.target == "learned":
            return self.index.learned_target(ahead)(state, self.goal, span)
        if self.settings.target == "transported":
            return state + states[row + ahead] - states[row]
        return states[row + ahead]


def blind_actions(name: str, limits: ActionSpec, last: Array, steps: int, rng: np.random.Generator) -> Array:
    """Actions (steps, A) that follow `last`: uniform for `random`, at rest for `still`."""
    if name == "random":
        return rng.uniform(limits.low, limits.high, (steps, limits.size)).astype(np.float32)
    return np.tile(limits.rest(last), (steps, 1))


class Blind:
    def __init__(self, name: str, limits: ActionSpec, goal: Array, rng: np.random.Generator) -> None:
        self.name, self.limits, self.goal, self.rng = name, limits, goal, rng

    def decide(self, history: History, step: float) -> Decision:
        last = history.actions[-1] if len(history.actions) else self.limits.middle
        return Decision(blind_actions(self.name, self.limits, last, 5, self.rng), self.goal, history.states[-1:])


def make_published(
    name: str, settings: PublishedSettings, model: Dynamics, memory: Memory, goal: Array, rng: np.random.Generator
) -> Planner:
    if name in BLIND:
        return Blind(name, model.manifest.action, goal, rng)
    return Published(name, settings, model, memory, goal, rng)

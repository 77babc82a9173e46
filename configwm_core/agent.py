"""Task and frame in, plan and status out: the one object that ROS, evaluation and Python users drive."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError
from configwm_core.model.language import Language, Query
from configwm_core.model.memory import read_memories
from configwm_core.model.world_model import History, Sight, WorldModel
from configwm_core.pixels import as_image, shrink
from configwm_core.planning.arrival import Arrival, ArrivalSettings
from configwm_core.planning.auto import Auto, SearchSettings
from configwm_core.planning.lookout import FOUND, MAX_GAP_S, Lookout
from configwm_core.planning.planner import Decision, Planner
from configwm_core.planning.published import PublishedSettings, make_published
from configwm_core.planning.route import Atlas, Route
from configwm_core.planning.tracking import Tracker, shift
from configwm_core.settings import Settings, override, validate
from configwm_core.status import Status

OBJECT_ONLY = {"arrival": {"robot_tolerance": None}, "search": {"robot_weight": 0}}  # the robot may end anywhere


class AgentSettings(Settings):
    planner: Literal["auto", "cem", "rank", "ap_cem", "ap_rank", "direct", "random", "still"] = "auto"
    timeout_s: PositiveFloat = 60.0
    covered_s: float = Field(1.0, ge=0, le=1)  # how long the prediction may stand in for an object that is covered
    search: SearchSettings = SearchSettings()
    arrival: ArrivalSettings = ArrivalSettings()
    published: PublishedSettings = PublishedSettings()


@dataclass(frozen=True)
class Plan:
    actions: Array  # (T, A), one step apart and never empty; at rest unless the status is `moving`
    status: Status
    reason: str
    searched: bool = False
    distance: float = np.nan  # to the goal; 1 is the threshold of arrival
    sight: Sight | None = None
    goal: Array | None = None
    decision: Decision | None = None


@dataclass
class _Task:
    query: Query
    goal: Array
    planner: Planner
    arrival: Arrival
    lookout: Lookout
    decision: Decision | None = None
    begun: bool = False
    step: float = 0  # since its first frame
    decided_at: float = 0

    def follow(self, sight: Sight, applied: Array, steps: float, meanwhile: Array, delay: float) -> History | None:
        """Take in a frame. Unless the object is lost, the history `delay` steps after it."""
        if self.begun:
            self.step += steps
        self.begun = True
        self.lookout.update(sight, applied, steps)
        if not self.lookout.tracker:
            return None
        history = self.lookout.tracker.history(meanwhile, delay)
        self.arrival.update(history, steps, self.decision.remaining if self.decision else None)
        return history

    def act(self, history: History) -> tuple[Array, bool]:
        """The actions from now on, and whether they come from a new decision."""
        searched = False
        if not self.decision or self.step - self.decided_at >= self.decision.commit:
            self.decision, self.decided_at, searched = self.planner.decide(history, self.step), self.step, True
        played = self.step - self.decided_at
        return shift(self.decision.actions, played, max(1, len(self.decision.actions) - int(played))), searched


class Agent:
    def __init__(self, model: WorldModel, language: Language, settings: AgentSettings, seed: int = 0) -> None:
        self.model, self.language, self.settings = model, language, settings
        self.status, self.reason = Status.IDLE, "no task"
        self.query: Query | None = None
        self._spec = model.manifest.action
        self._memories = dict(zip(model.manifest.objects, read_memories(model.folder), strict=True))
        routed = settings.planner == "auto" and settings.search.reach_steps and "search" in model.graphs
        self._atlases = {memory: Atlas(memory) for memory in set(self._memories.values()) if routed}
        self._task: _Task | None = None
        self._last_action = self._spec.rest(np.full(self._spec.size, np.nan))  # a pose to hold has to be told
        self.reseed(seed)

    @classmethod
    def load(
        cls,
        model: str | Path,
        *,
        device: str = "auto",
        seed: int = 0,
        aliases: Mapping[str, str] | None = None,
        text_encoder: str | Path | None = None,
        **settings: Any,
    ) -> "Agent":
        """`model` is a folder or a shipped name. `settings` are `AgentSettings`, laid over the model's own."""
        loaded = WorldModel(model, device)
        chosen = validate(AgentSettings, override(loaded.manifest.agent, settings), "agent settings")
        return cls(loaded, Language(loaded.folder, aliases, text_encoder), chosen, seed)

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def encode(self, image: Image, query: str) -> Array:
        """The state (D,) of `image` under `query`."""
        return self.see(image, query).state

    def see(self, image: Image, query: str) -> Sight:
        return self.model.encode(self.pixels(image), self.language.resolve(query))

    def pixels(self, image: Image) -> Image:
        """`image` as the model sees it."""
        return np.ascontiguousarray(shrink(as_image(image), self.model.manifest.image_size))

    def set_task(self, query: str, goal_image: Image) -> None:
        """Replace the task. The old one ends even if the new one is refused."""
        self._task, self.query, self.status, self.reason = None, None, Status.IDLE, "no task"
        pixels = self.pixels(goal_image)
        self.query = self.language.resolve(query)
        goal = self.model.encode(pixels, self.query)
        if goal.presence < FOUND:
            self.status, self.reason = Status.TARGET_LOST, f"the goal image does not show {self._wanted}"
            return
        arrival = Arrival(self.model, goal.state, self.settings.arrival)
        lookout = Lookout(self.model, self.settings.covered_s)
        self._task = _Task(self.query, goal.state, self._planner(self.query.name, goal.state), arrival, lookout)
        self.status, self.reason = Status.MOVING, f"the {self.query.name}"

    def cancel(self) -> None:
        self._task, self.status, self.reason = None, Status.CANCELLED, "cancelled on request"

    def warm_up(self) -> float:
        """Seconds that one frame takes to encode and search. The task is left alone."""
        name, side = self.model.manifest.objects[0], self.model.manifest.image_size
        query, pixels = Query(name, self.language.embeddings(name)[0]), np.zeros((side, side, 3), np.uint8)
        planner = self._planner(name, self._memories[name].states[-1])
        start = time.perf_counter()
        planner.decide(Tracker(self.model, self.model.encode(pixels, query), self._spec.middle).history(), 0)
        return time.perf_counter() - start

    def step(
        self,
        image: Image,
        applied: Array | None = None,
        *,
        elapsed_s: float | None = None,
        delay_s: float = 0.0,
        meanwhile: Array | None = None,
    ) -> Plan:
        """Plan from a frame.

        `applied` (A,) is the action that the robot obeyed since the last frame, if not the one planned, and
        `elapsed_s` the time between the two frames, if not one step. The plan starts `delay_s` after the frame was
        taken; `meanwhile` (any, A) are the actions obeyed in that time, if `applied` did not simply go on.
        """
        pixels, task, step_s = self.pixels(image), self._task, self._spec.step_s
        applied = self._last_action if applied is None else self._actions("applied", applied)[-1]
        if np.isnan(applied).any():
            raise InputError("this robot takes positions or a grip: give the first step its present ones as 'applied'")
        meanwhile = applied[None] if meanwhile is None else self._actions("meanwhile", meanwhile)
        elapsed_s = step_s if elapsed_s is None else elapsed_s
        if not (0 <= elapsed_s < np.inf and 0 <= delay_s <= MAX_GAP_S):
            raise InputError(f"elapsed_s must be finite and not negative, and delay_s from 0 to {MAX_GAP_S}")
        actions, searched = self._spec.rest(meanwhile[-1])[None], False
        if task is None:
            self._last_action = actions[0]
            return Plan(actions, self.status, self.reason)

        sight = self.model.encode(pixels, task.query)
        if self.status in (Status.MOVING, Status.TARGET_LOST):
            history = task.follow(sight, applied, max(elapsed_s / step_s, 1e-3), meanwhile, delay_s / step_s)
            self.status, self.reason = self._judge(task)
            if history and self.status is Status.MOVING and not task.arrival.resting:
                actions, searched = task.act(history)
            else:
                task.decision = None
        self._last_action = actions[0]
        distance = task.arrival.distance
        return Plan(actions, self.status, self.reason, searched, distance, sight, task.goal, task.decision)

    def _judge(self, task: _Task) -> tuple[Status, str]:
        if task.lookout.tracker and task.arrival.reached and not task.lookout.covered_s:
            return Status.REACHED, f"the {task.query.name} is where the goal image shows it"
        if task.step * self._spec.step_s > self.settings.timeout_s:
            return Status.TIMED_OUT, f"not there after {self.settings.timeout_s:g} s"
        if not task.lookout.tracker:
            return Status.TARGET_LOST, f"the camera does not show {self._wanted}"
        if task.arrival.stalled and not task.arrival.resting:
            return Status.STALLED, f"no progress for {self.settings.arrival.patience_s:g} s"
        return Status.MOVING, f"the {task.query.name}"

    def _planner(self, name: str, goal: Array) -> Planner:
        memory, settings = self._memories[name], self.settings
        if settings.planner != "auto" or "search" not in self.model.graphs:
            kind = "cem" if settings.planner == "auto" else settings.planner
            return make_published(kind, settings.published, self.model, memory, goal, self._rng)
        route = Route(self._atlases[memory], goal) if self._atlases else None
        return Auto(self.model.imagine, self.model.manifest, route, goal, settings.search, self._rng)

    @property
    def _wanted(self) -> str:
        assert self.query
        has_robot = any(part.role == "robot" for part in self.model.manifest.parts)
        return f"the {self.query.name}" + " and the robot" * has_robot

    def _actions(self, name: str, values: Array) -> Array:
        actions = np.atleast_2d(np.asarray(values, np.float32))
        if actions.shape[1:] != (self._spec.size,) or not actions.size or not np.isfinite(actions).all():
            raise InputError(f"'{name}' must hold {self._spec.size} finite numbers an action, not {values}")
        return actions

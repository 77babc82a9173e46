"""Tasks for the models that know no metres: a scene of one entity, steered to the state of a goal image."""

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.goals.terms import At, Goal
from configwm_core.model.language import Language, Query
from configwm_core.model.memory import read_memories
from configwm_core.model.world_model import History, Sight, WorldModel
from configwm_core.perception.state_filter import StateFilter, shift
from configwm_core.perception.visibility import FOUND, VisibilityMonitor
from configwm_core.pixels import shrink
from configwm_core.planning.auto import Auto
from configwm_core.planning.metric import roles
from configwm_core.planning.planner import Decision, Planner
from configwm_core.planning.published import make_published
from configwm_core.planning.route import Atlas, Route
from configwm_core.planning.settings import AgentSettings
from configwm_core.planning.task import Refusal
from configwm_core.scene import Entity, Observation, Overlay, Scene
from configwm_core.status import Status

COAST_STEPS = 2  # further ahead, the prediction's own drift would outweigh a fine tolerance


class Steering:
    def __init__(self, model: WorldModel, language: Language, settings: AgentSettings) -> None:
        self.model, self.settings, self._language = model, settings, language
        self._memories = dict(zip(model.manifest.objects, read_memories(model.folder), strict=True))
        self._has_policy = model.manifest.family == "compact"
        routed = settings.planner == "auto" and settings.search.reach_steps and self._has_policy
        self._atlases = {memory: Atlas(memory) for memory in set(self._memories.values()) if routed}

    def see(self, image: Image, query: Query) -> Sight:
        return self.model.encode(np.ascontiguousarray(shrink(image, self.model.manifest.image_size)), query)

    def encode(self, image: Image, query: str) -> Array:
        return self.see(image, self._language.resolve(query)).state

    def begin(self, query: str, goal_images: dict[str, Image], rng: np.random.Generator) -> "SteeringTask":
        resolved = self._language.resolve(query)
        goal = self.see(next(iter(goal_images.values())), resolved)
        if goal.presence < FOUND:
            raise Refusal(Status.TARGET_LOST, f"the goal image does not show {self.needed(resolved.name)}")
        return SteeringTask(self, resolved, goal.state, self._planner(resolved.name, goal.state, rng))

    def warm_up(self) -> None:
        manifest = self.model.manifest
        name, blank = manifest.objects[0], np.zeros((manifest.image_size, manifest.image_size, 3), np.uint8)
        sight = self.see(blank, Query(name, self._language.embeddings(name)[0]))
        planner = self._planner(name, self._memories[name].states[-1], np.random.default_rng(0))
        planner.decide(StateFilter(self.model, sight, manifest.action.middle).history(), 0)

    def needed(self, name: str) -> str:
        """What has to be in the picture."""
        has_robot = any(part.role == "robot" for part in self.model.manifest.parts)
        return f"the {name}" + " and the robot" * has_robot

    def _planner(self, name: str, goal: Array, rng: np.random.Generator) -> Planner:
        memory, settings = self._memories[name], self.settings
        if settings.planner != "auto" or not self._has_policy:
            kind = "cem" if settings.planner == "auto" else settings.planner
            return make_published(kind, settings.published, self.model, memory, goal, rng)
        route = Route(self._atlases[memory], goal) if self._atlases else None
        return Auto(self.model.imagine, self.model.manifest, route, goal, settings.search, rng)


class SteeringTask:
    def __init__(self, family: Steering, query: Query, goal: Array, planner: Planner) -> None:
        self._family, self._query, self._planner = family, query, planner
        self._manifest, self._arrival = family.model.manifest, family.settings.arrival
        self._is_object = roles(self._manifest.parts)
        tolerances = self._arrival.object_tolerance, self._arrival.robot_tolerance or np.inf
        self._term = At(query.name, goal, 1 / np.where(self._is_object, *tolerances))
        self._visibility = VisibilityMonitor(family.model, family.settings.covered_s)
        self._sight: Sight | None = None
        self._history: History
        self._decision: Decision | None = None
        self._step = self._decided_at = 0.0  # since the first frame
        self._placed_s = 0.0
        self.goal, self.activity, self.obstacle, self.moves = Goal((self._term,)), f"the {query.name}", "", 0
        self.remaining: float | None = None

    def observe(self, observation: Observation) -> Scene:
        """The scene is that at the end of the observation's delay."""
        name, step_s = self._query.name, self._manifest.action.step_s
        steps = max(observation.elapsed_s / step_s, 1e-3)
        self._step += steps if self._sight else 0
        self._sight = self._family.see(next(iter(observation.images.values())), self._query)
        self._visibility.update(self._sight, observation.applied, steps)
        if not self._visibility.filter:
            return Scene({}, lost=self._family.needed(name))
        self._history = self._visibility.filter.history(observation.meanwhile, observation.delay_s / step_s)
        return Scene({name: Entity(name, self._history.states[-1], seen=not self._visibility.covered_s)})

    def has_arrived(self, scene: Scene, elapsed_s: float, idle_s: float, was_resting: bool) -> bool:
        manifest, history, leeway = self._manifest, self._history, self._arrival.leeway
        placed = np.linalg.norm(self._term.residual(history.states[-1])[self._is_object]) < leeway
        self._placed_s = self._placed_s + elapsed_s if placed else 0
        is_near = self._is_near(history.states[-1], leeway, idle_s)
        if was_resting or not is_near:
            return is_near
        # It must also stay: an arm that sweeps through the goal has not arrived.
        rest = np.tile(manifest.action.rest(history.actions[-1]), (1, manifest.block, 1))
        coasted = self._family.model.predict(history, rest)[0, (COAST_STEPS - 1) // manifest.stride]
        return self._is_near(coasted, 1, idle_s)

    def act(self, scene: Scene) -> tuple[Array, bool]:
        decision, searched = self._decision, False
        if not decision or self._step - self._decided_at >= decision.commit:
            decision, searched = self._planner.decide(self._history, self._step), True
            self._decision, self._decided_at, self.remaining = decision, self._step, decision.remaining
        played = self._step - self._decided_at
        return shift(decision.actions, played, max(1, len(decision.actions) - int(played))), searched

    def pause(self) -> None:
        self._decision = self.remaining = None

    def overlay(self) -> Overlay:
        assert self._sight
        attention = self._sight.attention / (self._sight.attention.max((1, 2), keepdims=True) + 1e-9)
        paths = list(self._places(self._decision.path)) if self._decision else []
        targets = self._places(self._decision.target[None])[:, 0] if self._decision else np.zeros((0, 2))
        return Overlay(attention.max(0), paths, targets, self._places(self._term.pose[None])[:, 0])

    def _is_near(self, state: Array, margin: float, idle_s: float) -> bool:
        errors = self._term.residual(state)
        if min(idle_s, self._placed_s) > self._arrival.obstructed_s:
            errors = errors[self._is_object]
        is_polished = idle_s > self._arrival.polish_s
        return bool(np.linalg.norm(errors) < margin * (self._arrival.near_miss if is_polished else 1))

    def _places(self, states: Array) -> Array:
        """(P, T, 2): where the parts that have a place in the picture are in the states (T, D)."""
        parts = self._manifest.parts
        starts = np.cumsum([0, *(part.size for part in parts)])
        places = [states[:, start : start + 2] for part, start in zip(parts, starts, strict=False) if part.located]
        return np.reshape(places, (len(places), len(states), 2))

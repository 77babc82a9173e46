"""Tasks for the models that know no metres: a scene of one entity, steered to the state of a goal image."""

from dataclasses import replace
from functools import partial

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.goals.request import Refusal, Request, picture_name
from configwm_core.goals.terms import At, Goal
from configwm_core.model.language import Language, Query
from configwm_core.model.memory import read_memories
from configwm_core.model.view import OTHER
from configwm_core.model.world_model import History, Sight, WorldModel
from configwm_core.perception.finder import Finder
from configwm_core.perception.goal_bias import ERROR_LEFT, GoalBias
from configwm_core.perception.lookalikes import Lookalikes
from configwm_core.perception.manifold import Manifold
from configwm_core.perception.posture import MOVED, Postures
from configwm_core.perception.state_filter import StateFilter, shift
from configwm_core.perception.visibility import FOUND, VisibilityMonitor
from configwm_core.perception.wiring import WiringMonitor
from configwm_core.planning.auto import Auto
from configwm_core.planning.carry import Carry
from configwm_core.planning.grasp import Grasp
from configwm_core.planning.metric import roles
from configwm_core.planning.planner import Decision, Planner
from configwm_core.planning.published import make_published
from configwm_core.planning.route import Atlas, Route
from configwm_core.planning.settings import AgentSettings
from configwm_core.scene import Entity, Frame, Observation, Overlay, Scene
from configwm_core.status import Status

COAST_STEPS = 2  # further ahead, the prediction's own drift would outweigh a fine tolerance
MAX_LEEWAY = 2.0  # in tolerances


class Steering:
    def __init__(self, model: WorldModel, language: Language, settings: AgentSettings) -> None:
        self.model, self.settings, self._language = model, settings, language
        self._memories = dict(zip(model.manifest.objects, read_memories(model.folder), strict=True))
        self._has_policy = model.manifest.family == "compact"
        routed = settings.planner == "auto" and settings.search.reach_steps
        self.finder = Finder(model)
        memories = set(self._memories.values()) if self._has_policy else set()
        self._atlases = {memory: Atlas(memory) for memory in memories if routed}
        self._grasps = {memory: Grasp.learn(memory, model.manifest.parts) for memory in memories}
        # No memory holds every place of a robot beside every place of an object.
        self._manifolds = {memory: Manifold(memory) for memory in memories if not self.finder.has_robot}

    def encode(self, frame: Frame, query: str) -> Array:
        return self.model.encode(frame.pixels, self._language.resolve(query)).state

    def look(self, frames: dict[str, Frame]) -> Scene:
        return Scene({})

    def begin(self, request: Request, rng: np.random.Generator) -> "SteeringTask":
        resolved = self._language.embed(request.clauses, request.text)
        ((goal, frames),) = request.pictures.items()
        picture = next(iter(frames.values()))
        sight, missing = self.find(picture, resolved, self.finder.lookalikes(is_goal=True), None)
        if sight.presence < FOUND:
            raise Refusal(Status.TARGET_LOST, f"{picture_name(goal)} {missing}")
        if grasp := self._grasps.get(self._memories[resolved.name]):
            sight = replace(sight, state=grasp.set_down(sight.state))
        planner = self._planner(resolved.name, sight.state, rng)
        return SteeringTask(self, resolved, sight, planner, self._goal_bias(picture, resolved, sight))

    def find(
        self,
        frame: Frame,
        query: Query,
        lookalikes: Lookalikes | None,
        place: Array | None,
        postures: Postures | None = None,
    ) -> tuple[Sight, str]:
        """As `Finder.find`, with the state where the memory allows it. `postures` get the state as it was read."""
        sight, missing = self.finder.find(frame, query, lookalikes, place)
        if postures:
            postures.add(sight)
        manifold = self._manifolds.get(self._memories[query.name])
        return manifold.project(sight) if manifold else sight, missing

    def postures(self, name: str, goal: Sight) -> Postures | None:
        """Only where no landmarks show the camera's motion."""
        is_bare = any(view.is_bare for view in self.model.views)
        return Postures(self._memories[name], self.model.manifest.parts, goal) if is_bare else None

    def warm_up(self) -> None:
        manifest = self.model.manifest
        name, blank = manifest.objects[0], np.zeros((manifest.image_size, manifest.image_size, 3), np.uint8)
        sight = self.model.encode(blank, Query(name, self._language.embeddings(name)[0]))
        planner = self._planner(name, self._memories[name].states[-1], np.random.default_rng(0))
        planner.decide(StateFilter(self.model, sight, manifest.action.middle).history(), 0)

    def _goal_bias(self, picture: Frame, query: Query, goal: Sight) -> GoalBias | None:
        """Only without a robot, since one that stands elsewhere in the goal image would spoil the comparison."""
        palette = self.finder.palette
        if self.finder.has_robot or not self._has_policy or not palette:
            return None
        index = self.model.manifest.objects.index(query.name)

        def read(frame: Frame) -> Sight:
            return self.find(frame, query, self.finder.lookalikes(), None)[0]

        def is_other(image: Image) -> Array:
            owners = palette(image)
            return (owners != OTHER) & (owners != index)

        return GoalBias(read, is_other, picture, goal, self.model.manifest.image_size)

    def _planner(self, name: str, goal: Array, rng: np.random.Generator) -> Planner:
        memory, settings = self._memories[name], self.settings
        if settings.planner != "auto" or not self._has_policy:
            kind = "cem" if settings.planner == "auto" else settings.planner
            return make_published(kind, settings.published, self.model, memory, goal, rng)
        search, atlas = partial(Auto, self.model.imagine, self.model.manifest, rng=rng), self._atlases.get(memory)
        if grasp := self._grasps[memory]:
            return Carry(search, grasp, atlas, goal, settings.arrival.object_tolerance, settings.search)
        return search(Route(atlas, goal) if atlas else None, goal, settings.search)


class SteeringTask:
    move, intent = (1, 1), None

    def __init__(self, family: Steering, query: Query, goal: Sight, planner: Planner, bias: GoalBias | None) -> None:
        self._family, self._query, self._planner, self._bias = family, query, planner, bias
        self._manifest, self._arrival = family.model.manifest, family.settings.arrival
        self._is_object = roles(self._manifest.parts)
        tolerances = self._arrival.object_tolerance, self._arrival.robot_tolerance or np.inf
        self._term = At(query.name, goal.state, 1 / np.where(self._is_object, *tolerances))
        spread = goal.spread * (ERROR_LEFT if bias else 1)
        self._goal_std = float(np.linalg.norm(spread * self._term.scale))  # in tolerances
        self._visibility = VisibilityMonitor(family.model, family.settings.covered_s)
        self._lookalikes, self._postures = family.finder.lookalikes(), family.postures(query.name, goal)
        self._wiring = WiringMonitor(family.model) if self._manifest.family == "compact" else None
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
        place = (
            self._places(self._history.states[-1:], "object").mean((0, 1))
            if self._visibility.filter and self._lookalikes
            else None
        )
        frame = next(iter(observation.frames.values()))
        self._sight, missing = self._family.find(frame, self._query, self._lookalikes, place, self._postures)
        if self._bias:
            self._sight = self._bias.apply(frame, self._sight)
        self._visibility.update(self._sight, observation.applied, steps)
        if not self._visibility.filter:
            return Scene({}, lost=f"the camera {missing}")
        self._history = self._visibility.filter.history(observation.meanwhile, observation.delay_s / step_s)
        entity = Entity(name, self._history.states[-1], seen=not self._visibility.covered_s)
        return Scene({name: entity}, surprise=self._miswiring(self._sight, observation.applied))

    def has_arrived(self, scene: Scene, elapsed_s: float, idle_s: float, was_resting: bool) -> bool:
        manifest, history, leeway = self._manifest, self._history, self._arrival.leeway
        placed = np.linalg.norm(self._term.residual(history.states[-1])[self._is_object]) < leeway
        self._placed_s = self._placed_s + elapsed_s if placed else 0
        if was_resting and self._sight:  # a frame that is read badly is no reason to move off again
            leeway = max(leeway, min(float(np.linalg.norm(self._sight.spread * self._term.scale)), MAX_LEEWAY))
        is_near = self._is_near(history.states[-1], leeway, idle_s)
        if is_near and self._goal_std >= self._arrival.near_miss:
            self.obstacle = f"the goal image hides too much of the {self._query.name} or the robot to confirm arrival"
        if is_near and was_resting and self._postures and self._postures.are_strange():
            self.obstacle = MOVED
            return False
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

    def close(self) -> None:
        """It holds no motion."""

    def overlay(self) -> Overlay:
        assert self._sight
        paths = list(self._places(self._decision.path)) if self._decision else []
        targets = self._places(self._decision.target[None])[:, 0] if self._decision else np.zeros((0, 2))
        return Overlay(self._sight.heat_map, paths, targets, self._places(self._term.pose[None])[:, 0])

    def _miswiring(self, sight: Sight, applied: Array) -> str:
        return self._wiring.update(self._step, sight, applied) if self._wiring else ""

    def _is_near(self, state: Array, margin: float, idle_s: float) -> bool:
        errors = self._term.residual(state)
        if min(idle_s, self._placed_s) > self._arrival.obstructed_s:
            errors = errors[self._is_object]
        near_miss = max(1, self._arrival.near_miss**2 - self._goal_std**2) ** 0.5
        return bool(np.linalg.norm(errors) < margin * (near_miss if idle_s > self._arrival.polish_s else 1))

    def _places(self, states: Array, role: str | None = None) -> Array:
        """(P, T, 2): where the parts that have a place in the picture are in the states (T, D)."""
        parts = self._manifest.parts
        starts = np.cumsum([0, *(part.size for part in parts)])
        wanted = [
            start for part, start in zip(parts, starts, strict=False) if part.located and role in (None, part.role)
        ]
        places = [states[:, start : start + 2] for start in wanted]
        return np.reshape(places, (len(places), len(states), 2))

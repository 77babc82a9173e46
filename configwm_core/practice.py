"""The goals that a robot sets itself: one after another from wherever things lie, and more often where it fails."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals import geometry
from configwm_core.goals.constraints import support
from configwm_core.goals.request import Refusal
from configwm_core.goals.table import Table
from configwm_core.goals.terms import At, Goal
from configwm_core.scene import Entity, Scene
from configwm_core.status import Status

PRACTICE = "practice"  # the task text of its runs and episodes
CANDIDATES = 400
LEAST_WAY, NEARBY = 1.5, 1.5  # widths: the shortest move, and how far the outcome of a goal says something
STACKED_SHARE = 0.25
PATIENCE = 3  # goals in a row that come to nothing


@dataclass
class Attempt:
    name: str
    start: Array  # (2,) on the table
    goal: Array
    is_reached: bool = False


class Practice:
    """Give `choose` to `Agent.set_own_task`, and each task's outcome to `note`, until there is an `obstacle`."""

    def __init__(self, seed: int | None = None) -> None:
        self.attempts: list[Attempt] = []
        self.obstacle = ""  # why it cannot go on
        self._rng = np.random.default_rng(seed)
        self._running: Attempt | None = None
        self._unseen: dict[str, int] = {}  # for each object that was ever seen, the goals in a row since then
        self._stuck: Counter[str] = Counter()  # its failures in a row that left it where it was
        self._aimless = 0  # tasks in a row that ended before they had a goal
        self._reason = ""  # of the last failure

    @property
    def summary(self) -> str:
        return f"{sum(attempt.is_reached for attempt in self.attempts)} of {len(self.attempts)} goals reached"

    def choose(self, scene: Scene, table: Table, fixed: Collection[str]) -> Goal:
        objects = [entity for entity in scene.objects.values() if entity.name not in fixed]
        self._review(objects, table)
        if self.obstacle:
            raise Refusal(Status.STALLED, self.obstacle)
        bases = {base.name for entity in objects if (base := support(entity, scene))}
        free = [it for it in objects if it.name not in bases and self._stuck[it.name] < PATIENCE]
        candidates = [it for it in objects if it.held] or [it for it in free if not _is_contained(it, scene, fixed)]
        if not candidates:
            raise Refusal(Status.STALLED, self._reason or "the camera does not show any object that can be moved")
        entity = candidates[self._draw(np.array([self._failure_rate(it) for it in candidates]))]
        tops = [it for it in free if it is not entity and not support(it, scene) and _depth(it, table) > 0]
        if table.can_lift and tops and not support(entity, scene) and self._rng.random() < STACKED_SHARE:
            base = tops[self._rng.integers(len(tops))]
            term = table.term(entity, base.pose[:2], base)
        else:
            term = self._on_table(entity, scene, table)
        self._running = Attempt(entity.name, entity.pose[:2], term.pose[:2])
        return Goal((term,))

    def note(self, status: Status, reason: str) -> None:
        """How the task ended."""
        attempt, self._running = self._running, None
        self._aimless = 0 if attempt else self._aimless + 1
        if attempt:
            attempt.is_reached = status is Status.REACHED
            self.attempts.append(attempt)
        if status is not Status.REACHED:
            self._reason = reason
        if status in (Status.FAULT, Status.CANCELLED) or self._aimless >= PATIENCE:
            self.obstacle = self.obstacle or reason

    def _review(self, objects: list[Entity], table: Table) -> None:
        """Find out whether an object is gone, or beyond help."""
        self._unseen = {name: goals + 1 for name, goals in self._unseen.items()} | {it.name: 0 for it in objects}
        for name in (name for name, goals in self._unseen.items() if goals >= PATIENCE):
            self.obstacle = f"the camera no longer shows the {name}: put it back"
        last = self.attempts[-1] if self.attempts and not self._aimless else None
        for entity in objects:
            if last and last.name == entity.name:
                has_moved = last.is_reached or math.dist(entity.pose[:2], last.start) > entity.width / 2
                self._stuck[entity.name] = 0 if has_moved else self._stuck[entity.name] + 1
            if self._stuck[entity.name] >= PATIENCE and _depth(entity, table) < 0:
                self.obstacle = f"the {entity.name} has left the workspace: put it back"

    def _on_table(self, entity: Entity, scene: Scene, table: Table) -> At:
        """A free place, and for a robot that pushes a turn.

        It keeps clear of the rim, or the workspace that is learned from these goals would grow with every round.
        """
        turn = 0.0 if table.can_lift else self._rng.uniform(-np.pi, np.pi)
        turned = table.term(entity, entity.pose[:2], turn=turn).moved(entity)
        places = self._rng.uniform(table.outline.min(0), table.outline.max(0), (CANDIDATES, 2))
        is_free = geometry.depth(table, places) > table.room
        is_free &= np.linalg.norm(places - entity.pose[:2], axis=1) > LEAST_WAY * entity.width
        for other in (it for it in scene.objects.values() if it.name != entity.name):
            is_free &= table.gaps(turned, places, other) > table.room
        if not is_free.any():
            raise Refusal(Status.STALLED, f"there is no free place for the {entity.name} in the workspace")
        places = places[is_free]
        return table.term(entity, places[self._draw(self._failure_rates(places, entity.width))], turn=turn)

    def _failure_rate(self, entity: Entity) -> float:
        outcomes = [not attempt.is_reached for attempt in self.attempts if attempt.name == entity.name]
        return (sum(outcomes) + 1) / (len(outcomes) + 2)

    def _failure_rates(self, places: Array, width: float) -> Array:
        """Of the goals near each of `places` (N, 2). Where there was none it is a half, so new places come early."""
        goals = np.reshape([attempt.goal for attempt in self.attempts], (-1, 2))
        nearness = np.exp(-np.square(np.linalg.norm(places[:, None] - goals, axis=2) / (NEARBY * width)))
        return (nearness @ [not attempt.is_reached for attempt in self.attempts] + 0.5) / (nearness.sum(1) + 1)

    def _draw(self, weights: Array) -> int:
        return int(self._rng.choice(len(weights), p=weights / weights.sum()))


def _depth(entity: Entity, table: Table) -> float:
    return float(geometry.depth(table, entity.pose[None, :2])[0])


def _is_contained(entity: Entity, scene: Scene, fixed: Collection[str]) -> bool:
    base = support(entity, scene)
    return bool(base and base.name in fixed)

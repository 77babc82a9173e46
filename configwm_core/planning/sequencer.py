"""Which object to move next, and where. It is asked again after every move, so a dropped object is simply fetched."""

import math
from dataclasses import dataclass, replace

import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals.terms import At, Goal
from configwm_core.planning.arm_table import Put
from configwm_core.scene import Entity, Scene

TOUCHING = 0.85  # of two objects' mean width: any nearer, and one is on the other or in its place
INSIDE = 0.6  # of the same
ROOM = 1.6  # of the same: what the fingers need
AMPLE_ROOM = 2.5
FOUNDATION = 0.6  # of the tolerance, for an object that another is yet to be put on
LEAN = 0.1  # of its width: how far from the middle of its base an object is put, towards its goal


class Impasse(Exception):
    """No move helps."""


@dataclass(frozen=True)
class Move:
    name: str
    destination: Array  # (3,) of its centre
    base: str | None = None  # the object that it goes on or in
    turn: float | None = None  # anticlockwise from above, if its yaw matters
    is_aside: bool = False

    def is_blocked(self, objects: dict[str, Entity]) -> bool:
        entity, others = objects[self.name], (it for it in objects.values() if it.name not in (self.name, self.base))
        return any(_is_in_place_of(entity, self.destination, other) for other in others)


class Sequencer:
    def __init__(self, goal: Goal, table: float, spots: Array) -> None:
        """`spots` (N, 2) are places on the table that the arm reaches."""
        self._places, self._table, self._spots = goal.places, table, spots

    def next_move(self, scene: Scene, hand: Array) -> Move | None:
        """None once every object of the task is in its place. Others are never picked up."""
        objects = list(scene.objects.values())
        waiting = [entity for entity in objects if not self._is_settled(entity, scene)]
        for entity in waiting:
            self._check(entity, scene)
        held = [entity for entity in objects if entity.held]
        free = held or [entity for entity in waiting if not _above(entity, objects)]
        if ready := [move for entity in free if (move := self._to_goal(entity, scene))]:
            return min(ready, key=lambda move: math.dist(scene.objects[move.name].pose, hand))
        if blockers := held or [entity for entity in free if self._is_in_the_way(entity, waiting)]:
            return self._aside(max(blockers, key=lambda entity: entity.top), objects)
        if waiting:
            raise Impasse(f"there is nothing for the {waiting[0].name} to stand on in its place")
        return None

    def _is_settled(self, entity: Entity, scene: Scene) -> bool:
        """Whether an object stays where it is, as does everything beneath it."""
        if entity.held:
            return False
        if entity.name not in self._places:
            return True
        beneath = [other for other in scene.objects.values() if _above(other, [entity])]
        allowed = FOUNDATION if self._awaits_load(entity, scene) else 1
        return self._places[entity.name].error(scene) < allowed and all(self._is_settled(it, scene) for it in beneath)

    def _awaits_load(self, entity: Entity, scene: Scene) -> bool:
        """Whether another object is yet to be put directly on it."""
        goal = replace(entity, pose=self._places[entity.name].pose)
        loads = [
            replace(it, pose=self._places[name].pose, held=False)
            for name, it in scene.objects.items()
            if name in self._places
        ]
        return bool(_above(goal, loads)) and not _above(entity, list(scene.objects.values()))

    def _check(self, entity: Entity, scene: Scene) -> None:
        """Give up before anything moves if an object outside the task is in the way."""
        if entity.name not in self._places:
            return
        term = self._places[entity.name]
        for other in scene.objects.values():
            if other.name in self._places or other.held:
                continue
            if _above(entity, [other]):
                raise Impasse(f"the {other.name} lies on the {entity.name}, and is not part of the task")
            if not entity.held and _gap(entity, entity.pose, other) < INSIDE and other.top > entity.pose[2]:
                raise Impasse(f"the {entity.name} lies in the {other.name}, where the fingers do not fit")
            if not _container(term) and _is_in_place_of(entity, term.pose, other):
                raise Impasse(f"the {other.name} is in the {entity.name}'s place, and is not part of the task")

    def _to_goal(self, entity: Entity, scene: Scene) -> Move | None:
        """The move to its goal, if that is free and has its support."""
        if entity.name not in self._places:
            return None
        term = self._places[entity.name]
        goal, turn = term.pose, term.turn(entity) if isinstance(term, Put) else None
        if container := _container(term):  # the open fingers do not fit below its rim
            return Move(entity.name, np.array([*goal[:2], container.top + entity.height / 2]), container.name, turn)
        near = [other for other in scene.objects.values() if other is not entity and _gap(entity, goal, other) < ROOM]
        if not all(self._is_settled(other, scene) for other in near):
            return None
        base = max((it for it in near if _gap(entity, goal, it) < TOUCHING), key=lambda it: it.top, default=None)
        height = (base.top if base else self._table) + entity.height / 2
        if abs(height - goal[2]) > entity.height / 2:
            return None
        if not base:
            return Move(entity.name, np.array([*goal[:2], height]), turn=turn)
        lean = (goal - base.pose)[:2].clip(-LEAN * entity.width, LEAN * entity.width)
        return Move(entity.name, np.array([*(base.pose[:2] + lean), height]), base.name, turn)

    def _is_in_the_way(self, entity: Entity, waiting: list[Entity]) -> bool:
        others = [other for other in waiting if other is not entity]
        covers = any(_above(other, [entity]) for other in others)
        return covers or any(_gap(other, self._places[other.name].pose, entity) < ROOM for other in others)

    def _aside(self, entity: Entity, objects: list[Entity]) -> Move:
        """To a spot with room all round, out of the way of every goal, and neither far nor at the rim."""
        widths = {other.name: other.width for other in objects}
        taken = [(other.pose, other.width) for other in objects if other is not entity]
        taken += [(term.pose, widths.get(name, entity.width)) for name, term in self._places.items()]
        gaps = [np.linalg.norm(self._spots - pose[:2], axis=1) * 2 / (width + entity.width) for pose, width in taken]
        room = np.min(gaps, 0)
        if room.max() < ROOM:
            raise Impasse(f"there is no free spot to put the {entity.name} aside")
        way = np.linalg.norm(self._spots - (entity.pose[:2] + self._spots.mean(0)) / 2, axis=1)
        spot = self._spots[np.argmax(np.minimum(room, AMPLE_ROOM) - way)]
        return Move(entity.name, np.array([*spot, self._table + entity.height / 2]), is_aside=True)


def _container(term: At) -> Entity | None:
    return term.container if isinstance(term, Put) else None


def _gap(entity: Entity, place: Array, other: Entity) -> float:
    """How far `entity` would be from `other` if it stood at `place`, seen from above and in their mean width."""
    return 2 * math.dist(place[:2], other.pose[:2]) / (entity.width + other.width)


def _is_in_place_of(entity: Entity, place: Array, other: Entity) -> bool:
    return _gap(entity, place, other) < TOUCHING and other.top > place[2]


def _above(entity: Entity, objects: list[Entity]) -> list[Entity]:
    """Those of `objects` that weigh on it."""
    return [
        it for it in objects if it.pose[2] > entity.top and not it.held and _gap(entity, entity.pose, it) < TOUCHING
    ]

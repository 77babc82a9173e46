"""The clauses of one stage, as what they ask of each single object."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals import geometry
from configwm_core.goals.clause import DIRECTIONS, Clause
from configwm_core.goals.table import Table
from configwm_core.goals.terms import At
from configwm_core.scene import Entity, Scene


@dataclass(frozen=True)
class Constraint:
    """`relation` is a clause's, or "row" for the next in a line, or "anywhere" for the first of a line or a stack."""

    relation: str
    references: tuple[str, ...] = ()
    place: Array | None = None  # (2,) if that is given
    shift: Array | None = None  # (2,) from where the object is
    term: At | None = None  # from a picture
    turn: float = 0.0
    crowd: int = 1  # objects that share the region


def constraints(
    clause: Clause, names: Sequence[str], scene: Scene, table: Table, shown: Mapping[str, At], point: Array | None
) -> Iterator[tuple[str, Constraint]]:
    """For each of the clause's objects, `names`. `shown` are the terms of its picture, and `point` is its place."""
    relation = clause.relation
    if relation in ("stack", "line_up"):
        ordered = names if clause.objects else _present_order(relation, names, scene, table)
        yield ordered[0], Constraint("anywhere")
        for before, name in pairwise(ordered):
            yield name, Constraint("on" if relation == "stack" else "row", (before,))
    elif relation == "swap":
        for name, other in (names, names[::-1]):
            base = support(scene.objects[other], scene)
            if base and base.name == name:
                yield name, Constraint("on", (other,))
            else:
                yield name, Constraint("at", (base.name,) if base else (), scene.objects[other].pose[:2])
    else:
        shift = _shift(clause, table) if relation in DIRECTIONS else None
        for name in names:
            turn = clause.angle_rad or 0.0
            yield name, Constraint(relation, clause.references, point, shift, shown.get(name), turn, len(names))


def support(entity: Entity, scene: Scene) -> Entity | None:
    """The object that it stands on or in."""
    near = [it for it in scene.objects.values() if math.dist(it.pose[:2], entity.pose[:2]) < it.width / 2]
    lower = [it for it in near if it.top < entity.pose[2] or (it.height and is_container(it, entity))]
    return None if entity.held else max(lower, key=lambda it: it.pose[2] - is_container(it, entity), default=None)


def is_container(base: Entity, entity: Entity) -> bool:
    """Whether `base` is wide enough to have `entity` in it. No model can tell whether it is hollow."""
    return base.width > 2 * entity.width


def _shift(clause: Clause, table: Table) -> Array:
    """Left is the same direction all over the table: that of the picture in the middle of the workspace."""
    assert clause.distance_m and table.metres
    right, down = geometry.axes(table, geometry.middle(table))
    front = down - (down @ right) * right
    heading = np.array(geometry.HEADINGS[clause.relation]) @ [right, front / np.linalg.norm(front)]
    return heading * clause.distance_m / table.metres


def _present_order(relation: str, names: Sequence[str], scene: Scene, table: Table) -> list[str]:
    poses = np.array([scene.objects[name].pose for name in names])
    keys = poses[:, 2] if relation == "stack" else table.project(poses[:, :2])[:, 0]
    return [names[index] for index in np.argsort(keys)]

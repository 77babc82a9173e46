"""Where a relation plainly holds, and which of those places is the plainest."""

import math
from collections.abc import Sequence

import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals import geometry
from configwm_core.goals.clause import REGIONS
from configwm_core.goals.constraints import Constraint
from configwm_core.goals.table import Table
from configwm_core.scene import Entity

SIDES = {"left_of": "left", "right_of": "right", "in_front_of": "front", "behind": "back", "row": "right"}
OPEN = (*SIDES, *REGIONS, "next_to", "between", "in", "anywhere")  # these leave a choice of place
CONE = math.tan(math.radians(25))  # to each side of a direction
MIDDLE, CORNER = 0.07, 0.12  # their radii, as shares of the workspace's size
NEAR = 1.4  # the widest gap of "next to", in the room that the tool needs
# In widths of the object that is placed:
ALIGNED, ROW_GAP = 0.2, 2.0
ABREAST = 0.4  # from the line between two objects
RIM = 1.1  # from a container's outline to the centre of what is dropped into it


def origin(constraint: Constraint, entity: Entity, references: Sequence[Entity], table: Table) -> Array:
    """The place (2,) that the relation is measured from."""
    if constraint.relation == "middle":
        return geometry.middle(table)
    if constraint.relation in REGIONS:
        return geometry.corner(table, constraint.relation)
    return np.mean([it.pose[:2] for it in references or [entity]], 0)


def candidates(constraint: Constraint, entity: Entity, references: Sequence[Entity], table: Table) -> Array:
    start = origin(constraint, entity, references, table)
    if constraint.relation != "in":
        return geometry.grid(table, start)
    radii = np.linspace(0, max(0, references[0].width / 2 - RIM * entity.width), 8)
    offsets = np.outer(radii, np.exp(2j * np.pi * np.arange(24) / 24)).ravel()
    return start + np.c_[offsets.real, offsets.imag]


def cost(constraint: Constraint, entity: Entity, places: Array, references: Sequence[Entity], table: Table) -> Array:
    """(N,): how far each of `places` is from the plainest, or infinity where the relation does not hold."""
    relation, start = constraint.relation, origin(constraint, entity, references, table)
    offsets = places - start
    distances = np.linalg.norm(offsets, axis=1)
    if relation in REGIONS:
        radius = (MIDDLE if relation == "middle" else CORNER) * geometry.size(table)
        return _where(distances <= radius + (constraint.crowd - 1) * (entity.width + table.room), distances)
    if relation == "next_to":
        gaps = table.gaps(entity, places, references[0])
        return _where(np.abs(gaps) <= NEAR * table.room, distances)
    if relation == "between":
        line = references[1].pose[:2] - start
        along, across = np.abs(offsets @ np.c_[line, line[::-1] * [1, -1]]).T / (np.linalg.norm(line) + 1e-9)
        return _where((along < 0.6 * np.linalg.norm(line)) & (across < ABREAST * entity.width), along + 2 * across)
    if relation == "in":
        return _where(distances < (references[0].width - entity.width) / 2, distances)
    if relation == "anywhere":
        return np.zeros(len(places))
    pictured = offsets @ np.linalg.inv(geometry.axes(table, start))
    heading = np.array(geometry.HEADINGS[SIDES[relation]])
    along, across = pictured @ heading, np.abs(pictured @ heading[::-1])
    holds = (along > references[0].width / 2) & (across < CONE * along)
    if relation == "row":
        holds &= across < ALIGNED * min(entity.width, table.room)  # a large object is no reason for a ragged line
        holds &= along < (1 + ROW_GAP) * entity.width + table.room
    return _where(holds, along + 2 * across)


def _where(holds: Array, costs: Array) -> Array:
    return np.where(holds, costs, np.inf)

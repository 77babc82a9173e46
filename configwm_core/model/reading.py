"""From a parse to clauses. Faults are UnknownQuery, whose text continues the sentence "the query ..."."""

import math
from dataclasses import dataclass
from typing import Any

from configwm_core.errors import InputError, UnknownQuery
from configwm_core.goals.clause import DIRECTIONS, REFERENCES, Clause
from configwm_core.model.grammar import Node
from configwm_core.model.mentions import Mentions, Names
from configwm_core.model.numerals import number
from configwm_core.model.wording import Wording
from configwm_core.settings import validate

CLAUSES = (
    "plain",
    "move",
    "passive",
    "verbless",
    "again",
    "shift_again",
    "likewise",
    "onward",
    "tidy",
    "swap",
    "stack",
    "line_up",
)
METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0, "inch": 0.0254, "foot": 0.3048}
RADIANS = {
    "degrees": math.pi / 180,
    "radians": 1.0,
    "quarter": math.pi / 2,
    "half": math.pi,
    "three_quarters": 1.5 * math.pi,
}
RANKS = ("first", "second", "last")


@dataclass(frozen=True)
class Reading:
    clauses: tuple[Clause, ...]
    needs_gripper: bool


def read(parse: Node, wording: Wording) -> Reading:
    clauses: list[Clause] = []
    then, taken = False, None
    for node in parse.all("then", "grasp", *CLAUSES):
        mentions = Mentions(wording, clauses, taken)
        if node.kind == "then":
            then = True
        elif node.kind == "grasp":
            taken = mentions.objects(node)
        else:
            fields = _several(node, mentions) if node.kind in ("swap", "stack", "line_up") else _move(node, mentions)
            if taken is not None and fields["objects"] != taken:
                raise UnknownQuery("picks up one object and moves another")
            clauses.append(_clause(fields | {"then": then}))
            then, taken = False, None
    return Reading(tuple(clauses), bool(parse.first("lifting")))


def _clause(fields: dict[str, Any]) -> Clause:
    try:
        return validate(Clause, fields, "cannot be meant")
    except InputError as error:
        raise UnknownQuery(str(error)) from None


def _move(node: Node, mentions: Mentions) -> dict[str, Any]:
    subject = node.first("objects")
    objects = mentions.objects(subject) if subject else () if node.kind == "tidy" else mentions.previous("this")
    if node.kind == "likewise":
        return {"objects": objects, "relation": "in", "references": mentions.container()}
    place = node.first(*REFERENCES, "middle", "corner", "at", "direction", "angle", "SAVED")
    if not place:
        return {"objects": objects}
    if place.kind == "SAVED":
        if len(goals := {it.span.means[0] for it in node.all("SAVED")}) > 1:
            raise UnknownQuery("has two saved goals in one clause")
        return {"objects": objects, "goal": goals.pop()}
    if place.kind == "direction":
        return {"objects": objects, "relation": place.children[0].kind, "distance_m": _distance(node)}
    if place.kind == "angle":
        return {"objects": objects, "relation": "turn", "angle_rad": _angle(node, place)}
    if place.kind == "corner":
        depth, width = (next(place.all(*pair)).kind for pair in (DIRECTIONS[2:], DIRECTIONS[:2]))
        return {"objects": objects, "relation": f"{depth}_{width}"}
    references = mentions.references(place, objects)
    if subject and subject.first("group", "others"):  # "put all the cubes next to the red one"
        objects = tuple(name for name in objects if name not in references) or objects
    return {"objects": objects, "relation": place.kind, "references": references}


def _distance(node: Node) -> float:
    if not (distance := node.first("distance")):
        raise UnknownQuery("has a direction without a distance: say how far, as in '5 cm to the left'")
    value, unit, *and_a_half = distance.children
    return (number(value.span.means) + len(and_a_half) / 2) * METRES[unit.kind]


def _angle(node: Node, angle: Node) -> float:
    value, unit = angle.first("NUMBER"), angle.first(*RADIANS)
    size = RADIANS[unit.kind if unit else "degrees"] * (number(value.span.means) if value else 1)
    way = node.first("clockwise", "anticlockwise")
    if not way and not math.isclose(size, math.pi):
        raise UnknownQuery("does not say which way to turn: add 'clockwise' or 'anticlockwise'")
    return -size if way and way.kind == "clockwise" else size


def _several(node: Node, mentions: Mentions) -> dict[str, Any]:
    """A swap, a stack or a line. Its objects may be named once as a group, and again in their order."""
    listed = node.first("sequence", "tower", "tiers", "seats")
    group = Node("", tuple(it for it in node.children if it is not listed))
    has_group = bool(group.first("objects", "object")) and not (listed and group.first("them"))
    objects = mentions.objects(group) if has_group else ()
    if listed:
        order = _order(listed, objects, mentions)
        if objects and sorted(order) != sorted(objects):
            raise UnknownQuery("orders other objects than it names")
        objects = order
    if node.first("reverse") and not (listed and listed.kind != "sequence"):
        objects = objects[::-1]
    return {"objects": objects, "relation": node.kind}


def _order(listed: Node, group: Names, mentions: Mentions) -> Names:
    """From the bottom or the left. Some objects may have a rank, as in "blue on top"."""
    names = tuple(mentions.one(it) for it in listed.all("object"))
    if listed.kind in ("sequence", "tower"):
        return names if listed.kind == "sequence" else names[::-1]
    ranks = [rank.kind if (rank := it.first(*RANKS)) else "" for it in listed.children]
    if all(ranks) and len(set(ranks)) == len(ranks):
        ranked = dict(zip(ranks, names, strict=True))
        unranked = [name for name in group if name not in names]
        free = [rank for rank in RANKS if rank not in ranked and (rank != "second" or len(group) > 2)]
        ranked |= dict(zip(free, unranked, strict=True)) if len(free) == len(unranked) == 1 else {}
        if {"first", "last"} <= ranked.keys():
            return tuple(ranked[rank] for rank in RANKS if rank in ranked)
    if len(names) == 1:  # the others keep their order
        others = tuple(name for name in group if name not in names)
        if others and ranks[0] != "second":
            return names + others if ranks[0] == "first" else others + names
    for step in (1, -1) if len(names) > 1 else ():
        start, *between, end = ranks[::step]
        if start in ("first", "") and end in ("last", "") and set(between) <= {"second", ""} and (start or end):
            return names[::step]
    raise UnknownQuery("does not give the order of the objects: name them from the bottom, or from the left")

"""Clauses in words, for the status to repeat what was understood."""

import math
from collections.abc import Sequence

from configwm_core.goals.clause import DIRECTIONS, REFERENCES, Clause

HEADINGS = {"left": "to the left", "right": "to the right", "front": "to the front", "back": "to the back"}


def in_words(names: Sequence[str]) -> str:
    """As in "the red cube, the green cube and the bowl"."""
    *others, last = (f"the {name}" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def sentence(clauses: Sequence[Clause]) -> str:
    """A query that means these clauses, but for the coordinates of a point."""
    first, *others = clauses
    return _command(first) + "".join(f", {'then' if it.then else 'and'} {_command(it)}" for it in others)


def _command(clause: Clause) -> str:
    relation, objects = clause.relation, in_words(clause.objects) if clause.objects else "everything"
    if relation in ("swap", "stack", "line_up"):
        return f"{relation.replace('_', ' ')} {objects}"
    if relation in DIRECTIONS and clause.distance_m:
        return f"move {objects} {100 * clause.distance_m:.6g} cm {HEADINGS[relation]}"
    if clause.angle_rad:
        way = "anticlockwise" if clause.angle_rad > 0 else "clockwise"
        return f"turn {objects} {math.degrees(abs(clause.angle_rad)):.6g} degrees {way}"
    return f"put {objects} {_place(clause)}"


def _place(clause: Clause) -> str:
    relation = clause.relation.replace("_", " ")
    if clause.relation in REFERENCES:
        return f"{relation} {in_words(clause.references)}"
    if clause.relation == "shown":
        return f"as in the saved goal {clause.goal}" if clause.goal else "as in the goal image"
    if clause.relation == "at":
        return "at the chosen point"
    return "in the middle" if clause.relation == "middle" else f"in the {relation} corner"

"""A place for each object of a stage, such that all its clauses hold together. A search with backtracking."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals import geometry, relations
from configwm_core.goals.clause import REGIONS
from configwm_core.goals.constraints import Constraint, is_container, support
from configwm_core.goals.request import Refusal
from configwm_core.goals.sentence import in_words
from configwm_core.goals.table import Table
from configwm_core.goals.terms import At
from configwm_core.scene import Entity, Scene
from configwm_core.status import Status

MAX_TRIES = 500
TRAVEL = 0.15  # the cost of the way there, beside that of the relation
SPREAD = 0.6  # widths between two places that are both tried
PLAIN, TIGHTEST = 2.0, 2.0  # a shift or a turn is to be this many tolerances, which may shrink by this factor

Objects = Mapping[str, Entity]


class Placing:
    def __init__(self, constraints: Mapping[str, Sequence[Constraint]], scene: Scene, table: Table) -> None:
        self._constraints, self._scene, self._table = constraints, scene, table
        self._room, self._tries = table.room, 0
        self._obstacle = ""  # the first that the search met

    def terms(self) -> tuple[At, ...]:
        """Raises `Refusal`. The tool gets half its room if there is no other way."""
        order = self._order()
        others = {name: it for name, it in self._scene.objects.items() if name not in order and not it.held}
        for room in (self._table.room, self._table.room / 2):
            self._room, self._tries, self._obstacle = room, 0, ""
            if (terms := self._search(order, others)) is not None:
                return terms
        raise Refusal(Status.STALLED, self._obstacle or f"there is no room for {in_words(order)}")

    def _order(self) -> list[str]:
        """References come before what depends on them, and given places before those that are chosen."""
        waiting, order = dict(self._constraints), []
        while waiting:
            ready = [name for name, own in waiting.items() if not any(waiting.keys() & it.references for it in own)]
            if not ready:
                raise Refusal(Status.STALLED, f"the places of {in_words(list(waiting))} depend on one another")
            order.append(min(ready, key=lambda name: all(it.relation in relations.OPEN for it in waiting[name])))
            del waiting[order[-1]]
        return order

    def _search(self, names: Sequence[str], placed: Objects) -> tuple[At, ...] | None:
        if not names:
            return ()
        entity, self._tries = self._scene.objects[names[0]], self._tries + 1
        for term in self._options(entity, placed):
            if (rest := self._search(names[1:], {**placed, entity.name: term.moved(entity)})) is not None:
                return term, *rest
            if self._tries > MAX_TRIES:
                break
        return None

    def _options(self, entity: Entity, placed: Objects) -> Iterator[At]:
        """Terms for one object among those that are `placed`, the best first."""
        own = self._constraints[entity.name]
        choices = [it for it in own if it.relation in relations.OPEN]
        if given := self._given(entity, placed):
            term, *others = given
            there = Scene({entity.name: term.moved(entity)})
            holds = np.isfinite(self._cost(entity, term.pose[None, :2], placed)[0])
            if not holds or any(other.error(there) >= 1 for other in others):
                self._contradiction(entity)
            elif any(it.term for it in own) or self._is_free(entity, term, placed):
                yield term
            return
        if not any(it.relation in REGIONS for it in choices) and (staying := self._staying(entity, placed)):
            yield self._plain(entity, staying) if any(it.turn for it in own) else staying
        yield from self._chosen(entity, min(choices, key=lambda it: (it.relation != "in", not it.references)), placed)

    def _given(self, entity: Entity, placed: Objects) -> list[At]:
        """A term for each constraint that leaves no choice."""
        own, terms = self._constraints[entity.name], []
        for constraint in own:
            base = placed[constraint.references[0]] if constraint.references else None
            if constraint.term:
                terms.append(constraint.term)
            elif constraint.place is not None:
                terms.append(self._term(entity, constraint.place, base))
            elif base and constraint.relation == "on":
                terms.append(self._term(entity, base.pose[:2], base))
        shifts = [it.shift for it in own if it.shift is not None]
        turns = [it.turn for it in own if it.turn]
        is_doubled = any(abs(one @ other) > 1e-9 for index, one in enumerate(shifts) for other in shifts[:index])
        if is_doubled or len(turns) > 1 or (turns and any(it.term for it in own)):
            raise Refusal(Status.STALLED, self._contradiction(entity))
        if shifts:
            terms.append(self._plain(entity, self._term(entity, entity.pose[:2] + np.sum(shifts, 0))))
        elif len(turns) == len(own):
            terms.append(self._plain(entity, self._term(entity, entity.pose[:2], self._base(entity, placed))))
        return terms

    def _staying(self, entity: Entity, placed: Objects) -> At | None:
        """The term that leaves it where it is, if its constraints hold there."""
        base = self._base(entity, placed)
        term = self._term(entity, entity.pose[:2], base)
        is_supported = not entity.held and math.isclose(term.pose[2], entity.pose[2], abs_tol=entity.height / 2)
        holds = np.isfinite(self._cost(entity, entity.pose[None, :2], placed)[0])
        moved = {name: it for name, it in placed.items() if name in self._constraints}
        is_inside = base and is_container(base, entity)
        return term if is_supported and holds and (is_inside or not self._touched(term.moved(entity), moved)) else None

    def _chosen(self, entity: Entity, leading: Constraint, placed: Objects) -> Iterator[At]:
        table, references = self._table, [placed[name] for name in leading.references]
        base = references[0] if leading.relation == "in" else None
        turned = self._term(entity, entity.pose[:2]).moved(entity)
        places = relations.candidates(leading, turned, references, table)
        if not np.isfinite(relations.cost(leading, turned, places, references, table)).any():
            self._note(f"the place for the {entity.name} lies outside the workspace")
        costs = self._cost(turned, places, placed) + TRAVEL * np.linalg.norm(places - entity.pose[:2], axis=1)
        places, costs = places[np.isfinite(costs)], costs[np.isfinite(costs)]
        if not len(places):
            self._contradiction(entity)
        for other in [*references, *(it for name, it in placed.items() if name not in leading.references)]:
            if other is base or not len(places):
                continue
            is_clear = table.gaps(turned, places, other) >= (0 if base else self._room)
            if not is_clear.any() and base:
                self._note(f"there is no room for the {entity.name} in the {base.name}, beside the {other.name}")
            elif not is_clear.any():
                self._in_the_way(entity, other)
            places, costs = places[is_clear], costs[is_clear]
        for name in self._constraints.keys() - placed.keys() - {entity.name} if len(places) else ():
            costs += entity.width * (table.gaps(turned, places, self._scene.objects[name]) < self._room)  # yet to leave
        while len(places):
            best = places[np.argmin(costs)]
            yield self._term(entity, best, base)
            is_new = np.linalg.norm(places - best, axis=1) > SPREAD * entity.width
            places, costs = places[is_new], costs[is_new]

    def _cost(self, entity: Entity, places: Array, placed: Objects) -> Array:
        costs = np.zeros(len(places))
        for it in self._constraints[entity.name]:
            if it.relation in relations.OPEN:
                costs += relations.cost(it, entity, places, [placed[name] for name in it.references], self._table)
        return costs

    def _term(self, entity: Entity, place: Array, base: Entity | None = None) -> At:
        return self._table.term(entity, place, base, sum(it.turn for it in self._constraints[entity.name]))

    def _base(self, entity: Entity, placed: Objects) -> Entity | None:
        """What it stands on, if that stays."""
        return support(entity, Scene(dict(placed)))

    def _plain(self, entity: Entity, term: At) -> At:
        """A small move must not count as done before it is made."""
        term = term.tightened(float(np.clip(PLAIN / (term.error(self._scene) + 1e-9), 1, TIGHTEST)))
        if term.error(self._scene) < 0.75 * PLAIN:
            raise Refusal(Status.STALLED, f"the {entity.name} would look the same: that is too small a move to measure")
        return term

    def _is_free(self, entity: Entity, term: At, placed: Objects) -> bool:
        if geometry.depth(self._table, term.pose[None, :2])[0] < -self._table.overhang:
            self._note(f"the place for the {entity.name} lies outside the workspace")
            return False
        there = term.moved(entity)
        bases = {name for it in self._constraints[entity.name] for name in it.references}
        if other := self._touched(there, {name: it for name, it in placed.items() if name not in bases}):
            self._in_the_way(entity, other)
        return not other

    def _touched(self, entity: Entity, others: Objects) -> Entity | None:
        level = (it for it in others.values() if abs(it.pose[2] - entity.pose[2]) <= (it.height + entity.height) / 4)
        return next((it for it in level if self._table.gaps(entity, entity.pose[None, :2], it)[0] <= 0), None)

    def _in_the_way(self, entity: Entity, other: Entity) -> None:
        if any(other.name in it.references for it in self._constraints[entity.name]):
            self._note(f"there is no room for the {entity.name} beside the {other.name} within the workspace")
        elif other.name in self._constraints:
            self._note(f"there is no room for both the {other.name} and the {entity.name}")
        else:
            self._note(f"the {other.name} is in the {entity.name}'s place, and is not part of the task")

    def _contradiction(self, entity: Entity) -> str:
        return self._note(f"the clauses about the {entity.name} cannot hold together: join them with 'then'")

    def _note(self, obstacle: str) -> str:
        self._obstacle = self._obstacle or obstacle
        return obstacle

"""The stages of a request, as one goal after another. Every family that knows a table uses this."""

from collections.abc import Collection, Mapping

import numpy as np

from configwm_core.arrays import Array
from configwm_core.errors import UnknownQuery
from configwm_core.goals.clause import DIRECTIONS, LIFTING, Clause
from configwm_core.goals.constraints import Constraint, constraints, is_container
from configwm_core.goals.placing import Placing
from configwm_core.goals.request import Refusal, Request, picture_name
from configwm_core.goals.sentence import in_words
from configwm_core.goals.table import Table
from configwm_core.goals.terms import At, Goal
from configwm_core.scene import Entity, Scene
from configwm_core.status import Status


class Agenda:
    """A family makes one in `begin`, and its task then goes through it:

        shown = {goal: {it.name: term(it) for it in locate(frames)} for goal, frames in request.pictures.items()}
        agenda = Agenda(request, table, shown)
        task.goal = agenda.goal  # of no use but to draw, and perhaps without terms
        while not agenda.is_last:
            ...  # look, until the scene has `agenda.names`, and whatever else is on the table
            task.goal = agenda.next_goal(scene)
            ...  # move, calling `agenda.count_move` as each move begins, until the goal is met and looked at

    The task's `move` is `agenda.move`, and it has arrived only once `agenda.is_last`. A goal has a term for each object
    that the stage moves; the task keeps all others, references included, where they are. Any call may raise `Refusal`,
    which the agent turns into the status. The first `next_goal` tries every stage, so it refuses before any motion.
    """

    def __init__(
        self, request: Request, table: Table, shown: Mapping[str, Mapping[str, At]], fixed: Collection[str] = ()
    ) -> None:
        """`shown` has a term for each object that each of the request's pictures shows. `fixed` objects never move."""
        self._request, self._table, self._shown, self._fixed = request, table, shown, fixed
        for clause in request.clauses:
            _check_ability(clause, table)
            self._check_objects(clause)
        self._stages, self._stage = request.stages, -1
        self._points: dict[Clause, Array] = {}
        self._counts = [sum(len(self._moved(clause)) or 1 for clause in stage) for stage in self._stages]  # of moves
        self._begun, self._left = 0, self._counts[0]
        self._under_way = ""
        named = (name for clause in request.clauses for name in self._moved(clause) + clause.references)
        self.names = tuple(dict.fromkeys(named))  # that must be seen
        self.everything = any(not clause.objects for clause in request.clauses)  # so every object must be found
        self.chooses_places = bool(request.choose) or any(clause.relation != "shown" for clause in request.clauses)
        self.subject = in_words(self.names) if request.is_plain else ""  # a first `activity`
        pictured = [clause for clause in self._stages[0] if clause.relation == "shown"]
        self.goal = Goal(tuple(shown[clause.goal][name] for clause in pictured for name in self._moved(clause)))

    @property
    def is_last(self) -> bool:
        """Whether `next_goal` has given the last stage's goal."""
        return self._stage == len(self._stages) - 1

    @property
    def move(self) -> tuple[int, int]:
        """Which move is under way, or 0 before the first; and how many there are, as far as that is known."""
        return self._begun, self._begun + self._left + sum(self._counts[max(self._stage, 0) + 1 :])

    def turns(self, name: str) -> bool:
        """Whether any clause turns that object."""
        turning = (clause for clause in self._request.clauses if clause.relation == "turn")
        return name not in self._fixed and any(name in clause.objects or not clause.objects for clause in turning)

    def next_goal(self, scene: Scene) -> Goal:
        """Begin the next stage."""
        if self._stage < 0:
            self._points = {clause: self._point(clause) for clause in self._request.clauses if clause.relation == "at"}
        self._stage, self._under_way = self._stage + 1, ""
        self.goal = self._place(self._stages[self._stage], scene)
        self._counts = self._rehearse(scene) if self._stage == 0 else self._counts
        self._left = _unmet(self.goal, scene)
        self.check_complete(scene)
        return self.goal

    def count_move(self, name: str, scene: Scene, aside: bool = False) -> None:
        """The robot begins to move an object to its goal, or `aside`. Another try at the same is the same move."""
        self._begun += name != self._under_way
        self._under_way = "" if aside else name
        self._left = aside + sum(term.error(scene) >= 1 for term in self.goal.terms if term.name != name)

    def check_complete(self, scene: Scene) -> None:
        """A picture of everything must show each object of the scene. Call this again when more have been found."""
        unplaced = [name for name in scene.objects if name not in self._fixed and name not in self.goal.places]
        for clause in self._stages[self._stage]:
            if unplaced and clause.relation == "shown" and not clause.objects:
                reason = f"{picture_name(clause.goal)} does not show where to put {in_words(unplaced)}"
                raise Refusal(Status.STALLED, reason)

    def _rehearse(self, scene: Scene) -> list[int]:
        """The moves of each stage, if those before it end exactly as planned."""
        counts = []
        for index, stage in enumerate(self._stages):
            goal = self._place(stage, scene) if index else self.goal
            counts.append(_unmet(goal, scene))
            scene = Scene(scene.objects | {term.name: term.moved(scene.objects[term.name]) for term in goal.terms})
        return counts

    def _place(self, stage: list[Clause], scene: Scene) -> Goal:
        if self._request.choose:
            return self._request.choose(scene, self._table, self._fixed)
        if absent := [name for name in self.names if name not in scene.objects]:
            raise Refusal(Status.TARGET_LOST, f"the camera does not show {in_words(absent)}")
        asked: dict[str, list[Constraint]] = {}
        for clause in stage:
            free = [name for name in scene.objects if name not in self._fixed and name not in clause.references]
            if not (names := self._moved(clause) or free):
                raise Refusal(Status.TARGET_LOST, "the camera does not show any object that can be moved")
            shown = self._shown[clause.goal] if clause.relation == "shown" else {}
            for name, constraint in constraints(clause, names, scene, self._table, shown, self._points.get(clause)):
                self._check_base(scene.objects[name], constraint, scene)
                if name not in self._fixed:
                    asked.setdefault(name, []).append(constraint)
        return Goal(Placing(asked, scene, self._table).terms())

    def _point(self, clause: Clause) -> Array:
        if clause.pixel:
            return self._table.unproject(self._request.to_frame(clause.pixel, clause.camera), clause.camera)
        if (place := self._table.locate(np.array(clause.position))) is None:
            raise Refusal(Status.STALLED, "this model does not know the robot's base frame: click in the picture")
        return place

    def _check_base(self, entity: Entity, constraint: Constraint, scene: Scene) -> None:
        if constraint.relation not in ("on", "in"):
            return
        base = scene.objects[constraint.references[0]]
        is_wide = base.name in self._fixed and is_container(base, entity)
        if constraint.relation == "in" and not is_wide:
            raise Refusal(Status.STALLED, f"the {entity.name} does not fit in the {base.name}")
        if (
            constraint.relation == "on"
            and base.name in self._fixed
            and not (is_wide and base.height < entity.height / 2)
        ):
            raise Refusal(Status.STALLED, f"the model cannot tell whether the {base.name} has a top to put things on")

    def _moved(self, clause: Clause) -> tuple[str, ...]:
        """As far as that is known without the scene."""
        if clause.objects or clause.relation != "shown":
            return clause.objects
        return tuple(name for name in self._shown[clause.goal] if name not in self._fixed)

    def _check_objects(self, clause: Clause) -> None:
        moved = clause.objects[1:] if clause.relation == "stack" else clause.objects
        if fixed := [name for name in moved if name in self._fixed]:
            raise Refusal(Status.STALLED, f"{in_words(fixed)} was never picked up in the recording, so it is not moved")
        if clause.relation != "shown":
            return
        picture = picture_name(clause.goal)
        if absent := [name for name in clause.objects if name not in self._shown[clause.goal]]:
            raise Refusal(Status.TARGET_LOST, f"{picture} does not show {in_words(absent)}")
        if not self._moved(clause):
            raise Refusal(Status.TARGET_LOST, f"{picture} does not show any object that can be moved")


def _unmet(goal: Goal, scene: Scene) -> int:
    return sum(term.error(scene) >= 1 for term in goal.terms)


def _check_ability(clause: Clause, table: Table) -> None:
    if clause.relation in LIFTING and not table.can_lift:
        raise UnknownQuery("this robot only pushes, so it cannot put one object on or in another")
    if clause.relation == "turn" and not table.can_turn:
        raise UnknownQuery("this model cannot measure how an object is turned, so it takes no turns")
    if (clause.relation in DIRECTIONS or clause.position) and not table.metres:
        raise UnknownQuery("this model has no scale in metres: give a place by other objects, or click in the picture")

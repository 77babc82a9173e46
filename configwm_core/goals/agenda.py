"""The stages of a request, as one goal after another. Every family that knows a table uses this."""

from collections.abc import Collection, Mapping

from configwm_core.arrays import Array
from configwm_core.errors import UnknownQuery
from configwm_core.goals.clause import DIRECTIONS, LIFTING, Clause
from configwm_core.goals.request import Refusal, Request, picture_name
from configwm_core.goals.sentence import in_words
from configwm_core.goals.table import Table
from configwm_core.goals.terms import At, Goal
from configwm_core.scene import Scene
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
        self._places: dict[Clause, Array] = {}  # of the points
        self._begun, self._left = 0, sum(len(self._moved(clause)) for clause in self._stages[0])
        self._under_way = ""
        named = (name for clause in request.clauses for name in self._moved(clause) + clause.references)
        self.names = tuple(dict.fromkeys(named))  # that must be seen
        self.everything = any(not clause.objects for clause in request.clauses)  # so every object must be found
        pictured = [clause for clause in self._stages[0] if clause.relation == "shown"]
        self.goal = Goal(tuple(shown[clause.goal][name] for clause in pictured for name in self._moved(clause)))

    @property
    def is_last(self) -> bool:
        """Whether `next_goal` has given the last stage's goal."""
        return self._stage == len(self._stages) - 1

    @property
    def move(self) -> tuple[int, int]:
        """Which move is under way, or 0 before the first; and how many there are, as far as that is known."""
        later = (clause for stage in self._stages[max(self._stage, 0) + 1 :] for clause in stage)
        return self._begun, self._begun + self._left + sum(len(self._moved(clause)) or 1 for clause in later)

    def next_goal(self, scene: Scene) -> Goal:
        """Begin the next stage."""
        self._stage, self._under_way = self._stage + 1, ""
        stage = self._stages[self._stage]
        if any(clause.relation != "shown" for clause in stage):
            raise Refusal(Status.STALLED, "only goal images work so far")
        self.goal = Goal(tuple(self._shown[clause.goal][name] for clause in stage for name in self._moved(clause)))
        self._left = sum(term.error(scene) >= 1 for term in self.goal.terms)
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


def _check_ability(clause: Clause, table: Table) -> None:
    if clause.relation in LIFTING and not table.can_lift:
        raise UnknownQuery("this robot only pushes, so it cannot put one object on or in another")
    if clause.relation == "turn" and not table.can_turn:
        raise UnknownQuery("this model cannot measure how an object is turned, so it takes no turns")
    if (clause.relation in DIRECTIONS or clause.position) and not table.metres:
        raise UnknownQuery("this model has no scale in metres: give a place by other objects, or click in the picture")

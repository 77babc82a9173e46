"""Tasks for an arm: look, let the sequencer choose a move, play the skill, and look again before arriving."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals.agenda import Agenda
from configwm_core.goals.sentence import in_words
from configwm_core.goals.terms import Goal, Stays
from configwm_core.perception.arm_perception import ArmPerception
from configwm_core.planning.hand_search import HandDynamics, HandSearch, Waypoint
from configwm_core.planning.sequencer import Impasse, Move, Sequencer
from configwm_core.planning.skill import Motion, Skill
from configwm_core.scene import Action, Intent, Observation, Overlay, Scene

if TYPE_CHECKING:
    from configwm_core.planning.arm_family import ArmFamily

DUE = 0.85  # of a step since the last decision: frames do not come exactly a step apart
LOOK_S = 0.4  # for late frames to show the hand where it is
DISTURBED = 1.5  # tolerances, for the objects outside the task


class PickAndPlaceTask:
    def __init__(self, family: "ArmFamily", agenda: Agenda) -> None:
        fit, arm, step_s = family.fit, family.robot.arm, family.robot.step_s
        assert arm and arm.workspace
        self._family, self._fit, self._agenda, self._step_s = family, fit, agenda, step_s
        self._perception = ArmPerception(family.detector, fit)
        self._tracker = self._perception.tracker
        self._sequencer: Sequencer
        self._skill = Skill(fit, arm.workspace, step_s, self._tracker)
        self._dynamics = HandDynamics(fit, step_s)
        self._search = HandSearch(fit, arm, step_s, self._dynamics, family.settings.arm.search)
        self._views = np.array([arm.park, *fit.views] if arm.park else fit.views)
        self._motion, self._has_looked, self._is_done = self._run(), False, False
        self._attempts: Counter[str] = Counter()
        self._misses: Counter[str] = Counter()  # grasps that took nothing
        self._doing: tuple[Action, Move] | None = None
        self._observation: Observation
        self._decided: tuple[Array, Array] | None = None  # the command and the hand's place at the last decision
        self._actions: Array | None = None
        self._since_s, self._tries = 0.0, 0
        self.goal, self.activity, self.obstacle, self.moves = agenda.goal, agenda.subject, "", 0
        self.remaining: float | None = None

    @property
    def move(self) -> tuple[int, int]:
        return self._agenda.move

    @property
    def intent(self) -> Intent | None:
        if not self._doing:
            return None
        action, move = self._doing
        if action == "carry" and self._skill.grip == self._fit.grip.open:
            action = "release"
        entity = self._tracker.objects[move.name]
        expected = replace(entity, pose=move.destination, held=False)
        return Intent(self._tries, action, expected, self._skill.hand.pose[:3])

    def observe(self, observation: Observation) -> Scene:
        assert observation.joints is not None
        self._observation = observation
        hand, perception = self._family.hand, self._perception
        self._since_s += observation.elapsed_s
        self._skill.hand = hand.measure(observation.joints, observation.pose)
        grip = float(observation.meanwhile[-1][hand.tool.grip_channel])
        names = dict.fromkeys((*self._agenda.names, *self.goal.places))
        twins = perception.update(observation, self._skill.hand, grip, names)
        gone = perception.gone(names, self._family.settings.covered_s, self._has_looked)
        fault = twins or (gone and f"does not show {in_words(gone)}")
        return replace(perception.scene(), lost=f"the camera {fault}" if fault else "", surprise=self._surprise())

    def has_arrived(self, scene: Scene, elapsed_s: float, idle_s: float, was_resting: bool) -> bool:
        return (
            self._is_done and self.goal.error(scene) < 1 and all(scene.objects[name].seen for name in self.goal.places)
        )

    def act(self, scene: Scene) -> tuple[Array | None, bool]:
        if self._decided and self._since_s < DUE * self._step_s:
            return self._actions, False
        hand, observation, state = self._family.hand, self._observation, self._skill.hand
        assert observation.joints is not None
        last = observation.meanwhile[-1]
        if self._decided:
            self._dynamics.update(
                hand.commanded(self._decided[0], last, self._since_s), state.pose[:3] - self._decided[1]
            )
        self._decided, self._since_s = (last, state.pose[:3]), 0.0
        if not (waypoint := self._next_waypoint(float(last[hand.tool.grip_channel]))):
            self._actions = None
            return None, False
        self.remaining = round(float(np.linalg.norm(waypoint.offset[:3])), 2)
        step = self._search.step(state, waypoint)
        self._actions = hand.action(step, waypoint.grip, last, observation.joints, observation.pose)[None]
        return self._actions, True

    def pause(self) -> None:
        self._decided = None

    def close(self) -> None:
        self._motion.close()

    def overlay(self) -> Overlay:
        detector, skill = self._family.detector, self._skill
        camera = next(iter(detector.cameras.values()))
        targets = np.zeros((0, 3)) if skill.target is None else skill.target[None]
        path = np.vstack([skill.hand.pose[:3], targets])
        goals = np.array([term.pose for term in self.goal.places.values()]).reshape(-1, 3)
        return Overlay(
            detector.attention.max(0), [camera.project(path)], camera.project(targets), camera.project(goals)
        )

    def _next_waypoint(self, grip: float) -> Waypoint | None:
        if np.isnan(self._skill.grip):
            self._skill.grip = grip
        try:
            return next(self._motion, None)
        except Impasse as impasse:
            self.obstacle = str(impasse)
            return None

    def _surprise(self) -> str:
        if not self._dynamics.is_surprised:
            return ""
        observation = self._observation
        assert observation.joints is not None
        channel = self._family.hand.furthest_off(observation.meanwhile[-1], observation.joints, self._dynamics.miss)
        return f"{self._family.robot.axes[channel].name} does not move as it is told: it is blocked, or wired wrongly"

    def _run(self) -> Motion:
        yield from self._feel()
        if self._perception.is_doubtful():
            yield from self._check_view()
            self._tracker.forget()  # the camera may have turned out to stand elsewhere
            yield from self._wait(self._step_s)
        yield from self._look_at(self._fit.shapes if self._tracker.held else self._agenda.names)
        yield from self._check_view()
        self._has_looked = True
        while not self._agenda.is_last:
            yield from self._begin_stage()
            yield from self._work()
        while True:
            self._is_done = True
            yield from self._wait(self._step_s)
            self._is_done = False
            yield from self._work()

    def _begin_stage(self) -> Motion:
        """Places are chosen among all that is on the table."""
        agenda, perception = self._agenda, self._perception
        while any(name not in self._tracker.objects for name in agenda.names):
            yield from self._wait(self._step_s)
        if agenda.chooses_places:
            yield from self._look_while(lambda: perception.is_unsure(self._fit.shapes) and perception.arm_hides_table())
        yield from self._measure_yaws()
        self.goal = agenda.next_goal(perception.scene())
        self._sequencer = Sequencer(self.goal, self._fit.table, np.array(self._fit.spots))
        self._attempts.clear()

    def _work(self) -> Motion:
        """Until the goal is met, and has been looked at."""
        tracker, places = self._tracker, self.goal.places
        while True:
            self._note_bystanders()
            if move := self._next_move():
                yield from self._make(move)
                continue
            if self.moves:
                self._begin("withdrawing to look")
                yield from self._skill.withdraw(self._views[0])
                yield from self._wait(LOOK_S)
            if self._agenda.everything:  # one that the goal image does not show may be behind the arm
                yield from self._look_at([name for name, shape in self._fit.shapes.items() if shape.movable])
            yield from self._check_view()
            yield from self._look_at(places, now=True)
            yield from self._measure_yaws()
            if not self._next_move():
                if hidden := [name for name in places if not tracker.objects[name].seen]:
                    raise Impasse(f"something hides {in_words(hidden)}, so the result cannot be checked")
                self._check_bystanders()
                return

    def _measure_yaws(self) -> Motion:
        """Of the objects that are to be turned."""

        def unknown() -> list[str]:
            resting = (name for name, entity in self._tracker.objects.items() if not entity.held)
            return [
                name for name in resting if self._agenda.turns(name) and not self._perception.yaws.is_measured(name)
            ]

        yield from self._look_while(lambda: bool(unknown()))
        if names := unknown():
            raise Impasse(f"the camera shows no straight edges of {in_words(names)}, so a turn cannot be measured")

    def _feel(self) -> Motion:
        """Fingers that are half closed may hold something. They are never opened until that is known."""
        tracker = self._tracker
        if tracker.may_hold:
            yield from self._skill.work_fingers(self._fit.grip.closed)
            yield from self._wait(2 * self._step_s)
            yield from self._look_while(lambda: tracker.may_hold and not tracker.held)
        if tracker.may_hold and not tracker.held:
            raise Impasse("the gripper holds something that the camera does not show: take it out, and ask again")

    def _check_view(self) -> Motion:
        """The arm may hide the landmarks, until it has withdrawn."""
        yield from self._look_while(self._perception.is_doubtful)
        if self._perception.is_doubtful():
            raise Impasse("the picture is not of the scene that the model learned: the camera has moved")

    def _next_move(self) -> Move | None:
        scene = self._perception.scene()
        for name, term in self.goal.places.items():
            if name in scene.objects and term.error(scene) > 1:
                self._skill.check_reach(name, term.pose, "'s goal")
                self._skill.check_reach(name, scene.objects[name].pose, "")
        return self._sequencer.next_move(scene, self._skill.hand.pose[:3])

    def _make(self, move: Move) -> Motion:
        tracker, skill, name = self._tracker, self._skill, move.name
        if self._attempts[name] >= self._family.settings.arm.attempts:
            raise Impasse(f"the {name} is not in its place after {self._attempts[name]} attempts")
        if tracker.held:
            self._begin_move(move)
        else:
            needed = [name, move.base] if move.base else [name]
            if self._perception.is_unsure(needed):
                yield from self._look_at(needed)
                if not (again := self._next_move()):
                    return
                move, name = again, again.name
            self._begin_move(move)
            edges = self._perception.edges.harmonics.get(name, np.zeros(2))
            yaw = skill.grasp_yaw(tracker.objects[name], edges, self._misses[name], move)
            yield from self._do("grasp", move, skill.pick(name, yaw))
        self._attempts[name] += 1
        if tracker.held and tracker.held.name == name:
            self._begin(f"moving the {name}")
            yield from self._do("carry", move, skill.place(move))
            if move.base and not self._fit.shapes[move.base].movable:
                yield from self._watch_fall(name)
        elif not tracker.held:
            self._misses[name] += 1
            was_empty = self._fit.grip.closure(skill.hand.grip) > self._fit.grip.closure(self._fit.grip.empty)
            (tracker.rule_out if was_empty else tracker.doubt)(name)
            yield from skill.let_go()

    def _do(self, action: Action, move: Move, motion: Motion) -> Motion:
        self._doing = action, move
        yield from motion
        self._doing = None

    def _watch_fall(self, name: str) -> Motion:
        """An object that is dropped into a container seems to lie behind it until it has landed."""
        yield from self._wait(LOOK_S)
        self._tracker.doubt(name)
        yield from self._look_at([name])

    def _look_at(self, names: Iterable[str], now: bool = False) -> Motion:
        yield from self._look_while(lambda: self._perception.is_unsure(names, now))

    def _look_while(self, is_unsure: Callable[[], bool]) -> Motion:
        """Withdraw to one view after another."""
        for view in self._views:
            if is_unsure():
                self._begin("withdrawing to look")
            for motion in (self._skill.withdraw(view), self._wait(LOOK_S)):
                while is_unsure() and (waypoint := next(motion, None)):
                    yield waypoint

    def _wait(self, seconds: float) -> Motion:
        for _ in range(round(seconds / self._step_s)):
            yield Waypoint(np.zeros(4), self._skill.grip, self._fit.skill.speed)

    def _begin(self, activity: str) -> None:
        self.activity = activity
        self.moves += 1

    def _begin_move(self, move: Move) -> None:
        self._begin(f"moving the {move.name}")
        self._tries += 1
        self._agenda.count_move(move.name, self._perception.scene(), move.is_aside)

    def _note_bystanders(self) -> None:
        """The objects outside the task are to stay where they are."""
        tolerance = DISTURBED * self._family.settings.arm.tolerance
        noted = {term.name for term in self.goal.terms}
        others = [it for it in self._tracker.objects.values() if it.name not in noted and not it.held]
        self.goal = Goal((*self.goal.terms, *(Stays(it.name, it.pose, 1 / (tolerance * it.width)) for it in others)))
        self._agenda.check_complete(self._perception.scene())

    def _check_bystanders(self) -> None:
        self._note_bystanders()
        scene = self._perception.scene()
        if moved := [term.name for term in self.goal.terms if isinstance(term, Stays) and term.error(scene) >= 1]:
            raise Impasse(f"the task is done, but {in_words(moved)} did not stay in place")

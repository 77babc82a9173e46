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
from configwm_core.perception.edges import EdgeMemory
from configwm_core.perception.tracker import Tracker
from configwm_core.perception.yaws import YawTracker
from configwm_core.planning.hand_search import HandDynamics, HandSearch, Waypoint
from configwm_core.planning.sequencer import Impasse, Move, Sequencer
from configwm_core.planning.skill import Motion, Skill
from configwm_core.scene import Observation, Overlay, Scene

if TYPE_CHECKING:
    from configwm_core.planning.arm_family import ArmFamily

DUE = 0.85  # of a step since the last decision: frames do not come exactly a step apart
SURE = 0.2  # widths: an object whose error is larger is looked at first
LOOK_S = 0.4  # for late frames to show the hand where it is
BLANK = 4  # grey levels: a picture that varies less shows nothing
DISTURBED = 1.5  # tolerances, for the objects outside the task


class PickAndPlaceTask:
    def __init__(self, family: "ArmFamily", agenda: Agenda) -> None:
        fit, arm, step_s = family.fit, family.robot.arm, family.robot.step_s
        assert arm and arm.workspace
        self._family, self._fit, self._agenda, self._step_s = family, fit, agenda, step_s
        self._tracker = Tracker(family.detector, fit)
        self._lookalikes = family.detector.lookalikes()
        self._edges = EdgeMemory(family.detector.cameras, fit.arm_radius)
        self._yaws = YawTracker(self._edges)
        self._sequencer: Sequencer
        self._skill = Skill(fit, arm.workspace, step_s, self._tracker)
        self._dynamics = HandDynamics(fit, step_s)
        self._search = HandSearch(fit, arm, step_s, self._dynamics, family.settings.arm.search)
        self._views = np.array([arm.park, *fit.views] if arm.park else fit.views)
        self._motion, self._has_looked, self._is_done = self._run(), False, False
        self._attempts: Counter[str] = Counter()
        self._misses: Counter[str] = Counter()  # grasps that took nothing
        self._observation: Observation
        self._decided: tuple[Array, Array] | None = None  # the command and the hand's place at the last decision
        self._actions: Array | None = None
        self._since_s = 0.0
        self.goal, self.activity, self.obstacle, self.moves = agenda.goal, agenda.subject, "", 0
        self.remaining: float | None = None

    @property
    def move(self) -> tuple[int, int]:
        return self._agenda.move

    def observe(self, observation: Observation) -> Scene:
        assert observation.joints is not None
        self._observation = observation
        hand, detector, tracker = self._family.hand, self._family.detector, self._tracker
        self._since_s += observation.elapsed_s
        self._skill.hand = hand.measure(observation.joints, observation.pose)
        grip = float(observation.meanwhile[-1][hand.tool.grip_channel])
        found = detector.detect(detector.clean(observation.frames, self._lookalikes, tracker.objects))
        twins = detector.ambiguous(self._lookalikes, self._names)
        tracker.update({} if twins else found, self._skill.hand, grip, observation.elapsed_s)
        self._edges.update(observation.frames, tracker.objects.values(), self._skill.hand.skeleton)
        self._yaws.update(tracker.objects.values(), self._skill.hand.pose[3])
        return Scene(self._scene().objects, f"the camera {twins}" if twins else self._lost(), self._surprise())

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

    def overlay(self) -> Overlay:
        detector, skill = self._family.detector, self._skill
        camera = next(iter(detector.cameras.values()))
        targets = np.zeros((0, 3)) if skill.target is None else skill.target[None]
        path = np.vstack([skill.hand.pose[:3], targets])
        goals = np.array([term.pose for term in self.goal.places.values()]).reshape(-1, 3)
        return Overlay(
            detector.attention.max(0), [camera.project(path)], camera.project(targets), camera.project(goals)
        )

    @property
    def _names(self) -> list[str]:
        """The objects that the task cannot do without."""
        return list(dict.fromkeys((*self._agenda.names, *self.goal.places)))

    def _scene(self) -> Scene:
        return Scene({name: replace(it, yaw=self._yaws.yaw(name)) for name, it in self._tracker.objects.items()})

    def _next_waypoint(self, grip: float) -> Waypoint | None:
        if np.isnan(self._skill.grip):
            self._skill.grip = grip
        try:
            return next(self._motion, None)
        except Impasse as impasse:
            self.obstacle = str(impasse)
            return None

    def _lost(self) -> str:
        """The task's objects that are gone; or all, if none of those that should show does."""
        tracker, covered_s = self._tracker, self._family.settings.covered_s
        gone = [name for name, seconds in tracker.missing_s.items() if seconds > covered_s + 1e-6]
        if any(entity.seen for entity in tracker.objects.values()):
            gone = [name for name in gone if name in self._names]
        never_seen = [name for name in self._names if name not in tracker.objects]
        if never_seen and not self._may_hide():
            gone += never_seen
        return f"the camera does not show {in_words(gone)}" if gone else ""

    def _surprise(self) -> str:
        if not self._dynamics.is_surprised:
            return ""
        observation = self._observation
        assert observation.joints is not None
        channel = self._family.hand.furthest_off(observation.meanwhile[-1], observation.joints, self._dynamics.miss)
        return f"{self._family.robot.axes[channel].name} does not move as it is told: it is blocked, or wired wrongly"

    def _may_hide(self) -> bool:
        """Whether objects that have not been seen yet may be behind the arm, in a camera that is not covered."""
        if all(frame.pixels.std((0, 1)).max() < BLANK for frame in self._observation.frames.values()):
            return False
        return not self._has_looked and self._hides_table()

    def _hides_table(self) -> bool:
        spots = np.c_[self._fit.spots, np.full(len(self._fit.spots), self._fit.table)]
        gaps = [camera.arm_gaps(spots, self._skill.hand.skeleton) for camera in self._family.detector.cameras.values()]
        return bool((np.max(gaps, 0) < self._fit.arm_radius).any())

    def _run(self) -> Motion:
        yield from self._feel()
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
        agenda, tracker = self._agenda, self._tracker
        while any(name not in tracker.objects for name in agenda.names):
            yield from self._wait(self._step_s)
        if agenda.chooses_places:
            yield from self._look_while(lambda: self._unsure(self._fit.shapes) and self._hides_table())
        yield from self._measure_yaws()
        self.goal = agenda.next_goal(self._scene())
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
            return [name for name in resting if self._agenda.turns(name) and not self._yaws.is_measured(name)]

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

        def is_doubtful() -> bool:
            return any(frame.is_doubtful for frame in self._observation.frames.values())

        yield from self._look_while(is_doubtful)
        if is_doubtful():
            raise Impasse("the picture is not of the scene that the model learned: the camera has moved")

    def _next_move(self) -> Move | None:
        scene = self._scene()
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
            if self._unsure(needed):
                yield from self._look_at(needed)
                if not (again := self._next_move()):
                    return
                move, name = again, again.name
            self._begin_move(move)
            edges = self._edges.harmonics.get(name, np.zeros(2))
            yield from skill.pick(name, skill.grasp_yaw(tracker.objects[name], edges, self._misses[name], move))
        self._attempts[name] += 1
        if tracker.held and tracker.held.name == name:
            self._begin(f"moving the {name}")
            yield from skill.place(move)
        elif not tracker.held:
            self._misses[name] += 1
            was_empty = self._fit.grip.closure(skill.hand.grip) > self._fit.grip.closure(self._fit.grip.empty)
            (tracker.rule_out if was_empty else tracker.doubt)(name)
            yield from skill.let_go()

    def _unsure(self, names: Iterable[str], now: bool = False) -> bool:
        """Whether one of the objects has not been seen well since it was last touched; or `now`, does not show."""
        objects = [self._tracker.objects.get(name) for name in names]
        return any(not it or it.std > SURE * it.width or (now and not it.seen) for it in objects)

    def _look_at(self, names: Iterable[str], now: bool = False) -> Motion:
        yield from self._look_while(lambda: self._unsure(names, now))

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
        self._agenda.count_move(move.name, self._scene(), move.is_aside)

    def _note_bystanders(self) -> None:
        """The objects outside the task are to stay where they are."""
        tolerance = DISTURBED * self._family.settings.arm.tolerance
        noted = {term.name for term in self.goal.terms}
        others = [it for it in self._tracker.objects.values() if it.name not in noted and not it.held]
        self.goal = Goal((*self.goal.terms, *(Stays(it.name, it.pose, 1 / (tolerance * it.width)) for it in others)))
        self._agenda.check_complete(self._scene())

    def _check_bystanders(self) -> None:
        self._note_bystanders()
        scene = self._scene()
        if moved := [term.name for term in self.goal.terms if isinstance(term, Stays) and term.error(scene) >= 1]:
            raise Impasse(f"the task is done, but {in_words(moved)} did not stay in place")

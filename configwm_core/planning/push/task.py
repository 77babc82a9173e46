"""Tasks for a pusher: let the sequencer choose a move, search for strokes and play them until every term is met."""

from collections import defaultdict
from collections.abc import Generator
from typing import TYPE_CHECKING

import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals.agenda import Agenda
from configwm_core.goals.request import Refusal
from configwm_core.goals.terms import Goal
from configwm_core.model.push_fit import to_pairs
from configwm_core.perception.visibility import MAX_GAP_S
from configwm_core.planning.push.driver import Driver, Motion
from configwm_core.planning.push.eyes import Eyes
from configwm_core.planning.push.grid import gaps, within
from configwm_core.planning.push.search import Stroke
from configwm_core.planning.push.sequencer import Sequencer, blockers
from configwm_core.planning.push.table import Posed, StaysPosed
from configwm_core.planning.push.tracker import Reading, Tracker
from configwm_core.scene import Entity, Intent, Observation, Overlay, Scene
from configwm_core.status import Status

if TYPE_CHECKING:
    from configwm_core.planning.push.family import Pushing

DONE = 0.7  # of the tolerance: a move ends well inside it, so that noise does not begin it again
GAIN = 0.9  # progress is an error this much below the best of the move
CARELESS_AFTER, TIRED_AFTER = 1, 7  # strokes without progress
ATTEMPTS = 4  # moves of one object that end so, before giving up
REDONE = 0.4  # what a move that succeeds counts for among those, since it may be undone again and again
WAIT_S = 3.0
TOUCHING = 0.1  # radii of gyration by which two outlines may overlap
FAR_STEPS = 40  # a way that costs more leads through something
STICKS_OUT = 0.4  # radii of gyration by which a goal may pass the bounds, which the recording shows only roughly


class PushTask:
    def __init__(
        self,
        family: "Pushing",
        agenda: Agenda,
        pictured: dict[str, Reading] | None,
        park: complex | None,
        doubt: str,
        rng: np.random.Generator,
    ) -> None:
        """`pictured` is what the goal image shows, and the robot ends at `park` if that is given.

        With a `doubt` about the goal, it goes there but never says that it has arrived.
        """
        self._doubt = doubt
        self._family, self._table, self._agenda, self._park, self._rng = family, family.table, agenda, park, rng
        self._spec, self._eyes = family.model.manifest.action, Eyes(family)
        self._tracker = Tracker(family.table, agenda.names, pictured, family.settings.covered_s)
        self._driver = Driver(family.table.fit, self._tracker)
        self._sequencer = Sequencer(family.table, family.grid)
        self._focus = next(iter(agenda.names or family.table.bodies))
        self._motion, self._stage, self._is_done = self._run(), agenda.goal, False
        self._observation: Observation | None = None
        self._scene = Scene({})
        self._stroke: Stroke | None = None
        self._effort: dict[str, float] = defaultdict(float)
        self._searched, self._strokes = False, 0
        self._expected: Entity | None = None  # after the stroke that is being played
        self.goal, self.activity, self.obstacle, self.moves = agenda.goal, agenda.subject, "", 0
        self.remaining: float | None = None

    @property
    def move(self) -> tuple[int, int]:
        return self._agenda.move

    @property
    def intent(self) -> Intent | None:
        if not self._expected:
            return None
        return Intent(self._strokes, "push", self._expected, np.append(to_pairs(self._tracker.robot), 0))

    def observe(self, observation: Observation) -> Scene:
        tracker, table, step_s = self._tracker, self._table, self._spec.step_s
        before, self._observation = self._observation or observation, observation
        steps = max(min(observation.elapsed_s, MAX_GAP_S) / step_s, 1e-3)
        applied, meanwhile = complex(*observation.applied), observation.meanwhile @ [1, 1j]
        if table.fit.servo.takes_positions:
            driven, self._driver.pending = applied - complex(*before.applied), meanwhile[-1] - applied
        else:
            driven, self._driver.pending = applied * steps, meanwhile.mean() * observation.delay_s / step_s
        if before is not observation:
            tracker.predict(driven, steps, observation.elapsed_s)
            self._driver.steps += steps
        self._eyes.show(next(iter(observation.frames.values())), tracker)
        tracker.correct(self._eyes.read, self._focus, careful=self._is_done)
        if self._focus not in tracker.objects and self._focus not in tracker.names:
            self._focus = next(iter(tracker.objects), self._focus)

        solids = tracker.solids
        objects = {name: table.entity(name, it.pose, it.variance**0.5, not it.hidden_s) for name, it in solids.items()}
        stays = (
            table.posed(name, it.home, StaysPosed) for name, it in solids.items() if name not in self._stage.places
        )
        self.goal = Goal((*self._stage.terms, *stays))
        surprise = self._eyes.miswiring(self._driver.steps, self._focus, observation.applied)
        self._scene = Scene(objects, self._lost(), surprise)
        if moved := [name for name in self._references() if tracker.objects[name].is_restless]:
            self.obstacle = f"the {moved[0]} was moved during the task: ask again"
        return self._scene

    def has_arrived(self, scene: Scene, elapsed_s: float, idle_s: float, was_resting: bool) -> bool:
        is_still = abs(self._driver.rest - self._tracker.robot) < 0.25 * self._table.fit.speed
        return self._is_done and is_still and self.goal.error(scene) < 1

    def act(self, scene: Scene) -> tuple[Array | None, bool]:
        assert self._observation
        self._searched = False
        if not (way := next(self._motion)):
            return None, self._searched
        action = to_pairs(way)
        if self._table.fit.servo.takes_positions:
            action = self._observation.meanwhile[-1] + action * min(1, self._observation.elapsed_s / self._spec.step_s)
        else:
            action /= max(1, *(action / np.where(action < 0, self._spec.low, self._spec.high)))
        action = action.clip(self._spec.low, self._spec.high).astype(np.float32)
        return np.array([action, self._spec.rest(action)]), self._searched

    def pause(self) -> None:
        """A motion goes on from wherever the robot then is."""

    def close(self) -> None:
        self._motion.close()

    def overlay(self) -> Overlay:
        stroke, project = self._stroke, self._table.project
        goals = np.reshape([term.pose[:2] for term in self.goal.places.values()], (-1, 2))
        if not stroke:
            return Overlay(self._eyes.attention(self._focus), [], np.zeros((0, 2)), project(goals))
        robot = np.append(stroke.route, stroke.route[-1] + stroke.direction * stroke.length)
        paths = [project(to_pairs(it)) for it in (robot, np.r_[stroke.before.place, stroke.after.place, stroke.later])]
        return Overlay(self._eyes.attention(self._focus), paths, paths[1][1:2], project(goals))

    def _references(self) -> list[str]:
        """The objects that the task depends on, and is not moving now."""
        return [name for name in self._agenda.names if name in self._scene.objects and name not in self._stage.places]

    def _lost(self) -> str:
        objects, covered_s = self._tracker.objects, self._family.settings.covered_s
        if not objects and not self._agenda.names:
            return "the camera does not show any object"
        for name in (self._focus, *self._agenda.names):
            is_needed = name == self._focus or self._is_done
            if name not in objects or (is_needed and objects[name].hidden_s > covered_s + 1e-6):
                return f"the camera {self._eyes.missing[name]}"
        return ""

    def _run(self) -> Generator[complex, None, None]:
        while not self._agenda.is_last:
            for name in self._stage.places:
                self._tracker.objects[name].home = self._tracker.objects[name].pose
            self._stage = self._agenda.next_goal(self._scene)
            self._tracker.names |= self._stage.places.keys()
            self.goal = self._stage
            self._effort.clear()
            yield from self._check_places()
            yield from self._arrange()
        while True:
            if self._park is not None:
                yield from self._go_to(self._park)
            if self._doubt:
                raise Refusal(Status.STALLED, self._doubt)
            self._agenda.check_complete(self._scene)
            self._is_done, self._stroke = True, None
            yield 0
            while self.goal.error(self._scene) < 1:
                yield 0
            self._is_done = False
            yield from self._arrange()

    def _check_places(self) -> Motion:
        """Give up before anything moves."""
        for term in self._terms():
            sticks_out = -within(self._table.fit.bounds, term.target.to_world(term.body.rim)).min()
            if sticks_out > STICKS_OUT * term.body.radius and term.error(self._scene) >= 1:
                raise Refusal(Status.STALLED, f"the {term.name}'s goal is outside the workspace")
        yield from self._wait_for_room()

    def _wait_for_room(self) -> Motion:
        """What belongs in a goal's place gets a moment to go away."""
        began, activity = self._driver.steps, self.activity
        while occupied := self._occupied():
            self.activity = occupied
            if (self._driver.steps - began) * self._spec.step_s > WAIT_S:
                raise Refusal(Status.STALLED, occupied)
            yield 0
        self.activity = activity

    def _occupied(self) -> str:
        places = self._stage.places
        homes = {name: (it.body, it.home) for name, it in self._tracker.solids.items() if name not in places}
        for term in self._terms():
            if term.name in places and term.error(self._scene) >= 1 and (names := blockers(term, homes, -TOUCHING)):
                return f"the {names[0]} is in the {term.name}'s place, and is not part of the task"
        return ""

    def _arrange(self) -> Motion:
        tired_of = ""
        while move := self._sequencer.next_move(self._terms(), self._scene, self._tracker.robot, tired_of):
            name, is_aside = move.name, not any(move is term for term in self._terms())
            self._focus, self.moves = name, self.moves + 1
            self._agenda.count_move(name, self._scene, is_aside)
            self.activity = f"moving the {name}" + " aside" * is_aside + " back" * isinstance(move, StaysPosed)
            tired_of = "" if (yield from self._make(move)) else name
            self._effort[name] += 1 if tired_of else REDONE
            if self._effort[name] >= ATTEMPTS:
                raise Refusal(Status.STALLED, f"pushing brings the {name} no nearer: it may be stuck or wedged in")

    def _make(self, move: Posed) -> Generator[complex, None, bool]:
        """Strokes, for as long as they help. Returns whether the object got there."""
        family, driver, name, body = self._family, self._driver, move.name, move.body
        search, tolerance = family.searches[name], 1 / float(move.scale)
        best, idle = np.inf, 0.0
        while idle < TIRED_AFTER:
            yield from self._wait_for_room()
            tracked = self._tracker.solids.get(name)
            if not tracked or (name not in self._stage.places and tracked.is_restless):
                return True
            pose = driver.pose(tracked)
            self.remaining = error = float(body.distance(pose, move.target) * move.scale)
            if error < DONE and move.error(self._scene) < 1:
                return True
            if error < DONE:
                idle += 0.25
                yield 0
                continue
            others = [it.placed for other, it in self._tracker.solids.items() if other != name]
            care = 0.5 ** max(0, idle - CARELESS_AFTER)
            self._stroke = search.best(driver.rest, pose, others, move.target, tolerance, care, self._rng)
            self._searched, to_go = True, error + self._stroke.detour / tolerance
            best, idle = (to_go, 0) if to_go < GAIN * best else (best, idle + 1)
            began = driver.steps
            self._strokes, self._expected = self._strokes + 1, self._table.entity(name, self._stroke.after)
            yield from driver.play(self._stroke, name)
            self._expected = None
            if driver.steps == began:
                yield 0
        return False

    def _go_to(self, place: complex) -> Motion:
        """As near to it as the robot gets without touching anything."""
        grid, body = self._family.grid, self._table.bodies[self._focus]
        solids = [it.placed for it in self._tracker.solids.values()]
        nearby = place + body.radius * np.outer(np.linspace(0, 1, 21), np.exp(0.125j * np.pi * np.arange(16))).ravel()
        is_free = gaps(solids, nearby) > body.contact.standoff + 0.05 * body.radius
        is_free &= within(self._table.fit.reach, nearby) > 0
        if is_free.any():
            place = nearby[is_free.argmax()]
            costs, previous = grid.travel(self._driver.rest, grid.gaps(solids), body)
            if costs[grid.cells(place)] < FAR_STEPS:
                self.activity, self.moves = "going to where the goal image shows the robot", self.moves + 1
                yield from self._driver.follow(grid.route(previous, place), body)

    def _terms(self) -> list[Posed]:
        return [term for term in self.goal.terms if isinstance(term, Posed)]

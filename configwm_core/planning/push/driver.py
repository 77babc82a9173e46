"""The robot's motion along a route and through a stroke, as the way that it should go in the next step."""

from collections.abc import Iterator

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.push_fit import PushFit
from configwm_core.planning.push.body import Body, Pose
from configwm_core.planning.push.grid import MARGIN, gaps
from configwm_core.planning.push.search import Stroke
from configwm_core.planning.push.strokes import RUN_UP
from configwm_core.planning.push.tracked import Tracked
from configwm_core.planning.push.tracker import Tracker

Motion = Iterator[complex]

LOOK_AHEAD, SAMPLES = 12, np.linspace(0, 1, 9)[1:]  # places of a route, and shares of the way to each
THERE, FINE = 0.06, 0.04  # radii of gyration, as are the next five: near enough to a route's end, and a stroke's
LAGGING = 0.3  # by which the robot may be behind its commands when a stroke begins
DISPLACED = 0.3  # an object that has moved this far before a stroke is planned for anew
OFF_COURSE = 0.6  # and so is one that gets this far from its way
OVERRUN = 0.25  # past a stroke's end, if the object has not moved as it should
NUDGE = 0.2  # a stroke that moves it less
LATE = 3  # times the steps that a motion should take, and then some


class Driver:
    """It steers the place where the robot would come to rest, so lag and delay do not make it overshoot."""

    def __init__(self, fit: PushFit, tracker: Tracker) -> None:
        self._fit, self._tracker = fit, tracker
        self.pending = 0j  # commanded since the frame was taken
        self.steps = 0.0  # since the task began

    @property
    def rest(self) -> complex:
        return self._tracker.robot + self._tracker.lead + self.pending

    def pose(self, tracked: Tracked) -> Pose:
        """Of an object, once the robot has come to rest."""
        return tracked.body.yield_to(tracked.pose, self._tracker.robot, self.rest)

    def play(self, stroke: Stroke, name: str) -> Motion:
        """Go to the stroke's start and push, unless the object has moved in the meantime."""
        tracked = self._tracker.objects[name]
        for way in self._approach(stroke.route, tracked.body):
            yield way
            if tracked.body.distance(stroke.before, tracked.pose) > DISPLACED * tracked.body.radius:
                return
        yield from self._push(stroke, tracked)

    def follow(self, route: Array, body: Body) -> Motion:
        """Cut across to the furthest place of the route that leaves as much room as the route itself."""
        fit, margin = self._fit, MARGIN * body.radius
        length = np.abs(np.diff(route, prepend=self.rest)).sum()
        deadline = self.steps + LATE * length / fit.speed + 10
        while abs(route[-1] - self.rest) > THERE * body.radius and self.steps < deadline:
            rest = self.rest
            route = route[np.abs(route[:LOOK_AHEAD] - rest).argmin() :]
            ways = (route[:LOOK_AHEAD, None] - rest) * SAMPLES
            solids = [it.placed for it in self._tracker.solids.values()]
            room = gaps(solids, np.append(rest + ways, rest)) - body.contact.standoff
            here, room = room[-1], room[:-1].reshape(ways.shape)
            needed = np.minimum(np.minimum.accumulate(room[:, -1]), margin)[:, None]
            is_clear = (room > np.minimum(needed, here + np.abs(ways) / 3) - 0.2 * margin).all(1)
            is_clear[:2] = True
            chosen = np.flatnonzero(is_clear)[-1]
            way = ways[chosen, -1]
            ahead = room[chosen, np.abs(ways[chosen]) < fit.speed + abs(way) / len(SAMPLES)].mean()
            careful = 3 * max(ahead, 0.7 * margin) / (fit.servo.lag + 0.3)  # its lag cuts corners
            yield way * min(1, min(fit.speed, careful) / (abs(way) + 1e-9))

    def _approach(self, route: Array, body: Body) -> Motion:
        """A robot that lags far behind would cut the corner into the stroke."""
        yield from self.follow(route, body)
        deadline = self.steps + LATE * self._fit.servo.lag + 2
        while abs(self.rest - self._tracker.robot) > LAGGING * body.radius and self.steps < deadline:
            yield route[-1] - self.rest

    def _push(self, stroke: Stroke, tracked: Tracked) -> Motion:
        """Along the stroke's line, until the object has gone as far as it was meant to."""
        fit, body, start = self._fit, tracked.body, stroke.route[-1]
        if abs(start - self.rest) > DISPLACED * body.radius:
            return
        meant = _change(body, stroke.before, stroke.after)
        is_nudge = np.linalg.norm(meant) < NUDGE * body.radius
        touching, longest = stroke.length - RUN_UP * body.radius, stroke.length + OVERRUN * body.radius
        deadline = self.steps + LATE * (stroke.length / fit.push_speed + 2 * fit.servo.lag) + 3
        while self.steps < deadline:
            gone, pose = (self.rest - start) / stroke.direction, self.pose(tracked)
            change = _change(body, stroke.before, pose)
            share = change @ meant / (meant @ meant + 1e-12)
            gap = float(body.gaps(pose, np.array(self.rest))) - body.contact.standoff
            left = min((1 - share) * touching + (max(gap, 0) if share < 0.5 else 0), longest - gone.real)
            if np.linalg.norm(change - share * meant) > OFF_COURSE * body.radius:
                return
            if left > min(FINE * body.radius, touching / 3):
                yield complex(min(left, fit.push_speed), np.clip(-gone.imag, -left, left) / 2) * stroke.direction
            elif is_nudge and abs(self.rest - self._tracker.robot) > FINE * body.radius / 2:
                yield 0  # only the frames can tell whether so small a stroke has touched
            else:
                return


def _change(body: Body, before: Pose, after: Pose) -> Array:
    shift = after.place - before.place
    return np.array([shift.real, shift.imag, body.radius * body.turn(before, after)])

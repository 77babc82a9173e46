"""The robot's motion along a route and through a stroke, as the way that it should go in the next step."""

from collections.abc import Iterator

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.push_fit import PushFit
from configwm_core.planning.push.body import Body, Pose
from configwm_core.planning.push.grid import gaps
from configwm_core.planning.push.search import MARGIN, Stroke, P
from configwm_core.planning.push.strokes import RUN_UP
from configwm_core.planning.push.tracker import Tracked, Tracker

Motion = Iterator[complex]

LOOK_AHEAD, SAMPLES = 12, np.linspace(0, 1, 9)[1:]  # places of a route, and shares of the way to each
THERE = 0.06  # radii of gyration
DISPLACED = P('DISP',0.3)
OFF_COURSE = 0.6  # of the same, or of a stroke's motion: an object that is this far from its way is planned for anew
OVERRUN = 1.15  # of a stroke's length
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
            roomy = P('ROOMY',3) * max(room[chosen].min(), P('RMIN',0.7) * margin) / (fit.servo.lag + 0.3)
            yield way * min(1, min(fit.speed, roomy) / (abs(way) + 1e-9))

    def _approach(self, route: Array, body: Body) -> Motion:
        """A robot that lags far behind would cut the corner into the stroke."""
        yield from self.follow(route, body)
        deadline = self.steps + LATE * self._fit.servo.lag + 2
        while abs(self.rest - self._tracker.robot) > P('SETTLE',0.3) * body.radius and self.steps < deadline:
            yield route[-1] - self.rest

    def _push(self, stroke: Stroke, tracked: Tracked) -> Motion:
        """Along the stroke's line, until the object has gone as far as it was meant to."""
        fit, body, start = self._fit, tracked.body, stroke.route[-1]
        if abs(start - self.rest) > DISPLACED * body.radius:
            return
        deadline = self.steps + LATE * stroke.length / fit.push_speed + 5
        meant = _change(body, stroke.before, stroke.after)
        size, touching = np.linalg.norm(meant), stroke.length - RUN_UP * body.radius
        while self.steps < deadline:
            gone, pose = (self.rest - start) / stroke.direction, self.pose(tracked)
            change = _change(body, stroke.before, pose)
            share = change @ meant / (size**2 + 1e-12)
            gap = float(body.gaps(pose, np.array(self.rest))) - body.contact.standoff
            left = (1 - share) * touching + (max(gap, 0) if share < 0.5 else 0)
            left = min(left, OVERRUN * stroke.length + P('XTRA',0.1) * body.radius - gone.real)
            if left < P('LEFT',0.03) * body.radius + 0.02 * touching or np.linalg.norm(change - share * meant) > OFF_COURSE * body.radius:
                return
            yield complex(min(left, fit.push_speed), np.clip(-gone.imag, -left, left) / 2) * stroke.direction


def _change(body: Body, before: Pose, after: Pose) -> Array:
    shift = after.place - before.place
    return np.array([shift.real, shift.imag, body.radius * body.turn(before, after)])

"""A beam search over strokes, a few ahead. Costs are in steps, with a price on touching what should be left alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.push_fit import PushFit
from configwm_core.planning.push.body import Body, Pose, pose_at
from configwm_core.planning.push.grid import MARGIN, Grid, Placed
from configwm_core.planning.push.strokes import Strokes

DEPTH, BEAM = 3, 6
CHECKED = 120  # of the cheapest strokes at each depth, for what they would touch
AIM = 0.5  # of the tolerance
SHOVE, SCRAPE, SQUEEZE = (
    120,
    40,
    40,
)  # for each radius of gyration into the margin: of an object, a wall, and the robot's
STOP = 2  # steps that a stroke takes besides its way
SHRINKS = 4  # a stroke leaves about one part in this many of the way to go
URGENCY = 1.5  # the weight of the guess of what is left to do, against what is spent
LEAST_SHARE = 0.2  # of the way left, or of a radius: a stroke that does less only puts the work off
MISJUDGED = 0.08  # of an object's motion
WHIM = 20  # steps of chance in the choice of a start, when there is no care at all


@dataclass(frozen=True)
class Stroke:
    route: Array  # of the robot, to where the stroke starts
    direction: complex
    length: float
    before: Pose
    after: Pose
    later: Array  # the object's places after the strokes that are to follow
    detour: float  # by which its way round other things is longer than a straight line


class Search:
    """For one body. There are K strokes from S starts, and B plans in the beam."""

    def __init__(self, fit: PushFit, grid: Grid, body: Body) -> None:
        self._fit, self._grid, self._body = fit, grid, body
        self._strokes = strokes = Strokes(body)
        self._duration = STOP + fit.servo.lag + strokes.length / fit.push_speed
        self._moved = body.distance(pose_at(0), strokes.outcome)
        self._doubt = (strokes.doubt / 2 + MISJUDGED * self._moved).astype(np.float32)
        self._shift = strokes.outcome.place.astype(np.complex64)
        self._turn = np.angle(strokes.outcome.heading).astype(np.float32)
        last = strokes.outcome.to_own(strokes.end)[:, None]
        arcs = np.abs(np.angle(strokes.starts / last)) * (np.abs(strokes.starts) + np.abs(last)) / 2
        self._transfer = 1 + (np.abs(strokes.starts - last) + arcs) / fit.speed  # (K, S) to the next stroke
        self._usual = float(STOP + 2 * fit.servo.lag + self._transfer.mean())  # steps for one stroke

    def best(
        self,
        robot: complex,
        pose: Pose,
        others: Sequence[Placed],
        goal: Pose,
        tolerance: float,
        care: float,
        rng: np.random.Generator,
    ) -> Stroke:
        """The first stroke of the best plan. With less `care` than 1, it minds other things less and varies more."""
        grid, body, strokes = self._grid, self._body, self._strokes
        to_others = grid.gaps(others)
        object_prices, robot_prices = self._prices(to_others, care)
        travel, previous = grid.travel(robot, np.minimum(to_others, grid.gaps([(body, pose)])), body)
        ways = travel[grid.cells(pose.to_world(strokes.starts))] + rng.exponential(
            WHIM * (1 - care), len(strokes.starts)
        )

        detours = grid.detours(complex(goal.place), to_others, body) if others else np.zeros(len(to_others))

        poses, spent, plans = pose[None], np.zeros(1), np.zeros((1, 0), int)
        least, best = np.inf, plans[0]
        for _ in range(DEPTH):
            ways = spent[:, None] + ways + robot_prices[grid.cells(poses[:, None].to_world(strokes.starts))]
            costs = ways[:, strokes.start] + self._duration  # (B, K)
            to_go = np.minimum(body.distance(poses, goal), body.radius)
            costs[self._moved < LEAST_SHARE * to_go[:, None]] = np.inf
            left = self._left(poses, goal, AIM * tolerance, detours) * (URGENCY / care)
            parent, stroke = np.divmod(np.argpartition(costs + left, CHECKED, axis=None)[:CHECKED], costs.shape[1])

            frames = poses[parent, None]
            sweeps = frames.then(strokes.sweep[stroke])
            spent = costs[parent, stroke] + robot_prices[grid.cells(frames.to_world(strokes.track[stroke]))].mean(1)
            spent += object_prices[grid.cells(sweeps[..., None].to_world(body.rim))].max(2).mean(1)
            totals = spent + left[parent, stroke]

            kept = _best_of_each(totals, parent * len(strokes.starts) + strokes.start[stroke])[:BEAM]
            poses, spent, plans = sweeps[kept, -1], spent[kept], np.c_[plans[parent[kept]], stroke[kept]]
            ways = self._transfer[stroke[kept]]
            if totals[kept[0]] < least:
                least, best = totals[kept[0]], plans[0]
            if spent.min() + STOP > least:
                break
        return self._first_stroke(best, pose, previous, float(detours[grid.cells(pose.place)]))

    def _prices(self, to_others: Array, care: float) -> tuple[Array, Array]:
        """For each cell, of the object's outline being there, and of the robot's centre."""
        grid, radius = self._grid, self._body.radius
        shove, scrape = (MARGIN - to_others / radius).clip(0), (MARGIN - grid.to_bounds / radius).clip(0)
        squeeze = (MARGIN - (to_others - self._body.contact.standoff) / radius).clip(0)
        beyond = (-grid.to_reach / radius).clip(0)
        return care * SHOVE * shove + SCRAPE * scrape, SQUEEZE * (care * squeeze + 10 * beyond)

    def _left(self, poses: Pose, goal: Pose, aim: float, detours: Array) -> Array:
        """(B, K): a guess of the steps that remain after each stroke from each of the poses."""
        body, period = self._body, 2 * np.pi / max(self._body.symmetry, 1)
        shift = np.abs(self._shift - poses.to_own(goal.place).astype(np.complex64)[:, None])
        turn = self._turn - body.turn(poses, goal).astype(np.float32)[:, None]
        turn = (turn - period * np.rint(turn / period)) * (body.radius * bool(body.symmetry))
        miss = np.sqrt(shift**2 + turn**2 + self._doubt**2)
        strokes = np.log1p(np.square(miss / aim)) / (2 * np.log(SHRINKS))
        detour = detours[self._grid.cells(poses[:, None].to_world(self._shift))]
        return self._usual * strokes + 2 * (miss + detour) / self._fit.push_speed

    def _first_stroke(self, plan: Array, pose: Pose, previous: Array, detour: float) -> Stroke:
        strokes, first, poses = self._strokes, plan[0], [pose]
        for index in plan:
            poses.append(poses[-1].then(strokes.outcome[index]))
        route = self._grid.route(previous, complex(pose.to_world(strokes.starts[strokes.start[first]])))
        direction, later = complex(pose.heading * strokes.direction[first]), np.array([it.place for it in poses[2:]])
        return Stroke(route, direction, strokes.length[first], pose, poses[1], later, detour)


def _best_of_each(costs: Array, groups: Array) -> Array:
    """The index of each group's cheapest member, the cheapest first."""
    order = np.argsort(costs)
    return order[np.sort(np.unique(groups[order], return_index=True)[1])]

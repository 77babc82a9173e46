"""A beam search over strokes, a few ahead. Costs are in steps, with a price on touching what should be left alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.push_fit import PushFit
from configwm_core.planning.push.body import Body, Pose
from configwm_core.planning.push.grid import Grid, Placed
from configwm_core.planning.push.strokes import Strokes
import os
P=lambda k,v: float(os.environ.get(k,v))

DEPTH, BEAM, CHECKED = int(P('DEPTH',3)), int(P('BEAM',6)), int(P('CHECKED',120))
AIM = 0.6  # of the tolerance
MARGIN = P('MARGIN',0.2)  # radii of gyration, that are kept from other things
SHOVE, SCRAPE, SQUEEZE = P('SHOVE',120.0), P('SCRAPE',40), 40.0  # steps for each such radius: into an object, a wall, and for the robot
STOP = 2.0  # steps that each stroke takes besides its way
LAST_STROKE, PER_RADIUS = P('LAST',14.0), P('PER',7.0)  # the guess of what is left to do
LEAST_SHARE = P('LS',0.2)  # of the way left, or of a radius: a stroke that does less only puts the work off
MISJUDGED = 0.08  # of an object's motion


@dataclass(frozen=True)
class Stroke:
    route: Array  # of the robot, to where the stroke starts
    direction: complex
    length: float
    before: Pose
    after: Pose
    later: Array  # the object's places after the strokes that are to follow


class Search:
    """For one move of one object."""

    def __init__(self, fit: PushFit, grid: Grid, body: Body, strokes: Strokes, goal: Pose, tolerance: float) -> None:
        self._fit, self._grid, self._body, self._strokes = fit, grid, body, strokes
        self._goal, self._aim = goal, AIM * tolerance
        self._duration = STOP + strokes.length / fit.push_speed
        moved = body.distance(Pose(np.zeros(1), np.ones(1)), strokes.outcome)
        self._doubt = (strokes.doubt / 2 + MISJUDGED * moved).astype(np.float32)
        self._moved = moved
        self._turn = np.angle(strokes.outcome.heading).astype(np.float32)
        self._shift = strokes.outcome.place.astype(np.complex64)
        last = strokes.outcome.to_own(strokes.end)[:, None]
        round_it = np.abs(np.angle(strokes.starts / last)) * (np.abs(strokes.starts) + np.abs(last)) / 2
        self._transfer = (np.abs(strokes.starts - last) + round_it) * P('TR',1.0) / fit.speed + P('TC',1)  # (K, starts)

    def best(self, robot: complex, pose: Pose, others: Sequence[Placed], care: float, rng: np.random.Generator) -> Stroke:
        """With less `care` than 1, it minds other things less and chooses less predictably."""
        grid, body, strokes, radius = self._grid, self._body, self._strokes, self._body.radius
        to_others = grid.gaps(others)
        touching = care * SHOVE * (MARGIN - to_others / radius).clip(0) + SCRAPE * (
            (MARGIN - grid.to_bounds / radius).clip(0)
        )
        room = np.minimum(to_others - body.contact.standoff, grid.to_reach + MARGIN * radius) / radius
        squeezed = SQUEEZE * care * (MARGIN - room).clip(0) + 10 * SQUEEZE * (-grid.to_reach / radius).clip(0)
        travel, previous = travel_costs(self._fit, grid, body, np.minimum(to_others, grid.gaps([(body, pose)])), robot)

        poses, spent, plans = pose[None], np.zeros(1), np.zeros((1, 0), int)
        ways = travel[grid.cells(pose.to_world(strokes.starts))][None] + rng.exponential(20 * (1 - care), len(strokes.starts))
        best: tuple[float, Array] = (np.inf, plans[0])
        for _ in range(DEPTH):
            ways = spent[:, None] + ways + squeezed[grid.cells(poses[:, None].to_world(strokes.starts))]
            costs = ways.astype(np.float32)[:, strokes.start] + self._duration
            to_go = np.minimum(body.distance(poses, self._goal), radius)
            costs[self._moved < LEAST_SHARE * to_go[:, None]] = np.inf
            left = self._left(poses) * P('W',1.5) / care
            parent, stroke = np.divmod(_least(costs + left, CHECKED), len(self._duration))
            frame = poses[parent, None]
            sweep = Pose(frame.to_world(strokes.sweep.place[stroke]), frame.heading * strokes.sweep.heading[stroke])
            rims = sweep[..., None].to_world(body.rim)
            spent = costs[parent, stroke] + touching[grid.cells(rims)].max(2).mean(1)
            spent += squeezed[grid.cells(frame.to_world(strokes.track[stroke]))].mean(1)
            totals = spent + left[parent, stroke]
            order = np.argsort(totals)
            kept = order[np.sort(np.unique((parent * 1000 + strokes.start[stroke])[order], return_index=True)[1])[:BEAM]]
            poses, spent, plans = sweep[kept, -1], spent[kept], np.c_[plans[parent[kept]], stroke[kept]]
            ways = self._transfer[stroke[kept]]
            if totals[kept[0]] < best[0]:
                best = totals[kept[0]], plans[0]
            if spent.min() + STOP > best[0]:
                break
        return self._stroke(best[1], pose, previous)

    def _left(self, poses: Pose) -> Array:
        """(B, K): the steps that remain after each stroke from each of B poses, as a guess."""
        body, period = self._body, 2 * np.pi / max(self._body.symmetry, 1)
        shift = np.abs(self._shift - poses.to_own(self._goal.place).astype(np.complex64)[:, None])
        turn = self._turn - body.turn(poses, self._goal).astype(np.float32)[:, None]
        turn = (turn - period * np.rint(turn / period)) * (body.radius * bool(body.symmetry))
        miss = np.sqrt(shift**2 + turn**2 + self._doubt**2)
        return LAST_STROKE * np.minimum(miss / (3 * self._aim), 1) ** P('POW',1.5) + PER_RADIUS / body.radius * miss

    def _stroke(self, plan: Array, pose: Pose, previous: Array) -> Stroke:
        strokes, poses = self._strokes, [pose]
        for index in plan:
            outcome = strokes.outcome[index]
            poses.append(Pose(poses[-1].to_world(outcome.place), poses[-1].heading * outcome.heading))
        route = self._grid.route(previous, pose.to_world(strokes.starts[strokes.start[plan[0]]]))
        later = np.array([it.place for it in poses[2:]])
        return Stroke(route, pose.heading * strokes.direction[plan[0]], strokes.length[plan[0]], pose, poses[1], later)


def travel_costs(fit: PushFit, grid: Grid, body: Body, gaps: Array, robot: complex) -> tuple[Array, Array]:
    """As `Grid.spread`, in steps, for the robot among outlines that are `gaps` away."""
    room = (gaps - body.contact.standoff) / body.radius
    prices = 1 + 2 * (1 - room / (2 * MARGIN)).clip(0, 1) ** 2 + 200 * (-room).clip(0) + 100 * (grid.to_reach < -grid.cell/2)
    return grid.spread(robot, prices / fit.speed)


def _least(values: Array, count: int) -> Array:
    return np.argpartition(values.ravel(), min(count, values.size - 1))[:count]

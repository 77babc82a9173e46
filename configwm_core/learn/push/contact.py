"""How an object gives way, fitted to short stretches of the recording in which the robot is near it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from configwm_core.arrays import Array
from configwm_core.model.push_fit import Contact, Shape, to_pairs
from configwm_core.planning.push.body import Body, Pose

STEPS = 3  # of a stretch
LEAST, MOST = 20, 600  # stretches
CROWD = 12  # stretches that begin in one square with the object's radius as its side
MOVED = 0.1  # radii of gyration in a stretch


@dataclass(frozen=True)
class Stretches:
    robot: Array  # (N, STEPS + 1)
    start: Pose  # (N,)
    end: Pose
    are_enough: bool  # of them move the object

    @classmethod
    def of(cls, tracks: Sequence[tuple[Array, Pose, Array]], body: Body) -> "Stretches":
        """From the robot's places, the object's poses, and whether both are seen. Half of them move the object."""
        robot = np.concatenate([track[0] for track in tracks])
        poses = Pose(*(np.concatenate([vars(track[1])[name] for track in tracks]) for name in ("place", "heading")))
        is_seen = np.concatenate([np.append(seen[:-1], False) for _, _, seen in tracks])
        rows = np.arange(len(robot) - STEPS)[:, None] + np.arange(STEPS + 1)
        rows = rows[is_seen[rows].all(1) & (body.gaps(poses, robot)[rows].min(1) < 2 * body.contact.standoff)]
        has_moved = body.distance(poses[rows[:, 0]], poses[rows[:, -1]]) > MOVED * body.radius
        rng = np.random.default_rng(0)
        rows = np.vstack(
            [_spread(rng.permutation(rows[it]), poses, body.radius)[: MOST // 2] for it in (has_moved, ~has_moved)]
        )
        return cls(robot[rows], poses[rows[:, 0]], poses[rows[:, -1]], bool(has_moved.sum() >= LEAST))

    def misses(self, body: Body, contact: Contact, parallax: complex) -> Array:
        """(N, 3) in radii of gyration."""
        pose, robot = self.start, self.robot + parallax
        for step in range(STEPS):
            pose = body.push(pose, robot[:, step], robot[:, step + 1], contact)
        return np.c_[to_pairs(pose.place - self.end.place) / body.radius, body.turn(self.end, pose)]

    def unexplained(self, body: Body, parallax: complex) -> float:
        """The usual miss when the object moves, as a share of that motion."""
        moved = body.distance(self.start, self.end) / body.radius
        misses = np.linalg.norm(self.misses(body, body.contact, parallax), axis=1)
        return float(np.median(misses[moved > MOVED] / moved[moved > MOVED]))


def _spread(rows: Array, poses: Pose, radius: float) -> Array:
    """Only the first few from each place, so that a long struggle with a jammed object does not pass for pushing."""
    cells, counts = np.round(poses.place[rows[:, 0]] / radius), Counter[complex]()
    is_kept = np.zeros(len(rows), bool)
    for index, cell in enumerate(cells):
        counts[cell] += 1
        is_kept[index] = counts[cell] <= CROWD
    return rows[is_kept]


def fit_contact(stretches: Stretches, shape: Shape, parallax: complex | None = None) -> tuple[Shape, complex]:
    """The shape with its contact; and the robot's parallax, unless that is given."""
    body, radius = Body(shape), shape.radius

    def unpack(values: Array) -> tuple[Contact, complex]:
        standoff, inertia, friction = values[:3]
        centre = tuple(values[3:5] * radius)
        contact = Contact(standoff=standoff * radius, inertia=inertia * radius, friction=friction, centre=centre)
        return contact, complex(*values[5:]) * radius if parallax is None else parallax

    def misses(values: Array) -> Array:
        return stretches.misses(body, *unpack(values)).ravel()

    def slopes(values: Array) -> Array:
        """Over wide steps, since the distance field has cells."""
        return np.stack([misses(values + it) - misses(values - it) for it in 0.02 * np.eye(len(values))], 1) / 0.04

    bounds = [0.03, 0.2, 0.03, -1, -1, -1, -1], [3, 4, 2, 1, 1, 1, 1]
    guess = [np.clip(shape.contact.standoff / radius, 0.05, 2), 1, 0.4, 0, 0, 0, 0]
    found = least_squares(misses, guess, slopes, bounds, loss="cauchy", f_scale=0.05, max_nfev=25)
    contact, shift = unpack(found.x)
    return shape.model_copy(update={"contact": contact}), shift

"""Straight pushes from all round an object, and what each does to it. All is in the object's own frame."""

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.planning.push.body import CELLS, Body, Pose, evenly

STARTS = 40
SLANTS = np.array([-0.5, 0, 0.5])  # from the outline's normal
RUN_UP = 0.15  # radii of gyration, as are the next two
LENGTHS = np.array([0.03, 0.07, 0.13, 0.22, 0.35, 0.55, 0.8, 1.15, 1.6, 2.2])
MISPLACED = 0.05  # by how much the robot may miss its line
SLIDES_OFF = 0.3  # of the robot's motion: an object that moves less has been left behind


class Strokes:
    """K strokes from STARTS places."""

    def __init__(self, body: Body) -> None:
        self.starts = _ring(body, body.contact.standoff + RUN_UP * body.radius)
        directions = body.inwards(self.starts)[:, None] * np.exp(1j * SLANTS)
        lengths = (RUN_UP / np.cos(SLANTS)[:, None] + LENGTHS) * body.radius
        ends = self.starts[:, None, None] + directions[..., None] * lengths  # (starts, slants, lengths)
        aside = np.array([0, 1j, -1j])[:, None, None] * MISPLACED * body.radius * directions

        pose, robot = Pose(0 * aside, 0 * aside + 1), self.starts[:, None] + aside
        poses, moved = [], []
        for end in np.moveaxis(ends, 2, 0):
            before, pose, robot = pose, body.push(pose, robot, end + aside), end + aside
            poses.append(pose)
            moved.append(body.distance(before, pose)[0])
        tried = Pose(np.stack([it.place for it in poses], -1), np.stack([it.heading for it in poses], -1))
        keeps_up = np.stack(moved, -1) > SLIDES_OFF * np.diff(LENGTHS, prepend=0) * body.radius
        keeps_up[..., 0] = True
        self.start, slant, length = np.nonzero(keeps_up.cumprod(2))  # `start` indexes `starts`

        self.direction, self.length = directions[self.start, slant], lengths[slant, length]
        self.end = ends[self.start, slant, length]
        self.outcome = tried[0, self.start, slant, length]
        self.doubt = body.distance(tried[:1], tried[1:]).max(0)[self.start, slant, length]  # of the outcome
        part_way = np.stack([np.maximum(length - 3, 0), np.maximum(length - 1, 0), length], 1)
        self.sweep = tried[0, self.start[:, None], slant[:, None], part_way]  # (K, 3)
        self.track = ends[self.start[:, None], slant[:, None], part_way]  # (K, 3) of the robot


def _ring(body: Body, gap: float) -> Array:
    inside = (body.field < gap).view(np.uint8)
    contour = max(cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    return (evenly(contour[:, 0] @ [1, 1j], STARTS) - CELLS / 2 * (1 + 1j)) * body.cell

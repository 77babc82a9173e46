"""A long straight edge that may move but keeps its direction, as a gantry's rail does, shows how a camera turned."""

import math

import cv2
import numpy as np

from configwm_core.arrays import Array, Image

SIDE, EDGE_CONTRAST = 96, 60
LONG = 0.4  # of the picture's height: the edge pixels that must be in line
NEAR_LONGEST = 0.8
SAME_DIRECTION, MAX_TURN = math.radians(1), math.radians(20)
STEADY = 0.99  # of the recording's frames


def learn_rail(pictures: list[Image], aspect: float) -> Array | None:
    """The direction () that the longest edge nearly always has, if there is one."""
    found = np.array([next(iter(_directions(picture, aspect)), math.nan) for picture in pictures])
    direction = np.angle(np.nansum(np.exp(2j * found))) / 2
    return np.array(direction) if np.mean(np.abs(_wrap(found - direction)) < SAME_DIRECTION) >= STEADY else None


def rail_turn(pixels: Image, aspect: float, direction: float) -> float | None:
    """The camera's turn in radians: zero while any of the longest edges has that direction, and None without one."""
    turns = _wrap(_directions(pixels, aspect) - direction)
    turns = turns[np.abs(turns) < MAX_TURN]
    if not len(turns):
        return None
    return 0.0 if np.abs(turns).min() < SAME_DIRECTION else float(np.median(turns))


def _directions(pixels: Image, aspect: float) -> Array:
    """Those of the longest straight edges, the very longest first."""
    picture = cv2.resize(pixels, (round(SIDE * aspect), SIDE), interpolation=cv2.INTER_AREA)
    edges = cv2.Canny(picture, EDGE_CONTRAST / 2, EDGE_CONTRAST)
    lines = cv2.HoughLinesWithAccumulator(edges, 1, SAME_DIRECTION / 4, int(LONG * SIDE))
    if lines is None or not lines.size:
        return np.zeros(0)
    _, angles, votes = lines.reshape(-1, 3).T
    return angles[votes >= NEAR_LONGEST * votes.max()]


def _wrap(angles: Array) -> Array:
    return (angles + np.pi / 2) % np.pi - np.pi / 2

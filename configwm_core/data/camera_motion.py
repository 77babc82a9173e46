"""What an episode's keyframes show of its camera: whether it is carried about, and whether it sees anything."""

from collections.abc import Sequence
from itertools import compress, pairwise

import cv2
import numpy as np

from configwm_core.arrays import Array

SMALL, CELLS = (96, 72), (12, 9)
CHANGE = 0.04  # of a pixel's brightness, beyond that of the whole picture
ACTIVE, LEAST_ACTIVE = 0.05, 5  # the share of pixels that change when something moves, and how often that must happen
SELDOM = 0.3  # of those times, at which a pixel of the background changes
BACKGROUND = 0.38  # the least share of a fixed camera's picture that is background
TEXTURED = 0.012  # the contrast of a cell, as a share of its brightness
ALIKE = 0.9  # the correlation of a cell with itself in the next keyframe
BLANK = 2.0  # grey levels by which a picture of nothing varies


def is_blank(keyframes: Sequence[Array]) -> bool:
    return bool(np.median([picture.std() for picture in keyframes]) < BLANK)


def is_carried(keyframes: Sequence[Array]) -> bool:
    """Whether the camera moves, as one on the wrist does.

    A fixed camera has a background, however large the arm: pixels that seldom change, or under restless light, edges
    that stay where they are. A carried one keeps only its own fingers in place.
    """
    differences = np.diff([_logarithm(picture) for picture in keyframes], axis=0)
    changes = [np.abs(difference - np.median(difference)) > CHANGE for difference in differences]
    is_active = [changed.mean() > ACTIVE for changed in changes]
    active = list(compress(changes, is_active))
    if len(active) < LEAST_ACTIVE or np.mean(np.mean(active, 0) < SELDOM) > BACKGROUND:
        return False
    pairs = compress(pairwise(map(detail, keyframes)), is_active)
    return bool(np.median([_in_place(*pair) for pair in pairs]) < BACKGROUND)


def detail(picture: Array) -> Array:
    """The edges of a keyframe, which the strength of the light does not change."""
    logarithm = _logarithm(picture)
    return cv2.GaussianBlur(logarithm, (0, 0), 0.7) - cv2.GaussianBlur(logarithm, (0, 0), 2.5)


def textured(picture: Array) -> float:
    """The share of a keyframe that is not plain."""
    return float(np.mean(_cells(detail(picture) ** 2) > TEXTURED**2))


def _in_place(one: Array, other: Array) -> float:
    """The share of cells that have the same edges in two `detail` pictures."""
    energy = _cells(one**2 + other**2) / 2
    return float(np.mean((energy > TEXTURED**2) & (_cells(one * other) > ALIKE * energy)))


def _logarithm(picture: Array) -> Array:
    return np.log(cv2.resize(picture, SMALL, interpolation=cv2.INTER_AREA).astype(np.float32) + 20)


def _cells(values: Array) -> Array:
    return cv2.resize(values, CELLS, interpolation=cv2.INTER_AREA)

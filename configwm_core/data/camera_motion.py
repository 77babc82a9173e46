"""What an episode's keyframes show of its camera: whether it is carried about, and whether it sees anything."""

from collections.abc import Sequence

import cv2
import numpy as np

from configwm_core.arrays import Array

SMALL, CELLS = (96, 72), (12, 9)
APART = 3  # keyframes, between two that are compared
TEXTURED = 0.012  # the contrast of a cell, as a share of its brightness
ALIKE = 0.5  # the correlation of a cell with itself in another picture
ACTIVE, SWEPT = 0.1, 0.45  # shares of the cells that change when something moves, and when the camera does
CARRIED, LEAST_SWEEPS = 0.5, 3  # the share of keyframes in which most of the picture has moved, and their least number
BLANK = 2.0  # grey levels by which a picture of nothing varies


def is_blank(keyframes: Sequence[Array]) -> bool:
    return bool(np.median([picture.std() for picture in keyframes]) < BLANK)


def sweeps(keyframes: Sequence[Array]) -> list[bool]:
    """For each keyframe in which something has moved, whether most of the picture has.

    A cell counts as changed if it is unlike both an earlier keyframe and the episode's usual picture. A large arm
    changes only the cells that it covers now, and a camera that is shifted once changes only a few keyframes.
    """
    details = [detail(picture) for picture in keyframes]
    usual = np.median(details, 0)
    pairs = zip(details, details[APART:], strict=False)
    changes = [(_changed(now, earlier) & _changed(now, usual)).mean() for earlier, now in pairs]
    return [bool(change > SWEPT) for change in changes if change > ACTIVE]


def is_carried(swept: Sequence[bool]) -> bool:
    """Whether those `sweeps` are of a camera that moves, as one on the wrist does."""
    return sum(swept) >= max(LEAST_SWEEPS, CARRIED * len(swept))


def detail(picture: Array) -> Array:
    """The edges of a keyframe, which the strength of the light does not change."""
    logarithm = np.log(cv2.resize(picture, SMALL, interpolation=cv2.INTER_AREA).astype(np.float32) + 20)
    return cv2.GaussianBlur(logarithm, (0, 0), 0.7) - cv2.GaussianBlur(logarithm, (0, 0), 2.5)


def textured(picture: Array) -> float:
    """The share of a keyframe that is not plain."""
    return float(np.mean(_cells(detail(picture) ** 2) > TEXTURED**2))


def _changed(one: Array, other: Array) -> Array:
    """Which cells of two `detail` pictures differ. A cell that is plain in both does not."""
    energy = _cells(one**2 + other**2) / 2
    return (energy > TEXTURED**2) & (_cells(one * other) < ALIKE * energy)


def _cells(values: Array) -> Array:
    return cv2.resize(values, CELLS, interpolation=cv2.INTER_AREA)

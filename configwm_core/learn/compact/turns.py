"""More tracks from a small recording: a push on a flat table goes the same way in every direction."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.optimize import least_squares

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.learn.compact.targets import Describer
from configwm_core.model.memory import Track

SPAN = 4  # steps over which the robot's motion is compared with its actions
MAX_REACH = 0.92  # of the image, beyond which a turned mask would be cut off


def table_plane(tracks: Sequence[Track], spec: ActionSpec, robot_parts: int) -> Array:
    """The homography from the image (-1 to 1) to the plane in which the robot moves by its actions' sum.

    The plane's origin is where the robot is on average.
    """
    kinds = {(channel.kind, channel.unit) for channel in spec.channels}
    if spec.size != 2 or kinds != {("velocity", spec.channels[0].unit)} or not robot_parts:
        raise InputError("'turns' needs a labelled robot whose actions are x and y velocities in one unit: set it to 0")
    starts, ends = (np.concatenate([t.states[rows, :2] for t in tracks]) for rows in (np.s_[:-SPAN], np.s_[SPAN:]))
    sums = [np.cumsum(np.vstack([[0, 0], track.actions]), 0) for track in tracks]
    driven = np.concatenate([total[SPAN:] - total[:-SPAN] for total in sums])

    def homography(values: Array) -> Array:
        linear = values[:4].reshape(2, 2)
        return np.block([[linear, -linear @ starts.mean(0)[:, None]], [values[4:], 1]])

    def misses(values: Array) -> Array:
        return (_through(homography(values), ends) - _through(homography(values), starts) - driven).ravel()

    guess = np.append(np.linalg.lstsq(ends - starts, driven, rcond=None)[0].T, [0, 0])
    return homography(least_squares(misses, guess, loss="cauchy", f_scale=0.1 * driven.std()).x)


def turned(
    name: str, masks: Array, actions: Array, describer: Describer, plane: Array, angles: Array
) -> Iterator[Track]:
    """The tracks of masks (T, P, S, S), had all of it happened turned by each angle about the plane's origin."""
    side = masks.shape[-1]
    to_plane = plane @ np.array([[2, 0, 1 - side], [0, 2, 1 - side], [0, 0, side]])
    for angle in angles:
        turn = cv2.Rodrigues(np.array([0, 0, angle]))[0]
        warp = np.linalg.inv(to_plane) @ turn @ to_plane
        parts = [np.array([cv2.warpPerspective(m, warp, (side, side)) for m in part]) for part in masks.swapaxes(0, 1)]
        if min(part.any((1, 2)).mean() for part in parts) > 0.95:
            states = describer(np.stack(parts, 1))
            if np.abs(states).max() < MAX_REACH:
                yield Track(name, states, actions @ turn[:2, :2].T)


def _through(homography: Array, points: Array) -> Array:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[:, :2] / mapped[:, 2:]

"""The table's plane, from how the robot moves in the picture when it is told to."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array
from configwm_core.model.push_fit import Servo, to_pairs, to_plane

SPAN = 4  # steps over which the robot's motion is compared with its commands
LEAST_SPANS = 20
WARM_UP = 8  # steps, after which it does not matter how the robot moved before an episode


def is_planar(spec: ActionSpec) -> bool:
    """Whether the actions could be x and y on a table."""
    if spec.size != 2 or len({(channel.kind, channel.unit) for channel in spec.channels}) > 1:
        return False
    kind = spec.channels[0].kind
    return kind == "position" or (kind == "velocity" and bool((spec.low < 0).all() and (spec.high > 0).all()))


def fit_plane(
    points: Sequence[Array], actions: Sequence[Array], is_free: Sequence[Array], takes_positions: bool
) -> tuple[Array, Servo, float]:
    """The homography to the plane, the robot's lag, and the share of its motion that those leave unexplained.

    For each episode, `points` (T + 1, 2) are the robot's in the picture, and `is_free` (T + 1,) says when it is seen
    and pushes nothing. The plane's origin is where the robot is on average.
    """
    commands = [it @ [1, 1j] for it in actions]
    driven = [np.diff(it, prepend=it[0]) for it in commands] if takes_positions else commands
    stops = [np.cumsum(~it) for it in is_free]
    usable = [it[WARM_UP + SPAN :] == it[WARM_UP - 1 : -SPAN - 1] for it in stops]

    def spans(tracks: Sequence[Array]) -> tuple[Array, Array]:
        pairs = [(it[WARM_UP:-SPAN][rows], it[WARM_UP + SPAN :][rows]) for it, rows in zip(tracks, usable, strict=True)]
        return np.concatenate([start for start, _ in pairs]), np.concatenate([end for _, end in pairs])

    def expected(servo: Servo) -> Array:
        kept, added = servo.lead(1, 0, 1), servo.lead(0, 1, 1)
        before, after = spans([np.append(0, it.cumsum() - lfilter([added], [1, -kept], it)) for it in driven])
        return after - before

    def unpack(values: Array) -> tuple[Array, Servo]:
        linear = values[:4].reshape(2, 2)
        plane = np.block([[linear, -linear @ starts.mean(0)[:, None]], [values[4:6], 1]])
        return plane, Servo(takes_positions=takes_positions, lag=np.exp(np.clip(values[6], -3, 3)))

    def misses(values: Array) -> Array:
        plane, servo = unpack(values)
        return to_pairs(to_plane(plane, ends) - to_plane(plane, starts) - expected(servo)).ravel()

    starts, ends = spans(points)
    if len(starts) < LEAST_SPANS:
        return np.eye(3), Servo(takes_positions=takes_positions, lag=1), 1.0
    rough = to_pairs(expected(Servo(takes_positions=takes_positions, lag=1)))
    guess = np.append(np.linalg.lstsq(ends - starts, rough, rcond=None)[0].T, [0, 0, 0])
    usual = float(np.abs(rough).mean())
    if not usual:
        return *unpack(guess), 1.0
    found = least_squares(misses, guess, loss="cauchy", f_scale=0.05 * usual)
    moving = np.abs(rough).ravel() > usual
    return *unpack(found.x), float(np.median(np.abs(found.fun[moving])) / np.median(np.abs(rough).ravel()[moving]))

"""Whether frames that look old on arrival were slow to come or are stamped early.

The times alone cannot tell the two apart. The pictures can, since they change when the robot moves.
"""

import numpy as np

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array
from configwm_core.data.signals import correlation
from configwm_core.data.sources.take import Video
from configwm_core.errors import InputError
from configwm_core.pixels import shrink

MAX_USUAL_S = 0.25  # a camera's quickest frame is no older than this on arrival
MAX_SPREAD_S = 0.1  # and it is as quick, within this, in every recording
MAX_LAG_S = 0.25  # by which motion follows its command
INTERVAL_S, MAX_FRAMES, SIDE = 0.1, 1200, 48  # of the pictures that are compared
MIN_CORRELATION, MIN_LEAD = 0.3, 0.1
GRID_S = 0.02


def robot_motion(times: Array, spec: ActionSpec, actions: Array, state: Array | None) -> Array:
    """(N - 1,): how far the robot moves between frames, by its `state` (N, S) or else by its `actions` (N - 1, A)."""
    if state is not None and np.nan_to_num(np.diff(state, axis=0)).any():
        changes = np.diff(state, axis=0)
    else:
        held = [channel.is_held for channel in spec.channels]
        changes = np.where(held, np.diff(actions, axis=0, prepend=actions[:1]), actions * np.diff(times)[:, None])
        changes = changes / (spec.high - spec.low)
    return np.linalg.norm(np.nan_to_num(changes), axis=1)


def measure_offset(video: Video, times: Array, motion: Array, most_s: float) -> float | None:
    """How early the times of `video` are, or None if the pictures do not show it.

    Args:
        video: the camera in doubt.
        times: (N,) between which the robot moves by `motion` (N - 1,).
        motion: in any unit.
        most_s: the offset if the frames came as quickly as is usual. It is 0 if they were really that slow.
    """
    seen_at, changes = _picture_changes(video)
    if len(changes) < 2:
        return None
    times, travelled = np.maximum.accumulate(times), np.r_[0, np.cumsum(motion)]
    offsets = np.arange(-MAX_LAG_S, most_s + MAX_LAG_S, GRID_S)
    inside = (seen_at[:-1] + offsets[0] >= times[0]) & (seen_at[1:] + offsets[-1] <= times[-1])
    moved = [np.diff(np.interp(seen_at + offset, times, travelled))[inside] for offset in offsets]
    fits = np.array([correlation(changes[inside], distances) for distances in moved])
    best = float(offsets[fits.argmax()])
    nearer, further = sorted((0.0, most_s), key=lambda offset: abs(offset - best))
    if fits.max() < MIN_CORRELATION or fits.max() - np.interp(further, offsets, fits) < MIN_LEAD:
        return None
    return nearer if abs(nearer - best) <= MAX_LAG_S else best


def _picture_changes(video: Video) -> tuple[Array, Array]:
    """The times (M,) of some frames, and how much the picture changes from each to the next (M - 1,)."""
    times = np.maximum.accumulate(video.times)
    every = max(1, round(INTERVAL_S * len(times) / max(np.ptp(times), INTERVAL_S)))
    indices = range(0, len(times), every)[:MAX_FRAMES]
    decoded = zip(indices, video.frames(indices), strict=True)
    small = {index: shrink(picture, SIDE) for index, picture in decoded if not isinstance(picture, InputError)}
    pictures = np.array(list(small.values()), np.int16).reshape(len(small), SIDE * SIDE * 3)
    return times[list(small)], np.abs(np.diff(pictures, axis=0)).mean(1)

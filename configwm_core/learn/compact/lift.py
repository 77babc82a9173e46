"""How high a carried object is. One view cannot tell a lifted object from a farther one, but the robot's pose can."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_core.errors import InputError

MOVED = 0.008  # in state units, where 2 is the width of the image
GRIP = 0.04  # how far a held object may be from its usual place beside the hand
MIN_PICKS = 20


@dataclass(frozen=True)
class Lift:
    """Learned from centroids (T, P, 2) alone, the hand's and the object's last.

    Where the robot picks things up, its hand is at the table. How far down the image that is follows from the robot's
    other parts, and the height is how far above it the hand shows.
    """

    offset: Array  # from the hand to the object while it is carried
    table: Array  # weights of `_others`

    @classmethod
    def fit(cls, tracks: Sequence[Array]) -> "Lift":
        if tracks[0].shape[1] < 3:
            raise InputError("'lift' needs masks of two parts of the robot, with its hand last")
        moving = np.vstack([t[1:][np.linalg.norm(np.diff(t[:, -1], axis=0), axis=1) > MOVED] for t in tracks])
        offset = np.median(moving[:, -1] - moving[:, -2], 0) if len(moving) else np.zeros(2)
        picks = np.array([track[carry.start] for track in tracks for carry in _carries(track, offset)])
        if len(picks) < MIN_PICKS:
            raise InputError(f"'lift' needs to see the object picked up {MIN_PICKS} times, and saw {len(picks)}")
        usual = np.ones(len(picks), bool)
        for _ in range(4):  # an object that slips in the air looks like one more pick
            table = np.linalg.lstsq(_others(picks[usual]), picks[usual, -2, 1], rcond=None)[0]
            misses = np.abs(_others(picks) @ table - picks[:, -2, 1])
            usual = misses <= 3 * np.median(misses)
        return cls(offset, table)

    def __call__(self, track: Array) -> Array:
        """Heights (T,), which are 0 unless the object is being carried."""
        heights = np.zeros(len(track), np.float32)
        for carry in _carries(track, self.offset):
            heights[carry] = _others(track[carry]) @ self.table - track[carry, -2, 1]
        return heights.clip(0)


def _others(track: Array) -> Array:
    return np.c_[track[:, :-2].reshape(len(track), -1), np.ones(len(track))]


def _carries(track: Array, offset: Array) -> Iterator[slice]:
    """The spans in which the object goes somewhere, and keeps its place beside the hand."""
    beside = np.linalg.norm(track[:, -1] - track[:, -2] - offset, axis=1) < GRIP
    for run in np.split(np.arange(len(track)), np.flatnonzero(np.diff(beside)) + 1):
        from_first, from_last = (np.linalg.norm(track[run, -1] - track[end, -1], axis=1) for end in run[[0, -1]])
        if beside[run[0]] and from_first.max() > GRIP:
            last = run[-1] if run[-1] == len(track) - 1 else run[from_last > MOVED][-1]
            yield slice(run[from_first > MOVED][0] - 1, last + 1)

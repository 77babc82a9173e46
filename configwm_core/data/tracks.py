"""Where each mask is and how large, frame by frame, and the signs that one has gone wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array

MAX_JUMP = 0.25  # of the image, in one step
MAX_AREA = 0.12  # of the image; more is likely to be the table
MAX_ODD_SHARE = 0.05  # of an episode's frames


@dataclass(frozen=True)
class Tracks:
    areas: Array  # (T, P), as fractions of the image
    centres: Array  # (T, P, 2) x and y from 0 to 1; nan where a mask is empty

    @classmethod
    def of(cls, masks: Array) -> "Tracks":
        profiles = masks.sum(2, np.float32), masks.sum(3, np.float32)
        mass = profiles[0].sum(2)
        moments = np.stack([profile @ np.linspace(0, 1, profile.shape[2]) for profile in profiles], 2)
        return cls(mass / (255 * masks[0, 0].size), moments / np.where(mass > 0, mass, np.nan)[..., None])

    @property
    def moves(self) -> Array:
        """(T - 1, P): how far each mask went in each step."""
        return np.nan_to_num(np.linalg.norm(np.diff(self.centres, axis=0), axis=2))


@dataclass(frozen=True)
class Doubt:
    frame: int
    reason: str


def doubts(tracks: Mapping[int, Tracks], parts: Sequence[str]) -> dict[int, Doubt]:
    """The episodes in which a mask jumps, or is often far from its usual size."""
    usual = np.median(np.concatenate([track.areas for track in tracks.values()]), 0)
    found = {}
    for number, track in tracks.items():
        signs = {
            "jumps": (track.moves > MAX_JUMP, 0),
            "is too large": (track.areas > 2.2 * usual, MAX_ODD_SHARE),
            "is hidden or lost": (track.areas <= 0.35 * usual, MAX_ODD_SHARE),
        }
        for sign, (odd, allowed) in signs.items():
            for part in np.flatnonzero(odd.mean(0) > allowed).tolist():
                frames = np.flatnonzero(odd[:, part])
                frame = int(frames[len(frames) // 2])
                reason = f"the {parts[part]} {sign} in {len(frames)} of {len(odd)} frames, such as {number}:{frame}"
                found[number] = Doubt(frame, reason)
    for part in np.flatnonzero(usual > MAX_AREA).tolist():
        reason = f"the {parts[part]} fills {usual[part]:.0%} of the picture: if the mark missed it, mark it anew"
        found[next(iter(tracks))] = Doubt(0, reason)
    return found

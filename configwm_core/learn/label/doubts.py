"""The signs that an episode's masks have gone wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.data.trails import Trails

MAX_JUMP = 0.25  # of the image, in one step
MAX_AREA = 0.12  # of the image; more is likely to be the table
MAX_ODD_SHARE = 0.05  # of an episode's frames
MAX_HIDDEN_SHARE = 0.6  # the same, where an arm and its stacks hide things


@dataclass(frozen=True)
class Doubt:
    frame: int
    reason: str


def doubts(trails: Mapping[int, Trails], parts: Sequence[str], is_arm: bool = False) -> dict[int, Doubt]:
    """The episodes in which a mask jumps, or is often far from its usual size."""
    usual = np.quantile(np.concatenate([trail.areas for trail in trails.values()]), 0.8 if is_arm else 0.5, 0)
    found = {}
    for number, trail in trails.items():
        signs = {
            "jumps": (trail.moves > MAX_JUMP, 0),
            "is too large": (trail.areas > 2.2 * usual, MAX_ODD_SHARE),
            "is hidden or lost": (trail.areas <= 0.35 * usual, MAX_HIDDEN_SHARE if is_arm else MAX_ODD_SHARE),
        }
        for sign, (odd, allowed) in signs.items():
            for part in np.flatnonzero(odd.mean(0) > allowed).tolist():
                frames = np.flatnonzero(odd[:, part])
                frame = int(frames[len(frames) // 2])
                reason = f"the {parts[part]} {sign} in {len(frames)} of {len(odd)} frames, such as {number}:{frame}"
                found[number] = Doubt(frame, reason)
    for part in np.flatnonzero(usual > MAX_AREA).tolist():
        reason = f"the {parts[part]} fills {usual[part]:.0%} of the picture: if the mark missed it, mark it anew"
        found[next(iter(trails))] = Doubt(0, reason)
    return found

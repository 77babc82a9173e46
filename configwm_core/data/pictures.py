"""What `inspect` keeps of an episode's frames, each of which it decodes once."""

from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.jpegs import Frames
from configwm_core.pixels import shrink

KEYFRAME_S = 1.0
KEYFRAME_SIDE = 320  # at most
NOISE = 6  # grey levels by which a still picture may change


@dataclass(frozen=True)
class Pictures:
    changes: Array  # (T,) from each frame to the next
    repeats: Array  # (T,) the next is the very same
    keyframes: dict[int, Array]  # by frame
    width: int  # of a frame

    @classmethod
    def of(cls, frames: Frames, step_s: float) -> "Pictures":
        changes, repeats, keyframes, every = [], [], {}, max(1, round(KEYFRAME_S / step_s))
        last_frame = last_small = np.zeros(0)
        for index, frame in enumerate(frames):
            small = shrink(frame, 48)
            if index:
                changes.append(np.mean(np.maximum(cv2.absdiff(small, last_small), NOISE)) - NOISE)
                repeats.append(np.array_equal(small, last_small) and np.array_equal(frame, last_frame))
            if index % every == 0:
                keyframes[index] = _keyframe(frame)
            last_frame, last_small = frame, small
        return cls(np.array(changes), np.array(repeats), keyframes, frame.shape[1])


def _keyframe(frame: Image) -> Array:
    """Grey, and no larger than it needs to be."""
    scale = min(1, KEYFRAME_SIDE / max(frame.shape[:2]))
    height, width = (max(1, round(scale * side)) for side in frame.shape[:2])
    return cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (width, height), interpolation=cv2.INTER_AREA)

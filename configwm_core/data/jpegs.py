"""A camera's frames, held as JPEG and decoded one at a time: an episode of webcam frames is half a gigabyte raw."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError

# Colour is kept at full resolution, since a small object may be only a few pixels wide.
SAMPLING_444 = 7, 0x111111  # by number: Ubuntu's OpenCV 4.6 lacks the names, and ignores the setting
QUALITY = cv2.IMWRITE_JPEG_QUALITY, 92, *SAMPLING_444


def encode(image: Image) -> Array:
    """The bytes of a JPEG file."""
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), QUALITY)[1].ravel()


class Jpegs(Sequence[Image]):
    """Indexing gives uint8 RGB (height, width, 3), and slicing gives `Jpegs`."""

    def __init__(self, files: Iterable[Array]) -> None:
        self.files = list(files)

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Jpegs(self.files[index])
        if (image := cv2.imdecode(self.files[index], cv2.IMREAD_COLOR)) is None:
            raise InputError(f"frame {index} of an episode is no JPEG")
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self[0].shape


Frames: TypeAlias = Array | Jpegs


def to_arrays(frames: Frames, suffix: str) -> dict[str, Array]:
    """What an episode's file holds of one camera, whose arrays' names end in `suffix`."""
    if not isinstance(frames, Jpegs):
        return {f"frames{suffix}": frames}
    lengths = np.array([len(file) for file in frames.files])
    return {f"jpeg{suffix}": np.concatenate(frames.files), f"lengths{suffix}": lengths}


def from_arrays(stored: dict[str, Array], suffix: str) -> Frames:
    if f"frames{suffix}" in stored:
        return stored[f"frames{suffix}"]
    return Jpegs(np.split(stored[f"jpeg{suffix}"], stored[f"lengths{suffix}"].cumsum()[:-1]))

"""The form in which a dataset stores one camera's frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import WHOLE, Array, Crop, Image
from configwm_core.data.dataset import Dataset, Header
from configwm_core.data.jpegs import Frames, Jpegs, encode
from configwm_core.errors import InputError
from configwm_core.pixels import crop, shrink

FIRST_JPEG_VERSION = 3
SHAPE_TOLERANCE = 0.02  # of a picture's width over its height
SQUARE_SIDE = 192  # of an earlier dataset that has no episode to go by


@dataclass(frozen=True)
class FrameFormat:
    box: Crop
    width: int
    height: int
    is_jpeg: bool  # else raw, and squeezed to a square

    def pack(self, picture: Image) -> Array | InputError:
        """One of the camera's whole pictures, as it is stored."""
        picture = crop(picture, self.box)
        if not self.is_jpeg:
            return shrink(picture, self.width)
        height, width = picture.shape[:2]
        if abs(height * self.width - width * self.height) > SHAPE_TOLERANCE * width * self.height + width + height:
            return InputError(f"pictures of {width}x{height} are not of the shape of {self.width}x{self.height}")
        if (width, height) != (self.width, self.height):
            picture = cv2.resize(picture, (self.width, self.height), interpolation=cv2.INTER_AREA)
        return encode(picture)

    def stack(self, packed: Sequence[Array]) -> Frames:
        return Jpegs(packed) if self.is_jpeg else np.array(packed)


def frame_formats(header: Header, dataset: Dataset | None, size: int) -> list[FrameFormat]:
    """The first fixed camera's format, then the others'. All episodes of a dataset have the same.

    Args:
        header: that of `dataset`, or of the one that will be made.
        dataset: if it has episodes, their format is kept.
        size: otherwise, the most pixels along the longer side.
    """
    boxes = {name: camera.crop for name, camera in header.robot.cameras.items()} if header.robot else {}
    first = next(iter(header.robot.fixed_cameras)) if header.robot else next(iter(header.sizes), "camera")
    formats = []
    for name in dict.fromkeys([first, *boxes]):
        box = boxes.get(name, WHOLE)
        if dataset and (numbers := dataset.numbers()):
            frames = Dataset(dataset.folder, "" if name == first else name).episode(numbers[-1]).frames
            formats.append(FrameFormat(box, frames.shape[2], frames.shape[1], isinstance(frames, Jpegs)))
        elif header.format_version < FIRST_JPEG_VERSION or name not in header.sizes:
            formats.append(FrameFormat(box, SQUARE_SIDE, SQUARE_SIDE, is_jpeg=False))
        else:
            formats.append(FrameFormat(box, *_fitted(header.sizes[name], box, size), is_jpeg=True))
    return formats


def _fitted(whole: tuple[int, int], box: Crop, size: int) -> tuple[int, int]:
    """The width and height of that part of a picture, scaled down to `size` and never up."""
    height, width = crop(np.empty(whole[::-1], bool), box).shape
    scale = min(1, size / max(width, height))
    return max(1, round(scale * width)), max(1, round(scale * height))

"""The part of a camera's frames that is labelled, and the scale at which the network sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.learn.label.sam import box_of

THING = 20  # pixels across the smallest thing, which is enough to tell a star from a disc
LEAST_PIXELS, MOST_PIXELS = 192 * 192, 288 * 288  # of the whole frame, and of the window
MARGIN = 0.08  # of the frame's longer side
MASK_SIDE = 192


@dataclass(frozen=True)
class Window:
    frame: Array  # width and height
    box: Array  # left, top, right and bottom, in the frame's pixels
    size: Array  # width and height of the picture, in multiples of 8

    @classmethod
    def around(cls, active: Array, masks: Sequence[Array]) -> "Window":
        """Round the pixels that are `active` and the marked `masks`, or with no marks the whole frame."""
        frame = np.array(active.shape[::-1])
        corners = corners_round(np.any([active | (not masks), *masks], 0))
        extent, smallest = corners[1] - corners[0], min(map(np.sum, masks), default=frame.prod())
        scale = max(THING / np.sqrt(smallest), np.sqrt(LEAST_PIXELS / frame.prod()))
        scale = min(scale, np.sqrt(MOST_PIXELS / extent.prod()))
        return cls(frame, corners.ravel(), 8 * np.ceil(scale * extent / 8).astype(int))

    @property
    def scale(self) -> Array:
        return self.size / (self.box[2:] - self.box[:2])

    def picture(self, frame: Array) -> Array:
        """The window's part of a frame or mask, at its scale."""
        left, top, right, bottom = self.box
        part = frame[top:bottom, left:right]
        if self.scale.max() < 0.7:  # area averaging is quick only at whole ratios
            return cv2.resize(cv2.resize(part, 2 * self.size), self.size, interpolation=cv2.INTER_AREA)
        return cv2.resize(part, self.size)

    def to_picture(self, points: Array) -> Array:
        return (points - self.box[:2]) * self.scale

    def to_frame(self, mask: Array, size: Array) -> Array:
        """A mask of the window, of any size, as one of the whole frame with the width and height `size`."""
        corner, extent = self.box[:2] * size / self.frame, (self.box[2:] - self.box[:2]) * size / self.frame
        scale = extent / mask.shape[::-1]
        matrix = np.c_[np.diag(scale), corner + scale / 2 - 0.5]  # OpenCV counts from the middle of a pixel
        return cv2.warpAffine(mask, matrix, size)


def corners_round(covered: Array) -> Array:
    """Two corners (x, y) round all that is `covered`, with a margin; or of the whole frame, if nothing is."""
    size = np.array(covered.shape[::-1])
    corners = box_of(covered | ~covered.any()).reshape(2, 2) + MARGIN * size.max() * np.array([[-1], [1]])
    return corners.clip(0, size).astype(int)

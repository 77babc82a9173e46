"""The state that the encoder learns to predict, computed from masks alone: where each part is, and its shape."""

from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array

CROP = 20  # pixels across a shape's picture
CROP_RADII = 5.0  # the part's radii of gyration that it spans
MAX_COMPONENTS = 6
MIN_COMPONENT_STD = 0.004  # a fifth of a pixel at 96 px: a component that varies less is noise


@dataclass(frozen=True)
class Descriptor:
    """Turns one part's mask into its centroid (-1 to 1) and the principal components of its blurred outline.

    A change of shape counts as much as the shift that would alter the outline equally, so distance between states
    is close to distance moved in the image. A part that always looks the same gets no components.
    """

    radius: float  # in pixels
    mean: Array  # (CROP * CROP,)
    components: Array  # (CROP * CROP, K)

    @property
    def size(self) -> int:
        return 2 + int(self.components.shape[1])

    @classmethod
    def fit(cls, masks: Array) -> "Descriptor":
        """`masks` is (N, S, S), none of them empty."""
        moments = [cv2.moments(mask) for mask in masks]
        radius = max(1.5, float(np.median([np.sqrt((m["mu20"] + m["mu02"]) / m["m00"]) for m in moments])))
        crops = np.array([_outline(mask, radius)[1] for mask in masks])
        crop_pixel = CROP_RADII * radius / CROP * 2 / masks.shape[1]
        change_per_shift = np.sqrt(np.square(np.gradient(crops, axis=(1, 2))).sum((2, 3)).mean()) / crop_pixel
        flat = crops.reshape(len(crops), -1)
        variances, axes = np.linalg.eigh(np.cov(flat.T))
        kept = min(MAX_COMPONENTS, int((variances > (MIN_COMPONENT_STD * change_per_shift) ** 2).sum()))
        return cls(radius, flat.mean(0), axes[:, ::-1][:, :kept] / change_per_shift)

    def __call__(self, masks: Array) -> Array:
        """States (T, size) for an episode's masks (T, S, S), interpolated where the part is hidden."""
        seen = np.flatnonzero(masks.any((1, 2)))
        centres, crops = zip(*(_outline(masks[t], self.radius) for t in seen), strict=True)
        shapes = (np.reshape(crops, (len(seen), -1)) - self.mean) @ self.components
        states = np.hstack([(np.array(centres) + 0.5) * 2 / masks.shape[1] - 1, shapes])
        return np.stack([np.interp(np.arange(len(masks)), seen, column) for column in states.T], 1).astype(np.float32)


def _outline(mask: Array, radius: float) -> tuple[tuple[float, float], Array]:
    """The centroid in pixels, and the blurred mask around it."""
    moments = cv2.moments(mask)
    centre = (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"])
    side = round(CROP_RADII * radius)
    crop = cv2.getRectSubPix(mask, (side, side), centre, patchType=cv2.CV_32F)
    return centre, cv2.resize(cv2.GaussianBlur(crop, (0, 0), 0.35 * radius), (CROP, CROP)) / 255

"""A frame with SAM's masks, tidied for the small network to learn from."""

from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.pixels import shrink

SIDE = 192
SHADOW_LIGHT = 0.3, 0.88  # of the background's brightness
SHADOW_TINT = 0.06  # the most that a shadow changes a colour's direction, in radians
MAX_SHADOW = 0.35  # of a mask; with more, the thing itself is a darker shade of the background


@dataclass(frozen=True)
class Keyframe:
    pixels: Image  # (SIDE, SIDE, 3)
    masks: Array  # float32 coverage, (P, SIDE, SIDE)
    known: Array  # bool (P,): an empty mask that is not known teaches nothing

    @classmethod
    def of(cls, frame: Image, masks: Array, background: Image) -> "Keyframe":
        """SAM takes in a thing's shadow now and then, and a small thing beside a large one. Both are taken out."""
        pixels, free = shrink(frame, SIDE), np.ones_like(masks[0])
        shadow = _shadow(pixels, background)
        for part in np.argsort(masks.sum((1, 2))):
            if np.vdot(masks[part], shadow) < MAX_SHADOW * masks[part].sum():
                masks[part] *= 1 - shadow
            masks[part] = np.minimum(masks[part], free)
            free -= masks[part]
        return cls(pixels, masks, masks.max((1, 2)) > 0)


def _shadow(pixels: Image, background: Image) -> Array:
    """1 where `pixels` show the background in its own colour, only darker."""
    seen, empty = pixels + 1.0, background + 1.0
    empty *= np.median(seen / empty, (0, 1))
    light = (seen * empty).sum(2) / (empty * empty).sum(2)
    tint = np.linalg.norm(seen - light[..., None] * empty, axis=2) / np.linalg.norm(seen, axis=2)
    found = (SHADOW_LIGHT[0] < light) & (light < SHADOW_LIGHT[1]) & (tint < SHADOW_TINT)
    return cv2.medianBlur(found.astype(np.float32), 3)

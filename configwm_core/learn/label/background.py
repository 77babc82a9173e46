"""What a camera shows when nothing is in the way, and where things happen in its picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.dataset import Dataset

EPISODES, FRAMES = 12, 48  # that are sampled
CONTRAST = 25  # grey levels by which a thing differs from the empty scene
SHADOW_LIGHT = 0.3, 0.88  # of the background's brightness
SHADOW_TINT = 0.06  # the most that a shadow changes a colour's direction, in radians


@dataclass(frozen=True)
class Background:
    pixels: Image
    active: Array  # bool (height, width): something was there in a sampled frame

    @classmethod
    def of(cls, dataset: Dataset) -> "Background":
        numbers = dataset.numbers()
        numbers = numbers[:: len(numbers) // (EPISODES + 1) + 1]
        samples = []
        for number in numbers:
            frames = dataset.episode(number).frames
            samples += [frames[at].copy() for at in np.linspace(0, len(frames) - 1, FRAMES // len(numbers), dtype=int)]
        pixels = np.median(samples[::3], 0).astype(np.uint8)
        return cls(pixels, np.any([_differs(frame, pixels) for frame in samples], 0))

    def foreground(self, frame: Image) -> Array:
        return _differs(frame, self.pixels)


def shadows(picture: Image, background: Image) -> Array:
    """1 where `picture` shows the background in its own colour, only darker."""
    seen, empty = picture + np.float32(1), background + np.float32(1)
    empty *= np.median((seen / empty)[::4, ::4], (0, 1))
    light = (seen * empty).sum(2) / (empty * empty).sum(2)
    tint = np.linalg.norm(seen - light[..., None] * empty, axis=2) / np.linalg.norm(seen, axis=2)
    found = (SHADOW_LIGHT[0] < light) & (light < SHADOW_LIGHT[1]) & (tint < SHADOW_TINT)
    return cv2.medianBlur(found.astype(np.float32), 3)


def _differs(frame: Image, background: Image) -> Array:
    return cv2.medianBlur(np.maximum.reduce(cv2.split(cv2.absdiff(frame, background))), 3) > CONTRAST

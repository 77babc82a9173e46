"""The colours of each thing where it was marked. They stop the network's first guesses from spreading to the robot."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from configwm_core.arrays import Array
from configwm_core.learn.label.keyframe import Keyframe

SAMPLES = 200
MAX_TINT = 0.2  # between the directions of two colours, in radians
MAX_LIGHT = 2.0  # times lighter or darker
DARK = 8.0  # added to each channel, since the darkest pixels have no tint to speak of
ALIKE_TINT = 0.15  # between two things' median colours


class Palette:
    def __init__(self, marked: Sequence[Keyframe], parts: int) -> None:
        self._colours = []
        for part in range(parts):
            masks = [(key.pixels, key.masks[part]) for key in marked if part in key.masks]
            pixels = np.concatenate([pixels[mask >= 0.9 * mask.max()] for pixels, mask in masks])
            self._colours.append(_sample(pixels))

    def fits(self, part: int, pixels: Array) -> bool:
        """Whether most of `pixels` (N, 3) have colours that the part has."""
        return bool(_is_alike(_sample(pixels), self._colours[part], MAX_TINT).any(1).mean() > 0.5)

    def groups(self) -> Array:
        """(P,) a number for each part, which those of one colour share."""
        medians = np.array([np.median(colours, 0) for colours in self._colours])
        return connected_components(_is_alike(medians, medians, ALIKE_TINT))[1]


def _sample(pixels: Array) -> Array:
    return pixels[:: len(pixels) // SAMPLES + 1] + DARK


def _is_alike(first: Array, second: Array, tint: float) -> Array:
    """(N, M) for colours (N, 3) and (M, 3)."""
    light, other_light = np.linalg.norm(first, axis=1)[:, None], np.linalg.norm(second, axis=1)
    same_tint = first @ second.T > np.cos(tint) * light * other_light
    return same_tint & (np.abs(np.log(light / other_light)) < np.log(MAX_LIGHT))

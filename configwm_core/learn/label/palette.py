"""The colours of each thing where it was marked. They stop the network's first guesses from spreading to the robot."""

from collections.abc import Sequence

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.learn.label.keyframe import Keyframe

SAMPLES = 200
MAX_TINT = 0.2  # between the directions of two colours, in radians
MAX_LIGHT = 2.0  # times lighter or darker
DARK = 8.0  # added to each channel, since the darkest pixels have no tint to speak of


class Palette:
    def __init__(self, marked: Sequence[Keyframe]) -> None:
        self._colours = []
        for part in range(len(marked[0].masks)):
            pixels = np.concatenate(
                [key.pixels[key.masks[part] >= key.masks[part].max() / 2] for key in marked if key.known[part]]
            )
            self._colours.append(pixels[:: len(pixels) // SAMPLES + 1] + DARK)

    def keep_alike(self, part: int, guess: Array, pixels: Image) -> Array:
        """Those pieces of the mask `guess` (S, S) whose `pixels` (S, S, 3) mostly have the part's colours."""
        count, pieces = cv2.connectedComponents(guess.astype(np.uint8))
        alike = [piece for piece in range(1, count) if self._is_known(part, pixels[pieces == piece]).mean() > 0.5]
        return np.isin(pieces, alike)

    def _is_known(self, part: int, pixels: Array) -> Array:
        seen, known = pixels + DARK, self._colours[part]
        seen_light, known_light = np.linalg.norm(seen, axis=1)[:, None], np.linalg.norm(known, axis=1)
        same_tint = seen @ known.T > np.cos(MAX_TINT) * seen_light * known_light
        return (same_tint & (np.abs(np.log(seen_light / known_light)) < np.log(MAX_LIGHT))).any(1)

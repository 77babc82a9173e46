"""Exposure and white balance, as a gain for each colour channel against the recording."""

import cv2
import numpy as np

from configwm_core.arrays import Array, Image

CLIPPED = 250
LEAST_GAIN, MOST_GAIN = 0.25, 2.0
OVEREXPOSURES = np.geomspace(1, 1.8, 16)
SAMPLES, COLOUR_STD = 200, 12.0


def measure_gain(seen: Array, known: Array) -> tuple[Array, Array]:
    """The gain (3,) from colours (M, 3) of the background, and the channels (3,) where clipping may hide more."""
    middle = len(seen) // 2
    gain = np.partition((seen + 1.0) / (known + 1.0), middle, axis=0)[middle]
    is_clipped = (seen >= CLIPPED).sum(0) > middle
    return gain.clip(LEAST_GAIN, MOST_GAIN), is_clipped


def overexposure(pixels: Image, colours: Array, gain: Array, is_clipped: Array) -> Array:
    """The gain (3,) under which the known `colours` (C, 3) best explain what is not white."""
    kernel = np.ones((3, 3), np.uint8)
    roughness = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, kernel).max(2)
    telling = pixels[..., is_clipped].min(2) < CLIPPED
    seen = pixels[telling][np.argsort(roughness[telling], kind="stable")[: telling.sum() // 3 + 1]].astype(np.float32)
    gains = np.where(is_clipped, gain * OVEREXPOSURES[:, None], gain)
    if not len(seen):
        return gain
    expected = np.minimum(gains[:, None] * colours, 255)
    gaps = np.square(seen[:: len(seen) // SAMPLES + 1, None, None] - expected).sum(3).min(2)
    return gains[np.exp(-gaps / COLOUR_STD**2).sum(0).argmax()]


class Relighting:
    """Undoes a gain. A clipped channel is filled in from the known colour that would now look most like the pixel."""

    def __init__(self, gain: Array, colours: Array) -> None:
        self.gain, self._matrix, self._lost = gain, np.diag(1 / gain), None
        expected = np.minimum(gain * colours, 255)
        if (lost := colours - expected / gain).max() > 1:
            self._lost = lost[nearest_colours(expected)[0]].round().astype(np.uint8)

    def __call__(self, pixels: Image) -> Image:
        relit = cv2.transform(pixels, self._matrix)
        return relit if self._lost is None else cv2.add(relit, self._lost.take(colour_cells(pixels), 0))


def colour_cells(pixels: Image) -> Array:
    """For each pixel, its cell in a cube of 32 levels a channel."""
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR555).view(np.uint16)[..., 0]


def nearest_colours(colours: Array) -> tuple[Array, Array]:
    """For each of those cells, the nearest of `colours` (C, 3) and its distance."""
    cells = (np.indices((32, 32, 32)).reshape(3, -1).T * 8 + 3.5).astype(np.float32)
    squares = np.square(colours).sum(1, dtype=np.float32) - 2 * cells @ colours.T.astype(np.float32)
    return squares.argmin(1), np.sqrt(np.maximum(squares.min(1) + np.square(cells).sum(1), 0))

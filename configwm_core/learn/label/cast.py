"""The parts that were marked: which of them look alike, and how large each is."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.ndimage import center_of_mass
from scipy.optimize import least_squares

from configwm_core.arrays import Array
from configwm_core.learn.label.keyframe import Keyframe

AREA_STD = 0.1  # of a whole mask, as a share; those further off are half hidden, or merged
SLOPE_STD = 0.01  # the share by which an area may grow from one pixel to the next


@dataclass(frozen=True)
class Cast:
    """Lengths are in the pixels of the window's picture."""

    groups: Array  # (P,) equal for parts of one colour
    sides: Array  # (P,) the root of each one's usual area
    perspective: Array  # (P, 3): x, y and 1 to the logarithm of each one's area in that place

    @classmethod
    def of(cls, own: Sequence[Keyframe], cameras: Sequence[Sequence[Keyframe]], groups: Array) -> "Cast":
        """A part that a camera's `own` keyframes lack is taken to be as large as in the other cameras."""
        usual = []
        for part in range(len(groups)):
            keyframes = own if any(part in key.masks for key in own) else chain(*cameras)
            usual.append(np.median([key.masks[part].sum() for key in keyframes if part in key.masks]))
        return cls(groups, np.sqrt(usual), _perspective(own, np.log(usual)))

    def areas(self, place: Array) -> Array:
        """(P,) each part's area, if it stood in full view at `place`."""
        return np.exp(self.perspective @ [*place, 1])


def _perspective(keyframes: Sequence[Keyframe], usual: Array) -> Array:
    """One slope for all parts, and a level for each. With no evidence, they keep their `usual` logarithms."""
    masks = [(part, mask) for key in keyframes for part, mask in key.masks.items()]
    rows = np.reshape([(part, *center_of_mass(mask)[::-1], np.log(mask.sum())) for part, mask in masks], (-1, 4))
    parts, places, logarithms = rows[:, 0].astype(int), rows[:, 1:3], rows[:, 3]

    def residuals(values: Array) -> Array:
        slope, levels = values[:2], values[2:]
        return np.append((places @ slope + levels[parts] - logarithms) / AREA_STD, slope / SLOPE_STD)

    values = least_squares(residuals, np.r_[0, 0, usual], loss="soft_l1", x_scale="jac").x
    return np.c_[np.tile(values[:2], (len(usual), 1)), values[2:]]

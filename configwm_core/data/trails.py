"""Where each mask is and how large, frame by frame."""

from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array


@dataclass(frozen=True)
class Trails:
    areas: Array  # (T, P), as fractions of the image
    centres: Array  # (T, P, 2) x and y from 0 to 1; nan where a mask is empty

    @classmethod
    def of(cls, masks: Array) -> "Trails":
        profiles = masks.sum(2, np.float32), masks.sum(3, np.float32)
        mass = profiles[0].sum(2)
        moments = np.stack([profile @ np.linspace(0, 1, profile.shape[2]) for profile in profiles], 2)
        return cls(mass / (255 * masks[0, 0].size), moments / np.where(mass > 0, mass, np.nan)[..., None])

    @property
    def moves(self) -> Array:
        """(T - 1, P): how far each mask went in each step."""
        return np.nan_to_num(np.linalg.norm(np.diff(self.centres, axis=0), axis=2))

"""Distance between states."""

from collections.abc import Sequence

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.manifest import Part


def roles(parts: Sequence[Part]) -> Array:
    """(D,) whether each dimension describes the object, and not the robot."""
    return np.repeat([part.role == "object" for part in parts], [part.size for part in parts])


class Metric:
    """The object's distance plus `robot_weight` times the robot's."""

    def __init__(self, parts: Sequence[Part], robot_weight: float) -> None:
        is_object = roles(parts)
        self.weights = np.stack([is_object, ~is_object * robot_weight**2], 1).astype(np.float32)  # (D, 2)

    def __call__(self, states: Array, others: Array) -> Array:
        distances = np.sqrt(np.square(states - others) @ self.weights)
        return distances[..., 0] + distances[..., 1]

"""An object that is partly covered in the goal image is misread there, by the same amount as under any such cover."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.model.world_model import Sight
from configwm_core.perception.visibility import FOUND
from configwm_core.pixels import shrink
from configwm_core.scene import Frame

NEAR = 6  # in spreads of the goal: further from it, the cover would lie on other parts of the object
RATE = 0.4  # of the way to each new measurement
ERROR_LEFT = 0.5  # of the goal's spread, once it is corrected


class GoalBias:
    """Measures that amount near the goal, by laying the goal image's cover over frames that show the object better."""

    def __init__(
        self, read: Callable[[Frame], Sight], is_other: Callable[[Image], Array], picture: Frame, goal: Sight, side: int
    ) -> None:
        """`is_other` gives the mask of the other objects in an image, and `side` is that of the model's square."""
        self._read, self._is_other, self._goal, self._side = read, is_other, goal, side
        self._picture = shrink(picture.image, 2 * side)
        self._cover, self._spread = is_other(self._picture), np.linalg.norm(goal.spread)
        self._bias = np.zeros_like(goal.state)

    def apply(self, frame: Frame, sight: Sight) -> Sight:
        """`sight`, misread as the goal was, so that the two are equal only at the true goal."""
        is_near = np.linalg.norm(sight.state + self._bias - self._goal.state) < NEAR * self._spread
        if is_near and sight.presence > FOUND and np.linalg.norm(sight.spread) < self._spread:
            image = shrink(frame.image, 2 * self._side)
            image = np.where((self._cover | self._is_other(image))[..., None], self._picture, image)
            covered = self._read(Frame(image, shrink(image, self._side)))
            if covered.presence > FOUND and np.linalg.norm(covered.state - sight.state) < NEAR * self._spread:
                self._bias += RATE * (covered.state - sight.state - self._bias)
        return replace(sight, state=sight.state + self._bias)

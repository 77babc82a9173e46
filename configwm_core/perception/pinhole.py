"""A calibrated camera. Places in its cropped picture are x and y from -1 to 1; points are metres in the base frame."""

import numpy as np

from configwm_core.arrays import Array


class Pinhole:
    def __init__(self, projection: object) -> None:
        self.projection = np.array(projection, float)  # (3, 4), scaled so that its last row gives the depth
        self._inverse = np.linalg.inv(self.projection[:, :3])
        self.centre = -self._inverse @ self.projection[:, 3]
        self._focal = 1 / np.linalg.norm(self._inverse[:, :2], axis=0)  # (2,)

    def project(self, points: Array) -> Array:
        """(..., 3) to (..., 2)."""
        scaled = points @ self.projection[:, :3].T + self.projection[:, 3]
        return scaled[..., :2] / scaled[..., 2:]

    def rays(self, places: Array) -> Array:
        """(..., 2) to directions (..., 3) of unit depth."""
        return places @ self._inverse[:, :2].T + self._inverse[:, 2]

    def at_height(self, places: Array, heights: Array | float) -> Array:
        """The points (..., 3) that are seen at `places` and lie at `heights`."""
        rays = self.rays(places)
        return self.centre + rays * ((heights - self.centre[2]) / rays[..., 2])[..., None]

    def metres(self, points: Array) -> Array:
        """(..., 2): the lengths that one unit of x and of y covers at the depth of `points`."""
        return (points @ self.projection[2, :3] + self.projection[2, 3])[..., None] / self._focal

    def sight_gaps(self, points: Array, others: Array) -> Array:
        """(N, M): how near each of `others` (M, 3) comes to the line of sight to each of `points` (N, 3)."""
        lines, offsets = points - self.centre, others - self.centre
        lengths = np.square(lines).sum(1)[:, None]
        along = lines @ offsets.T
        share = np.minimum(along / lengths, 1)
        return np.sqrt(np.maximum(np.square(offsets).sum(1) - 2 * share * along + share**2 * lengths, 0))

    def arm_gaps(self, points: Array, skeleton: Array) -> Array:
        """(N,): how near an arm comes to the line of sight to each of `points`."""
        along = skeleton[:-1] + np.arange(1, 7)[:, None, None] / 6 * np.diff(skeleton, axis=0)
        return self.sight_gaps(points, along.reshape(-1, 3)).min(1)

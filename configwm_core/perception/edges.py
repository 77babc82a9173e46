"""Which way an object is turned, from the edges of its top as they would look from straight above."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.perception.pinhole import Pinhole
from configwm_core.scene import Entity, Frame

SIDE, REACH = 32, 1.0  # the patch, in pixels, and half of it in the object's widths
_AXIS = np.linspace(-REACH, REACH, SIDE, dtype=np.float32)
WINDOW = np.exp(-((np.hypot(_AXIS, _AXIS[:, None]) / 0.7) ** 6))
UPRIGHT = math.radians(12)
SHIFTED = 0.15  # widths


def edge_harmonics(image: Image, camera: Pinhole, entity: Entity) -> Array:
    """The second and fourth circular moments (2,) of the directions across the edges, each of a length up to 1.

    A quarter of the fourth's angle is square to the sides. Half the second's is across a long object.
    """
    height, width = image.shape[:2]
    metres = 2 * REACH * entity.width / (SIDE - 1)
    corner = entity.pose[:2] - REACH * entity.width
    to_world = np.array([[metres, 0, corner[0]], [0, metres, corner[1]], [0, 0, entity.top], [0, 0, 1]])
    to_pixels = np.array([[width, 0, width - 1], [0, height, height - 1], [0, 0, 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpPerspective(image, to_pixels @ camera.projection @ to_world, (SIDE, SIDE), flags=flags)
    dx, dy = (cv2.Scharr(patch, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    doubled = np.square(dx + 1j * dy).sum(2)
    strength, direction = np.sqrt(np.abs(doubled)) * WINDOW, np.angle(doubled)
    # Upright edges point at the camera's foot whichever way the object is turned, so they do not count.
    away = entity.pose - camera.centre
    strength *= 1 - np.exp(-np.square(np.cos(direction / 2 - math.atan2(away[1], away[0])) / UPRIGHT))
    turns = np.exp(1j * direction)
    return np.array([(strength * turns).sum(), (strength * turns**2).sum()]) / (strength.sum() + 1e-9)


class EdgeMemory:
    """Each object's harmonics, from the clearest view of it since it last moved."""

    def __init__(self, cameras: dict[str, Pinhole], arm_radius: float) -> None:
        self._cameras, self._arm_radius = cameras, arm_radius
        self._views: dict[str, tuple[Array, float]] = {}  # where the object was, and how far the arm from its view
        self.harmonics: dict[str, Array] = {}

    def is_clear(self, name: str) -> bool:
        """Whether the object's harmonics are from where it is now, with the arm out of the way."""
        return name in self._views and self._views[name][1] >= self._arm_radius

    def update(self, frames: dict[str, Frame], objects: Iterable[Entity], skeleton: Array) -> None:
        wanted = []
        for entity in objects:
            pose, gap = self._views.get(entity.name, (entity.pose, -1.0))
            if entity.held or math.dist(pose, entity.pose) > SHIFTED * entity.width:
                gap = -1.0
                self._views.pop(entity.name, None)
            if entity.seen and not entity.held and gap < self._arm_radius:
                wanted.append(entity)
        for name, camera in self._cameras.items() if wanted else ():
            gaps = camera.arm_gaps(np.array([entity.pose for entity in wanted]), skeleton)
            for entity, gap in zip(wanted, gaps, strict=True):
                if gap > self._views.get(entity.name, (entity.pose, -1.0))[1]:
                    self._views[entity.name] = entity.pose, gap
                    self.harmonics[entity.name] = edge_harmonics(frames[name].image, camera, entity)

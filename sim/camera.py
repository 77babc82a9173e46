"""Pictures and masks of a MuJoCo scene, with look-alikes that are drawn but touch nothing."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import mujoco
import numpy as np

from configwm_core.arrays import Array, Image


@dataclass(frozen=True)
class Ghost:
    """A copy of some of the model's geoms in another pose and colour."""

    geoms: Array  # (G,) ids
    poses: Array  # (G, 12) position, then rotation matrix
    rgba: Array


class Camera:
    """Renders a square view and stretches it to `size`, so that every size shows the same scene."""

    def __init__(self, model: mujoco.MjModel, size: tuple[int, int]) -> None:
        side = min(size)
        model.vis.global_.offwidth = model.vis.global_.offheight = side
        self._model, self._size = model, size
        self._renderer = mujoco.Renderer(model, side, side, max_geom=200)
        self.close = weakref.finalize(self, self._renderer.close)  # runs before the GL library shuts down

    def picture(self, data: mujoco.MjData, ghosts: Sequence[Ghost] = ()) -> Image:
        self._stage(data, ghosts)
        return self._shoot()

    def masks(self, data: mujoco.MjData, groups: Sequence[Array], ghosts: Sequence[Ghost] = ()) -> Array:
        """How much of each pixel (0 to 255) shows each group of geoms: (groups, height, width). -1 is the ghosts."""
        geoms = self._stage(data, ghosts)
        shots = []
        for first in range(0, len(groups), 3):
            colours = np.zeros((self._model.ngeom + 1, 4), np.float32)
            colours[:, 3] = 1
            for channel, group in enumerate(groups[first : first + 3]):
                colours[group, channel] = 1
            for geom in geoms:
                geom.rgba, geom.emission, geom.specular = colours[geom.objid], 1, 0
            shots.append(self._shoot())
        return np.concatenate(shots, 2).transpose(2, 0, 1)[: len(groups)]

    def _stage(self, data: mujoco.MjData, ghosts: Sequence[Ghost]) -> Sequence[mujoco.MjvGeom]:
        self._renderer.update_scene(data, "camera")
        scene, model = self._renderer.scene, self._model
        slots = scene.geoms
        for ghost in ghosts:
            for source, pose in zip(ghost.geoms, ghost.poses, strict=True):
                kind, size = model.geom_type[source], model.geom_size[source]
                mujoco.mjv_initGeom(slots[scene.ngeom], kind, size, pose[:3], pose[3:], ghost.rgba)
                slots[scene.ngeom].objid = -1
                scene.ngeom += 1
        return slots[: scene.ngeom]

    def _shoot(self) -> Image:
        image = self._renderer.render()
        return image if image.shape[:2] == self._size else cv2.resize(image, self._size[::-1])

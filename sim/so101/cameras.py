"""Fixed pinhole cameras: their places, their pictures, and what they can see."""

import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import mujoco
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_sim.so101.scene import OBJECT_GROUP

ASPECT = 4 / 3
SAMPLES_M = 0.008 * np.array([(0, 0, 0), *product((-1, 1), repeat=3)])  # points inside an object, from its centre
SAME_STACK_M = 0.02


@dataclass(frozen=True)
class Viewpoint:
    position: tuple[float, float, float]
    target: tuple[float, float, float] = (0.24, 0.0, 0.02)
    fovy_deg: float = 31.0  # of a 4:3 picture


VIEWPOINTS = {
    "front": Viewpoint((0.57, 0.09, 0.42)),
    "shoulder": Viewpoint((-0.06, 0.12, 0.46), (0.225, 0.0, 0.02), 33.0),
    "behind": Viewpoint((-0.12, 0.0, 0.55), (0.23, 0.0, 0.02), 26.0),
    "side": Viewpoint((0.33, 0.36, 0.42), (0.235, 0.01, 0.02), 32.0),
}


def add_cameras(spec: mujoco.MjSpec, viewpoints: Mapping[str, Viewpoint], size: tuple[int, int]) -> None:
    """A picture of another shape than 4:3 shows more, never less. `size` is its height and width."""
    height, width = size
    spec.visual.global_.offheight, spec.visual.global_.offwidth = size
    for name, view in viewpoints.items():
        forward = np.subtract(view.target, view.position)
        right = np.cross(forward, [0, 0, 1])
        up = np.cross(right, forward)
        half_view = np.tan(np.radians(view.fovy_deg) / 2) * max(1, ASPECT * height / width)
        fovy = 2 * np.degrees(np.arctan(half_view))
        spec.worldbody.add_camera(name=name, pos=view.position, xyaxes=[*right, *up], fovy=fovy)


class Cameras:
    """The cameras of a model. Only `picture` needs OpenGL."""

    def __init__(self, model: mujoco.MjModel, size: tuple[int, int]) -> None:
        self._model, self._size = model, size

    def picture(self, data: mujoco.MjData, camera: str) -> Image:
        self._renderer.update_scene(data, camera)
        return np.asarray(self._renderer.render())

    def project(self, data: mujoco.MjData, camera: str, point: Array) -> tuple[float, float]:
        """Where a point (3,) appears, as fractions of the picture's width and height."""
        pose = data.camera(camera)
        right, up, back = (point - pose.xpos) @ pose.xmat.reshape(3, 3)
        span = -2 * back * np.tan(np.radians(self._model.camera(camera).fovy[0]) / 2)
        height, width = self._size
        return float(0.5 + right / span * height / width), float(0.5 - up / span)

    def visible_points(self, data: mujoco.MjData, camera: str, name: str) -> list[Array]:
        """Those of nine points in an object that nothing hides, its centre first."""
        body = data.body(name)
        return [point for point in body.xpos + SAMPLES_M if self._first_body(data, camera, point) == body.id]

    def is_behind_object(self, data: mujoco.MjData, camera: str, name: str) -> bool:
        """Whether other objects hide most of this one. Those of its own stack leave its sides in view."""
        centre = data.body(name).xpos
        objects_only = np.eye(6, dtype=np.uint8)[OBJECT_GROUP]
        bodies = [self._first_body(data, camera, point, objects_only) for point in centre + SAMPLES_M]
        apart = np.linalg.norm(data.xpos[bodies, :2] - centre[:2], axis=1) > SAME_STACK_M
        return bool(apart.mean() > 0.5)

    def close(self) -> None:
        if vars(self).pop("_renderer", None):
            self._release()

    @cached_property
    def _renderer(self) -> mujoco.Renderer:
        renderer = mujoco.Renderer(self._model, *self._size, max_geom=200)
        self._release = weakref.finalize(self, renderer.close)  # runs before the GL library shuts down
        return renderer

    def _first_body(self, data: mujoco.MjData, camera: str, point: Array, groups: Array | None = None) -> int:
        eye, geom = data.camera(camera).xpos, np.zeros(1, np.int32)
        mujoco.mj_ray(self._model, data, eye, point - eye, groups, True, -1, geom)
        return int(self._model.geom_bodyid[geom[0]])

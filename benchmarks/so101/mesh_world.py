"""The SO-101's published mesh model, with other objects, another camera position and other calibration errors."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.robot.description import Robot
from configwm_sim.so101 import SO101  # chooses MuJoCo's renderer, so it comes first
from configwm_sim.so101.cameras import Viewpoint
from configwm_sim.so101.scene import BOWL, Block

# isort: split
import mujoco

MODEL = "so101_new_calib"
GRID_M = 0.002  # vertices of a drawn mesh are merged within cells of this size
JAWS = {"wrist_roll_follower_so101_v1": 2, "moving_jaw_so101_v1": 1}  # each mesh, and the axis along its finger
SLICE_M = 0.008
TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])  # of a binary STL


class MeshSO101(SO101):
    """`assets` is the folder with the published MJCF and URDF. A step's picture is `delay_s` older than its joints."""

    delay_s = 0.08
    blocks = (
        Block("purple cylinder", (0.5, 0.2, 0.75), (0.013, 0.013, 0.015), is_cylinder=True),
        Block("cyan cube", (0.1, 0.75, 0.82), (0.015, 0.015, 0.015)),
        Block("pink block", (0.98, 0.42, 0.66), (0.02, 0.01, 0.01)),
    )
    viewpoints = {"front": Viewpoint((0.56, -0.2, 0.38), fovy_deg=33.0)}  # noqa: RUF012
    offsets = np.radians([-1.8, 1.2, -1.5, 2.0, -0.9, 1.1])

    def __init__(self, assets: Path) -> None:
        self._assets = assets
        super().__init__()

    def step(self, action: np.ndarray, seconds: float | None = None) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.advance(action, self.action_spec.step_s - self.delay_s)
        picture = self.observe()
        self.advance(action, self.delay_s)
        info = self.info()
        return picture, float(info["success"]), False, False, info

    def _robot(self) -> Robot:
        return super()._robot().with_urdf((self._assets / f"{MODEL}.urdf").read_text())

    def _scene(self) -> mujoco.MjSpec:
        spec = super()._scene()
        for geom in spec.body(BOWL).geoms:
            geom.rgba = [0.95, 0.95, 0.97, 1]  # the published arm is yellow
        return spec

    def _arm(self) -> mujoco.MjSpec:
        spec = mujoco.MjSpec.from_file(str(self._assets / f"{MODEL}.xml"))
        spec.body("gripper").add_site(name="tool", pos=spec.site("gripperframe").pos, quat=[0, 0, 1, 0], group=3)
        meshes = {Path(mesh.file).stem: _read_stl(self._assets / spec.meshdir / mesh.file) for mesh in spec.meshes}
        for name, triangles in meshes.items():
            vertices, faces = _decimate(triangles)
            spec.add_mesh(name=f"{name} drawn", uservert=vertices.ravel(), userface=faces.ravel(), inertia=_SHELL)
        for geom in list(spec.geoms):
            if geom.group == 2:
                geom.meshname = f"{geom.meshname} drawn"
            elif geom.meshname in JAWS:
                _replace_by_slices(spec, geom, meshes[geom.meshname])
            elif geom.meshname:
                geom.contype = 0  # the arm touches the table and the objects, and not itself
        return spec


_SHELL = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # a decimated mesh need not enclose a volume


def _read_stl(path: Path) -> np.ndarray:
    """The corners (F, 3, 3) of the triangles."""
    return np.frombuffer(path.read_bytes(), TRIANGLE, offset=84)["corners"].astype(float)


def _decimate(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertex clustering: vertices (V, 3) and faces (F, 3)."""
    corners = triangles.reshape(-1, 3)
    _, cell, counts = np.unique(np.round(corners / GRID_M), axis=0, return_inverse=True, return_counts=True)
    vertices = np.zeros((len(counts), 3))
    np.add.at(vertices, cell.ravel(), corners)
    faces = cell.reshape(-1, 3)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return vertices / counts[:, None], np.unique(faces, axis=0)


def _replace_by_slices(spec: mujoco.MjSpec, jaw: Any, triangles: np.ndarray) -> None:
    """MuJoCo collides convex hulls, and that of a whole jaw fills the gap between the fingers."""
    axis = JAWS[jaw.meshname]
    low, high = triangles[..., axis].min(), triangles[..., axis].max()
    for index, bounds in enumerate(pairwise(np.linspace(low, high, round((high - low) / SLICE_M) + 1))):
        name = f"{jaw.meshname} {index}"
        spec.add_mesh(name=name, uservert=_points_between(triangles, axis, *bounds).ravel(), maxhullvert=32)
        mesh = mujoco.mjtGeom.mjGEOM_MESH
        jaw.parent.add_geom(type=mesh, meshname=name, pos=jaw.pos, quat=jaw.quat, contype=0, conaffinity=1, group=3)
    jaw.contype = jaw.conaffinity = 0


def _points_between(triangles: np.ndarray, axis: int, low: float, high: float) -> np.ndarray:
    """The vertices between two planes, and the points where edges cross those planes."""
    starts, ends = triangles.reshape(-1, 3), np.roll(triangles, 1, axis=1).reshape(-1, 3)
    points = [starts[(low <= starts[:, axis]) & (starts[:, axis] <= high)]]
    for level in (low, high):
        crosses = (starts[:, axis] - level) * (ends[:, axis] - level) < 0
        start, edge = starts[crosses], (ends - starts)[crosses]
        points.append(start + edge * ((level - start[:, axis]) / edge[:, axis])[:, None])
    return np.unique(np.vstack(points).round(5), axis=0)

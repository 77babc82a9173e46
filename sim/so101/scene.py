"""What stands round the arm: the table, the blocks and the bowl. Lengths are in metres, in the arm's base frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from configwm_core.arrays import Array

WORKSPACE_M = np.array([[0.16, -0.125], [0.31, 0.125]])  # the least and the greatest x and y of an object's centre
BOWL = "bowl"
BOWL_RADIUS_M, BOWL_HEIGHT_M, BOWL_SIDES = 0.04, 0.028, 12
OBJECT_GROUP = 1  # the geom group of the blocks and the bowl
DENSITY = 700.0  # of wood, in kg/m^3
# MuJoCo's contacts are as soft as their bodies are light. These keep a squeezed block from sinking into the jaws.
CONTACT = {"priority": 1, "solref": [0.01, 1], "solimp": [0.99, 0.999, 0.001, 0.5, 2]}


@dataclass(frozen=True)
class Block:
    """An object that the arm can pick up."""

    name: str
    rgb: tuple[float, float, float]
    half_size: tuple[float, float, float] = (0.0125, 0.0125, 0.0125)
    is_cylinder: bool = False


CUBES = (
    Block("red cube", (0.88, 0.1, 0.1)),
    Block("green cube", (0.1, 0.7, 0.25)),
    Block("blue cube", (0.05, 0.33, 0.95)),
)


def furnish(spec: mujoco.MjSpec, blocks: Sequence[Block]) -> None:
    """Add the table, its light, `blocks` and the bowl to a model of the arm."""
    spec.option.timestep = 0.005
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10
    _add_table(spec)
    for block in blocks:
        _add_block(spec, block)
    _add_bowl(spec)


def half_height(data: mujoco.MjData, block: Block) -> float:
    """From the block's centre to its highest point, however it lies."""
    upward = data.body(block.name).xmat[6:]
    return float(np.abs(upward) @ block.half_size)


def turn_about_z(yaw: float) -> Array:
    """The quaternion (w, x, y, z) of a turn about the vertical."""
    return np.array([np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)])


def _add_table(spec: mujoco.MjSpec) -> None:
    spec.stat.extent = 1
    spec.visual.map.znear = 0.05
    spec.visual.headlight.ambient = [0.4, 0.4, 0.4]
    spec.visual.headlight.diffuse = [0.3, 0.3, 0.3]
    spec.visual.headlight.specular = [0, 0, 0]
    spec.visual.quality.shadowsize = 0
    spec.visual.quality.numslices = 16
    spec.visual.quality.numstacks = 4
    spec.visual.quality.numquads = 1
    spec.worldbody.add_light(
        name="lamp",
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        pos=[0.4, -0.3, 1],
        dir=[-0.2, 0.3, -1],
        diffuse=[0.38, 0.38, 0.38],
        specular=[0, 0, 0],
    )
    plane = mujoco.mjtGeom.mjGEOM_PLANE
    spec.worldbody.add_geom(name="table", type=plane, size=[1.5, 1.5, 1], rgba=[0.66, 0.62, 0.57, 1], solref=[0.01, 1])


def _add_block(spec: mujoco.MjSpec, block: Block) -> None:
    body = spec.worldbody.add_body(name=block.name)
    body.add_freejoint(name=block.name)
    body.add_geom(
        type=mujoco.mjtGeom.mjGEOM_CYLINDER if block.is_cylinder else mujoco.mjtGeom.mjGEOM_BOX,
        size=[*block.half_size[1:], 0] if block.is_cylinder else block.half_size,
        rgba=[*block.rgb, 1],
        group=OBJECT_GROUP,
        density=DENSITY,
        condim=4,
        friction=[0.7, 0.002, 0.0001],
        **CONTACT,
    )


def _add_bowl(spec: mujoco.MjSpec) -> None:
    """A disc with a ring of flaring staves. It stands where `reset` puts it, and nothing moves it."""
    body = spec.worldbody.add_body(name=BOWL, mocap=True)
    looks = {"rgba": [0.98, 0.78, 0.12, 1], "group": OBJECT_GROUP}
    foot, flare = 0.75 * BOWL_RADIUS_M, 0.25 * BOWL_RADIUS_M
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[foot + 0.001, 0.0015, 0], pos=[0, 0, 0.0015], **looks)
    size = [0.0015, BOWL_RADIUS_M * np.tan(np.pi / BOWL_SIDES), np.hypot(flare, BOWL_HEIGHT_M) / 2]
    for angle in np.linspace(0, 2 * np.pi, BOWL_SIDES, endpoint=False):
        outward = np.array([np.cos(angle), np.sin(angle)])
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=size,
            pos=[*(foot + flare / 2) * outward, BOWL_HEIGHT_M / 2],
            xyaxes=[*BOWL_HEIGHT_M * outward, -flare, -outward[1], outward[0], 0],
            **looks,
        )

"""OGBench's cube scenes behind the sensors and commands of robot.yaml. Its physics and goals are left as they are."""

import copy
import os
from pathlib import Path
from typing import Any

os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("LP_NUM_THREADS", "0")

import gymnasium
import mujoco
import numpy as np
import ogbench  # noqa: F401  (registers the scenes)

from configwm_core.arrays import Array, Image
from configwm_core.robot.description import load_robot

ROBOT = load_robot(Path(__file__).with_name("robot.yaml"))
SCENES = {1: "single", 2: "double", 3: "triple", 4: "quadruple"}
NAMES = ("red cube", "blue cube", "orange cube", "green cube")
SIDE, CAMERA = 192, "front_pixels"
SUBSTEPS = 2  # OGBench's steps in one of the robot's
VISUAL, COLLISION = 2, 3  # MuJoCo's groups


class Ur5e:
    """The arm is drawn opaque and without shadows, by its collision shapes: its meshes take ten times as long."""

    def __init__(self, cubes: int, **options: Any) -> None:
        self.env = gymnasium.make(f"cube-{SCENES[cubes]}-v0", visualize_info=False, **options)
        self.names, self.info = NAMES[:cubes], self.env.reset(seed=0)[1]
        self._scene = self.env.unwrapped
        model = self._scene.model
        model.vis.quality.numslices, model.vis.quality.numstacks, model.vis.quality.numquads = 10, 4, 1
        model.vis.quality.offsamples = 0
        self._renderer, self._options = mujoco.Renderer(model, SIDE, SIDE), mujoco.MjvOption()
        for flag in (
            mujoco.mjtRndFlag.mjRND_SHADOW,
            mujoco.mjtRndFlag.mjRND_REFLECTION,
            mujoco.mjtRndFlag.mjRND_SKYBOX,
        ):
            self._renderer.scene.flags[flag] = 0
        self._options.geomgroup[[VISUAL, COLLISION]] = 0, 1
        self._options.flags[mujoco.mjtVisFlag.mjVIS_CONVEXHULL] = 1
        self._options.sitegroup[:] = 0

    @property
    def joints(self) -> Array:
        return self.info["proprio/gripper_opening"].copy()

    @property
    def pose(self) -> Array:
        """The hand points down, and is turned by its yaw."""
        half = self.info["proprio/effector_yaw"][0] / 2
        return np.array([*self.info["proprio/effector_pos"], np.cos(half), np.sin(half), 0, 0])

    def to_robot(self, action: Array) -> Array:
        """OGBench's actions run from -1 to 1, and its grip is a change."""
        return np.append(action[:4] * ROBOT.action.high[:4], np.clip(self.joints + action[4], 0, 1))

    def from_robot(self, action: Array) -> Array:
        return np.append(action[:4] / ROBOT.action.high[:4], action[4] - self.joints)

    def picture(self, data: mujoco.MjData | None = None) -> Image:
        self._renderer.update_scene(data or self._scene.data, CAMERA, self._options)
        return self._renderer.render()

    def goal_picture(self) -> Image:
        """The cubes at the official goal, and the arm in its home pose."""
        data = copy.copy(self._scene.data)
        data.qpos[self._scene._arm_joint_ids] = self._scene._home_qpos
        for number, mocap in enumerate(self._scene._cube_target_mocap_ids):
            data.joint(f"object_joint_{number}").qpos = [*data.mocap_pos[mocap], *data.mocap_quat[mocap]]
        mujoco.mj_forward(self._scene.model, data)
        return self.picture(data)

    def clicks(self) -> dict[str, list[int]]:
        """The pixel in the middle of each cube, where a person would click."""
        camera = self._scene.data.camera(CAMERA)
        focal = SIDE / 2 / np.tan(np.radians(self._scene.model.camera(CAMERA).fovy[0]) / 2)
        clicks = {}
        for number, name in enumerate(self.names):
            right, up, back = (self.info[f"privileged/block_{number}_pos"] - camera.xpos) @ camera.xmat.reshape(3, 3)
            clicks[name] = [int(SIDE / 2 - focal * right / back), int(SIDE / 2 + focal * up / back)]
        return clicks

    def close(self) -> None:
        self._renderer.close()

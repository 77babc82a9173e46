"""The chain of joints from a URDF's root to its tool frame, through Pinocchio.

Joint angles are (C,), in the order of `Kinematics.joints`. A pose is a 4x4 matrix in the root's frame.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import pinocchio

from configwm_core.arrays import Array
from configwm_core.errors import InputError


class Kinematics:
    def __init__(self, urdf: str, tool_frame: str) -> None:
        self._model = model = _parse(urdf)
        if not model.existFrame(tool_frame, pinocchio.BODY):
            links = ", ".join(frame.name for frame in model.frames if frame.type == pinocchio.BODY)
            raise InputError(f"the URDF has no link '{tool_frame}': choose the 'tool_frame' from {links[:1000]}")
        self._data, self._tool = model.createData(), model.getFrameId(tool_frame, pinocchio.BODY)
        self._neutral = pinocchio.neutral(model)
        moves_tool = pinocchio.computeFrameJacobian(model, self._data, self._neutral, self._tool).reshape(6, -1).any(0)
        self._chain = [index for index in range(1, model.njoints) if moves_tool[model.joints[index].idx_v]]
        if not self._chain:
            raise InputError(f"no joint of the URDF moves '{tool_frame}': 'tool_frame' is the link at the fingertips")
        self.joints: tuple[str, ...] = tuple(model.names[index] for index in self._chain)
        self._columns = [model.joints[index].idx_v for index in self._chain]

    def pose(self, angles: Array) -> Array:
        pinocchio.forwardKinematics(self._model, self._data, self._configuration(angles))
        return pinocchio.updateFramePlacement(self._model, self._data, self._tool).homogeneous

    def jacobian(self, angles: Array) -> Array:
        """(6, C): the tool frame's linear, then angular velocity in the root's axes, for each joint's unit speed."""
        configuration, axes = self._configuration(angles), pinocchio.LOCAL_WORLD_ALIGNED
        jacobian = pinocchio.computeFrameJacobian(self._model, self._data, configuration, self._tool, axes)
        return jacobian.reshape(6, -1)[:, self._columns]

    def skeleton(self, angles: Array) -> Array:
        """(C + 1, 3): where each joint is, and then the tool frame."""
        tool = self.pose(angles)[:3, 3]
        return np.array([*(self._data.oMi[index].translation for index in self._chain), tool])

    def unit(self, joint: str) -> str | None:
        """Of any joint's position: rad or m. None if the URDF has no such joint that moves."""
        if not self._model.existJointName(joint):
            return None
        pinocchio.computeJointJacobians(self._model, self._data, self._neutral)
        column = self._model.joints[self._model.getJointId(joint)].idx_v
        return "rad" if self._data.J.reshape(6, -1)[3:, column].any() else "m"

    def has_root_axes(self, link: str) -> bool:
        """Whether a link is fixed to the root, and not turned against it."""
        if not self._model.existFrame(link, pinocchio.BODY):
            return False
        frame = self._model.getFrameId(link, pinocchio.BODY)
        moves = pinocchio.computeFrameJacobian(self._model, self._data, self._neutral, frame).any()
        return not moves and np.allclose(self._model.frames[frame].placement.rotation, np.eye(3), atol=1e-3)

    def _configuration(self, angles: Array) -> Array:
        """Pinocchio stores a continuous joint as a cosine and a sine."""
        motion = np.zeros(self._model.nv)
        motion[self._columns] = angles
        return pinocchio.integrate(self._model, self._neutral, motion)


@lru_cache(maxsize=4)
def _parse(urdf: str) -> Any:
    try:
        return pinocchio.buildModelFromXML(urdf)
    except ValueError:
        raise InputError("the arm's 'urdf' is not a valid URDF: if it is a xacro file, expand it first") from None

"""The arm's servos and their errors: backlash, calibration offsets, encoder steps and sag."""

import mujoco
import numpy as np

from configwm_core.arrays import Array

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
BACKLASH = np.radians(1.0)  # from one flank to the other
ENCODER_STEP = 2 * np.pi / 4096
GRIPPER_TORQUE_NM = 1.5  # about half the servo's, as the usual drivers set it


def add_backlash(spec: mujoco.MjSpec) -> None:
    """Put a loose hinge behind each servo of a model of the arm, where its encoder does not see it."""
    for name in JOINTS:
        servo = spec.joint(name)
        servo.parent.add_joint(
            name=f"{name}_backlash",
            axis=servo.axis,
            range=[-BACKLASH / 2, BACKLASH / 2],
            damping=0.01,
            frictionloss=0,
            armature=0.01,
            solref_limit=[0.01, 1],
            solimp_limit=[0.99, 0.999, 0.001, 0.5, 2],
        )
    spec.actuator("gripper").forcerange = [-GRIPPER_TORQUE_NM, GRIPPER_TORQUE_NM]


class Servos:
    """Commands and readings, (6,) in radians. A joint's true angle is its reading plus its offset and its backlash.

    The servos are proportional controllers, so the arm sags below its command by up to 2 degrees.
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, offsets: Array) -> None:
        self._data, self._offsets = data, offsets
        self._angles = [model.joint(name).qposadr[0] for name in JOINTS]
        self._speeds = [model.joint(name).dofadr[0] for name in JOINTS]

    def command(self, angles: Array) -> None:
        self._data.ctrl = angles + self._offsets

    def commanded(self) -> Array:
        return self._data.ctrl - self._offsets

    def place(self, angles: Array) -> None:
        """Put the arm in a pose at once, and hold it there."""
        self._data.qpos[self._angles] = angles + self._offsets
        self.command(angles)

    def positions(self) -> Array:
        angles = self._data.qpos[self._angles] - self._offsets
        return np.round(angles / ENCODER_STEP) * ENCODER_STEP

    def velocities(self) -> Array:
        return self._data.qvel[self._speeds]

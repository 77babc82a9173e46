"""An arm as the motion of its hand. A hand's state, or a step of it, is (4,): x, y, z and yaw."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.model.arm_fit import HandFit
from configwm_core.robot.description import Robot

TWIST = ("linear.x", "linear.y", "linear.z", "angular.x", "angular.y", "angular.z")
WEIGHTS = np.array([1, 1, 1, 0.03, 0.03, 0.1])  # metres a radian: where the arm cannot do both, the tilt gives way
DAMPING = 0.004
LEVELLING_RATE = 1.0  # radians a second
UPRIGHT_M = 0.3  # without a URDF, the arm is taken to rise this far above its hand, and to go to its base from there


@dataclass(frozen=True)
class HandState:
    pose: Array  # (4,)
    grip: float
    tool: Array  # (3,) the tool frame as the guard sees it, without the calibration
    skeleton: Array  # (any, 3) from the base to the hand


def wrap(angle: float, period: float = 2 * math.pi) -> float:
    """`angle` brought within half a period of zero."""
    return (angle + period / 2) % period - period / 2


def from_quaternion(pose: Array) -> Array:
    """A pose (7,) as a 4x4 matrix."""
    sine = math.hypot(*pose[3:6])
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues(pose[3:6] * (2 * math.atan2(sine, pose[6]) / max(sine, 1e-12)))[0]
    matrix[:3, 3] = pose[:3]
    return matrix


class Tool:
    """Where an arm's tool frame and gripper are, and which channels of an action move them."""

    def __init__(self, robot: Robot) -> None:
        assert robot.arm
        axes, joints = robot.axes, robot.joints
        self.kinematics = None if robot.arm.uses_pose else robot.arm.kinematics()
        self.chain = self.kinematics.joints if self.kinematics else ()
        self.chain_joints = [joints.index(name) for name in self.chain]
        grips = [index for index, axis in enumerate(axes) if axis.kind == "grip"]
        if len(grips) != 1 or not axes[grips[0]].joint:
            raise InputError("to pick and place, the robot file needs one channel of kind 'grip', with its 'joint'")
        self.grip_channel, self.grip_joint = grips[0], joints.index(str(axes[grips[0]].joint))
        positions = {axis.joint: index for index, axis in enumerate(axes) if axis.kind == "position"}
        self.position_channels = [positions[name] for name in self.chain if name in positions]
        self.twist_channels = {TWIST.index(axis.field): index for index, axis in enumerate(axes) if axis.field}
        takes_positions = self.chain and len(self.position_channels) == len(self.chain)
        if not takes_positions and not {0, 1, 2, 5} <= self.twist_channels.keys():
            raise InputError(
                "to pick and place, the robot file needs a position channel for each joint between the URDF's root "
                "and its 'tool_frame', or a twist with linear.x, linear.y, linear.z and angular.z"
            )

    def pose(self, joints: Array, pose: Array | None, offsets: Array | float = 0.0) -> Array:
        """4x4, with `offsets` (C,) added to the chain's angles."""
        if self.kinematics:
            return self.kinematics.pose(joints[self.chain_joints] + offsets)
        assert pose is not None
        return from_quaternion(pose)


class Hand:
    def __init__(self, robot: Robot, fit: HandFit) -> None:
        self.tool, self._step_s = Tool(robot), robot.step_s
        self._point, self._down, self._closing = np.array([fit.point, fit.down, fit.closing])
        self._offsets = np.array([fit.joint_offsets[name] for name in self.tool.chain])
        assert robot.arm
        self._spec, self._max_shift = robot.action, robot.arm.max_speed * robot.step_s
        self._low, self._high = self._spec.low, self._spec.high
        self._max_change = np.array([(axis.max_rate or np.inf) * robot.step_s for axis in robot.axes])

    def measure(self, joints: Array, pose: Array | None) -> HandState:
        tool = self.tool
        hand = self._reduce(tool.pose(joints, pose, self._offsets))
        if tool.kinematics:
            skeleton = tool.kinematics.skeleton(joints[tool.chain_joints])
        else:
            assert pose is not None
            above = pose[2] + UPRIGHT_M
            skeleton = np.array([(0, 0, 0), (0, 0, above), (*pose[:2], above), pose[:3]])
        return HandState(hand, float(joints[tool.grip_joint]), skeleton[-1], skeleton)

    def commanded(self, before: Array, action: Array, elapsed_s: float) -> Array:
        """The step (4,) that `action` asks of the hand, when it follows `before` and lasts `elapsed_s`."""
        tool = self.tool
        if tool.twist_channels:
            return action[[tool.twist_channels[index] for index in (0, 1, 2, 5)]] * elapsed_s
        step = self._reduce(self._target(action)) - self._reduce(self._target(before))
        step[3] = wrap(step[3])
        return step

    def action(self, step: Array, grip: float, last: Array, joints: Array, pose: Array | None) -> Array:
        """The action (A,) after `last` that moves the hand by `step` and levels it. Limits shorten the whole step."""
        tool, action = self.tool, self._spec.rest(last)
        action[tool.grip_channel] = grip
        if tool.twist_channels:
            channels = list(tool.twist_channels.values())
            twist = self._twist(step, tool.pose(joints, pose, self._offsets))
            velocity = twist[list(tool.twist_channels)] / self._step_s
            limits = np.where(velocity > 0, self._high[channels], -self._low[channels])
            action[channels] = velocity / max(1, (np.abs(velocity) / np.maximum(limits, 1e-9)).max())
        else:
            channels = tool.position_channels
            change = self._joint_step(self._twist(step, self._target(last)), last[channels])
            action[channels] += change / max(1, (np.abs(change) / self._max_change[channels]).max())
        return action

    def furthest_off(self, action: Array, joints: Array, miss: Array) -> int:
        """The channel to blame for a hand that has strayed by `miss` (3,)."""
        tool = self.tool
        if tool.twist_channels:
            return tool.twist_channels[int(np.abs(miss).argmax())]
        return tool.position_channels[int(np.abs(action[tool.position_channels] - joints[tool.chain_joints]).argmax())]

    def _target(self, action: Array) -> Array:
        assert self.tool.kinematics
        return self.tool.kinematics.pose(action[self.tool.position_channels] + self._offsets)

    def _reduce(self, frame: Array) -> Array:
        x, y, z = frame[:3, :3] @ self._point + frame[:3, 3]
        closing = frame[:3, :3] @ self._closing
        return np.array([x, y, z, math.atan2(closing[1], closing[0])])

    def _twist(self, step: Array, frame: Array) -> Array:
        """The motion (6,) of the tool frame for a step of the hand."""
        down_x, down_y, _ = frame[:3, :3] @ self._down
        share = min(0.5, LEVELLING_RATE * self._step_s / (math.hypot(down_x, down_y) + 1e-9))
        roll, pitch, yaw = -share * down_y, share * down_x, step[3]
        turn = np.array([[0, -yaw, pitch], [yaw, 0, -roll], [-pitch, roll, 0]])
        twist = np.array([*(step[:3] - turn @ frame[:3, :3] @ self._point), roll, pitch, yaw])
        return twist / max(1, math.hypot(*twist[:3]) / self._max_shift)

    def _joint_step(self, twist: Array, angles: Array) -> Array:
        """Damped least squares on Pinocchio's Jacobian. A joint that would pass its limit is left where it is."""
        assert self.tool.kinematics
        channels = self.tool.position_channels
        jacobian = self.tool.kinematics.jacobian(angles + self._offsets) * WEIGHTS[:, None]
        least, most = np.minimum(self._low[channels] - angles, 0), np.maximum(self._high[channels] - angles, 0)
        damping = DAMPING**2 * np.eye(len(angles))
        while True:
            change = np.linalg.solve(jacobian.T @ jacobian + damping, jacobian.T @ (twist * WEIGHTS))
            if not (blocked := (change < least - 1e-9) | (change > most + 1e-9)).any():
                return change
            jacobian[:, blocked] = 0

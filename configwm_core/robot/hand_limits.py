"""Limits on an arm's hand: its box and its speed. A limit shortens the whole motion, or slides it along a wall.

Vectors are (M,), one value for each channel that moves the arm. `least` and `most` bound their change in one tick.
"""

import numpy as np

from configwm_core.arrays import Array
from configwm_core.robot.description import Robot
from configwm_core.robot.state import RobotState

EXACT = 1e-7  # what counts as no error, in m or rad
BRAKING_S = 0.4  # a twist is no faster than would reach a wall in this time, so that a lagging arm stops short of it
MAX_OVERSHOOT_M = 0.02


def shortened(vector: Array, least: Array, most: Array) -> Array:
    """The longest part of `vector` within bounds that include zero."""
    bound = np.where(vector < 0, least, most)
    over = np.abs(vector) > np.abs(bound)
    return vector * np.min(bound[over] / vector[over], initial=1.0)


class HandLimits:
    """What both ways of moving an arm share."""

    def __init__(self, robot: Robot, state: RobotState) -> None:
        assert robot.arm
        self.columns = [index for index, axis in enumerate(robot.axes) if axis.kind != "grip"]
        self.problem = ""
        self._axes = [robot.axes[index] for index in self.columns]
        self._low, self._high = np.array([(axis.low, axis.high) for axis in self._axes]).T
        self._state, self._max_speed, box = state, robot.arm.max_speed, robot.arm.workspace
        self._box = np.array([box.low, box.high] if box else [[-np.inf] * 3, [np.inf] * 3])

    def begin(self) -> None:
        """Motion starts after a silence."""
        self.problem = ""

    def _room(self, hand: Array) -> tuple[Array, Array]:
        """The box, stretched to a hand that is outside it."""
        return np.minimum(self._box[0], hand), np.maximum(self._box[1], hand)


class JointLimits(HandLimits):
    """For an arm moved by joint positions. Its hand is where the command puts it."""

    def __init__(self, robot: Robot, state: RobotState) -> None:
        super().__init__(robot, state)
        assert robot.arm
        self._kinematics, self._step_s = robot.arm.kinematics(), robot.step_s
        chain = self._kinematics.joints
        self._to_chain = np.array([[axis.joint == joint for axis in self._axes] for joint in chain], float)
        self._target, self._due = np.full(len(self._axes), np.nan), -np.inf

    def command(self, wanted: Array, sent: Array, least: Array, most: Array, now: float, tick_s: float) -> Array:
        """The next positions on the straight line in joint space, paced to reach a new target in one step."""
        if not np.array_equal(wanted, self._target):
            self._target, self._due = wanted, now - tick_s + self._step_s
        low, high = np.minimum(self._low, sent), np.maximum(self._high, sent)
        way = np.where(np.clip(wanted, low, high) != sent, wanted - sent, 0)  # none for a joint at its limit
        step = shortened(way * tick_s / (max(self._due - now, 0) + tick_s), least, most)
        hand, reach = self._position(sent), self._max_speed * tick_s
        for _ in range(5):
            distance = float(np.linalg.norm(self._position(sent + step) - hand))
            step = step * reach / max(1.005 * distance, reach)  # the margin is for the path's curve
            angles = self._slide(np.clip(sent + step, low, high), hand, low, high)
            moved, change = self._position(angles), angles - sent
            is_inside = np.abs(np.clip(moved, *self._room(hand)) - moved).max() < EXACT
            is_slow = np.abs(np.clip(change, least, most) - change).max() < EXACT
            if is_inside and is_slow and np.linalg.norm(moved - hand) <= reach:
                return angles
            step = 0.7 * step
        return sent

    def _slide(self, angles: Array, hand: Array, low: Array, high: Array) -> Array:
        """Angles near these, whose hand is moved straight back to the wall that it crossed."""
        position = self._position(angles)
        aim = np.clip(position, *self._room(hand))
        for _ in range(4):
            if np.abs(aim - position).max() < EXACT / 100:
                break
            jacobian = self._kinematics.jacobian(self._chain(angles))[:3] @ self._to_chain
            free = (low < angles) & (angles < high)
            angles = np.clip(angles + np.linalg.lstsq(jacobian * free, aim - position, rcond=1e-3)[0], low, high)
            position = self._position(angles)
        return angles

    def _position(self, angles: Array) -> Array:
        return self._kinematics.pose(self._chain(angles))[:3, 3]

    def _chain(self, angles: Array) -> Array:
        """A joint that no channel commands is where it was measured."""
        measured = [self._state.joints[joint].value for joint in self._kinematics.joints]
        return np.where(self._to_chain.any(1), self._to_chain @ angles, measured)


class TwistLimits(HandLimits):
    """For an arm moved by the velocity of its hand, along the axes of its base. Its hand is where it was measured."""

    def __init__(self, robot: Robot, state: RobotState) -> None:
        super().__init__(robot, state)
        assert robot.arm
        self._kinematics = robot.arm.kinematics() if robot.arm.urdf else None
        self._to_linear = np.array([[axis.field == f"linear.{name}" for axis in self._axes] for name in "xyz"], float)
        timeouts_s = [command.driver_timeout_s or 0 for command in robot.commands if command.channels[0].field]
        self._braking_s = max(BRAKING_S, *timeouts_s)
        self._outside = np.inf  # the least distance from the box in this motion

    def begin(self) -> None:
        super().begin()
        self._outside = np.inf

    def command(self, wanted: Array, sent: Array, least: Array, most: Array, now: float, tick_s: float) -> Array:
        possible = np.clip(wanted, self._low, self._high) != 0
        twist = shortened(np.where(possible, wanted, 0), self._low, self._high)
        twist = twist * self._max_speed / max(float(np.linalg.norm(self._to_linear @ twist)), self._max_speed)
        twist = sent + shortened(twist - sent, least, most)

        hand, linear = self._position(), self._to_linear @ twist
        self._watch(hand)
        ahead_s = self._braking_s + 2 * max(now - self._state.measured, 0)
        slowest, fastest = ((wall - hand) / ahead_s for wall in self._room(hand))
        return twist + (np.clip(linear, slowest, fastest) - linear) @ self._to_linear

    def _watch(self, hand: Array) -> None:
        """A hand that gets out all the same does not obey the twist as the robot file describes it."""
        outside = float(np.linalg.norm(hand - np.clip(hand, *self._box)))
        self._outside = min(self._outside, outside)
        self.problem = ""
        if outside > self._outside + MAX_OVERSHOOT_M:
            self.problem = f"the hand is {outside:.2f} m outside its workspace: check the twist's frame and units"

    def _position(self) -> Array:
        if not self._kinematics:
            return self._state.hand
        angles = np.array([self._state.joints[joint].value for joint in self._kinematics.joints])
        return self._kinematics.pose(angles)[:3, 3]


def hand_limits(robot: Robot, state: RobotState) -> JointLimits | TwistLimits | None:
    """None without an `arm`, and for one whose URDF is not known yet."""
    if not robot.arm or not (robot.arm.urdf or robot.arm.uses_pose):
        return None
    return TwistLimits(robot, state) if any(axis.field for axis in robot.axes) else JointLimits(robot, state)

"""What the guard believes of the robot's joints and hand. No single sample counts, since any one may be false."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median

import numpy as np

from configwm_core.arrays import Array
from configwm_core.robot.description import Robot

QUORUM = 3  # samples whose median is believed
CONFLICT_S = 1.5  # two spikes within this time are a second publisher, and are remembered this long
JOINT_NOISE, JOINT_RATE = 0.05, 3.0  # of a joint that no position channel describes, in rad and rad/s
POSE_NOISE, POSE_RATE = 0.02, 1.0  # in m and m/s


class Reading:
    """One measured number. A spike is a sample that lies further beyond both neighbours than motion explains."""

    def __init__(self, noise: float = math.inf, rate: float = 0.0) -> None:
        self._noise, self._rate = noise, rate
        self._values: deque[float] = deque(maxlen=5)
        self._times: deque[float] = deque(maxlen=QUORUM)
        self._spiked_at = self.conflict_until = self.measured = -math.inf
        self.value = self.latest = 0.0

    @property
    def spread(self) -> float:
        return max(self._values) - min(self._values) if self._values else math.inf

    def add(self, value: float, measured: float) -> None:
        self._values.append(value)
        self._times.append(measured)
        if len(self._values) < QUORUM:
            return
        before, middle, after = list(self._values)[-QUORUM:]
        self.value, self.latest, self.measured = median([before, middle, after]), value, measured
        gap_s = min(abs(self._times[1] - self._times[0]), abs(self._times[2] - self._times[1]))
        if abs(middle - self.value) > self._noise + self._rate * gap_s:
            if measured < self._spiked_at + CONFLICT_S:
                self.conflict_until = measured + CONFLICT_S
            self._spiked_at = measured


class RobotState:
    def __init__(self, robot: Robot) -> None:
        self._robot, self._axes, arm = robot, robot.axes, robot.arm
        chain = arm.kinematics().joints if arm and arm.urdf else ()
        needed = [*(str(axis.joint) for axis in self._axes if axis.needs_joint_state), *chain]
        self.joints = {joint: Reading(JOINT_NOISE, JOINT_RATE) for joint in needed}
        for axis in self._axes:
            if axis.is_held and axis.joint:
                self.joints[axis.joint] = Reading(axis.following_limit / 5, axis.rate_limit)
        self._speeds = {str(axis.joint): Reading() for axis in self._axes if axis.kind == "torque"}
        self._hand = {name: Reading(POSE_NOISE, POSE_RATE) for name in "xyz"} if arm and arm.uses_pose else {}

    def observe(self, names: Sequence[str], angles: Sequence[float], speeds: Sequence[float], measured: float) -> None:
        speed_of = dict(zip(names, speeds, strict=False))
        for joint, angle in dict(zip(names, angles, strict=False)).items():
            speed = speed_of.get(joint, math.nan) if joint in self._speeds else 0.0
            if joint in self.joints and math.isfinite(angle) and math.isfinite(speed):
                self.joints[joint].add(float(angle), measured)
                if joint in self._speeds:
                    self._speeds[joint].add(float(speed), measured)

    def observe_hand(self, position: Sequence[float], measured: float) -> None:
        if np.isfinite(position).all():
            for reading, value in zip(self._hand.values(), position, strict=False):
                reading.add(float(value), measured)

    @property
    def angles(self) -> Array:
        """(A,): of each channel's joint, or zero."""
        return np.array([self.joints[axis.joint].value if axis.joint in self.joints else 0.0 for axis in self._axes])

    @property
    def speeds(self) -> Array:
        """(A,): of each torque's joint, or zero. A slowing joint is believed at once, since braking must not lag."""
        readings = [self._speeds.get(str(axis.joint)) for axis in self._axes]
        return np.array([min(it.latest, it.value, key=abs) if it else 0.0 for it in readings])

    @property
    def hand(self) -> Array:
        """(3,): from the pose topic."""
        return np.array([reading.value for reading in self._hand.values()])

    @property
    def measured(self) -> float:
        """When the oldest of the readings was taken."""
        return min((reading.measured for reading in (*self.joints.values(), *self._hand.values())), default=math.inf)

    @property
    def is_steady(self) -> bool:
        """Whether the last samples agree well enough for positions and grips to start from them."""
        held = [axis for axis in self._axes if axis.is_held and axis.joint]
        return all(self.joints[str(axis.joint)].spread <= axis.following_limit / 4 for axis in held)

    def trusted(self, now: float) -> Array:
        """(A,): whether each channel has a joint whose state is fresh and undisputed."""
        doubted = {*self._stale(self.joints, now), *_disputed(self.joints, now)}
        return np.array([axis.joint in self.joints and axis.joint not in doubted for axis in self._axes])

    def problem(self, now: float) -> str:
        """Why the robot must not move, if its state is not known."""
        topic, pose_topic = self._robot.joint_states, self._robot.arm and self._robot.arm.pose_topic
        if disputed := _disputed(self.joints, now):
            return f"the state of {', '.join(disputed)} jumps back and forth on {topic}: stop the second publisher"
        if stale := self._stale(self.joints, now):
            return f"no fresh state of {', '.join(stale)} on {topic}"
        for axis, angle in zip(self._axes, self.angles, strict=True):
            span = axis.high - axis.low
            if axis.is_measured_grip and not axis.low - span <= angle <= axis.high + span:
                return f"{axis.joint} reads {angle:.3g}, far from {axis.name}'s limits: they must be in the same unit"
        if _disputed(self._hand, now):
            return f"the hand's pose jumps back and forth on {pose_topic}: stop the second publisher"
        return f"no fresh pose of the hand on {pose_topic}" if self._stale(self._hand, now) else ""

    def _stale(self, readings: dict[str, Reading], now: float) -> list[str]:
        return [name for name, reading in readings.items() if now - reading.measured > self._robot.max_age_s]


def _disputed(readings: dict[str, Reading], now: float) -> list[str]:
    return [name for name, reading in readings.items() if now < reading.conflict_until]

"""Plans and time in, bounded commands out. docs/robot.md lists what it guarantees.

All times are seconds of one monotonic clock, passed in by the caller.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.robot.description import Robot

AT_REST = 0.01  # joint speed at which braking ends
MAX_BRAKING_S = 3.0
CLOCK_SKEW_S = 0.05


@dataclass(frozen=True)
class TimedPlan:
    token: str  # the guard's, when the task was asked for
    actions: Array  # (T, A); no rows means stop
    captured: float  # when its frame was taken
    start: float  # when row 0 applies


class Guard:
    """Plays only plans that carry its `token`. Arming and faults replace the token, so no earlier task can resume."""

    def __init__(self, robot: Robot) -> None:
        self.robot, axes = robot, robot.axes
        self.token, self.reason = "", "disarmed"
        self._position, self._torque, self._grip = (
            np.array([axis.kind == kind for axis in axes]) for kind in ("position", "torque", "grip")
        )
        self._low, self._high = np.array([(axis.low, axis.high) for axis in axes]).T
        self._min_position, self._max_position = np.array([axis.bounds for axis in axes]).T
        self._max_rate = np.array([axis.max_rate or np.inf for axis in axes])
        self._damping = np.array([axis.damping or 1.0 for axis in axes])
        self._joints = [axis.joint if axis.needs_joint_state else None for axis in axes]
        self._angle, self._speed = np.zeros(len(axes)), np.zeros(len(axes))
        self._measured = np.array([-np.inf if joint else np.inf for joint in self._joints])
        self._plan: TimedPlan | None = None
        self._sent, self._sent_at = np.where(self._grip, np.nan, 0.0), -np.inf
        self._stopped_at: float | None = None
        self._quiet_at = -np.inf
        self.is_quiet = True

    @property
    def deadline(self) -> float:
        """When the present plan expires."""
        return self._plan.captured + self.robot.max_age_s if self._plan else -np.inf

    def refusal(self, now: float) -> str:
        """Why it cannot be armed, if there is a reason."""
        for command in self.robot.commands:
            if not command.driver_timeout_s and not all(axis.is_held for axis in command.channels):
                return (
                    f"nothing would stop {command.topic} if the guard died: give the driver a timeout, "
                    "and state it as 'driver_timeout_s' in the robot file"
                )
        return self._stale_joints(now)

    def arm(self, now: float) -> None:
        if refusal := self.refusal(now):
            raise InputError(refusal)
        if not self.token:
            self.token, self.reason = secrets.token_hex(8), ""

    def disarm(self, reason: str = "disarmed") -> None:
        self.token, self.reason, self._plan = "", reason, None

    def fault(self, reason: str) -> None:
        """End the task. The guard stays armed for a new one."""
        if self.token:
            self.token, self.reason, self._plan = secrets.token_hex(8), reason, None

    def observe(self, names: Sequence[str], angles: Sequence[float], speeds: Sequence[float], measured: float) -> None:
        """Take a joint state, which may hold only some of the joints."""
        angle_of, speed_of = (dict(zip(names, values, strict=False)) for values in (angles, speeds))
        for index, joint in enumerate(self._joints):
            if joint:
                state = angle_of.get(joint, np.nan), speed_of.get(joint, np.nan) if self._torque[index] else 0.0
                if np.isfinite(state).all():
                    (self._angle[index], self._speed[index]), self._measured[index] = state, measured

    def accept(self, plan: TimedPlan, now: float) -> None:
        self._supervise(now)
        if not self.token or plan.token != self.token:
            return
        if not len(plan.actions):
            self._plan = None
        elif plan.actions.shape[1:] != self._low.shape or not np.isfinite(plan.actions).all():
            self.fault("the planner sent a plan that is not finite or has the wrong shape")
        elif not (plan.captured <= now + CLOCK_SKEW_S and np.isfinite([plan.captured, plan.start]).all()):
            self.fault("a plan is dated in the future: synchronise the clocks of the planner's and guard's machines")
        elif not self._plan or now < plan.captured + self.robot.max_age_s:  # late plans keep no task alive
            self._plan = TimedPlan(plan.token, plan.actions, min(plan.captured, now), plan.start)

    def command(self, now: float) -> Array | None:
        """What to publish now, or None to stay quiet."""
        self._supervise(now)
        if self._plan and now < self.deadline:
            self._sent, self._stopped_at, self.is_quiet = self._drive(self._plan, now), None, False
        elif self.is_quiet:
            return None
        else:
            self._sent = self._stop(now)
        self._sent_at = now
        return self._sent

    def _supervise(self, now: float) -> None:
        if self._plan and (stale := self._stale_joints(now)):
            self.fault(stale)
        elif self._plan and now > self.deadline + self.robot.resume_within_s:
            self.fault("the plans stopped coming, or came too late")

    def _stale_joints(self, now: float) -> str:
        stale = [str(self._joints[index]) for index in np.flatnonzero(now - self._measured > self.robot.max_age_s)]
        return f"no fresh state of {', '.join(stale)} on {self.robot.joint_states}" if stale else ""

    def _drive(self, plan: TimedPlan, now: float) -> Array:
        row = int(np.clip((now - plan.start) / self.robot.step_s, 0, len(plan.actions) - 1))
        wanted = np.clip(plan.actions[row], self._low, self._high)
        # After a silence someone else may have moved the robot, so positions start from where it is.
        last = np.where(self._position & self.is_quiet, self._angle, self._sent)
        last = np.where(np.isnan(last), wanted, last)
        change = self._max_rate * np.clip(now - self._sent_at, 1e-9, 1 / self.robot.rate_hz)
        return self._keep_inside(np.clip(wanted, last - change, last + change))

    def _keep_inside(self, command: Array) -> Array:
        """Slow a joint as it nears a position limit, allowing for old joint state and a lagging driver."""
        ahead_s = 2 * self.robot.max_age_s
        slowest = np.minimum(self._min_position - self._angle, 0) / ahead_s
        fastest = np.maximum(self._max_position - self._angle, 0) / ahead_s
        least, most = (np.where(self._torque, self._torque_for(speed), speed) for speed in (slowest, fastest))
        return np.clip(command, least, most)

    def _torque_for(self, speed: Array | float) -> Array:
        return np.clip(self._damping * (speed - self._speed), self._low, self._high)

    def _stop(self, now: float) -> Array:
        """Zero for velocity, the measured pose for position, braking for torque; a gripper keeps its grip."""
        fresh = now - self._measured <= self.robot.max_age_s
        stop = np.where(self._position | self._grip, self._sent, 0.0)
        if self._stopped_at is None:
            self._stopped_at, self._quiet_at = now, now + self.robot.stop_burst_s
            stop = np.where(self._position & fresh, self._angle, stop)
        braking = self._torque & fresh & (np.abs(self._speed) > AT_REST) & (now < self._stopped_at + MAX_BRAKING_S)
        if braking.any():
            self._quiet_at = now + self.robot.stop_burst_s
        self.is_quiet = now >= self._quiet_at
        return np.where(braking, self._torque_for(0), stop)

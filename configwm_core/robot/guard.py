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
from configwm_core.robot.motion import Motion
from configwm_core.robot.pace import Pace
from configwm_core.robot.state import RobotState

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

    def __init__(self, robot: Robot, dry_run: bool = False, lockstep: bool = False) -> None:
        """No robot obeys a `dry_run`. In `lockstep` a simulator waits for each plan, which then counts as one step."""
        self.robot = robot.with_urdf(robot.arm.urdf) if robot.arm and robot.arm.urdf else robot
        self.token, self.reason = "", "disarmed"
        self.state = RobotState(robot)
        self._motion = Motion(robot, self.state, dry_run)
        self._dry_run, self._lockstep = dry_run, lockstep
        self._plan: TimedPlan | None = None
        self._played: TimedPlan | None = None
        self._pace, self._allowed_age_s = Pace(robot.max_age_s), robot.max_age_s
        self._arrived_at = self._sent_at = self._quiet_at = -np.inf
        self._stopped_at: float | None = None
        self.is_quiet = True

    @property
    def deadline(self) -> float:
        """When the present plan expires: once the next is overdue, and at the latest when it is `max_age_s` old."""
        return self._plan.captured + self._allowed_age_s if self._plan else -np.inf

    @property
    def unmeasured_grips(self) -> dict[int, float]:
        """The last command of each grip that has no joint, by its column, as far as it is known."""
        return {column: value for column, value in self._motion.unmeasured_grips.items() if np.isfinite(value)}

    def refusal(self, now: float) -> str:
        """Why it cannot be armed, if there is a reason."""
        for command in self.robot.commands:
            if not command.driver_timeout_s and not all(axis.is_held for axis in command.channels):
                return (
                    f"nothing would stop {command.topic} if the guard died: give the driver a timeout, "
                    "and state it as 'driver_timeout_s' in the robot file"
                )
        arm = self.robot.arm
        for axis in self.robot.axes:
            if axis.kind == "grip" and not axis.joint and arm:
                return f"{axis.name} cannot start from where it is, nor limit its squeeze: give it a 'joint'"
        if arm and not arm.urdf and not arm.uses_pose:
            return f"the arm's URDF is not known: give 'urdf', or publish it on {arm.description_topic}"
        if arm and not arm.workspace and not self._dry_run:
            return "the hand has no box to stay in: give the arm a 'workspace', or use a model that has one"
        return self._problem(now)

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
        """Take a joint state, which may hold only some of the joints. A joint is known from its third sample on."""
        self.state.observe(names, angles, speeds, measured)

    def observe_hand(self, position: Sequence[float], measured: float) -> None:
        """Take x, y and z from the arm's pose topic."""
        self.state.observe_hand(position, measured)

    def overhear(self, index: int, values: Array) -> None:
        """Take what the robot obeyed on the topic of its command `index`. It counts while the guard is silent."""
        if self.is_quiet:
            self._motion.overhear(self.robot.columns[index], values)

    def accept(self, plan: TimedPlan, now: float) -> None:
        self._supervise(now)
        if not self.token or plan.token != self.token:
            return
        if not len(plan.actions):
            self._plan = None
        elif plan.actions.shape[1:] != (len(self.robot.axes),) or not np.isfinite(plan.actions).all():
            self.fault("the planner sent a plan that is not finite or has the wrong shape")
        elif not (plan.captured <= now + CLOCK_SKEW_S and np.isfinite([plan.captured, plan.start]).all()):
            self.fault("a plan is dated in the future: synchronise the clocks of the planner's and guard's machines")
        elif not self._plan or now < plan.captured + self.robot.max_age_s:  # late plans keep no task alive
            self._replace(TimedPlan(plan.token, plan.actions, min(plan.captured, now), plan.start), now)

    def command(self, now: float) -> Array | None:
        """What to publish now, or None to stay quiet."""
        self._supervise(now)
        tick_s = float(np.clip(now - self._sent_at, 1e-9, 1 / self.robot.rate_hz))
        may_drive = not self.is_quiet or self._lockstep or self.state.is_steady
        if self._plan and now < self.deadline and may_drive:
            command = self._drive(self._plan, now, tick_s)
        elif self.is_quiet:
            return None
        else:
            command = self._stop(now, tick_s)
        self._sent_at = now
        return command

    def _replace(self, plan: TimedPlan, now: float) -> None:
        if self._plan and not self._lockstep:
            self._pace.add(self._arrived_at - self._plan.captured, now - self._arrived_at)
        self._plan, self._arrived_at = plan, now
        self._allowed_age_s = self._pace.allowed_age_s(now - plan.captured)

    def _problem(self, now: float) -> str:
        """Why the robot must not move, if it is not known where it is."""
        for column, value in self._motion.unmeasured_grips.items():
            if np.isnan(value) and not self._dry_run:
                axis = self.robot.axes[column]
                topic = next(command.obeyed for command in self.robot.commands if axis in command.channels)
                return (
                    f"{axis.name} could drop what it holds, as its setting is not known: give it a 'joint' in the "
                    f"robot file, or send it a command between {axis.low:g} and {axis.high:g} on {topic}"
                )
        return self.state.problem(now)

    def _supervise(self, now: float) -> None:
        """The pace only decides when the robot pauses. When a task ends does not depend on it."""
        if self._plan and (problem := self._problem(now)):
            self.fault(problem)
        elif self._plan and now > self._plan.captured + self.robot.max_age_s + self.robot.resume_within_s:
            self.fault("the plans stopped coming, or came too late")

    def _drive(self, plan: TimedPlan, now: float, tick_s: float) -> Array:
        if self.is_quiet:
            self._motion.begin()
        if self._lockstep:
            tick_s = 1e-9 if plan is self._played else self.robot.step_s
        self._played, self._stopped_at, self.is_quiet = plan, None, False
        row = int(np.clip((now - plan.start) / self.robot.step_s, 0, len(plan.actions) - 1))
        command = self._motion.drive(plan.actions[row], now, tick_s)
        if self._motion.problem:
            self.fault(self._motion.problem)
            return self._stop(now, 1e-9)
        return command

    def _stop(self, now: float, tick_s: float) -> Array:
        """A burst of stops, which lasts until the robot has settled."""
        if self._stopped_at is None:
            self._stopped_at, self._quiet_at = now, now + self.robot.stop_burst_s
            self._motion.halt()
        command, is_settling = self._motion.stop(now, tick_s, may_settle=now < self._stopped_at + MAX_BRAKING_S)
        if is_settling:
            self._quiet_at = now + self.robot.stop_burst_s
        self.is_quiet = now >= self._quiet_at
        return command

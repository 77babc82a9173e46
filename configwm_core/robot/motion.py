"""How a command starts, moves within its limits, and stops. Vectors are (A,), one value for each channel."""

import numpy as np

from configwm_core.arrays import Array
from configwm_core.robot.channels import GRIP_RATE
from configwm_core.robot.description import Robot
from configwm_core.robot.following import BlockWatch, Squeeze
from configwm_core.robot.hand_limits import hand_limits
from configwm_core.robot.state import RobotState

AT_REST = 0.01  # joint speed at which braking ends
HUGE = 1e9  # larger wishes would overflow
# As shares of a joint's limit on its following error:
SAG = 1 / 3  # how far a stop leaves the command from its joint
UNMOVED = 1 / 8  # how far a joint may drift in a silence, and still go on from its last command
CREDIBLE = 1.5  # a stop does not ease towards a state that is further off


class Motion:
    def __init__(self, robot: Robot, state: RobotState, dry_run: bool = False) -> None:
        axes, age_s = robot.axes, robot.max_age_s
        self._state, self._dry_run, self._ahead_s = state, dry_run, 2 * age_s
        self._position, self._torque, self._held = (
            np.array([axis.kind in kinds for axis in axes])
            for kinds in (["position"], ["torque"], ["position", "grip"])
        )
        self._followed = np.array([axis.is_held and bool(axis.joint) for axis in axes])
        self._unmeasured = self._held & ~self._followed
        self._low, self._high = np.array([(axis.low, axis.high) for axis in axes]).T
        self._min_position, self._max_position = np.array([axis.bounds for axis in axes]).T
        self._max_rate = np.array([axis.rate_limit for axis in axes])
        unlimited = self._unmeasured & np.isinf(self._max_rate)
        self._max_rate[unlimited] = GRIP_RATE * (self._high - self._low)[unlimited]
        self._max_error = np.array([axis.following_limit for axis in axes])
        self._damping = np.array([axis.damping or 1.0 for axis in axes])
        self._watches = {index: BlockWatch(axis, age_s) for index, axis in enumerate(axes) if axis.kind == "position"}
        self._grips = {index: Squeeze(axis, age_s) for index, axis in enumerate(axes) if axis.is_measured_grip}
        self._hand = hand_limits(robot, state)
        self._sent = np.where(self._held, np.nan, 0.0)
        self._rested = self._hold = self._sent  # the joints when the silence began; how far back a stop may ease
        self._sag = SAG * self._max_error
        self.problem = ""  # why the last `drive` must be the last

    @property
    def _angles(self) -> Array:
        """In a dry run nothing moves, so joints are taken to follow."""
        return np.where(self._followed & self._dry_run, self._sent, self._state.angles)

    @property
    def unmeasured_grips(self) -> dict[int, float]:
        """The last command of each grip that has no joint, by its column. It is NaN while that is not known."""
        return {int(column): float(self._sent[column]) for column in np.flatnonzero(self._unmeasured)}

    def overhear(self, columns: slice, values: Array) -> None:
        """A grip without a joint is where it was last told to be, unless that is far outside its limits."""
        heard, span = self._sent.copy(), self._high - self._low
        heard[columns] = values
        is_credible = (self._low - span <= heard) & (heard <= self._high + span)
        self._sent = np.where(self._unmeasured, np.where(is_credible, heard, np.nan), self._sent)

    def begin(self) -> None:
        """After a silence, go on from the last command, which holds the arm up and the object in the gripper.

        A joint that was never commanded, or that someone else has moved, starts from where it is.
        """
        angles, drift = self._state.angles, UNMOVED * self._max_error
        settled = np.clip(angles, np.minimum(self._rested, self._sent), np.maximum(self._rested, self._sent))
        unmoved = (np.abs(angles - settled) <= drift) & (np.abs(angles - self._sent) <= self._max_error)
        self._sent = np.where(self._followed & (~unmoved | self._dry_run), angles, self._sent)
        self._sag = np.maximum(SAG * self._max_error, np.abs(self._sent - angles))
        for watch in self._watches.values():
            watch.stall.reset()
        for index, grip in self._grips.items():
            if not unmoved[index]:
                grip.stall.reset()
        if self._hand:
            self._hand.begin()

    def drive(self, wanted: Array, now: float, tick_s: float) -> Array:
        wanted = np.clip(wanted.astype(float), -HUGE, HUGE)
        self._sent = self._keep_inside(self._toward(wanted, now, tick_s))
        angles = self._angles
        problems = [watch.problem(self._sent[index], angles[index], now) for index, watch in self._watches.items()]
        self.problem = next(filter(None, problems), self._hand.problem if self._hand else "")
        return self._sent

    def halt(self) -> None:
        """A stop begins."""
        angles = self._angles
        credible = self._position & (np.abs(self._sent - angles) <= CREDIBLE * self._max_error)
        self._hold = np.where(credible, self._near(angles), self._sent)

    def stop(self, now: float, tick_s: float, may_settle: bool) -> tuple[Array, bool]:
        """The command, and whether the robot is still settling.

        A velocity is zero and a torque brakes. A position or grip stays, or eases back if far ahead of its joint.
        """
        trusted, last = self._state.trusted(now) & may_settle, self._sent
        angles, speeds = self._angles, self._state.speeds
        held = last
        if may_settle and self._followed.any() and not self._state.problem(now):
            eased = np.clip(self._near(angles), np.minimum(last, self._hold), np.maximum(last, self._hold))
            held = np.where(self._followed, self._toward(np.where(self._position, eased, last), now, tick_s), last)
        braking = self._torque & trusted & (np.abs(speeds) > AT_REST)
        self._sent = np.where(self._held, held, np.where(braking, self._torque_for(0), 0.0))
        self._rested = np.where(trusted, angles, self._sent)
        easing = np.abs(held - last) > 1e-3 * self._max_error
        tight = [trusted[index] and grip.is_tight(held[index], angles[index]) for index, grip in self._grips.items()]
        return self._sent, bool(braking.any() or easing.any() or any(tight))

    def _near(self, angles: Array) -> Array:
        return np.clip(self._sent, angles - self._sag, angles + self._sag)

    def _toward(self, wanted: Array, now: float, tick_s: float) -> Array:
        """One tick nearer to `wanted`. A position waits for its joint at the limit of the following error."""
        low, high = np.fmin(self._low, self._sent), np.fmax(self._high, self._sent)  # a joint may start outside them
        angles, target = self._angles, np.clip(wanted, low, high)
        for index, grip in self._grips.items():
            target[index] = np.clip(grip.limit(target[index], angles[index], now), low[index], high[index])
        last = np.where(np.isnan(self._sent), target, self._sent)
        change, lead = self._max_rate * tick_s, np.where(self._position, self._max_error, np.inf)
        least = np.clip(angles - lead - last, -change, 0)
        most = np.clip(angles + lead - last, 0, change)
        command = np.clip(target, last + least, last + most)
        if self._hand:
            arm = self._hand.columns
            command[arm] = self._hand.command(wanted[arm], last[arm], least[arm], most[arm], now, tick_s)
        return command

    def _keep_inside(self, command: Array) -> Array:
        """Slow a joint as it nears a position limit, allowing for old joint state and a lagging driver."""
        angles = self._state.angles
        slowest = np.minimum(self._min_position - angles, 0) / self._ahead_s
        fastest = np.maximum(self._max_position - angles, 0) / self._ahead_s
        least, most = (np.where(self._torque, self._torque_for(speed), speed) for speed in (slowest, fastest))
        return np.clip(command, least, most)

    def _torque_for(self, speed: Array | float) -> Array:
        return np.clip(self._damping * (speed - self._state.speeds), self._low, self._high)

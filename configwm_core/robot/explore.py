"""Random motion inside a workspace, for collecting data. Times are seconds of one monotonic clock."""

from collections.abc import Mapping

import numpy as np

from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.robot.channels import BASE_FIELDS
from configwm_core.robot.description import Axis, Robot

X, Y, YAW = "base x", "base y", "base yaw"
MARGIN = 0.15  # of each range, left free at both ends
POSITION_SLACK = 0.02  # of a range: a joint that rests against its limit may read just past it


class Explorer:
    """Heads for one random place after another, and slows as it nears each, so that it never aims outside."""

    def __init__(self, robot: Robot, workspace: str, rng: np.random.Generator) -> None:
        self._robot, self._rng = robot, rng
        self._limits: dict[str, tuple[float, float]] = {}
        for axis in robot.axes:
            if axis.kind == "position":
                self._limits[str(axis.joint)] = axis.low, axis.high
            elif axis.kind == "velocity" and np.isfinite(axis.bounds).all():
                self._limits[str(axis.joint)] = axis.bounds
            elif axis.field in BASE_FIELDS and robot.odometry:
                self._limits |= _parse(workspace)
            elif axis.kind != "grip":
                raise InputError(
                    f"cannot keep {axis.name} inside a workspace: exploring needs 'odometry' for a base, and "
                    "position channels or velocities with 'min_position' and 'max_position' for an arm"
                )
        fields = {axis.field for axis in robot.axes}
        self._steers = "linear.y" not in fields
        if X in self._limits and ("linear.x" not in fields or (self._steers and "angular.z" not in fields)):
            raise InputError("an exploring base needs linear.x, and linear.y or angular.z")
        self._state: dict[str, tuple[float, float]] = {}  # value, and when it was measured
        self._until, self._effort = -np.inf, 0.0  # of the present leg; the effort is a share of each limit
        self._aims: dict[str, float] = {}
        self._free: Array = robot.action.middle  # random values for the channels that have no aim

    def observe(self, values: Mapping[str, float], measured: float) -> None:
        """Joint positions by name, or the base's `X`, `Y` and `YAW`."""
        if np.isfinite(list(values.values())).all():
            self._state |= {name: (value, measured) for name, value in values.items()}

    def refusal(self, now: float) -> str:
        """Why the robot must not move now, if there is a reason."""
        for name, (low, high) in self._limits.items():
            value, measured = self._state.get(name, (0, -np.inf))
            slack = 0 if name in (X, Y) else POSITION_SLACK * (high - low)
            if now - measured > self._robot.max_age_s:
                return f"no fresh {name} on {self._robot.odometry if name in (X, Y) else self._robot.joint_states}"
            if not low - slack <= value <= high + slack:
                return f"{name} is {value:.3g}, outside the workspace of {low:g} to {high:g}"
        return ""

    def action(self, now: float) -> Array:
        """(A,). Only while there is no `refusal`."""
        if now > self._until:
            rng = self._rng
            self._until, self._effort = now + rng.uniform(1, 4), rng.uniform(0.3, 1)
            self._aims = {n: np.interp(rng.uniform(MARGIN, 1 - MARGIN), (0, 1), r) for n, r in self._limits.items()}
            self._free = rng.uniform(self._robot.action.low, self._robot.action.high)
        return np.array([self._value(axis, free) for axis, free in zip(self._robot.axes, self._free, strict=True)])

    def _value(self, axis: Axis, free: float) -> float:
        if axis.kind == "grip":
            return free
        if axis.kind == "position":
            here, reach = self._state[str(axis.joint)][0], self._effort * (axis.max_rate or 0) * self._robot.max_age_s
            return here + np.clip(self._aims[str(axis.joint)] - here, -reach, reach)
        if axis.joint in self._limits:
            way: float = self._aims[axis.joint] - self._state[axis.joint][0]
        else:
            east, north = (self._aims[name] - self._state[name][0] for name in (X, Y))
            ahead = complex(east, north) * np.exp(-1j * self._state[YAW][0])
            if axis.field == "angular.z":
                way = np.angle(ahead) if self._steers else 0.3 * free
            elif self._steers:  # it turns on the spot first, so that its path is nearly straight
                way = abs(ahead) * max(np.cos(np.angle(ahead)), 0) ** 8
            else:  # both components are scaled alike, for the same reason
                way = (ahead.real if axis.field == "linear.x" else ahead.imag) * self._share(abs(ahead))
        return float(np.clip(way / self._lead_s(axis), self._effort * axis.low, self._effort * axis.high))

    def _lead_s(self, axis: Axis) -> float:
        """How long before its aim an axis begins to slow: time to notice, and time to brake."""
        braking_s = max(-axis.low, axis.high) / (axis.max_rate or np.inf)
        return 2 * self._robot.max_age_s + braking_s

    def _share(self, distance: float) -> float:
        linear = [axis for axis in self._robot.axes if axis.field in BASE_FIELDS[:2]]
        reach = self._effort * min(min(-axis.low, axis.high) * self._lead_s(axis) for axis in linear)
        return min(1, reach / max(distance, 1e-9))


def _parse(workspace: str) -> dict[str, tuple[float, float]]:
    try:
        x_min, x_max, y_min, y_max = map(float, workspace.strip("[]() ").replace(",", " ").split())
        if not (-np.inf < x_min < x_max < np.inf and -np.inf < y_min < y_max < np.inf):
            raise ValueError
    except ValueError:
        raise InputError(f"an exploring base needs workspace:=x_min,x_max,y_min,y_max, not '{workspace}'") from None
    return {X: (x_min, x_max), Y: (y_min, y_max)}

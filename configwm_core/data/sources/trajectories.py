"""JointTrajectory messages as joint_trajectory_controller follows them. J counts a command's joints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, perm
from typing import Any

import numpy as np

from configwm_core.arrays import Array
from configwm_core.errors import InputError

SAMPLE_S = 0.02
MAX_START_S = 60.0  # a stamp that is further from its arrival is of another clock


@dataclass(frozen=True)
class Trajectory:
    times: list[float]  # at which each point is due
    points: list[Array]  # each (1 to 3, J): positions, then velocities and accelerations if it has them

    @classmethod
    def read(cls, message: Any, joints: Sequence[str], received: float, shift_s: float) -> "Trajectory":
        """A zero stamp means now. `shift_s` takes a stamp to the clock of `received`."""
        names = list(message.joint_names)
        if not set(joints) <= set(names):
            raise InputError("a trajectory lacks a joint")
        columns = [names.index(joint) for joint in joints]
        stamp = _seconds(message.header.stamp)
        start = stamp + shift_s if stamp and abs(stamp + shift_s - received) < MAX_START_S else received
        times = [start + _seconds(point.time_from_start) for point in message.points]
        points = [_point(point, len(names))[:, columns] for point in message.points]
        if times != sorted(times) or not all(np.isfinite(point).all() for point in points):
            raise InputError("a trajectory's times do not rise, or its values are not finite")
        return cls(times, points)

    def starting_from(self, state: Array, now: float) -> "Trajectory":
        """Until the first point is due, the controller moves there from its `state` (3, J)."""
        return Trajectory([now, *self.times], [state, *self.points]) if now < self.times[0] else self

    def state(self, time: float) -> Array:
        """(3, J): a line between points with positions alone, a cubic with velocities, a quintic with accelerations."""
        following = int(np.searchsorted(self.times, time, "right"))
        if following == len(self.times):
            return np.pad(self.points[-1][:1], ((0, 2), (0, 0)))
        start, end = self.points[following - 1], self.points[following]
        order, duration = min(len(start), len(end)), self.times[following] - self.times[following - 1]
        scales = duration ** np.arange(3)[:, None]
        coefficients = _hermite(order) @ np.vstack([start[:order] * scales[:order], end[:order] * scales[:order]])
        return _powers((time - self.times[following - 1]) / duration, order) @ coefficients / scales

    def samples(self, start: float, end: float) -> Iterator[tuple[float, Array]]:
        """Positions (J,) that stand for the trajectory over that time, each with the time from which it holds."""
        moving_s = max(min(end, self.times[-1]) - start, 0)
        count = ceil(moving_s / SAMPLE_S)
        for index in range(count):
            yield start + index * moving_s / count, self.state(start + (index + 0.5) * moving_s / count)[0]
        if self.times[-1] < end:
            yield start + moving_s, self.points[-1][0]


def _point(point: Any, width: int) -> Array:
    rows = []
    for row in (point.positions, point.velocities, point.accelerations):
        if len(row) != width:
            break
        rows.append(row)
    if not rows:
        raise InputError("a trajectory's point lacks positions")
    return np.array(rows, float)


def _seconds(time: Any) -> float:
    return float(time.sec + time.nanosec * 1e-9)


def _powers(share: float, order: int) -> Array:
    """(3, 2 * order): each power of `share`, and its first and second derivatives."""
    return np.array([[perm(n, d) * share ** max(n - d, 0) for n in range(2 * order)] for d in range(3)])


@cache
def _hermite(order: int) -> Array:
    """From that many derivatives at 0 and then at 1 to the coefficients of the polynomial that has them."""
    return np.linalg.inv(np.vstack([_powers(0, order)[:order], _powers(1, order)[:order]]))

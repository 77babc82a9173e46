"""Where a position or grip starts from: its last command while that still holds, and otherwise its measured value.

Starting from the measured value every time would lower a sagging arm further at each start, and drop what a gripper
squeezes. Arrays are (A,), with NaN for what is not known. Times are seconds of one clock.
"""

import numpy as np

from configwm_core.arrays import Array
from configwm_core.robot.description import Robot
from configwm_core.robot.motion import UNMOVED

QUIET_S = 0.3  # longer than the gap between two commands at the lowest `rate_hz`


class Hold:
    def __init__(self, robot: Robot) -> None:
        limits = np.array([axis.following_limit for axis in robot.axes])
        self._tolerance = UNMOVED * limits  # as the guard judges it
        self._max_sag = np.where([axis.kind == "position" for axis in robot.axes], limits, np.inf)
        self._command = np.full(len(limits), np.nan)
        self._commanded_at = np.full(len(limits), -np.inf)
        self._rest = np.full(len(limits), np.nan)  # as measured when the commands ended

    def command(self, columns: slice, values: Array, now: float) -> None:
        self._command[columns] = values
        self._commanded_at[columns] = now
        self._rest[columns] = np.nan

    def observe(self, measured: Array, now: float) -> None:
        just_ended = self._is_quiet(now) & np.isnan(self._rest)
        self._rest = np.where(just_ended, measured, self._rest)

    def is_lost(self, measured: Array, now: float) -> Array:
        """Which channels were never commanded, or have since been moved by someone else.

        A joint that still obeys lies between its command and where it was when the commands ended.
        """
        lowest = np.minimum(self._command, self._rest) - self._tolerance
        highest = np.maximum(self._command, self._rest) + self._tolerance
        moved = (measured < lowest) | (measured > highest) | (np.abs(measured - self._command) > self._max_sag)
        return np.isfinite(measured) & (np.isnan(self._command) | (self._is_quiet(now) & moved))

    def _is_quiet(self, now: float) -> Array:
        return now > self._commanded_at + QUIET_S

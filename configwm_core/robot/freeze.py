"""Telling a frozen camera from a still scene: the picture stays the same to the bit while the robot is driven."""

from typing import Any

import numpy as np

from configwm_core.robot.commands import CommandLog
from configwm_core.robot.description import Robot

DRIVEN = 0.01  # of a channel's range


class FreezeWatch:
    """Once frozen, the camera stays so until its picture changes."""

    def __init__(self, robot: Robot, obeyed: CommandLog) -> None:
        self._spec, self._limit_s, self._obeyed = robot.action, robot.camera.frozen_s, obeyed
        self._data: Any = None
        self._changed_at = self._seen_at = self._driven_s = 0.0

    @property
    def is_frozen(self) -> bool:
        return self._driven_s >= self._limit_s

    def see(self, data: Any, captured: float) -> None:
        """`data` is a frame's bytes, not decoded."""
        if self._data is None or data != self._data:
            self._data, self._changed_at, self._driven_s = data, captured, 0.0
        elif captured > self._seen_at:
            rest = self._spec.rest(self._obeyed.mean(self._changed_at, self._changed_at))
            effort = np.abs(self._obeyed.mean(self._seen_at, captured) - rest)
            if (effort > DRIVEN * (self._spec.high - self._spec.low)).any():
                self._driven_s += captured - self._seen_at
        self._seen_at = captured

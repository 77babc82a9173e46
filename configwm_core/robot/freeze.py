"""Telling a frozen camera from a still scene: the picture stays the same to the bit while the robot is driven."""

from typing import Any

import numpy as np

from configwm_core.arrays import Array
from configwm_core.robot.commands import CommandLog
from configwm_core.robot.description import Camera, Robot

DRIVEN = 0.01  # of a channel's range


class FreezeWatch:
    """Once frozen, the camera stays so until its picture changes.

    A velocity or torque drives the robot while it is not zero. A position does once its joint is measured to have
    moved: the command alone may only be holding up a sagging arm. A grip never does, since it may only be squeezing.
    """

    def __init__(self, robot: Robot, obeyed: CommandLog, camera: Camera | None = None) -> None:
        self._obeyed = obeyed
        self._limit_s = (camera or robot.camera).frozen_s
        self._threshold = DRIVEN * (robot.action.high - robot.action.low)
        self._is_held = np.array([axis.is_held for axis in robot.axes])
        self._is_position = np.array([axis.kind == "position" for axis in robot.axes])
        self._unknown = np.full(len(robot.axes), np.nan)
        self._data: Any = None
        self._shown = self._unknown  # the positions when the picture last changed
        self._seen_at = self._driven_s = 0.0

    @property
    def is_frozen(self) -> bool:
        return self._driven_s >= self._limit_s

    def see(self, data: Any, captured: float, positions: Array | None = None) -> None:
        """`data` is a frame's bytes, not decoded. `positions` (A,) are each channel's joint's, NaN if unknown."""
        positions = self._unknown if positions is None else positions
        if self._data is None or data != self._data:
            self._data, self._shown, self._driven_s = data, positions, 0.0
        elif captured > self._seen_at:
            self._shown = np.where(np.isnan(self._shown), positions, self._shown)
            pushed = ~self._is_held & (np.abs(self._obeyed.mean(self._seen_at, captured)) > self._threshold)
            moved = self._is_position & (np.abs(positions - self._shown) > self._threshold)
            if (pushed | moved).any():
                self._driven_s += captured - self._seen_at
        self._seen_at = captured

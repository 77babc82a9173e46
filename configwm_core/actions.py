"""What the numbers in an action mean."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat, model_validator

from configwm_core.arrays import Array
from configwm_core.settings import Settings


class Channel(Settings):
    """One number of an action. `grip` is an absolute gripper setting."""

    name: str
    unit: str = "1"
    kind: Literal["velocity", "position", "torque", "grip"] = "velocity"
    low: float = -1.0
    high: float = 1.0

    @property
    def is_held(self) -> bool:
        """Whether standing still means repeating the last value, and not zero."""
        return self.kind in ("position", "grip")

    @model_validator(mode="after")
    def _ordered(self) -> "Channel":
        if self.low >= self.high:
            raise ValueError(f"'low' must be below 'high' for {self.name}")
        return self


class ActionSpec(Settings):
    """The channels of an action, and how long one action lasts."""

    channels: tuple[Channel, ...]  # none in a dataset of plain videos
    step_s: PositiveFloat

    @property
    def size(self) -> int:
        return len(self.channels)

    @property
    def low(self) -> Array:
        return np.array([channel.low for channel in self.channels], np.float32)

    @property
    def high(self) -> Array:
        return np.array([channel.high for channel in self.channels], np.float32)

    @property
    def middle(self) -> Array:
        return (self.low + self.high) / 2

    @property
    def summary(self) -> str:
        """All but the limits, which may differ between a model, its data and its robot."""
        channels = ", ".join(f"{c.name} ({c.kind}, {c.unit})" for c in self.channels)
        return f"{channels or 'none'} every {self.step_s:g} s"

    def rest(self, last: Array) -> Array:
        """The action that asks for no motion after `last`: positions and grips stay, the rest is zero."""
        held = [channel.is_held for channel in self.channels]
        return np.where(held, last, 0).astype(np.float32)

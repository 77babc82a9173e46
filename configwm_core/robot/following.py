"""Joints that do not follow their command: a blocked one is a fault, and a gripper on an object eases its squeeze."""

import math

import numpy as np

from configwm_core.robot.description import Axis

BLOCKED_S = 0.5
GRASPED_S = 0.3


class Stall:
    """A joint stalls when it stays over `gap` short of its aim for `patience_s`, and gains less than `progress`."""

    def __init__(self, gap: float, progress: float, patience_s: float) -> None:
        self._gap, self._progress, self._patience_s = gap, progress, patience_s
        self.reset()

    def reset(self) -> None:
        self._direction, self._angle, self._since = 0.0, 0.0, math.inf

    def update(self, aim: float, angle: float, now: float) -> bool:
        """Whether it has stalled."""
        direction = float(np.sign(aim - angle)) if abs(aim - angle) > self._gap else 0.0
        if not direction or direction != self._direction or direction * (angle - self._angle) > self._progress:
            self._direction, self._angle, self._since = direction, angle, now
        return now - self._since > self._patience_s


class BlockWatch:
    """Watches a position joint, whose command waits for it at the limit of the following error."""

    def __init__(self, axis: Axis, max_age_s: float) -> None:
        self._axis, limit = axis, axis.following_limit
        self.stall = Stall(0.9 * limit, 0.1 * limit, max(BLOCKED_S, 2 * max_age_s))

    def problem(self, command: float, angle: float, now: float) -> str:
        axis, error = self._axis, abs(command - angle)
        if not self.stall.update(command, angle, now) and error < 2 * axis.following_limit:
            return ""
        return (
            f"{axis.joint} does not follow its command, and is {error:.2g} {axis.unit} from it: "
            "it is blocked, or its controller is not running"
        )


class Squeeze:
    """Keeps a grip near its joint: within the following error while that travels, and the squeeze once it stops."""

    def __init__(self, axis: Axis, max_age_s: float) -> None:
        self._lead, self._squeeze = axis.following_limit, axis.squeeze_limit
        self._deadband = self._squeeze / 6
        self._contact = math.inf  # where the joint is, without its noise
        self.stall = Stall(self._squeeze / 2, self._deadband, max(GRASPED_S, max_age_s))

    def limit(self, wanted: float, angle: float, now: float) -> float:
        if abs(angle - self._contact) > self._deadband:
            self._contact = angle
        centre, reach = (self._contact, self._squeeze) if self.stall.update(wanted, angle, now) else (angle, self._lead)
        return float(np.clip(wanted, centre - reach, centre + reach))

    def is_tight(self, command: float, angle: float) -> bool:
        """Whether this command must not be left standing."""
        return abs(command - angle) > self._squeeze + 2 * self._deadband

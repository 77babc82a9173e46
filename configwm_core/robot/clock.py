"""The robot's own clock, as the stamps of its state show it. A controller judges a command's age by that clock."""

import math
from collections import deque
from statistics import median


class RobotClock:
    """Times without a suffix are seconds of the caller's monotonic clock."""

    def __init__(self, max_age_s: float) -> None:
        self._max_age_s, self._heard = max_age_s, -math.inf
        self._offsets: deque[float] = deque(maxlen=3)  # their median ignores one false stamp

    def observe(self, stamp_s: float, now: float) -> None:
        self._offsets.append(stamp_s - now)
        self._heard = now

    def is_known(self, now: float) -> bool:
        return len(self._offsets) == self._offsets.maxlen and now - self._heard <= self._max_age_s

    def stamp_s(self, now: float) -> float:
        """It halts soon after the stamps do, since a simulator's clock may be paused and must not be overtaken."""
        return max(median(self._offsets) + min(now, self._heard + self._max_age_s), 0) if self._offsets else 0.0

"""How long a plan may be played: until the next one is overdue, by the pace at which plans have been coming."""

from collections import deque
from statistics import median

LEAST_AGE_S = 0.13  # always allowed: it rides out a busy machine, and leaves time to deliver a stop within 0.15 s
SPARE_INTERVALS = 1.5  # one more dropped frame than was seen, and half a frame of jitter
LEAST_SAMPLES = 3
MOST_SAMPLES = 300  # ten seconds of motion at 30 Hz


class Pace:
    def __init__(self, max_age_s: float) -> None:
        self._max_age_s = max_age_s
        self._intervals_s: deque[float] = deque(maxlen=MOST_SAMPLES)
        self._lifetimes_s: deque[float] = deque(maxlen=MOST_SAMPLES)

    def add(self, age_s: float, interval_s: float) -> None:
        """A plan's frame was `age_s` old when the plan arrived, and the next plan came `interval_s` later."""
        self._intervals_s.append(interval_s)
        self._lifetimes_s.append(age_s + interval_s)

    def allowed_age_s(self, age_s: float) -> float:
        """How old the frame of a plan may get, given its age on arrival."""
        if len(self._intervals_s) < LEAST_SAMPLES:
            return self._max_age_s
        interval_s = median(self._intervals_s)
        needed_s = max(*self._lifetimes_s, age_s + interval_s)
        return min(max(needed_s + SPARE_INTERVALS * interval_s, LEAST_AGE_S), self._max_age_s)

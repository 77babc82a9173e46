"""When a frame was taken, from its stamp and its arrival. The live feed and the import of bags share this rule.

A stamp is believed, with one exception. usb_cam 0.8.1 loses the fraction of a second at which it was started, so all
its stamps are early by the same 0 to 1 s until its next start. They are whole microseconds, whereas ROS's clock gives
nanoseconds and a simulator's whole milliseconds. For such stamps the quickest frame shows the offset, and any frame
that takes longer than that one still counts as late.
"""

import math

import numpy as np

from configwm_core.arrays import Array
from configwm_core.robot.description import Camera

MAX_OFFSET_S = 1.0
USB_LATENCY_S = 0.05  # taken for the true age of a USB camera's quickest frame
MIN_STAMPS = 5  # by chance, one stamp in a thousand is a whole microsecond
OTHER_CLOCK_S = 3600.0
MAX_BAG_AGE_S = 2.0
RESTART_GAP_S = 0.5  # in a bag, the driver may have been restarted during a longer silence


class StampOffset:
    """How early the stamps of one start of a driver are."""

    def __init__(self) -> None:
        self._count = 0
        self._has_nanoseconds = self._has_microseconds = False
        self._least_age_s = math.inf

    @property
    def seconds(self) -> float:
        if self._count < MIN_STAMPS or self._has_nanoseconds or not self._has_microseconds:
            return 0.0
        return min(max(self._least_age_s - USB_LATENCY_S, 0.0), MAX_OFFSET_S)

    def add(self, received_s: float, stamp_ns: int) -> None:
        self._count += 1
        self._has_nanoseconds |= stamp_ns % 1_000 != 0
        self._has_microseconds |= stamp_ns % 1_000_000 != 0
        self._least_age_s = min(self._least_age_s, received_s - stamp_ns * 1e-9)


class FrameAge:
    """The ages of a live camera's frames. Make a new one when its driver is restarted."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._offset = StampOffset()

    def on_arrival(self, received_s: float, stamp_ns: int) -> float:
        """Seconds since the frame was taken. A stamp that is zero, ahead or from another clock says nothing."""
        age_s = received_s - stamp_ns * 1e-9
        if not (self._camera.use_stamps and stamp_ns and 0 < age_s < OTHER_CLOCK_S):
            return self._camera.delay_s
        self._offset.add(received_s, stamp_ns)
        return max(age_s - self._offset.seconds, self._camera.delay_s)


def capture_times(received_s: Array, stamps_ns: Array, camera: Camera) -> Array:
    """When each recorded frame was taken, in seconds of the recorder's clock.

    Args:
        received_s: (N,) when each frame arrived.
        stamps_ns: (N,) its header's stamp, as an integer: seconds in a float have lost the last digits.
        camera: the robot file's entry for this camera.

    A frame whose stamp cannot be believed is taken to be as old on arrival as the others usually are.
    """
    received_s, stamps_ns = np.asarray(received_s, float), np.asarray(stamps_ns)
    if not np.issubdtype(stamps_ns.dtype, np.integer):
        raise TypeError(f"stamps_ns must be whole nanoseconds, not {stamps_ns.dtype}")
    ages = received_s - stamps_ns * 1e-9
    sane = (ages > -0.01) & (ages < MAX_BAG_AGE_S) & (stamps_ns > 0) & camera.use_stamps
    if sane.mean() <= 0.5:
        return received_s - camera.delay_s
    indices = np.flatnonzero(sane)
    restarts = np.flatnonzero(np.diff(received_s[indices]) > RESTART_GAP_S) + 1
    for run in np.split(indices, restarts):
        offset = StampOffset()
        for index in run:
            offset.add(received_s[index], int(stamps_ns[index]))
        ages[run] -= offset.seconds
    ages = np.where(sane, ages, np.median(ages[sane]))
    return received_s - np.maximum(ages, camera.delay_s)

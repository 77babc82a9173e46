"""Stamps as drivers make them: usb_cam's offset is taken out, and real lateness is not."""

import numpy as np
import pytest

from configwm_core.robot.description import Camera
from configwm_core.robot.stamps import FrameAge, capture_times

LATENCY_S = 0.04
TAKEN_NS = 1_800_000_000_123_456_789 + 33_366_701 * np.arange(60)
TAKEN_S = TAKEN_NS * 1e-9


def usb_cam_stamps(early_s):
    """Whole microseconds, early by the fraction of a second at which the driver started."""
    return (TAKEN_NS - round(early_s * 1e9)) // 1000 * 1000


def live_ages(received_s, stamps_ns, **camera):
    ages = FrameAge(Camera(**camera))
    return np.array([ages.on_arrival(at, int(stamp)) for at, stamp in zip(received_s, stamps_ns, strict=True)])


@pytest.mark.parametrize("early_s", [0, 0.1, 0.5, 0.999])
def test_usb_cams_offset_is_taken_out(early_s):
    stamps = usb_cam_stamps(early_s)
    np.testing.assert_allclose(live_ages(TAKEN_S + LATENCY_S, stamps)[5:], LATENCY_S, atol=0.011)
    np.testing.assert_allclose(capture_times(TAKEN_S + LATENCY_S, stamps, Camera()), TAKEN_S, rtol=0, atol=0.011)


def test_usb_cam_frames_that_fall_behind_are_late_for_as_long_as_they_do():
    latency = np.where(np.arange(60) < 10, LATENCY_S, 0.4)
    stamps = usb_cam_stamps(0.3)
    np.testing.assert_allclose(live_ages(TAKEN_S + latency, stamps)[5:], latency[5:], atol=0.011)
    np.testing.assert_allclose(capture_times(TAKEN_S + latency, stamps, Camera()), TAKEN_S, rtol=0, atol=0.011)


def test_no_more_than_a_second_is_taken_out():
    assert live_ages(TAKEN_S + 1.5, usb_cam_stamps(0)).min() > 0.49


@pytest.mark.parametrize("resolution_ns", [1, 1_000_000])
def test_another_drivers_frames_are_late_even_if_they_always_were(resolution_ns):
    stamps = TAKEN_NS // resolution_ns * resolution_ns
    np.testing.assert_allclose(live_ages(TAKEN_S + 0.6, stamps), 0.6, atol=0.002)
    np.testing.assert_allclose(capture_times(TAKEN_S + 0.6, stamps, Camera()), TAKEN_S, rtol=0, atol=0.002)


def test_a_restart_within_a_bag_brings_a_new_offset():
    taken = np.concatenate([TAKEN_S, TAKEN_S + 5])
    stamps = np.concatenate([usb_cam_stamps(0.2), usb_cam_stamps(0.9 - 5)])
    np.testing.assert_allclose(capture_times(taken + LATENCY_S, stamps, Camera()), taken, rtol=0, atol=0.011)


@pytest.mark.parametrize(
    ("stamps", "use_stamps"), [(TAKEN_NS * 0, True), (TAKEN_NS + 10**9, True), (TAKEN_NS - 10**9, False)]
)
def test_without_a_usable_stamp_the_stated_delay_counts(stamps, use_stamps):
    camera = {"delay_s": 0.08, "use_stamps": use_stamps}
    np.testing.assert_allclose(live_ages(TAKEN_S, stamps, **camera), 0.08)
    np.testing.assert_allclose(capture_times(TAKEN_S, stamps, Camera(**camera)), TAKEN_S - 0.08, rtol=0, atol=1e-6)

import struct
import subprocess

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from configwm_core.errors import InputError
from configwm_core.robot.camera import ENCODINGS, decode_compressed, decode_raw

HEIGHT, WIDTH, PADDING = 12, 16, 6
RED = np.full((HEIGHT, WIDTH, 3), (200, 40, 20), np.uint8)

# Runs under the system's Python, the one that the distribution built cv_bridge for.
REFERENCE = """
import sys
import numpy as np
from cv_bridge import CvBridge, CvBridgeError
from sensor_msgs.msg import Image

results = {}
for key, rows in np.load(sys.argv[1]).items():
    encoding, width, big = key.split()
    message = Image(height=len(rows), width=int(width), step=rows.shape[1], encoding=encoding, is_bigendian=int(big))
    message.data = rows.tobytes()
    try:
        results[key] = CvBridge().imgmsg_to_cv2(message, "rgb8")
    except CvBridgeError:
        pass
np.savez(sys.argv[2], **results)
"""


def random_rows(encoding, padding=0):
    size, samples, _ = ENCODINGS[encoding]
    rows = HEIGHT * 3 // 2 if encoding.startswith("nv") else HEIGHT
    return np.random.default_rng(0).integers(0, 256, (rows, WIDTH * samples * size + padding), np.uint8)


def test_results_equal_cv_bridge(tmp_path):
    python = ["/usr/bin/python3", "-c"]
    if subprocess.run([*python, "import cv_bridge, cv2, sensor_msgs.msg"], env={}, capture_output=True).returncode:
        pytest.skip("needs apt install python3-cv-bridge python3-sensor-msgs python3-opencv")
    packed = [encoding for encoding in ENCODINGS if not encoding.startswith("nv")]
    cases = {f"{encoding} {WIDTH} {big}": random_rows(encoding) for encoding in packed for big in (0, 1)}
    np.savez(tmp_path / "in.npz", **cases)
    subprocess.run([*python, REFERENCE, tmp_path / "in.npz", tmp_path / "out.npz"], env={}, check=True)
    expected = dict(np.load(tmp_path / "out.npz"))
    assert {key.split()[0] for key in expected} >= set(packed) - {"yuv422_yuy2", "yuyv", "uyvy"}
    for key, image in expected.items():
        encoding, _, big = key.split()
        ours = decode_raw(cases[key].tobytes(), HEIGHT, WIDTH, cases[key].shape[1], encoding, big == "1")
        np.testing.assert_array_equal(ours, image, err_msg=key)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_padding_changes_nothing(encoding):
    rows = random_rows(encoding, PADDING + 1)
    tight = rows[:, : -PADDING - 1]
    padded = decode_raw(rows.tobytes(), HEIGHT, WIDTH, rows.shape[1], encoding)
    assert (padded.shape, padded.dtype) == ((HEIGHT, WIDTH, 3), np.uint8)
    np.testing.assert_array_equal(padded, decode_raw(tight.tobytes(), HEIGHT, WIDTH, tight.shape[1], encoding))


Y, U, V = 81, 90, 240  # pure red in BT.601


@pytest.mark.parametrize(
    ("encoding", "step", "data"),
    [
        ("yuv422", 4, [U, Y, V, Y] * 2),
        ("uyvy", 4, [U, Y, V, Y] * 2),
        ("yuv422_yuy2", 4, [Y, U, Y, V] * 2),
        ("yuyv", 4, [Y, U, Y, V] * 2),
        ("nv12", 2, [Y] * 4 + [U, V]),
        ("nv21", 2, [Y] * 4 + [V, U]),
    ],
)
def test_red_is_red_in_every_yuv_order(encoding, step, data):
    np.testing.assert_allclose(decode_raw(bytes(data), 2, 2, step, encoding), np.full((2, 2, 3), (255, 0, 0)), atol=2)


@pytest.mark.parametrize(
    ("format", "suffix", "given_to_opencv"),
    [
        ("rgb8; jpeg compressed bgr8", ".jpg", RED[..., ::-1]),
        ("bgr8; jpeg compressed ", ".jpg", RED[..., ::-1]),
        ("rgb8; jpeg compressed rgb8", ".jpg", RED),
        ("bgra8; png compressed bgr8", ".png", RED[..., ::-1]),
        ("rgb16; png compressed bgr16", ".png", RED[..., ::-1].astype(np.uint16) * 257),
        ("bayer_rggb8; png compressed ", ".png", np.tile(np.uint8([[200, 40], [40, 20]]), (HEIGHT // 2, WIDTH // 2))),
        ("yuv422_yuy2; jpeg compressed bgr8", ".jpg", RED[..., ::-1]),
        ("jpeg", ".jpg", RED[..., ::-1]),
        ("jpg", ".jpg", RED[..., ::-1]),
        ("png", ".png", RED[..., ::-1]),
        ("", ".jpg", RED[..., ::-1]),
    ],
)
def test_red_is_red_under_each_drivers_format(format, suffix, given_to_opencv):
    np.testing.assert_allclose(decode_compressed(cv2.imencode(suffix, given_to_opencv)[1], format), RED, atol=2)


JPEG = cv2.imencode(".jpg", RED)[1].tobytes()
PNG = cv2.imencode(".png", RED)[1].tobytes()
GREY_JPEG = cv2.imencode(".jpg", cv2.cvtColor(RED, cv2.COLOR_RGB2GRAY))[1].tobytes()
HUGE_JPEG = JPEG.replace(struct.pack(">BHH", 8, HEIGHT, WIDTH), struct.pack(">BHH", 8, 30000, 30000))


@pytest.mark.parametrize(
    ("decoder", "arguments", "reason"),
    [
        (decode_raw, (bytes(8), 2, 2, 4, "16UC1"), "depth"),
        (decode_raw, (bytes(12), 2, 2, 6, "8UC3"), "set the camera to rgb8"),
        (decode_raw, (bytes(11), 2, 2, 6, "rgb8"), "short buffer"),
        (decode_raw, (bytes(12), 2, 2, 2, "rgb8"), "short buffer"),
        (decode_raw, (bytes(12), 2, 3, 6, "yuyv"), "cannot be 3x2"),
        (decode_raw, (b"", 0, 0, 0, "rgb8"), "empty"),
        (decode_raw, (b"", 9000, 9000, 27000, "rgb8"), "over the limit"),
        (decode_compressed, (PNG, "16UC1; compressedDepth png"), "depth"),
        (decode_compressed, (b"\0\0\0\1", "h264"), "neither JPEG nor PNG"),
        (decode_compressed, (GREY_JPEG, "yuv422_yuy2; jpeg compressed mono8"), "as grey.*use the raw topic"),
        (decode_compressed, (GREY_JPEG, "bayer_rggb8; jpeg compressed mono8"), "as grey.*use the raw topic"),
        (decode_compressed, (JPEG[:100], "jpeg"), "cut short"),
        (decode_compressed, (PNG[:40], "png"), "cut short"),
        (decode_compressed, (HUGE_JPEG, "jpeg"), "over the limit"),
        (decode_compressed, (PNG[:16] + struct.pack(">II", 30000, 30000) + PNG[24:], "png"), "over the limit"),
    ],
)
def test_bad_frames_are_refused_with_the_reason(decoder, arguments, reason):
    with pytest.raises(InputError, match=reason):
        decoder(*arguments)


def test_a_grey_cameras_jpeg_is_taken_as_it_is():
    np.testing.assert_allclose(decode_compressed(GREY_JPEG, "mono8; jpeg compressed mono8"), 86, atol=2)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(list(ENCODINGS)), st.integers(0, 6), st.integers(0, 6), st.integers(0, 50), st.integers(0, 400))
def test_any_fields_give_an_image_or_a_reason(encoding, height, width, step, length):
    try:
        assert decode_raw(bytes(length), height, width, step, encoding).shape == (height, width, 3)
    except InputError as error:
        assert str(error)

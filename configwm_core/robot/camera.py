"""Camera messages as drivers send them, decoded to RGB. No ROS is needed, so bags are read with the same code."""

import re
import struct
from typing import Any

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError
from configwm_core.pixels import MAX_PIXELS

# ROS names a Bayer pattern by its first row, and OpenCV by its second.
BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
COLOURS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, code) for pattern, code in BAYER.items()},
}
# Each encoding's bytes a sample, samples a pixel and conversion.
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * size}": (size, *layout) for name, layout in COLOURS.items() for size in (1, 2)},
    **dict.fromkeys(("yuv422", "uyvy"), (1, 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (1, 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": (1, 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, 1, cv2.COLOR_YUV2RGB_NV21),
}
DEPTH = ("16UC1", "32FC1")
JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def decode(message: Any) -> Image:
    """A sensor_msgs Image or CompressedImage, from rclpy or from a bag."""
    if hasattr(message, "format"):
        return decode_compressed(message.data, message.format)
    return decode_raw(message.data, message.height, message.width, message.step, message.encoding, message.is_bigendian)


def decode_raw(data: Any, height: int, width: int, step: int, encoding: str, big_endian: bool = False) -> Image:
    """The fields of a sensor_msgs/Image as RGB. For unpadded rgb8 this is a view of `data`."""
    if encoding in DEPTH:
        raise InputError(f"{encoding} is a depth image: use the camera's colour topic")
    if encoding not in ENCODINGS:
        raise InputError(f"cannot decode the encoding {encoding[:40]!r}: set the camera to {', '.join(ENCODINGS)}")
    _check_size(height, width)
    size, samples, conversion = ENCODINGS[encoding]
    planar = encoding.startswith("nv")
    if ((planar or samples == 2) and width % 2) or (planar and height % 2):
        raise InputError(f"{encoding} shares colour between pairs of pixels, so it cannot be {width}x{height}")
    rows, row_bytes = height * 3 // 2 if planar else height, width * samples * size
    buffer = np.frombuffer(data, np.uint8)
    if step < row_bytes or buffer.size < rows * step:
        raise InputError(
            f"short buffer: {encoding} at {width}x{height} needs {rows} rows of at least {row_bytes} bytes, "
            f"but the step is {step} and the data has {buffer.size} bytes"
        )
    image: Array = np.ascontiguousarray(buffer[: rows * step].reshape(rows, step)[:, :row_bytes])
    if size == 2:
        image = image.view(">u2" if big_endian else "<u2").astype(np.uint16, copy=False)
    image = image.reshape(rows, width, samples)
    if conversion is not None:
        image = cv2.cvtColor(image, conversion)
    return cv2.convertScaleAbs(image, alpha=255 / 65535) if size == 2 else image


def decode_compressed(data: Any, format: str) -> Image:
    """The fields of a sensor_msgs/CompressedImage, JPEG or PNG, as RGB."""
    if "compressedDepth" in format or format.startswith(DEPTH):
        raise InputError(f"{format[:40]!r} is a depth image: use the camera's colour topic")
    if lost_colour(format):
        raise InputError(
            f"image_transport compressed these colour frames as grey ({format[:60]!r}): "
            "use the raw topic, or set the driver to publish rgb8 (for usb_cam, pixel_format: yuyv2rgb or mjpeg2rgb)"
        )
    buffer = np.frombuffer(data, np.uint8)
    _check_size(*_stored_size(buffer.data, format))
    # A Bayer mosaic that was stored as it is looks like a grey picture to the codec.
    mosaic = re.match(rf"bayer_({'|'.join(BAYER)})\d+;(?!.*(bgr|rgb)\d+\s*$)", format)
    image = cv2.imdecode(buffer, (cv2.IMREAD_GRAYSCALE if mosaic else cv2.IMREAD_COLOR) | cv2.IMREAD_IGNORE_ORIENTATION)
    if image is None:
        raise InputError("the compressed image is damaged or cut short")
    if re.search(r"compressed rgb\d+", format):  # the sender gave OpenCV's encoder RGB, so RGB comes back
        return image
    return cv2.cvtColor(image, BAYER[mosaic[1]] if mosaic else cv2.COLOR_BGR2RGB)


def lost_colour(format: str) -> bool:
    """Whether a CompressedImage's format says that a colour camera's frame was turned to grey before it was stored."""
    return bool(re.match(r"(yuv|yuyv|uyvy|nv\d|bayer_|rgb|bgr)\w*;.* compressed mono\d+\s*$", format[:200]))


def _check_size(height: int, width: int) -> None:
    if height <= 0 or width <= 0:
        raise InputError(f"the image is empty ({width}x{height})")
    if height * width > MAX_PIXELS:
        raise InputError(f"an image of {width}x{height} is over the limit of {MAX_PIXELS} pixels")


def _stored_size(data: memoryview, format: str) -> tuple[int, int]:
    """Height and width from the file's header: a few kilobytes can unpack to gigabytes."""
    try:
        if data[:4] == b"\x89PNG":
            return struct.unpack_from(">II", data, 16)[::-1]
        if data[:2] != b"\xff\xd8":
            raise InputError(f"the image (format {format[:40]!r}) is neither JPEG nor PNG: use one, or the raw topic")
        at = 2
        for _ in range(1000):
            lead, marker, length = struct.unpack_from(">BBH", data, at)
            if lead == 0xFF and marker in JPEG_FRAME_MARKERS:
                return struct.unpack_from(">HH", data, at + 5)
            at += 2 + length if lead == 0xFF and marker not in (0x00, 0xFF) else 1
    except struct.error:
        pass
    raise InputError("the compressed image is damaged or cut short")

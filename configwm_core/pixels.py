"""From a camera image to the square that a model sees."""

import math

import cv2
import numpy as np

from configwm_core.arrays import Array, Crop, Image
from configwm_core.errors import InputError

MAX_PIXELS = 4096 * 3072


def as_image(image: object) -> Image:
    """`image` as an RGB array, or an error that says what is wrong with it."""
    array = np.asarray(image)
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise InputError(f"an image must be uint8 RGB of shape (height, width, 3), not {array.dtype} {array.shape}")
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise InputError(f"an image of {array.shape[1]}x{array.shape[0]} is over the limit of {MAX_PIXELS} pixels")
    return array


def crop(image: Array, box: Crop) -> Array:
    """A view of that part of `image`."""
    height, width = image.shape[:2]
    left, top, right, bottom = box
    return image[int(top * height) : math.ceil(bottom * height), int(left * width) : math.ceil(right * width)]


def shrink(image: Array, side: int) -> Array:
    """The whole of `image`, squeezed to (side, side): nothing that the camera sees is cropped away.

    Area averaging is quick only at whole ratios, so other sizes are first sampled at 2 or 4 times `side`.
    """
    height, width = image.shape[:2]
    if (height, width) == (side, side):
        return image
    factor = 4 if max(height, width) > 4 * side else 2
    if (height, width) != (factor * side, factor * side):
        image = cv2.resize(image, (factor * side, factor * side), interpolation=cv2.INTER_LINEAR)
    while factor > 1:
        factor //= 2
        image = cv2.resize(image, (factor * side, factor * side), interpolation=cv2.INTER_AREA)
    return image

"""Pictures of what the model sees and intends. They are drawn only while someone looks."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image as ImageMessage

from configwm_core.agent import Plan
from configwm_core.arrays import Array, Crop, Image
from configwm_core.pixels import crop
from configwm_core.scene import Overlay
from configwm_ros.wiring.messages import NEWEST, image_message
from configwm_ros.wiring.node import Node

SIDE, BAR = 256, 22
INK, PATH, ANCHOR, GOAL, GLOW = (255, 255, 255), (20, 20, 20), (255, 140, 0), (0, 170, 120), (255, 235, 0)


class Views:
    """Of the first camera. `pixels` makes the model's input from a whole frame."""

    def __init__(self, node: Node[Any], pixels: Callable[[Image], Image], box: Crop) -> None:
        self._pixels, self._box = pixels, box
        self._input = node.create_publisher(ImageMessage, "input_image", NEWEST)
        self._view = node.create_publisher(ImageMessage, "view", NEWEST)
        self._goal, self.caption = np.zeros((SIDE, SIDE, 3), np.uint8), ""

    @property
    def wanted(self) -> bool:
        return bool(self._input.get_subscription_count() or self._view.get_subscription_count())

    def set_goal(self, goal: Image) -> None:
        self._goal = self._panel(goal)

    def show(self, image: Image, header: Any, plan: Plan | None) -> None:
        if self._input.get_subscription_count():
            self._input.publish(image_message(self._pixels(image), header.stamp))
        if self._view.get_subscription_count():
            self._view.publish(image_message(self._draw(image, plan), header.stamp))

    def _draw(self, image: Image, plan: Plan | None) -> Image:
        """The frame and the plan, beside the goal image."""
        now = self._panel(image)
        if plan and plan.overlay:
            now = draw_overlay(now, plan.overlay())
        view = np.vstack([np.zeros((BAR, 2 * SIDE, 3), np.uint8), np.hstack([now, self._goal])])
        for text, x in ((self.caption[:32], 6), ("goal image", SIDE + 6)):
            cv2.putText(view, text, (x, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, INK, 1, cv2.LINE_AA)
        return view

    def _panel(self, image: Image) -> Image:
        return cv2.resize(crop(image, self._box), (SIDE, SIDE))


def draw_overlay(panel: Image, overlay: Overlay) -> Image:
    """A copy of `panel` with attention, predicted paths, targets (rings) and goals (crosses)."""
    glow = 0.4 * cv2.resize(np.asarray(overlay.attention, np.float32), (SIDE, SIDE))
    panel = cv2.blendLinear(panel, np.full_like(panel, GLOW), 1 - glow, glow)
    for path in overlay.paths:
        cv2.polylines(panel, [_in_panel(path)], False, PATH, 1, cv2.LINE_AA)
    for place in _in_panel(overlay.targets):
        cv2.circle(panel, place.tolist(), 6, ANCHOR, 2, cv2.LINE_AA)
    for place in _in_panel(overlay.goals):
        cv2.drawMarker(panel, place.tolist(), GOAL, cv2.MARKER_TILTED_CROSS, 8, 2, cv2.LINE_AA)
    return panel


def _in_panel(places: Array) -> Array:
    """Pixels (N, 2) for places from -1 to 1."""
    pixels = (np.clip(np.nan_to_num(places), -2, 2) + 1) * SIDE / 2
    return np.ascontiguousarray(pixels, np.int32)

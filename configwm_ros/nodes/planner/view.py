"""Pictures of what the model sees and intends. They are drawn only while someone looks."""

from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image as ImageMessage

from configwm_core.agent import Plan
from configwm_core.arrays import Array, Image
from configwm_core.model.manifest import Manifest
from configwm_core.pixels import shrink
from configwm_ros.wiring.messages import NEWEST, image_message
from configwm_ros.wiring.node import Node

SIDE, BAR = 256, 22
INK, PATH, ANCHOR, GOAL, GLOW = (255, 255, 255), (20, 20, 20), (255, 140, 0), (0, 170, 120), (255, 235, 0)


class Views:
    def __init__(self, node: Node[Any], manifest: Manifest) -> None:
        self._manifest = manifest
        self._input = node.create_publisher(ImageMessage, "input_image", NEWEST)
        self._view = node.create_publisher(ImageMessage, "view", NEWEST)
        self._goal, self.caption = np.zeros((SIDE, SIDE, 3), np.uint8), ""

    @property
    def wanted(self) -> bool:
        return bool(self._input.get_subscription_count() or self._view.get_subscription_count())

    def set_goal(self, goal: Image) -> None:
        self._goal = _panel(goal)

    def show(self, image: Image, header: Any, plan: Plan | None) -> None:
        if self._input.get_subscription_count():
            self._input.publish(image_message(shrink(image, self._manifest.image_size), header.stamp))
        if self._view.get_subscription_count():
            self._view.publish(image_message(self._draw(image, plan), header.stamp))

    def _draw(self, image: Image, plan: Plan | None) -> Image:
        """The frame with attention, predicted paths, anchors (rings) and goals (crosses), beside the goal image."""
        now = _panel(image)
        if plan and plan.sight:
            attention = plan.sight.attention / (plan.sight.attention.max((1, 2), keepdims=True) + 1e-9)
            glow = 0.4 * cv2.resize(attention.max(0), (SIDE, SIDE))
            now = cv2.blendLinear(now, np.full_like(now, GLOW), 1 - glow, glow)
        if plan and plan.decision:
            for path in self._places(plan.decision.path):
                cv2.polylines(now, [path], False, PATH, 1, cv2.LINE_AA)
            for (place,) in self._places(plan.decision.target[None]):
                cv2.circle(now, place.tolist(), 6, ANCHOR, 2, cv2.LINE_AA)
        if plan and plan.goal is not None:
            for (place,) in self._places(plan.goal[None]):
                cv2.drawMarker(now, place.tolist(), GOAL, cv2.MARKER_TILTED_CROSS, 8, 2, cv2.LINE_AA)
        view = np.vstack([np.zeros((BAR, 2 * SIDE, 3), np.uint8), np.hstack([now, self._goal])])
        for text, x in ((self.caption[:32], 6), ("goal image", SIDE + 6)):
            cv2.putText(view, text, (x, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, INK, 1, cv2.LINE_AA)
        return view

    def _places(self, states: Array) -> list[Array]:
        """For each part with a place in the image, its pixels (T, 2) in the states (T, D)."""
        starts = np.cumsum([0, *(part.size for part in self._manifest.parts)])
        pixels = ((np.clip(np.nan_to_num(states), -2, 2) + 1) * SIDE / 2).astype(np.int32)
        return [
            pixels[:, at : at + 2].copy()
            for part, at in zip(self._manifest.parts, starts, strict=False)
            if part.located
        ]


def _panel(image: Image) -> Image:
    return cv2.resize(image, (SIDE, SIDE))

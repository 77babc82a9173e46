"""Pictures of what the model sees and intends. They are drawn only while someone looks."""

import textwrap
import unicodedata
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image as ImageMessage

from configwm_core.agent import Agent, Plan
from configwm_core.arrays import WHOLE, Array, Image
from configwm_core.errors import InputError
from configwm_core.goals.clause import Point
from configwm_core.pixels import crop
from configwm_core.scene import Overlay
from configwm_ros.wiring.messages import NEWEST, image_message
from configwm_ros.wiring.node import Node

SIDE, BAR = 256, 22  # of each of the two panels, and of the titles above them
LINES, LINE, MARGIN = 3, 16, 6  # of the caption below them
FONT, SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45
INK, PATH, ANCHOR, GOAL, GLOW = (255, 255, 255), (20, 20, 20), (255, 140, 0), (0, 170, 120), (255, 235, 0)
POINT = (255, 0, 255)
FRAME_ID = "configwm_view"  # no camera's, so that `goal_point` never takes its pixels for a camera's


class Views:
    """Of the first camera."""

    def __init__(self, node: Node[Any], agent: Agent, camera: str) -> None:
        recorded = agent.model.manifest.robot
        self._agent, self._camera, self._box = agent, camera, recorded.camera.crop if recorded else WHOLE
        self._input = node.create_publisher(ImageMessage, "input_image", NEWEST)
        self._view = node.create_publisher(ImageMessage, "view", NEWEST)
        self._goal = np.zeros((SIDE, SIDE, 3), np.uint8)
        self.caption = ""
        self.uses_goal = True  # false while a task or a point does without the goal image
        self.point: Point | None = None  # clicked, and not yet taken by a task

    @property
    def wanted(self) -> bool:
        return bool(self._input.get_subscription_count() or self._view.get_subscription_count())

    def set_goal(self, goal: Image) -> None:
        self._goal = self._panel(goal)

    def show(self, image: Image, header: Any, plan: Plan | None) -> None:
        if self._input.get_subscription_count():
            self._input.publish(image_message(self._agent.pixels(image), header.stamp))
        if self._view.get_subscription_count():
            self._view.publish(image_message(self._draw(image, plan), header.stamp, FRAME_ID))

    def to_camera(self, pixel: tuple[float, float], size: tuple[int, int]) -> tuple[float, float]:
        """The pixel of a whole frame, whose width and height are `size`, that a pixel of the view shows."""
        x, y = pixel[0], pixel[1] - BAR
        if not (0 <= x < SIDE and 0 <= y < SIDE):
            raise InputError(f"({pixel[0]:g}, {pixel[1]:g}) is outside the camera's picture, at the left of the view")
        corner, extent = self._window(size)
        x, y = np.maximum(corner + (np.array([x, y]) + 0.5) * extent / SIDE - 0.5, 0).tolist()
        return x, y

    def _draw(self, image: Image, plan: Plan | None) -> Image:
        """The frame and the plan, beside the goal image."""
        now = self._panel(image)
        if plan and plan.overlay:
            now = draw_overlay(now, moved(plan.overlay(), self._agent.camera_motion()))
        if self.point and self.point.pixel and self.point.camera == self._camera:
            corner, extent = self._window((image.shape[1], image.shape[0]))
            place = (np.array(self.point.pixel) + 0.5 - corner) * SIDE / extent
            cv2.drawMarker(now, place.astype(int).tolist(), POINT, cv2.MARKER_CROSS, 13, 2)
        panels = np.hstack([now, self._goal if self.uses_goal else self._goal // 4])
        view = np.pad(panels, ((BAR, LINES * LINE + MARGIN), (0, 0), (0, 0)))
        _write(view, "camera: a point is set" if self.point else "camera", MARGIN, 15)
        _write(view, "goal image" if self.uses_goal else "goal image: not in use", SIDE + MARGIN, 15)
        for row, line in enumerate(wrap(self.caption), 1):
            _write(view, line, MARGIN, BAR + SIDE + row * LINE)
        return view

    def _panel(self, image: Image) -> Image:
        return cv2.resize(crop(image, self._box), (SIDE, SIDE))

    def _window(self, size: tuple[int, int]) -> tuple[Array, Array]:
        """The upper left corner and the size of the crop, in pixels."""
        low, high = np.reshape(self._box, (2, 2)) * size
        return np.floor(low), np.ceil(high) - np.floor(low)


def moved(overlay: Overlay, motion: Array) -> Overlay:
    """A model draws as the camera of its recording saw. `motion` (2, 3) takes that to the camera as it stands now."""
    turn, shift = motion[:, :2], motion[:, 2]
    in_pixels = np.column_stack([turn, (shift + 1 - turn.sum(1)) * SIDE / 2])
    attention = cv2.resize(np.asarray(overlay.attention, np.float32), (SIDE, SIDE))
    targets, goals, *paths = (
        np.reshape(places, (-1, 2)) @ turn.T + shift for places in (overlay.targets, overlay.goals, *overlay.paths)
    )
    attention = cv2.warpAffine(attention, in_pixels, (SIDE, SIDE))
    return replace(overlay, attention=attention, paths=paths, targets=targets, goals=goals)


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


def wrap(caption: str) -> list[str]:
    """The lines of a caption, cut short if need be. The font has only ASCII, and its letters differ in width."""
    text = unicodedata.normalize("NFKD", caption[:500]).encode("ascii", "ignore").decode()
    for letters in range(76, 20, -4):
        lines = textwrap.wrap(text, letters, max_lines=LINES, placeholder=" ...")
        if all(cv2.getTextSize(line, FONT, SCALE, 1)[0][0] <= 2 * (SIDE - MARGIN) for line in lines):
            break
    return lines


def _write(view: Image, text: str, x: int, y: int) -> None:
    cv2.putText(view, text, (x, y), FONT, SCALE, INK, 1, cv2.LINE_AA)


def _in_panel(places: Array) -> Array:
    """Pixels (N, 2) for places from -1 to 1."""
    pixels = (np.clip(np.nan_to_num(places), -2, 2) + 1) * SIDE / 2
    return np.ascontiguousarray(pixels, np.int32)

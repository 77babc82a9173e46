"""Clicks as RViz, rqt_image_view, Foxglove and programs send them, turned into points."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import Point as PointMessage
from geometry_msgs.msg import PointStamped

from configwm_core.errors import InputError
from configwm_core.goals.clause import Point
from configwm_core.settings import validate
from configwm_ros.nodes.planner.goal_point import Click
from configwm_ros.nodes.planner.pilot import Pilot
from configwm_ros.wiring.messages import NEWEST
from configwm_ros.wiring.node import Node


class Clicks:
    def __init__(self, node: Node[Any], pilot: Pilot, on_click: Callable[[Click], None]) -> None:
        self._cameras, self._state, self._views, self._on_click = pilot.cameras, pilot.state, pilot.views, on_click
        view = node.resolve_topic_name("view")  # rqt_image_view names its topic after the picture's, even if remapped
        node.create_subscription(PointStamped, "goal_point", partial(self._take, self._in_frame), NEWEST)
        node.create_subscription(PointMessage, f"{view}_mouse_left", partial(self._take, self._in_view), NEWEST)
        node.create_subscription(PointStamped, "view_click", lambda it: self._take(self._in_view, it.point), NEWEST)

    def _take(self, read: Callable[[Any], Point], message: Any) -> None:
        try:
            click = Click(read(message))
        except InputError as error:
            click = Click(None, str(error))
        self._on_click(click)

    def _in_view(self, point: PointMessage) -> Point:
        x, y, _ = _finite(point)
        first = self._cameras.first
        return Point(pixel=self._views.to_camera((x, y), self._size(first)), camera=first)

    def _in_frame(self, message: PointStamped) -> Point:
        """A camera goes by the frame_id of its images, and by its name in the robot file."""
        frame, (x, y, z) = message.header.frame_id.lstrip("/"), _finite(message.point)
        base = self._state.base_frame
        ids = {name: it.message.header.frame_id.lstrip("/") for name, it in self._cameras.frames().items()}
        cameras = [frame] if frame in self._cameras.feeds else [name for name in ids if ids[name] == frame]
        is_base = bool(base) and frame == base
        if len(cameras) + is_base > 1:
            raise InputError(f"the frame '{frame[:80]}' is ambiguous: give each camera a frame_id of its own")
        if is_base:
            return validate(Point, {"position": (x, y, z)}, "it is too far away")
        if cameras:
            return self._in_camera(cameras[0], x, y, z)
        known = " or ".join(f"'{ids.get(name) or name}'" for name in self._cameras.feeds)
        metres = f", or metres in '{base}'" if base else ""
        raise InputError(f"it is in the frame '{frame[:80]}': give pixels in {known}{metres}")

    def _in_camera(self, camera: str, x: float, y: float, z: float) -> Point:
        width, height = self._size(camera)
        if z:
            raise InputError(f"a point in a camera's frame is a pixel, so its z must be 0 and not {z:g}")
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"the pixel ({x:g}, {y:g}) is outside the camera's picture of {width}x{height}")
        return Point(pixel=(x, y), camera=camera)

    def _size(self, camera: str) -> tuple[int, int]:
        if camera not in self._cameras.sizes:
            raise InputError(f"no frame has been read from {self._cameras.feeds[camera].topic} yet")
        return self._cameras.sizes[camera]


def _finite(point: PointMessage) -> tuple[float, float, float]:
    if not all(map(math.isfinite, values := (point.x, point.y, point.z))):
        raise InputError(f"x, y and z must be finite, and not {values}")
    return values

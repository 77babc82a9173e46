"""The scene and the goal as markers. They are made only while someone looks."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from configwm_core.arrays import Array
from configwm_core.goals.terms import Goal
from configwm_core.scene import Entity, Scene
from configwm_core.trace.layout import Layout
from configwm_ros.wiring.messages import NEWEST
from configwm_ros.wiring.node import Node

TABLE_FRAME = "configwm_table"  # a pusher's model does not know where the robot's base is
PERIOD_S = 0.1
UNSCALED_M = 0.1  # the width that objects are given if the model has no scale
SEEN, UNSEEN, GOAL = 1.0, 0.5, 0.3  # opacities
GREY = (0.7, 0.7, 0.7)
COLOURS = {
    "red": (0.9, 0.08, 0.08),
    "blue": (0.0, 0.36, 1.0),
    "green": (0.1, 0.75, 0.27),
    "orange": (1.0, 0.53, 0.0),
    "purple": (0.6, 0.24, 0.92),
    "cyan": (0.09, 0.78, 0.85),
    "yellow": (1.0, 0.86, 0.14),
    "pink": (1.0, 0.41, 0.75),
    "brown": (0.55, 0.33, 0.18),
    "black": (0.1, 0.1, 0.1),
    "white": (1.0, 1.0, 1.0),
}


class Markers:
    """A model that knows no table has none."""

    def __init__(self, node: Node[Any], layout: Layout | None, frame: Callable[[], str]) -> None:
        self.scene, self.goal = Scene({}), Goal(())
        self._layout, self._frame = layout, frame
        self._publisher = node.create_publisher(MarkerArray, "objects", NEWEST)
        node.every(PERIOD_S, self._publish)

    @property
    def wanted(self) -> bool:
        return bool(self._layout and self._publisher.get_subscription_count())

    def _publish(self) -> None:
        if self._layout and self.wanted:
            self._publisher.publish(marker_array(self.scene, self.goal, self._layout, self._frame()))


def marker_array(scene: Scene, goal: Goal, layout: Layout, frame: str) -> MarkerArray:
    """Each array replaces the one before. The zero stamp lets a viewer use its newest transform."""
    scale = layout.metres or UNSCALED_M / max((it.width for it in scene.objects.values()), default=1.0)
    markers = [Marker(action=Marker.DELETEALL)]
    for name, entity in scene.objects.items():
        drawn = {
            "objects": _body(entity, layout, scale, SEEN if entity.seen or entity.held else UNSEEN),
            "names": _label(entity, scale),
        }
        if term := goal.places.get(name):
            drawn["goals"] = _body(term.moved(entity), layout, scale, GOAL)
            if term.error(scene) >= 1:
                drawn["moves"] = _arrow(entity, term.pose, scale)
        for namespace, marker in drawn.items():
            marker.ns, marker.id = namespace, list(layout.outlines).index(name)
            markers.append(marker)
    for marker in markers:
        marker.header.frame_id = frame
    return MarkerArray(markers=markers)


def _body(entity: Entity, layout: Layout, scale: float, opacity: float) -> Marker:
    """An arm's model knows an object's size, and a pusher's its outline."""
    marker = Marker(color=_colour(entity.name, opacity), text=entity.name)
    marker.pose.position = _point(entity.pose * scale)
    marker.pose.orientation.z, marker.pose.orientation.w = math.sin(entity.yaw / 2), math.cos(entity.yaw / 2)
    if entity.height:
        marker.type = Marker.CYLINDER if entity.name in layout.fixed else Marker.CUBE
        marker.scale.x, marker.scale.y, marker.scale.z = entity.width, entity.width, entity.height
    else:
        corners = layout.outline(entity.name, np.zeros(3), 0) * scale
        marker.type, marker.points = Marker.LINE_STRIP, [_point(corner) for corner in (*corners, corners[0])]
        marker.scale.x = 0.05 * entity.width * scale
    return marker


def _label(entity: Entity, scale: float) -> Marker:
    marker = Marker(type=Marker.TEXT_VIEW_FACING, color=_colour("white", SEEN), text=entity.name)
    marker.scale.z = min(0.4 * entity.width * scale, 0.015)
    marker.pose.position = _point(np.array([*entity.pose[:2], entity.top]) * scale + [0, 0, marker.scale.z])
    return marker


def _arrow(entity: Entity, place: Array, scale: float) -> Marker:
    marker = Marker(type=Marker.ARROW, color=_colour(entity.name, UNSEEN))
    marker.points = [_point(entity.pose * scale), _point(place * scale)]
    marker.scale.x, marker.scale.y, marker.scale.z = (share * entity.width * scale for share in (0.06, 0.18, 0.25))
    return marker


def _colour(name: str, opacity: float) -> ColorRGBA:
    red, green, blue = next((COLOURS[word] for word in name.lower().split() if word in COLOURS), GREY)
    return ColorRGBA(r=red, g=green, b=blue, a=opacity)


def _point(place: Array) -> Point:
    x, y, z = map(float, place)
    return Point(x=x, y=y, z=z)

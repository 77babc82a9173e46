"""A scene in real time behind two ROS topics, a camera and a Twist. Nothing else about it is published."""

import array
import time
from collections import deque
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from scene import DELAY_S, FRAME_S, JITTER_S, Scene
from sensor_msgs.msg import CompressedImage

TIMEOUT_S = 0.5


class Hardware:
    def __init__(self, node: Any, scene: Scene) -> None:
        self._node, self._scene = node, scene
        self._camera = node.create_publisher(CompressedImage, "/camera/image_raw/compressed", 5)
        node.create_subscription(Twist, "/cmd_vel", self._obey, 5)
        self._timer = node.create_timer(FRAME_S, self._tick)
        self._velocity, self._commanded = np.zeros(2), 0.0
        self._now = self._next_frame = time.monotonic()
        self._on_the_way: deque[tuple[float, CompressedImage]] = deque()
        self.places: dict[float, dict[str, list[float]]] = {}  # of the bodies in each frame, by its stamp

    def _advance(self) -> None:
        before, self._now = self._now, time.monotonic()
        self._scene.advance(self._velocity * (before < self._commanded + TIMEOUT_S), self._now - before)

    def _obey(self, twist: Twist) -> None:
        self._advance()
        self._velocity, self._commanded = np.array([twist.linear.x, twist.linear.y]), self._now

    def _tick(self) -> None:
        while self._on_the_way and self._on_the_way[0][0] <= time.monotonic():
            self._camera.publish(self._on_the_way.popleft()[1])
        if time.monotonic() >= self._next_frame:
            self._advance()
            frame = CompressedImage(format="rgb8; jpeg compressed bgr8")
            taken = self._node.get_clock().now()
            frame.header.stamp = taken.to_msg()
            frame.data = array.array("B", self._scene.photograph())
            self._on_the_way.append((self._now + DELAY_S, frame))
            self._next_frame = max(self._next_frame + FRAME_S + np.random.default_rng().normal(0, JITTER_S), self._now)
            self.places[taken.nanoseconds / 1e9] = {
                name: self._scene.pixel(name).tolist() for name in self._scene.bodies
            }
        due = min(self._next_frame, self._on_the_way[0][0] if self._on_the_way else np.inf)
        self._timer.timer_period_ns = max(100_000, int(1e9 * (due - time.monotonic())))
        self._timer.reset()

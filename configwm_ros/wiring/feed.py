"""A camera subscription that fits whatever the driver publishes, and says why when nothing comes."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as ImageMessage

from configwm_core.robot.description import Camera
from configwm_core.robot.stamps import FrameAge
from configwm_ros.wiring.node import Node

IMAGE_TYPES = {"sensor_msgs/msg/Image": ImageMessage, "sensor_msgs/msg/CompressedImage": CompressedImage}
SILENT_S = 1.0


@dataclass(frozen=True)
class Frame:
    message: Any  # not yet decoded
    arrived: float  # by time.monotonic()
    captured: float


class CameraFeed:
    def __init__(self, node: Node[Any], camera: Camera, on_frame: Callable[[Frame], None], depth: int = 1) -> None:
        self._node, self._camera, self._on_frame, self._depth = node, camera, on_frame, depth
        self.topic = node.resolve_topic_name(camera.topic)
        self._arrivals: deque[float] = deque(maxlen=30)
        self._subscription: Any = None
        self._matched: tuple[str, bool] | None = None
        self._drivers: set[bytes] = set()
        self._age = FrameAge(camera)
        node.every(0.1, self._match)

    @property
    def rate_hz(self) -> float:
        return (len(self._arrivals) - 1) / (time.monotonic() - self._arrivals[0]) if self._arrivals else 0.0

    def problem(self, patience_s: float = 0.0) -> str:
        """Why no frames are coming, if none has come for a second, or for `patience_s` if that is longer."""
        if self._arrivals and time.monotonic() - self._arrivals[-1] < max(SILENT_S, patience_s):
            return ""
        own = self._node.get_namespace() + "/"
        topics = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if IMAGE_TYPES.keys() & types and not name.startswith(own) and self._node.count_publishers(name)
        ]
        seen = ", ".join(topics[:20]) or "none"
        return f"no camera frames on {self.topic}: {self._why_silent()} (image topics: {seen})"

    def _why_silent(self) -> str:
        publishers = self._node.get_publishers_info_by_topic(self._camera.topic)
        if not publishers:
            return "nothing publishes it"
        if not (cameras := _cameras(publishers)):
            return f"it carries {publishers[0].topic_type}, not images"
        if self._camera.reliability == "reliable" and not _all_reliable(cameras):
            return "it is best effort, so set the camera's 'reliability' to auto"
        return f"its publisher {cameras[0].node_name} is silent, or the frames are too large for the DDS settings"

    def _match(self) -> None:
        """Reliable where every publisher is: best effort always connects, but loses large frames."""
        if not (cameras := _cameras(self._node.get_publishers_info_by_topic(self._camera.topic))):
            return
        drivers = {bytes(info.endpoint_gid) for info in cameras}
        if drivers - self._drivers:  # the offset of a driver's stamps is new at each start
            self._age = FrameAge(self._camera)
        self._drivers = drivers
        kind, wish = cameras[-1].topic_type, self._camera.reliability
        reliable = _all_reliable(cameras) if wish == "auto" else wish == "reliable"
        if (kind, reliable) != self._matched:
            if self._subscription:
                self._node.destroy_subscription(self._subscription)
            policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            qos = QoSProfile(depth=self._depth, reliability=policy)
            self._subscription = self._node.create_subscription(IMAGE_TYPES[kind], self._camera.topic, self._take, qos)
            self._matched = kind, reliable

    def _take(self, message: Any) -> None:
        now, stamp = time.monotonic(), message.header.stamp
        received_s = self._node.get_clock().now().nanoseconds * 1e-9
        age_s = self._age.on_arrival(received_s, stamp.sec * 10**9 + stamp.nanosec)
        if self._camera.encoding and isinstance(message, ImageMessage):
            message.encoding = self._camera.encoding
        self._arrivals.append(now)
        self._on_frame(Frame(message, now, now - age_s))


def _cameras(publishers: list[Any]) -> list[Any]:
    return [info for info in publishers if info.topic_type in IMAGE_TYPES]


def _all_reliable(publishers: list[Any]) -> bool:
    return all(info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in publishers)

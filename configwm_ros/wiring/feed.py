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
from configwm_ros.wiring.messages import age_s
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
        node.every(0.2, self._match)

    @property
    def rate_hz(self) -> float:
        return (len(self._arrivals) - 1) / (time.monotonic() - self._arrivals[0]) if self._arrivals else 0.0

    def problem(self) -> str:
        """Why no frames are coming, if none are."""
        if self._arrivals and time.monotonic() - self._arrivals[-1] < SILENT_S:
            return ""
        publishers = self._node.get_publishers_info_by_topic(self._camera.topic)
        if not publishers:
            why = "nothing publishes it"
        elif not (cameras := [info for info in publishers if info.topic_type in IMAGE_TYPES]):
            why = f"it carries {publishers[0].topic_type}, not images"
        elif self._camera.reliability == "reliable" and not _all_reliable(cameras):
            why = "it is best effort, so set the camera's 'reliability' to auto"
        else:
            why = f"its publisher {cameras[0].node_name} is silent, or the frames are too large for the DDS settings"
        own = self._node.get_namespace() + "/"
        topics = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if IMAGE_TYPES.keys() & types and not name.startswith(own) and self._node.count_publishers(name)
        ]
        return f"no camera frames on {self.topic}: {why} (image topics: {', '.join(topics[:20]) or 'none'})"

    def _match(self) -> None:
        """Reliable where every publisher is: best effort always connects, but loses large frames."""
        publishers = self._node.get_publishers_info_by_topic(self._camera.topic)
        cameras = [info for info in publishers if info.topic_type in IMAGE_TYPES]
        if not cameras:
            return
        wish = self._camera.reliability
        kind, reliable = cameras[-1].topic_type, _all_reliable(cameras) if wish == "auto" else wish == "reliable"
        if (kind, reliable) != self._matched:
            if self._subscription:
                self._node.destroy_subscription(self._subscription)
            policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            qos = QoSProfile(depth=self._depth, reliability=policy)
            self._subscription = self._node.create_subscription(IMAGE_TYPES[kind], self._camera.topic, self._take, qos)
            self._matched = kind, reliable

    def _take(self, message: Any) -> None:
        now, stamped = time.monotonic(), age_s(self._node, message.header.stamp) if self._camera.use_stamps else 0.0
        if self._camera.encoding and isinstance(message, ImageMessage):
            message.encoding = self._camera.encoding
        self._arrivals.append(now)
        self._on_frame(Frame(message, now, now - max(stamped, self._camera.delay_s)))


def _all_reliable(publishers: list[Any]) -> bool:
    return all(info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in publishers)

"""Writing one episode as an MCAP file, on a thread of its own so that a slow disk delays nothing."""

import json
import os
import queue
import re
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from mcap.writer import CompressionType, Writer
from rosbags.typesys import Stores, get_typestore

from configwm_core.errors import InputError
from configwm_core.robot.description import Camera, Robot
from configwm_core.settings import Settings, validate

FORMAT_VERSION = 2
METADATA, TASK_TOPIC = "configwm", "/task_query"
RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
STRING = "std_msgs/msg/String"
JOINT_STATE, POSE = "sensor_msgs/msg/JointState", "geometry_msgs/msg/PoseStamped"
SYNC_S = 0.25
MAX_WAITING_FRAMES, MAX_WAITING = 10, 2000  # frames of each camera, and messages in all


@cache
def type_store() -> Any:
    """The standard messages. Those used here are the same in every distribution."""
    return get_typestore(Stores.ROS2_HUMBLE)


@cache
def definition(kind: str) -> bytes:
    return str(type_store().generate_msgdef(kind, ros_version=2)[0]).encode()


def absolute(topic: str) -> str:
    return topic if topic.startswith("/") else f"/configwm/{topic}"


def stored_topic(camera: Camera) -> str:
    return absolute(camera.topic).removesuffix("/compressed") + "/compressed"


def check_room(folder: Path, min_free_mb: float) -> None:
    if shutil.disk_usage(folder).free < min_free_mb * 1e6:
        raise OSError(f"less than {min_free_mb:g} MB is free in {folder}")


def needed_joints(robot: Robot) -> tuple[str, ...]:
    """The joints that a recording must hold: an arm's model reads them, and a gripper's action cannot be overheard."""
    return robot.joints if robot.arm or any(command.is_action for command in robot.commands) else ()


class About(Settings):
    """What a recording says of itself, so that it imports with no robot file."""

    format_version: int = FORMAT_VERSION
    task: str = ""
    robot: Robot

    @classmethod
    def read(cls, stored: dict[str, str], path: Path) -> "About":
        if (found := stored.get("format_version")) not in [str(n + 1) for n in range(FORMAT_VERSION)]:
            raise InputError(
                f"{path} has format version {found} and this release reads up to {FORMAT_VERSION}: upgrade it"
            )
        try:
            robot = json.loads(stored["robot"])
        except (KeyError, ValueError):
            raise InputError(f"the robot file that is stored in {path} is damaged") from None
        return validate(cls, stored | {"robot": robot}, path)

    def stored(self) -> dict[str, str]:
        return {"format_version": str(self.format_version), "task": self.task, "robot": self.robot.model_dump_json()}


class McapFile:
    """Messages in the `ros2` profile, each type with its definition."""

    def __init__(self, file: BinaryIO, library: str = "configwm") -> None:
        self._writer = Writer(file, compression=CompressionType.NONE)
        self._writer.start("ros2", library)
        self._channels: dict[tuple[str, str], int] = {}

    def add_metadata(self, name: str, values: dict[str, str]) -> None:
        self._writer.add_metadata(name, values)

    def attach(self, name: str, media_type: str, data: bytes) -> None:
        self._writer.add_attachment(0, 0, name, media_type, data)

    def add(self, topic: str, kind: str, received_ns: int, data: bytes) -> None:
        if (topic, kind) not in self._channels:
            schema = self._writer.register_schema(kind, "ros2msg", definition(kind))
            self._channels[topic, kind] = self._writer.register_channel(
                topic, "cdr", schema, {"offered_qos_profiles": ""}
            )
        self._writer.add_message(self._channels[topic, kind], received_ns, data, received_ns)

    def flush(self) -> None:
        self._writer.flush()

    def finish(self, dropped: int) -> None:
        self._writer.add_metadata(f"{METADATA}_end", {"dropped": str(dropped)})
        self._writer.finish()


class Recording:
    """The next episode in `folder`. All but the last `SYNC_S` of it is on the disk at any time."""

    def __init__(self, folder: Path, about: About, min_free_mb: float) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        taken = [int(match[1]) for path in folder.iterdir() if (match := re.match(r"episode_(\d+)", path.name))]
        self.path = folder / f"episode_{max(taken, default=-1) + 1:06d}.mcap"
        self.written: Counter[str] = Counter()
        self.overflowed = self.undecodable = 0
        self.reason = self.failure = ""  # why a frame was last undecodable; why writing has ended
        self._min_free_mb = min_free_mb
        check_room(folder, min_free_mb)
        self._file = self.path.open("xb")
        self._writer = McapFile(self._file)
        self._writer.add_metadata(METADATA, about.stored())
        self._frame_slots = threading.Semaphore(MAX_WAITING_FRAMES * len(about.robot.cameras))
        self._waiting: queue.Queue[Any] = queue.Queue()
        self._thread = threading.Thread(target=self._work)
        self._thread.start()

    def add(self, topic: str, kind: str, received_ns: int, serialise: Callable[[], bytes]) -> None:
        """Never waits: what the disk cannot keep up with is counted, and frames go first."""
        if self._waiting.qsize() < MAX_WAITING and (kind != COMPRESSED or self._frame_slots.acquire(blocking=False)):
            self._waiting.put((topic, kind, received_ns, serialise))
        else:
            self.overflowed += 1

    def finish(self) -> None:
        self._waiting.put(None)
        self._thread.join()

    def _work(self) -> None:
        try:
            with self._file:
                due = 0.0
                while (item := self._next()) is not None:
                    if item:
                        self._write(*item)
                    if time.monotonic() > due:
                        self._sync()
                        check_room(self.path.parent, self._min_free_mb)
                        due = time.monotonic() + SYNC_S
                self._writer.finish(self.overflowed + self.undecodable)
                self._file.flush()
                os.fsync(self._file.fileno())
        except OSError as error:
            self.failure = str(error)

    def _next(self) -> Any:
        try:
            return self._waiting.get(timeout=SYNC_S)
        except queue.Empty:
            return ()

    def _write(self, topic: str, kind: str, received_ns: int, serialise: Callable[[], bytes]) -> None:
        if kind == COMPRESSED:
            self._frame_slots.release()
        try:
            data = serialise()
        except InputError as error:
            self.undecodable, self.reason = self.undecodable + 1, str(error)
            return
        self._writer.add(topic, kind, received_ns, data)
        self.written[topic] += 1

    def _sync(self) -> None:
        self._writer.flush()
        os.fsync(self._file.fileno())

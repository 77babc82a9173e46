"""A rosbag2 recording, with no ROS. A first pass finds everything but the pictures, which later ones decode."""

import struct
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from math import inf
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.serde import SerdeError

from configwm_core.arrays import Array, Image
from configwm_core.data.recording import (
    COMPRESSED,
    JOINT_STATE,
    METADATA,
    POSE,
    RAW,
    STRING,
    TASK_TOPIC,
    About,
    type_store,
)
from configwm_core.data.sources.storage import Message, Storage
from configwm_core.data.sources.take import Damaged, Video
from configwm_core.errors import InputError
from configwm_core.robot.camera import decode, lost_colour
from configwm_core.robot.commands import MESSAGE_TYPES
from configwm_core.robot.description import Camera
from configwm_core.robot.stamps import capture_times

STAMP_END = 12  # bytes: CDR's own header, whose second byte gives the byte order, then a message's stamp
POSE_FIELDS = attrgetter(*(f"position.{axis}" for axis in "xyz"), *(f"orientation.{axis}" for axis in "xyzw"))


@dataclass
class Series:
    """Stamped messages, packed, since an hour of joint states has millions."""

    received: "array[float]" = field(default_factory=lambda: array("d"))  # seconds
    stamps_ns: "array[int]" = field(default_factory=lambda: array("q"))
    values: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, message: Message, values: Sequence[float] = ()) -> None:
        seconds, nanoseconds = struct.unpack_from("<iI" if message.data[1] else ">iI", message.data, 4)
        self.received.append(message.received)
        self.stamps_ns.append((seconds + message.shift_s) * 10**9 + nanoseconds)
        self.values.extend(values)

    def extend(self, later: "Series") -> None:
        self.received += later.received
        self.stamps_ns += later.stamps_ns
        self.values += later.values

    def rows(self) -> Array:
        return np.array(self.values).reshape(len(self.received), -1)


class Bag:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise Damaged(path, "it is missing")
        storage = Storage(path)
        self.path, self.task, self._storages = path, "", [storage]
        self.topics: set[str] = set()
        self.count = self.broken = 0  # of its messages
        self.start, self.end, self.was_reset = inf, -inf, False
        self.cameras: dict[str, Series] = defaultdict(Series)
        self.commands: dict[str, list[Message]] = defaultdict(list)
        self.joint_states: dict[tuple[str, tuple[str, ...]], Series] = defaultdict(Series)  # by topic and joints
        self.poses: dict[str, Series] = defaultdict(Series)
        self.descriptions: dict[str, str] = {}  # the URDF on each topic that has one
        self.greyed: set[str] = set()  # compressed topics of colour cameras that have lost their colour
        for message in storage:
            self.count += 1
            self.topics.add(message.topic)
            self.start, self.end = min(self.start, message.received), max(self.end, message.received)
            self.was_reset = bool(message.shift_s)
            try:
                self._add(message)
            except InputError:  # it leaves a gap
                self.broken += 1
        self.is_damaged = storage.damaged
        self.dropped = storage.metadata.get(f"{METADATA}_end", {}).get("dropped", "0").lstrip("0")
        stored = storage.metadata.get(METADATA)
        try:
            self.about = About.read(stored, path) if stored else None
        except InputError as error:
            raise Damaged(path, str(error).replace(str(path), "it")) from None
        if not self.count:
            raise Damaged(path, "it is damaged, or is not a bag" if self.is_damaged else "it holds no messages")

    def video(self, topic: str, camera: Camera) -> Video:
        series = self.cameras[topic]
        times = capture_times(np.array(series.received), np.array(series.stamps_ns), camera)
        checksums = np.array(series.values).astype(np.uint64)
        keys = (checksums << np.uint64(32)) ^ np.array(series.received).view(np.uint64)
        return Video(times, keys, partial(self._frames, topic, camera.encoding))

    def extend(self, later: "Bag") -> None:
        """Take in the next file of the same recording."""
        for name in ("cameras", "commands", "joint_states", "poses"):
            for key, messages in getattr(later, name).items():
                getattr(self, name)[key].extend(messages)
        self._storages += later._storages
        self.descriptions = later.descriptions | self.descriptions
        self.greyed |= later.greyed
        self.topics |= later.topics
        self.task = self.task or later.task
        self.count += later.count
        self.is_damaged |= later.is_damaged
        self.end = later.end

    def _add(self, message: Message) -> None:
        if message.type in (RAW, COMPRESSED):
            if len(message.data) < STAMP_END:
                raise InputError(f"a message on {message.topic} has no stamp")
            is_first = message.topic not in self.cameras
            self.cameras[message.topic].add(message, [zlib.crc32(message.data)])
            if is_first and message.type == COMPRESSED and lost_colour(parse(message).format):
                self.greyed.add(message.topic)
        elif message.type in MESSAGE_TYPES.values():
            self.commands[message.topic].append(message)
        elif message.type == JOINT_STATE:
            state = parse(message)
            if names := tuple(state.name[: len(state.position)]):
                self.joint_states[message.topic, names].add(message, state.position[: len(names)].tolist())
        elif message.type == POSE:
            pose = POSE_FIELDS(parse(message).pose)
            self.poses[message.topic].add(message, pose)
        elif message.type == STRING and message.topic == TASK_TOPIC:
            self.task = self.task or parse(message).data
        elif message.type == STRING and b"<robot" in message.data:
            self.descriptions[message.topic] = parse(message).data

    def _frames(self, topic: str, encoding: str | None, indices: Sequence[int]) -> Iterator[Image | InputError]:
        wanted = set(indices)
        messages = (m for m in chain(*self._storages) if m.topic == topic and len(m.data) >= STAMP_END)
        for index, message in enumerate(islice(messages, max(wanted, default=-1) + 1)):
            if index in wanted:
                try:
                    image = parse(message)
                    if encoding and message.type == RAW:
                        image.encoding = encoding
                    yield decode(image)
                except InputError as error:
                    yield error


def parse(message: Message) -> Any:
    try:
        return type_store().deserialize_cdr(message.data, message.type)
    except (SerdeError, struct.error, ValueError, AssertionError, IndexError):
        raise InputError(f"a message on {message.topic} is not a whole {message.type}") from None

"""Our recordings and any other rosbag2, with no ROS. A first pass finds times and commands, a second the frames."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.serde import SerdeError

from configwm_core.actions import Channel
from configwm_core.arrays import Array, Image
from configwm_core.data.recording import COMPRESSED, METADATA, RAW, TASK_TOPIC, About, absolute, type_store
from configwm_core.data.sources.storage import Message, Storage
from configwm_core.data.sources.take import ImportSettings, Take, choose, spec_of
from configwm_core.errors import InputError
from configwm_core.progress import progress
from configwm_core.robot.camera import decode
from configwm_core.robot.commands import MESSAGE_TYPES, CommandLog, read_command
from configwm_core.robot.description import Camera, Robot
from configwm_core.settings import validate

BASE_TIMEOUT_S = 0.5  # diff_drive_controller's default
MAX_STAMP_AGE_S = 2.0
STAMP_END = 12  # bytes: CDR's own header, whose second byte gives the byte order, then an image's stamp
TWIST = [f"{vector}.{axis}" for vector in ("linear", "angular") for axis in "xyz"]


class Bag:
    """Everything in a file but its pictures."""

    def __init__(self, path: Path) -> None:
        self.storage, self.task = Storage(path), ""
        self.cameras: dict[str, list[tuple[float, float]]] = defaultdict(list)  # receive time and stamp
        self.commands: dict[str, list[Message]] = defaultdict(list)
        for message in self.storage:
            if message.type in (RAW, COMPRESSED) and len(message.data) >= STAMP_END:
                seconds, nanoseconds = struct.unpack_from("<iI" if message.data[1] else ">iI", message.data, 4)
                self.cameras[message.topic].append((message.received, seconds + nanoseconds * 1e-9))
            elif message.type in MESSAGE_TYPES.values():
                self.commands[message.topic].append(message)
            elif (message.topic, message.type) == (TASK_TOPIC, "std_msgs/msg/String"):
                self.task = self.task or _parse(message).data
        stored = self.storage.metadata.get(METADATA)
        self.about = About.read(stored, path) if stored else None

    def take(self, robot: Robot, camera: str) -> Take:
        name, topics = self.storage.path.name, [absolute(command.obeyed) for command in robot.commands]
        if missing := [topic for topic in (camera, *topics) if topic not in self.cameras | self.commands]:
            note = f"left out: it has no messages on {missing[0]}"
            return Take(name, robot.action, np.zeros(0), np.zeros(0), lambda _: iter(()), note=note)
        times = _capture_times(self.cameras[camera], robot.camera)
        frames = partial(self._frames, camera, robot.camera.encoding)
        task = self.about.task if self.about else self.task
        note = "it was cut short, and is read as far as it goes" if self.storage.damaged else ""
        return Take(name, robot.action, times, self._actions(robot, topics, times), frames, task, note)

    def _actions(self, robot: Robot, topics: list[str], times: Array) -> Array:
        """The mean action from each frame to the next, by replaying the commands as the planner would log them."""
        events, known_from = [], -np.inf
        for index, (command, topic) in enumerate(zip(robot.commands, topics, strict=True)):
            messages = self.commands[topic]
            if (kind := messages[0].type.rpartition("/")[2]) != command.type:
                raise InputError(f"{topic} in {self.storage.path} carries {kind}, but the robot has {command.type}")
            events += [(message.received, index, read_command(command, _parse(message))) for message in messages]
            # Before the first message, the robot may have been obeying one that was sent before the recording began.
            lapses = command.driver_timeout_s and not any(axis.is_held for axis in command.channels)
            lapsed = times[0] + (command.driver_timeout_s or 0) if lapses else np.inf
            known_from = max(known_from, min(messages[0].received, lapsed))
        events.sort(key=lambda event: event[0])
        events.reverse()  # taken from the end; of two that share a time, the later message must win
        log, actions = CommandLog(robot), np.full((len(times) - 1, robot.action.size), np.nan)
        for frame in np.argsort(times[1:]):
            while events and events[-1][0] < times[frame + 1]:
                at, index, values = events.pop()
                log.add(index, values, at)
            if times[frame] >= known_from - 0.1 * robot.step_s:
                actions[frame] = log.mean(times[frame], times[frame + 1])
        return actions

    def _frames(self, topic: str, encoding: str | None, indices: Sequence[int]) -> Iterator[Image | InputError]:
        wanted = set(indices)
        for index, message in enumerate(m for m in self.storage if m.topic == topic and len(m.data) >= STAMP_END):
            if index in wanted:
                try:
                    image = _parse(message)
                    if encoding and message.type == RAW:
                        image.encoding = encoding
                    yield decode(image)
                except InputError as error:
                    yield error


def read_bags(paths: Sequence[Path], settings: ImportSettings) -> list[Take]:
    bags = [Bag(path) for path in progress(paths, "reading")]
    source = paths[0] if len(paths) == 1 else paths[0].parent
    if not any(bag.cameras for bag in bags):
        raise InputError(f"{source} holds no camera images: it is empty, damaged or not a bag")
    foreign = [bag for bag in bags if not bag.about and bag.cameras]
    guess = _guess_robot(foreign, settings, source) if foreign and not settings.robot else None
    stored = next((bag.about.robot for bag in bags if bag.about), None)
    takes = []
    for bag in bags:
        robot = settings.robot or (bag.about.robot if bag.about else guess or stored)
        assert robot is not None
        robot = robot.model_copy(update={"step_s": settings.step_s or robot.step_s})
        topic = absolute(settings.camera or robot.camera.topic)
        names = (topic, f"{topic}/compressed")
        if not any(name in other.cameras for other in bags for name in names):
            choose("camera", topic, {name for other in bags for name in other.cameras}, source)
        takes.append(bag.take(robot, next((name for name in names if name in bag.cameras), topic)))
    return takes


def _parse(message: Message) -> Any:
    try:
        return type_store().deserialize_cdr(message.data, message.type)
    except (SerdeError, struct.error, ValueError, AssertionError, IndexError):
        raise InputError(f"a message on {message.topic} is not a whole {message.type}") from None


def _capture_times(arrivals: Sequence[tuple[float, float]], camera: Camera) -> Array:
    """Stamps where they are believable. Other frames are taken to be as old on arrival as those usually are."""
    received, stamps = np.transpose(arrivals)
    ages = received - stamps
    sane = (ages > -0.01) & (ages < MAX_STAMP_AGE_S) & (stamps > 0) & camera.use_stamps
    ages = np.where(sane, ages, np.median(ages[sane])) if sane.mean() > 0.5 else 0
    return received - np.maximum(ages, camera.delay_s)


def _guess_robot(bags: Sequence[Bag], settings: ImportSettings, source: Path) -> Robot:
    """The only colour camera and the only Twist, with a channel for each of its fields that is ever used."""
    seen = {topic for bag in bags for topic in bag.cameras}
    colour = {topic for topic in seen if "depth" not in topic.lower() and f"{topic}/compressed" not in seen}
    camera = choose("camera", settings.camera, seen if settings.camera else colour, source)
    twists = {topic: log[0].type for bag in bags for topic, log in bag.commands.items() if "Twist" in log[0].type}
    if not twists:
        raise InputError(f"{source} has no Twist commands: describe the robot's commands in a file, --robot YAML")
    topic = choose("command", settings.command, twists, source)
    messages = (_parse(message) for bag in bags for message in bag.commands.get(topic, ()))
    values = np.array([attrgetter(*TWIST)(getattr(message, "twist", message)) for message in messages])
    if not (used := np.flatnonzero(values.any(0))).size:
        raise InputError(f"every command on {topic} is zero: record while the robot is being driven")
    channels = [Channel(name=TWIST[i].replace(".", "_"), unit="m/s" if i < 3 else "rad/s") for i in used]
    fitted = spec_of(values[:, used], channels, 1).channels
    command = {
        "topic": topic,
        "type": twists[topic].rpartition("/")[2],
        "channels": [channel.model_dump() | {"field": TWIST[i]} for i, channel in zip(used, fitted, strict=True)],
        "driver_timeout_s": BASE_TIMEOUT_S,
    }
    return validate(Robot, {"camera": {"topic": camera}, "commands": [command]}, source)

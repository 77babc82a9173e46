"""A robot for bags that come without a robot file."""

from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

import numpy as np

from configwm_core.actions import Channel
from configwm_core.arrays import Array
from configwm_core.data.sources.bag import Bag, parse
from configwm_core.data.sources.take import ImportSettings, choose, spec_of
from configwm_core.errors import InputError
from configwm_core.robot.description import Robot
from configwm_core.settings import validate

BASE_TIMEOUT_S = 0.5  # diff_drive_controller's default
TWIST = [f"{vector}.{axis}" for vector in ("linear", "angular") for axis in "xyz"]


def guess_robot(bags: Sequence[Bag], settings: ImportSettings, source: Path) -> Robot:
    """The only colour camera and the only Twist, with a channel for each of its fields that is ever used."""
    camera = settings.camera or choose("camera", None, colour_cameras(bags), source)
    twists = {topic: log[0].type for bag in bags for topic, log in bag.commands.items() if "Twist" in log[0].type}
    if not twists:
        raise InputError(f"{source} has no Twist commands: describe the robot's commands in a file, --robot YAML")
    topic = choose("command", settings.command, twists, source)
    values = np.vstack([twist_values(bag, topic) for bag in bags])
    if not (used := np.flatnonzero(values.any(0))).size:
        raise InputError(f"every command on {topic} in {source} is zero: record while the robot is being driven")
    channels = [Channel(name=TWIST[i].replace(".", "_"), unit="m/s" if i < 3 else "rad/s") for i in used]
    fitted = spec_of(values[:, used], channels, 1).channels
    command = {
        "topic": topic,
        "type": twists[topic].rpartition("/")[2],
        "channels": [channel.model_dump() | {"field": TWIST[i]} for i, channel in zip(used, fitted, strict=True)],
        "driver_timeout_s": BASE_TIMEOUT_S,
    }
    return validate(Robot, {"camera": {"topic": camera}, "commands": [command]}, source)


def colour_cameras(bags: Sequence[Bag]) -> set[str]:
    """One topic for each colour camera: the compressed one, unless that has lost its colour."""
    seen = {topic for bag in bags for topic in bag.cameras}
    greyed = {topic for bag in bags for topic in bag.greyed}
    usable = seen - (greyed & {f"{topic}/compressed" for topic in seen})
    return {topic for topic in usable if "depth" not in topic.lower() and f"{topic}/compressed" not in usable}


def twist_values(bag: Bag, topic: str) -> Array:
    """(M, 6): the fields of each sound message on a topic of Twist or TwistStamped."""
    rows = []
    for message in bag.commands.get(topic, ()):
        with suppress(InputError, AttributeError):  # replaying them counts the others
            twist = parse(message)
            rows.append(attrgetter(*TWIST)(getattr(twist, "twist", twist)))
    values = np.array(rows).reshape(-1, len(TWIST))
    return values[np.isfinite(values).all(1)]

"""What every reader hands to the importer."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import Array, Crop, Image
from configwm_core.data.account import Account
from configwm_core.errors import InputError
from configwm_core.robot.description import Camera, Robot
from configwm_core.settings import Settings, validate

Units = Literal["degrees", "percent", "radians"]
NO_ARM = "its joint states are left out: to pick and place with an arm, import with --robot YAML into a new folder"


class Damaged(InputError):
    """One recording cannot be used, and the import goes on with the others."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}")
        self.path, self.reason = path, reason


class ImportSettings(Settings):
    """Whatever is left out comes from the robot file, or else from the data."""

    robot: Robot | None = None
    camera: str | None = None
    command: str | None = None
    step_s: float | None = Field(None, ge=0.005, le=10)
    kind: str | None = None  # of a table's actions, such as "velocity,gripper=grip"
    size: int = Field(640, ge=32, le=2048)
    crop: Crop | None = None  # of plain videos
    latency_s: float | None = Field(None, ge=0, le=10)  # the true age of a bag's quickest frame on arrival
    units: Units | None = None  # of a table's positions
    calibration: Path | None = None  # LeRobot's file, for `percent`

    @property
    def stepped_robot(self) -> Robot | None:
        """The robot file, with the step that is really used."""
        return self.robot and self.robot.model_copy(update={"step_s": self.step_s or self.robot.step_s})

    @model_validator(mode="after")
    def _consistent(self) -> "ImportSettings":
        if self.crop:
            validate(Camera, {"crop": self.crop}, "--crop")
        if self.units and not self.robot:
            raise ValueError("--units converts to the units of a robot file: give that too, --robot YAML")
        if self.units == "percent" and not self.calibration:
            raise ValueError("--units percent needs --calibration FILE, which lerobot-calibrate wrote for the follower")
        if self.calibration and self.units != "percent":
            raise ValueError("--calibration is only for --units percent: give both, or leave it out")
        if self.camera and self.robot and len(self.robot.cameras) > 1:
            raise ValueError("the robot file names several cameras: leave out --camera")
        return self


@dataclass(frozen=True)
class Video:
    """One camera's whole pictures, at its own rate."""

    times: Array  # (N,) seconds at which the frames were captured
    keys: Array  # (N,) uint64, from the source's own bytes: a copy of a frame has the same key wherever it is found
    frames: Callable[[Sequence[int]], Iterator[Image | InputError]]  # decodes those of some rising indices


@dataclass(frozen=True)
class Take:
    """One continuous recording, at the rate of its first fixed camera."""

    name: str
    spec: ActionSpec
    video: Video
    actions: Array  # (N - 1, A) the mean action between each frame and the next; nan where it is not known
    commands: Array  # (M, 2) from when until when each of its commands was in force
    task: str = ""
    robot: Robot | None = None  # if a robot file says what it is, with the step of `spec`
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)  # each camera's width and height
    views: dict[str, Video] = field(default_factory=dict)  # the robot's other cameras
    joints: Array | None = None  # (N, J) at each frame; nan where they are not known
    poses: Array | None = None  # (N, 7) likewise

    @property
    def times(self) -> Array:
        return self.video.times


def frame_keys(count: int, *contents: Array) -> Array:
    """Keys for the frames of a recording that has no clock, and is known by these arrays."""
    digest = hashlib.sha256(b"".join(content.tobytes() for content in contents)).digest()
    return np.frombuffer(digest[:8], "<u8") + np.arange(count, dtype=np.uint64)


def sizes_of(videos: dict[str, Video]) -> dict[str, tuple[int, int]]:
    """The width and height of each one's first frame that can be decoded."""
    sizes = {}
    for name, video in videos.items():
        for picture in video.frames(range(len(video.times))):
            if not isinstance(picture, InputError):
                sizes[name] = picture.shape[1], picture.shape[0]
                break
    return sizes


def matches(wanted: str, found: Collection[str]) -> list[str]:
    """That name, or else those with it as a part, as `top` is of observation.images.top and of /top/image_raw."""
    if wanted in found:
        return [wanted]
    part = re.compile(rf"(^|[./]){re.escape(wanted.strip('/'))}($|[./])")
    return [name for name in found if part.search(name)]


def choose(what: str, wanted: str | None, found: Collection[str], source: object) -> str:
    """The one that was asked for, or the only one."""
    if len(fitting := matches(wanted, found) if wanted else list(found)) == 1:
        return fitting[0]
    if not found:
        raise InputError(f"{source} has no {what} that can be read")
    problem = f"no {what} '{wanted}'" if not fitting else f"more than one {what}"
    raise InputError(f"{source} has {problem}: choose with --{what} from {', '.join(sorted(found))}")


def note_others(what: str, others: Collection[str], source: str, account: Account) -> None:
    """Name the cameras or actions of a source that were not chosen."""
    if others:
        account.note(source, f"its other {what} are left out: {', '.join(others)}")


def spec_of(actions: Array, channels: Sequence[Channel], step_s: float) -> ActionSpec:
    """`channels` with the limits that `actions` (N, A) reach. Those of a velocity or torque are even about zero."""
    fitted, known = [], actions[np.isfinite(actions).all(1)]
    for channel, low, high in zip(channels, known.min(0).tolist(), known.max(0).tolist(), strict=True):
        if not channel.is_held:
            low, high = min(low, -high), max(high, -low)
        fitted.append(channel.model_copy(update={"low": low - (low == high), "high": high + (low == high)}))
    return ActionSpec(channels=tuple(fitted), step_s=step_s)

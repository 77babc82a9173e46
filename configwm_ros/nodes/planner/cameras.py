"""The fixed cameras as one source of frames, paced by the first. No view is ever filled in."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from configwm_core.arrays import Image
from configwm_core.errors import InputError
from configwm_core.robot.camera import decode
from configwm_core.robot.commands import CommandLog
from configwm_core.robot.description import Robot
from configwm_core.robot.freeze import FreezeWatch
from configwm_ros.nodes.planner.measured_state import MeasuredState
from configwm_ros.wiring.feed import CameraFeed, Frame
from configwm_ros.wiring.node import Node

Frames = dict[str, Frame]  # by camera name, in the robot file's order
Images = dict[str, Image]
KEPT = 8  # frames of each other camera, which may be quicker than the first


class Cameras:
    def __init__(
        self, node: Node[Any], robot: Robot, obeyed: CommandLog, state: MeasuredState, on_frame: Callable[[str], None]
    ) -> None:
        cameras = robot.fixed_cameras
        self.first, *self.others = cameras
        self._max_age_s, self._max_skew_s = robot.max_age_s, robot.max_age_s / 2
        self._state, self._on_frame = state, on_frame
        self._kept = {name: deque[Frame](maxlen=1 if name == self.first else KEPT) for name in cameras}
        self._freeze = {name: FreezeWatch(robot, obeyed, camera) for name, camera in cameras.items()}
        self.sizes: dict[str, tuple[int, int]] = {}  # width and height of the frames that were last decoded
        self.feeds = {name: CameraFeed(node, camera, partial(self._take, name)) for name, camera in cameras.items()}

    @property
    def newest(self) -> Frame | None:
        """Of the first camera."""
        return self._kept[self.first][-1] if self._kept[self.first] else None

    @property
    def is_frozen(self) -> bool:
        return any(watch.is_frozen for watch in self._freeze.values())

    def frames(self) -> Frames:
        """The first camera's newest frame, and the one nearest in time of each other camera that has any."""
        if not (newest := self.newest):
            return {}
        return {
            name: min(kept, key=lambda frame: abs(frame.captured - newest.captured))
            for name, kept in self._kept.items()
            if kept
        }

    def are_usable(self, frames: Frames, since: float) -> bool:
        """Whether they show one moment after `since`, from every camera."""
        is_fresh = all(frame.captured > since for frame in frames.values())
        return len(frames) == len(self.feeds) and is_fresh and not self._skewed(frames)

    def decode(self, frames: Frames) -> Images:
        """This may run on any thread."""
        images = {}
        for name, frame in frames.items():
            try:
                images[name] = decode(frame.message)
            except InputError as error:
                raise InputError(f"camera frames on {self.feeds[name].topic} are dropped: {error}") from None
            self.sizes[name] = images[name].shape[1], images[name].shape[0]
        return images

    def problem(self) -> str:
        return next(filter(None, map(self._problem, self.feeds)), "") or self._skewed(self.frames())

    def needed_age_s(self) -> float:
        """How old the oldest frame behind a plan gets before the next frames are there."""
        if not (rate_hz := self.feeds[self.first].rate_hz) or not (newest := self.newest):
            return 0.0
        return newest.arrived - oldest(self.frames()) + 1 / rate_hz

    def _problem(self, name: str) -> str:
        feed, kept = self.feeds[name], self._kept[name]
        if silent := feed.problem(self._max_age_s):  # in lockstep, no frame comes until the plan has
            return silent
        if self._freeze[name].is_frozen:
            return f"the camera is frozen: its picture on {feed.topic} stayed the same while the robot was driven"
        if (age_s := kept[-1].arrived - kept[-1].captured) >= self._max_age_s:
            return (
                f"camera frames on {feed.topic} arrive {age_s:.2f} s old and 'max_age_s' is {self._max_age_s:g}: "
                "if their stamps are wrong, set the camera's 'use_stamps: false' and its 'delay_s'"
            )
        return ""

    def _skewed(self, frames: Frames) -> str:
        for name, frame in frames.items():
            if (skew_s := abs(frame.captured - frames[self.first].captured)) > self._max_skew_s:
                return (
                    f"the frames on {self.feeds[name].topic} and {self.feeds[self.first].topic} were taken "
                    f"{skew_s:.2f} s apart, and half of 'max_age_s' is allowed: raise that camera's rate, or the limit"
                )
        return ""

    def _take(self, name: str, frame: Frame) -> None:
        self._kept[name].append(frame)
        self._freeze[name].see(frame.message.data, frame.captured, self._state.positions())
        self._on_frame(name)


def oldest(frames: Frames) -> float:
    """When the first of them was taken."""
    return min(frame.captured for frame in frames.values())

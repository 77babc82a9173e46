"""Whether a dataset can teach a model to steer, judged before any training."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array
from configwm_core.data.arm_inspection import Following, following, hand_path, responses
from configwm_core.data.camera_motion import is_blank, is_carried
from configwm_core.data.camera_shifts import ShiftFinder
from configwm_core.data.dataset import Dataset, Timing
from configwm_core.data.pictures import Pictures
from configwm_core.data.response import Response, odd_episodes
from configwm_core.data.trails import Trails
from configwm_core.errors import InputError
from configwm_core.progress import progress
from configwm_core.robot.description import Robot

IDLE = 0.01  # of a channel's range
IDLE_HAND = 0.02  # metres a second
UNUSED = 0.02  # of a channel's range, or of the travel of the busiest channel of its kind and unit
MOVING = 0.004  # of the image in a step
FROZEN, LEAST_DRIVEN = 0.4, 20  # the share of an episode's driven steps that repeat a picture, and their least number
BINS = 10


@dataclass
class Survey:
    """Lists of arrays have one entry for each of `numbers`."""

    spec: ActionSpec
    arm: Robot | None = None  # the robot, if it has an arm
    numbers: list[int] = field(default_factory=list)  # of the episodes that could be read
    actions: list[Array] = field(default_factory=list)  # (T, A)
    speeds: list[Array] = field(default_factory=list)  # (T,) of an arm's hand
    measured: list[Array] = field(default_factory=list)  # (T, A) what an arm did, in the units of its channels
    changes: list[Array] = field(default_factory=list)  # (T,) of the picture
    repeats: list[Array] = field(default_factory=list)  # (T,) the next frame is the very same
    robot_moves: list[Array] = field(default_factory=list)  # (T,) of its mask, where there is one
    timings: list[Timing] = field(default_factory=list)
    moves: dict[str, list[Array]] = field(default_factory=dict)
    places: dict[str, list[Array]] = field(default_factory=dict)
    labelled: int = 0
    shift_finder: ShiftFinder = field(default_factory=ShiftFinder)
    carried: list[int] = field(default_factory=list)  # the episodes in which the camera moves
    blank: list[int] = field(default_factory=list)  # and those in which it shows nothing
    damaged: list[str] = field(default_factory=list)  # what is wrong with each file that could not be used

    @classmethod
    def of(cls, dataset: Dataset) -> "Survey":
        robot = dataset.header.robot
        survey = cls(dataset.header.action, robot if robot and robot.arm else None)
        for number in progress(dataset.numbers(), "inspecting"):
            try:
                survey._add_episode(dataset, number)
                survey._add_labels(dataset, number)
                survey.timings += filter(None, [dataset.timing(number)])
            except InputError as error:
                survey.damaged.append(f"episode {number}: {error}")
        if not survey.numbers:
            raise InputError("; ".join([f"{dataset.folder} holds no episodes to use", *survey.damaged[:1]]))
        return survey

    def _add_episode(self, dataset: Dataset, number: int) -> None:
        episode = dataset.episode(number)
        if len(episode.frames) < 2 or episode.actions.shape != (len(episode.frames) - 1, self.spec.size):
            raise InputError("it has no steps, or its actions do not fit its frames")
        motion = dataset.motion(number)
        if not all(np.isfinite(values).all() for values in vars(motion).values() if values is not None):
            raise InputError("its actions or joint states are not all numbers")
        pictures = Pictures.of(episode.frames, self.spec.step_s)
        if self.arm:
            path = hand_path(self.arm, motion)
            self.measured.append(responses(self.arm, motion, path))
            self.speeds.append(np.linalg.norm(np.diff(path, axis=0), axis=1) / self.spec.step_s)
        self.numbers.append(number)
        self.actions.append(episode.actions)
        self.changes.append(pictures.changes)
        self.repeats.append(pictures.repeats)
        if is_blank(keyframes := list(pictures.keyframes.values())):
            self.blank.append(number)
        elif is_carried(keyframes):
            self.carried.append(number)
        else:
            self.shift_finder.add(number, pictures.keyframes, pictures.width / keyframes[0].shape[1])

    def _add_labels(self, dataset: Dataset, number: int) -> None:
        if not dataset.is_labelled(number):
            return
        labels = dataset.labels(number)
        if len(labels.masks) != len(self.actions[-1]) + 1:
            raise InputError("its masks do not fit its frames")
        self.labelled += 1
        trails = Trails.of(labels.masks)
        moves = trails.moves
        self.robot_moves.append(moves[:, : labels.robot_parts or None].sum(1))
        for name in labels.objects:
            part = labels.channels(name)[-1]
            self.moves.setdefault(name, []).append(moves[:, part])
            self.places.setdefault(name, []).append(trails.centres[:, part])

    @property
    def is_used(self) -> Array:
        """(A,) bool. A joint that is never driven stays where it is, or only trembles."""
        actions, kinds = np.concatenate(self.actions), [(it.kind, it.unit) for it in self.spec.channels]
        travels = np.ptp(actions, axis=0)
        busiest = [travels[[other == kind for other in kinds]].max() * (kind[0] == "position") for kind in kinds]
        return travels > UNUSED * np.maximum(self.spec.high - self.spec.low, busiest)

    @property
    def drives(self) -> list[Array]:
        """The size of each command. An arm's is its hand's speed, so that slow servos do not pass for a slow camera."""
        if self.arm:
            return self.speeds
        scale = self.is_used / (self.spec.high - self.spec.low)
        rests = [self.spec.rest(np.vstack([actions[:1], actions[:-1]])) for actions in self.actions]
        return [np.linalg.norm((it - rest) * scale, axis=1) for it, rest in zip(self.actions, rests, strict=True)]

    @property
    def motions(self) -> list[Array]:
        """Of the robot's mask, if every episode has one, or else of the picture."""
        return self.robot_moves if not self.arm and self.labelled == len(self.numbers) else self.changes

    def following(self) -> dict[str, Following]:
        return following(self.arm, self.actions, self.measured) if self.arm else {}

    def figures(self) -> dict[str, Any]:
        steps, is_used = sum(map(len, self.actions)), self.is_used
        seconds = sum(np.ptp(timing.times) for timing in self.timings if len(timing.times))
        shares = (np.concatenate(self.actions) - self.spec.low) / (self.spec.high - self.spec.low)
        camera_moves = 2 * len(self.carried) >= max(1, len(self.numbers) - len(self.blank))
        return {
            "episodes": len(self.numbers),
            "frames": steps + len(self.numbers),
            "labelled": self.labelled,
            "damaged": self.damaged,
            "minutes": steps * self.spec.step_s / 60,
            "camera_hz": float(sum(len(timing.times) - 1 for timing in self.timings) / seconds) if seconds else None,
            "gaps": sum(timing.gap_s > 0 for timing in self.timings),
            "gap_s": sum(timing.gap_s for timing in self.timings),
            "camera_moves": camera_moves,
            "shifts": [] if camera_moves else [vars(shift) for shift in self.shift_finder.shifts],
            "carried": self.carried,
            "bare": self.shift_finder.is_bare,
            "blank": self.blank,
            "unused": [channel.name for channel, used in zip(self.spec.channels, is_used, strict=True) if not used],
            "coverage": {
                channel.name: float((np.histogram(values.clip(0, 1), BINS, (0, 1))[0] > len(values) / 500).mean())
                for channel, values, used in zip(self.spec.channels, shares.T, is_used, strict=True)
                if used
            },
            "moving": {name: float((np.concatenate(moves) > MOVING).mean()) for name, moves in self.moves.items()},
            "following": {name: vars(fit) for name, fit in self.following().items()},
        } | self._response_figures()

    def _response_figures(self) -> dict[str, Any]:
        drives, step_s = self.drives, self.spec.step_s
        response = Response.fit(drives, self.motions)
        driven = [drive > (IDLE_HAND if self.arm else IDLE) for drive in drives]
        delay = round(response.lag or 0)  # a late camera is not a frozen one
        repeats = [np.roll(same, -delay)[steps] for same, steps in zip(self.repeats, driven, strict=True)]
        frozen = [at for at, it in enumerate(repeats) if len(it) >= LEAST_DRIVEN and it.mean() > FROZEN]
        odd = {self.numbers[at]: lag for at, lag in odd_episodes(drives, self.motions).items() if at not in frozen}
        return {
            "idle": float(1 - np.concatenate(driven).mean()) if self.spec.channels else None,
            "repeated": float(np.concatenate(repeats).mean()) if any(map(len, repeats)) else 0.0,
            "frozen": [self.numbers[at] for at in frozen if self.numbers[at] not in self.blank],
            "explained": response.explained,
            "delay_s": None if response.lag is None else response.lag * step_s,
            "out_of_step": [{"episode": number, "late_s": lag * step_s} for number, lag in odd.items() if lag],
            "unrelated": [number for number, lag in odd.items() if not lag and number not in self.blank],
        }

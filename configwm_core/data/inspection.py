"""Whether a dataset can teach a model to steer, judged before any training."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array
from configwm_core.data.arm_inspection import Following, following, hand_path, responses
from configwm_core.data.dataset import Dataset, Timing
from configwm_core.data.trails import Trails
from configwm_core.errors import InputError
from configwm_core.pixels import shrink
from configwm_core.progress import progress
from configwm_core.robot.description import Robot

LAGS = np.arange(-3, 9)  # steps from a command to the motion that it causes
IDLE = 0.01  # of a channel's range
IDLE_HAND = 0.02  # metres a second
MOVING = 0.004  # of the image in a step
NOISE = 6  # grey levels by which a still picture may change
BINS = 10


@dataclass
class Survey:
    """One entry an episode in each list."""

    spec: ActionSpec
    arm: Robot | None = None  # the robot, if it has an arm
    actions: list[Array] = field(default_factory=list)  # (T, A), 0 to 1 between the limits
    drives: list[Array] = field(default_factory=list)  # (T,) the size of the command, or the speed of an arm's hand
    measured: list[Array] = field(default_factory=list)  # (T, A) what an arm did, in the units of its channels
    motions: list[Array] = field(default_factory=list)  # (T,) how much it, or failing that the picture, moved
    repeats: list[Array] = field(default_factory=list)  # (T,) the next frame is the very same
    timings: list[Timing] = field(default_factory=list)
    moves: dict[str, list[Array]] = field(default_factory=dict)
    places: dict[str, list[Array]] = field(default_factory=dict)
    labelled: int = 0

    @classmethod
    def of(cls, dataset: Dataset) -> "Survey":
        if not (numbers := dataset.numbers()):
            raise InputError(f"{dataset.folder} holds no episodes")
        robot = dataset.header.robot
        survey = cls(dataset.header.action, robot if robot and robot.arm else None)
        by_masks = not survey.arm and all(map(dataset.is_labelled, numbers))  # an arm has no mask
        for number in progress(numbers, "inspecting"):
            survey._add(dataset, number, by_masks)
        return survey

    def _add(self, dataset: Dataset, number: int, by_masks: bool) -> None:
        episode, span = dataset.episode(number), self.spec.high - self.spec.low
        rest = self.spec.rest(np.vstack([episode.actions[:1], episode.actions[:-1]]))
        self.actions.append((episode.actions - self.spec.low) / span)
        self.drives.append(np.linalg.norm((episode.actions - rest) / span, axis=1))
        if self.arm:
            self._add_arm(self.arm, dataset, number)
        pairs = zip(episode.frames, episode.frames[1:], strict=False)
        self.repeats.append(np.array([not cv2.norm(*pair, cv2.NORM_INF) for pair in pairs]))
        small = np.array([shrink(frame, 48) for frame in episode.frames], np.int16)
        self.motions.append(np.maximum(np.abs(np.diff(small, axis=0)) - NOISE, 0).mean((1, 2, 3)))
        if timing := dataset.timing(number):
            self.timings.append(timing)
        if dataset.is_labelled(number):
            self.labelled += 1
            labels = dataset.labels(number)
            trails = Trails.of(labels.masks)
            if by_masks:
                self.motions[-1] = trails.moves[:, : labels.robot_parts or None].sum(1)
            for name in labels.objects:
                part = labels.channels(name)[-1]
                self.moves.setdefault(name, []).append(trails.moves[:, part])
                self.places.setdefault(name, []).append(trails.centres[:, part])

    def _add_arm(self, robot: Robot, dataset: Dataset, number: int) -> None:
        """Its picture is compared with its measured motion, so that slow servos do not pass for a slow camera."""
        motion = dataset.motion(number)
        if (motion.poses if robot.arm and robot.arm.uses_pose else motion.joints) is None:
            raise InputError(f"episode {number} of {dataset.folder} has no joint states or poses: delete it")
        path = hand_path(robot, motion)
        self.measured.append(responses(robot, motion, path))
        self.drives[-1] = np.linalg.norm(np.diff(path, axis=0), axis=1) / self.spec.step_s

    def following(self) -> dict[str, Following]:
        commands = [self.spec.low + actions * (self.spec.high - self.spec.low) for actions in self.actions]
        return following(self.arm, commands, self.measured) if self.arm else {}

    def response(self) -> tuple[Array, float]:
        """Motion as a weighted sum of the commands at each of `LAGS`: the weights, and the share that it explains."""
        rows = []
        for drive, motion in zip(self.drives, self.motions, strict=True):
            steps = np.arange(LAGS[-1], len(drive) + LAGS[0])
            rows.append(np.c_[drive[steps[:, None] - LAGS], motion[steps]])
        table = np.concatenate(rows).astype(float)
        if len(table) < 5 * len(LAGS) or table.std(0).min() < 1e-6:
            return np.zeros(len(LAGS)), np.nan
        table -= table.mean(0)
        weights = np.linalg.lstsq(table[:, :-1], table[:, -1], rcond=None)[0]
        return weights, float(1 - np.var(table[:, -1] - table[:, :-1] @ weights) / np.var(table[:, -1]))

    def figures(self) -> dict[str, Any]:
        actions = np.concatenate(self.actions)
        driven = np.concatenate(self.drives) > (IDLE_HAND if self.arm else IDLE)
        seconds = sum(np.ptp(timing.times) for timing in self.timings)
        weights, explained = self.response()
        peak = np.where(abs(LAGS - LAGS[weights.argmax()]) <= 1, weights.clip(0), 0)
        lag = float(peak @ LAGS / peak.sum()) if explained > 0.15 and peak.any() else None
        repeats = np.roll(np.concatenate(self.repeats), -round(lag or 0))  # a late camera is not a frozen one
        return {
            "episodes": len(self.actions),
            "frames": len(actions) + len(self.actions),
            "labelled": self.labelled,
            "minutes": len(actions) * self.spec.step_s / 60,
            "camera_hz": float(sum(len(timing.times) - 1 for timing in self.timings) / seconds) if seconds else None,
            "gaps": sum(timing.gap_s > 0 for timing in self.timings),
            "gap_s": sum(timing.gap_s for timing in self.timings),
            "idle": float(1 - driven.mean()),
            "repeated": float(repeats[driven].mean()) if driven.any() else 0.0,
            "coverage": {
                channel.name: float((np.histogram(values.clip(0, 1), BINS, (0, 1))[0] > len(values) / 500).mean())
                for channel, values in zip(self.spec.channels, actions.T, strict=True)
            },
            "moving": {name: float((np.concatenate(moves) > MOVING).mean()) for name, moves in self.moves.items()},
            "following": {name: vars(fit) for name, fit in self.following().items()},
            "explained": None if np.isnan(explained) else explained,
            "delay_s": None if lag is None else lag * self.spec.step_s,
        }

    def plot(self, path: Path) -> None:
        figure = Figure((12, 8), layout="constrained")
        (rate, coverage), (delay, places) = figure.subplots(2, 2)
        intervals_ms = 1000 * np.concatenate([[], *(np.diff(timing.times) for timing in self.timings)])
        rate.hist(intervals_ms, 40, range=(0, max(2000 * self.spec.step_s, intervals_ms.max(initial=0))))
        rate.axvline(1000 * self.spec.step_s, color="k", linestyle=":")
        rate.set(title="Time between camera frames (dotted: one step)", xlabel="ms")
        for values in np.concatenate(self.actions).T:
            coverage.hist(values, 40, range=(-0.1, 1.1), histtype="step", log=True)
        coverage.set(title="Actions", xlabel="from the lower limit (0) to the upper (1)")
        delay.bar(LAGS * self.spec.step_s, self.response()[0], 0.8 * self.spec.step_s)
        cause = "the hand's measured motion" if self.arm else "a command"
        delay.set(title=f"Motion that follows {cause}", xlabel="seconds later", yticks=[])
        for centres in self.places.values():
            points = np.concatenate(centres)
            places.plot(*points[:: len(points) // 5000 + 1].T, ".", markersize=2)
        places.set(title="Where the labelled objects were", xlim=(0, 1), ylim=(1, 0))
        for axes, names in ((coverage, [channel.name for channel in self.spec.channels]), (places, list(self.places))):
            axes.legend([name.replace("$", r"\$") for name in names], markerscale=5, loc="lower right")
        figure.savefig(path)

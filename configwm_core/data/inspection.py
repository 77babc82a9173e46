"""Whether a dataset can teach a model to steer, judged before any training."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array
from configwm_core.data.dataset import Dataset, Timing
from configwm_core.data.trails import Trails
from configwm_core.errors import InputError
from configwm_core.pixels import shrink
from configwm_core.progress import progress

LAGS = np.arange(-3, 9)  # steps from a command to the motion that it causes
IDLE = 0.01  # of a channel's range
MOVING = 0.004  # of the image in a step
NOISE = 6  # grey levels by which a still picture may change
BINS = 10
MIN_STEPS = 3000


@dataclass
class Survey:
    """One entry an episode in each list."""

    spec: ActionSpec
    actions: list[Array] = field(default_factory=list)  # (T, A), 0 to 1 between the limits
    drives: list[Array] = field(default_factory=list)  # (T,) how hard the robot was told to move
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
        survey = cls(dataset.header.action)
        by_masks = all(map(dataset.is_labelled, numbers))
        for number in progress(numbers, "inspecting"):
            survey._add(dataset, number, by_masks)
        return survey

    def _add(self, dataset: Dataset, number: int, by_masks: bool) -> None:
        episode, span = dataset.episode(number), self.spec.high - self.spec.low
        rest = self.spec.rest(np.vstack([episode.actions[:1], episode.actions[:-1]]))
        self.actions.append((episode.actions - self.spec.low) / span)
        self.drives.append(np.linalg.norm((episode.actions - rest) / span, axis=1))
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
        actions, drives = np.concatenate(self.actions), np.concatenate(self.drives)
        driven, seconds = drives > IDLE, sum(np.ptp(timing.times) for timing in self.timings)
        weights, explained = self.response()
        peak = np.where(abs(LAGS - LAGS[weights.argmax()]) <= 1, weights.clip(0), 0)
        return {
            "episodes": len(self.actions),
            "frames": len(actions) + len(self.actions),
            "labelled": self.labelled,
            "minutes": len(actions) * self.spec.step_s / 60,
            "camera_hz": float(sum(len(timing.times) - 1 for timing in self.timings) / seconds) if seconds else None,
            "gaps": sum(timing.gap_s > 0 for timing in self.timings),
            "gap_s": sum(timing.gap_s for timing in self.timings),
            "idle": float(1 - driven.mean()),
            "repeated": float(np.concatenate(self.repeats)[driven].mean()) if driven.any() else 0.0,
            "coverage": {
                channel.name: float((np.histogram(values.clip(0, 1), BINS, (0, 1))[0] > len(values) / 500).mean())
                for channel, values in zip(self.spec.channels, actions.T, strict=True)
            },
            "moving": {name: float((np.concatenate(moves) > MOVING).mean()) for name, moves in self.moves.items()},
            "explained": None if np.isnan(explained) else explained,
            "delay_s": float(peak @ LAGS / peak.sum() * self.spec.step_s) if explained > 0.15 and peak.any() else None,
        }

    def plot(self, path: Path) -> None:
        figure = Figure((12, 8), layout="constrained")
        (rate, coverage), (delay, places) = figure.subplots(2, 2)
        rate.hist(1000 * np.concatenate([[], *(np.diff(timing.times) for timing in self.timings)]), 40)
        rate.axvline(1000 * self.spec.step_s, color="k", linestyle=":")
        rate.set(title="Time between camera frames (dotted: one step)", xlabel="ms")
        for values in np.concatenate(self.actions).T:
            coverage.hist(values, 40, (-0.1, 1.1), histtype="step", log=True)
        coverage.set(title="Actions", xlabel="from the lower limit (0) to the upper (1)")
        delay.bar(LAGS * self.spec.step_s, self.response()[0], 0.8 * self.spec.step_s)
        delay.set(title="Motion that follows a command", xlabel="seconds later", yticks=[])
        for centres in self.places.values():
            points = np.concatenate(centres)
            places.plot(*points[:: len(points) // 5000 + 1].T, ".", markersize=2)
        places.set(title="Where the labelled objects were", xlim=(0, 1), ylim=(1, 0))
        for axes, names in ((coverage, [channel.name for channel in self.spec.channels]), (places, list(self.places))):
            axes.legend([name.replace("$", r"\$") for name in names], markerscale=5, loc="lower right")
        figure.savefig(path)


def problems(found: dict[str, Any], spec: ActionSpec) -> list[str]:
    """What in `Survey.figures()` stands in the way, each with its fix."""
    steps, rate, delay = found["frames"] - found["episodes"], found["camera_hz"], found["delay_s"] or 0
    direct = all(channel.kind != "torque" for channel in spec.channels)  # a torque says little about the speed
    checks = {
        f"only {steps} steps: record at least {MIN_STEPS}, and five times that for pushing": steps < MIN_STEPS,
        f"the camera gives {rate or 0:.1f} Hz, under a frame a step: speed it up, or import with a longer --step": (
            rate and rate * spec.step_s < 0.9
        ),
        f"{found['gaps']} gaps lost {found['gap_s']:.1f} s: check the camera's cable, QoS and DDS profile": (
            found["gap_s"] > 0.05 * 60 * found["minutes"]
        ),
        f"the robot is idle {found['idle']:.0%} of the time: stop the episode when you stop driving": (
            found["idle"] > 0.5
        ),
        f"the picture stays the same in {found['repeated']:.0%} of driven steps: the camera freezes, or the robot "
        "is stuck or out of view": found["repeated"] > 0.2,
        "motion does not follow the commands: check that the camera is fixed, sees the robot and nothing else that "
        "moves much, and that the commands are those that the robot obeyed": (
            direct and found["explained"] is not None and found["explained"] < 0.05
        ),
        f"motion comes {delay:.2f} s after its command: add that to the camera's 'delay_s' in the robot file, and "
        "import again with --robot into a new folder": direct and delay > 1.25 * spec.step_s,
        f"motion comes {-delay:.2f} s before its command: the camera's stamps are early, so set its 'use_stamps' to "
        "false or lower its 'delay_s'": direct and delay < -0.5 * spec.step_s,
    }
    for channel in spec.channels:
        share = found["coverage"][channel.name]
        text = f"{channel.name} covers {share:.0%} of its range: use all speeds and both ways, or narrow its limits"
        checks[text] = share < (0.2 if channel.kind == "grip" else 0.6)
    for name, share in found["moving"].items():
        checks[f"the {name} moves in {share:.1%} of steps: move it more often"] = share < 0.05
    return [text for text, applies in checks.items() if applies]

"""Marks teach a small network. It follows the things, SAM outlines them in more frames, and it learns again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, NonNegativeInt

from configwm_core.arrays import Array
from configwm_core.data.dataset import Dataset, Labels
from configwm_core.errors import InputError
from configwm_core.learn.label.camera import CameraLabeller
from configwm_core.learn.label.cast import Cast
from configwm_core.learn.label.collage import Collages
from configwm_core.learn.label.doubts import Doubt, save_doubts, signs
from configwm_core.learn.label.keyframe import Keyframe
from configwm_core.learn.label.marks import Marks, check
from configwm_core.learn.label.outliner import Outliner
from configwm_core.learn.label.palette import Palette
from configwm_core.learn.label.pictures import contact_sheet
from configwm_core.learn.label.student import Student
from configwm_core.learn.label.tracking import Tracks
from configwm_core.progress import progress
from configwm_core.settings import Settings

SAMPLED_FRAMES = 1500  # that are followed in each camera to choose a round's keyframes, however long the dataset


class LabelSettings(Settings):
    segmenter: str = "facebook/sam2.1-hiera-tiny"
    keyframes: NonNegativeInt = 32
    steps: int = Field(1800, ge=60)
    seed: NonNegativeInt = 0


BRIEF = {"keyframes": 12, "steps": 600}


def usual_settings(dataset: Dataset, marks: Marks) -> dict[str, int]:
    """One thing in a short recording, such as a new object that is shown to the camera, takes less learning."""
    frames = sum(len(dataset.actions(number)) for number in dataset.numbers())
    return BRIEF if len(marks.parts) == 1 and frames <= SAMPLED_FRAMES else {}


@dataclass(frozen=True)
class Labelled:
    episodes: int
    doubts: list[Doubt]
    sheet: Path


def label(dataset: Dataset, marks: Marks, settings: LabelSettings, outliner: Outliner | None = None) -> Labelled:
    """Store the marks, replace the masks of every episode, and draw a contact sheet of them."""
    check(dataset, marks)
    outliner = outliner or Outliner(dataset, settings.segmenter)
    cameras = [CameraLabeller(view, marks, outliner) for view in dataset.by_camera().values()]
    keyframes = [list(camera.marked_keyframes()) for camera in cameras]
    for part, name in enumerate(marks.parts):
        if not any(part in key.masks for key in chain(*keyframes)):
            raise InputError(f"the {name} is too small where it is marked, or under other marks: mark it elsewhere too")
    marks.save(dataset.folder)
    student, casts = _learn(cameras, keyframes, len(marks.parts), settings)
    doubts: list[Doubt] = []
    with dataset.relabelling() as draft:
        for camera, cast in zip(cameras, casts, strict=True):
            view, numbers = camera.dataset, dataset.numbers()
            for number, _, tracks in progress(camera.tracked(numbers, student, cast), "labelling", len(numbers)):
                view.draft_labels(draft, number, Labels(camera.masks(tracks), marks.objects))
                doubts += _doubts(camera, number, tracks, cast, marks.parts)
        save_doubts(draft, doubts)
    sheets = [contact_sheet(camera.dataset, marks.parts, doubts) for camera in cameras]
    return Labelled(len(dataset.numbers()), doubts, sheets[0])


def _learn(
    cameras: Sequence[CameraLabeller], keyframes: list[list[Keyframe]], parts: int, settings: LabelSettings
) -> tuple[Student, list[Cast]]:
    """Each camera's `keyframes` grow: first from the marked episodes, where it is known which thing is which."""
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    palette, student = Palette([*chain(*keyframes)], parts), Student(parts)
    groups = palette.groups()
    for is_first in (True, False):
        student.learn(Collages([*chain(*keyframes)], groups), settings.steps // 6, settings.seed)
        if not (count := (settings.keyframes + is_first) // 2):
            continue
        for camera, own in zip(cameras, keyframes, strict=True):
            numbers = _sample(camera.dataset, camera.marked_episodes if is_first else camera.dataset.numbers(), rng)
            own += _keyframes(camera, numbers, student, Cast.of(own, keyframes, groups), palette, count)
    student.learn(Collages([*chain(*keyframes)], groups), settings.steps * 2 // 3, settings.seed)
    return student, [Cast.of(own, keyframes, groups) for own in keyframes]


def _sample(dataset: Dataset, numbers: list[int], rng: np.random.Generator) -> list[int]:
    chosen, frames = [], 0
    for number in rng.permutation(numbers).tolist():
        chosen.append(number)
        if (frames := frames + len(dataset.actions(number))) >= SAMPLED_FRAMES:
            break
    return sorted(chosen)


def _keyframes(
    camera: CameraLabeller, numbers: list[int], student: Student, cast: Cast, palette: Palette, count: int
) -> list[Keyframe]:
    """Frames that differ most from one another: in where the things are, and in what else was taken for one."""
    moments, layouts = [], []
    for _, frames, tracks in camera.tracked(numbers, student, cast):
        decoys: list[list[Array]] = [[] for _ in tracks.named]
        for tracklet in (it for it in tracks.tracklets if it.part is None):
            for frame, instance in zip(tracklet.frames, tracklet.instances, strict=True):
                decoys[frame].append(instance.centre)
        for index, named in enumerate(tracks.named):
            moments.append((frames, index, tracks, decoys[index]))
            layouts.append([named[part].centre if part in named else [np.nan] * 2 for part in range(len(cast.groups))])
    places = np.array(layouts) / cast.sides[:, None]
    worth = 1 + np.minimum([len(decoys) for *_, decoys in moments], 2) / 2
    novelty, keyframes = np.full(len(moments), 1e3), []
    for _ in progress(range(min(count, len(moments))), "keyframes"):
        best = int(np.argmax(novelty * worth * np.isfinite(places[..., 0]).mean(1)))
        frames, index, tracks, others = moments[best]
        keyframe = camera.keyframe(frames[index], tracks.named[index], others, palette)
        keyframes.append(replace(keyframe, guessed=tracks.guessed))
        apart = np.nan_to_num(np.minimum(np.linalg.norm(places - places[best], axis=2), 2)).sum(1)
        novelty = np.minimum(novelty, apart + np.minimum(np.abs(np.arange(len(moments)) - best) / 30, 1))
    return keyframes


def _doubts(camera: CameraLabeller, number: int, tracks: Tracks, cast: Cast, parts: Sequence[str]) -> Iterator[Doubt]:
    for part, frames, what in signs(tracks, cast, camera.pins(number)):
        name, frame = parts[part], int(frames[len(frames) // 2])
        reason = f"the {name} {what} in {len(frames)} of {len(tracks.named)} frames, such as {number}:{frame}"
        yield Doubt(camera=camera.dataset.view, episode=number, frame=frame, name=name, reason=reason)

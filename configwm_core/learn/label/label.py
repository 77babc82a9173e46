"""Clicks teach a small network, which points SAM at more keyframes, which teach the network again."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, NonNegativeInt

from configwm_core.arrays import Array, Image
from configwm_core.data.dataset import Dataset, Labels
from configwm_core.data.trails import Trails
from configwm_core.errors import InputError
from configwm_core.learn.label.doubts import Doubt, doubts
from configwm_core.learn.label.keyframe import SIDE, Keyframe
from configwm_core.learn.label.marks import ROBOT, Marks
from configwm_core.learn.label.palette import Palette
from configwm_core.learn.label.pictures import contact_sheet
from configwm_core.learn.label.sam import Sam, box_of
from configwm_core.learn.label.student import Student
from configwm_core.pixels import shrink
from configwm_core.progress import progress
from configwm_core.settings import Settings

CONTRAST = 25  # grey levels by which a thing differs from the empty scene
MIN_AGREEMENT = 0.6  # intersection over union of the network's guess and SAM's answer


class LabelSettings(Settings):
    segmenter: str = "facebook/sam2.1-hiera-tiny"
    keyframes: NonNegativeInt = 24
    steps: int = Field(1800, ge=60)
    seed: NonNegativeInt = 0


@dataclass(frozen=True)
class Labelled:
    episodes: int
    doubtful: dict[int, str]  # why, by episode
    sheet: Path


def label(dataset: Dataset, marks: Marks, settings: LabelSettings) -> Labelled:
    """Write masks for every episode, and a contact sheet of them."""
    parts, numbers = marks.parts, dataset.numbers()
    if any(map(dataset.is_labelled, numbers)) and not Marks.load(dataset.folder).marks:
        raise InputError(f"{dataset.folder} has masks already: to replace them, delete its labels folder first")
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    sam, student = Sam(settings.segmenter), Student(len(parts))
    views = list(dataset.by_camera().values())
    backgrounds = {view.view: _background(view, rng) for view in views}
    keyframes = [key for view in views for key in _from_marks(view, marks, sam, backgrounds[view.view])]
    marks.save(dataset.folder)
    palette = Palette(keyframes)
    for _ in range(2):
        student.learn(keyframes, settings.steps // 6, settings.seed)
        for view in views:
            frames = progress(_telling_frames(view, student, settings.keyframes // 2, rng), "keyframes")
            tried = [Keyframe.of(it, _from_guess(it, student, sam, palette), backgrounds[view.view]) for it in frames]
            whole = [key for key in tried if key.known.all()]  # a thing that was missed may lie in another's mask
            keyframes += whole if 2 * len(whole) >= len(tried) else tried
    student.learn(keyframes, settings.steps * 2 // 3, settings.seed)

    doubtful: dict[int, str] = {}
    sheets = []
    for view in views:
        found = _write_masks(view, student, marks)
        sheets.append(contact_sheet(view, parts, {number: doubt.frame for number, doubt in found.items()}))
        doubtful |= {number: doubt.reason + f", in '{view.view}'" * bool(view.view) for number, doubt in found.items()}
    return Labelled(len(numbers), doubtful, sheets[0])


def _write_masks(dataset: Dataset, student: Student, marks: Marks) -> dict[int, Doubt]:
    trails = {}
    for number in progress(dataset.numbers(), "labelling"):
        masks = student.masks(dataset.episode(number).frames)
        dataset.write_labels(number, Labels(masks, marks.objects))
        trails[number] = Trails.of(masks)
    robot = dataset.header.robot
    return doubts(trails, marks.parts, is_arm=bool(robot and robot.arm))


def _background(dataset: Dataset, rng: np.random.Generator) -> Array:
    """The scene without the things that move in it."""
    numbers = np.resize(rng.permutation(dataset.numbers()), 15)
    return np.median([shrink(rng.choice(dataset.episode(number).frames).copy(), SIDE) for number in numbers], 0)


def _from_marks(dataset: Dataset, marks: Marks, sam: Sam, background: Array) -> Iterator[Keyframe]:
    own = [mark for mark in marks.marks if mark.camera == dataset.view]
    for (number, index), group in groupby(own, lambda mark: (mark.episode, mark.frame)):
        frame = dataset.episode(number).frames[index]
        foreground = np.abs(shrink(frame, SIDE) - background).max(2) > CONTRAST
        places = {mark.name: np.reshape(mark.at, (-1, 2)) / frame.shape[1::-1] for mark in group}
        masks = np.zeros((len(marks.parts), SIDE, SIDE), np.float32)
        sam.look(frame)
        for name, place in places.items():
            others = [points.mean(0) for other, points in places.items() if other != name]
            if len(place) == 1:  # a click on a robot means the part that touches things, and not all that moves
                mask = sam.at_point(place[0], others, None if name == ROBOT else foreground)
            else:
                mask = sam.in_box(np.sort(place, 0).ravel())
            if not 0 < mask.mean() < 0.3:
                raise InputError(f"found no {name} where you pointed: aim at its middle, or give a box round it")
            masks[marks.parts.index(name)] = shrink(mask.astype(np.float32), SIDE)
        keyframe = Keyframe.of(frame, masks, background)
        if doubled := [name for name in places if not keyframe.known[marks.parts.index(name)]]:
            raise InputError(f"the {doubled[0]} was marked on something that has another name too: mark it elsewhere")
        yield keyframe


def _telling_frames(dataset: Dataset, student: Student, count: int, rng: np.random.Generator) -> list[Image]:
    """From all over the dataset: by turns any frame, and the one of several that the network is least sure of."""
    frames = []
    for turn, number in enumerate(np.resize(rng.permutation(dataset.numbers()), count)):
        choices = rng.choice(dataset.episode(number).frames, 16 if turn % 2 else 1)
        frames.append(choices[np.argmax(_haze(student.masks(choices)))])
    return frames


def _haze(masks: Array) -> Array:
    cover = masks / 255
    return (np.minimum(cover, 1 - cover).sum((2, 3)) / (1 + cover.sum((2, 3)))).sum(1)


def _from_guess(frame: Image, student: Student, sam: Sam, palette: Palette) -> Array:
    sam.look(frame)
    guesses = student.masks([frame])[0]
    masks = np.zeros((len(guesses), SIDE, SIDE), np.float32)
    pixels = shrink(frame, guesses.shape[-1])
    for part, pieces in enumerate(guesses > 127):
        if (guess := palette.keep_alike(part, pieces, pixels)).any():
            answer = shrink(sam.in_box(box_of(guess)).astype(np.float32), SIDE)
            coarse = shrink(answer, len(guess)) > 0.5
            if (coarse & guess).sum() > MIN_AGREEMENT * (coarse | guess).sum():
                masks[part] = answer
    return masks

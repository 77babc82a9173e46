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
from configwm_core.learn.label.doubts import doubts
from configwm_core.learn.label.keyframe import SIDE, Keyframe
from configwm_core.learn.label.marks import Marks
from configwm_core.learn.label.pictures import contact_sheet
from configwm_core.learn.label.sam import Sam, box_of
from configwm_core.learn.label.student import Student
from configwm_core.pixels import shrink
from configwm_core.progress import progress
from configwm_core.settings import Settings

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
    background = _background(dataset, rng)
    keyframes = [Keyframe.of(*marked, background) for marked in _from_marks(dataset, marks, sam)]
    marks.save(dataset.folder)
    for _ in range(2):
        student.learn(keyframes, settings.steps // 6, settings.seed)
        frames = progress(_telling_frames(dataset, student, settings.keyframes // 2, rng), "keyframes")
        tried = [Keyframe.of(frame, _from_guess(frame, student, sam), background) for frame in frames]
        whole = [key for key in tried if key.known.all()]  # a thing that was missed may lie in another's mask
        keyframes += whole if 2 * len(whole) >= len(tried) else tried
    student.learn(keyframes, settings.steps * 2 // 3, settings.seed)

    trails = {}
    for number in progress(numbers, "labelling"):
        masks = student.masks(dataset.episode(number).frames)
        dataset.write_labels(number, Labels(masks, marks.objects))
        trails[number] = Trails.of(masks)
    found = doubts(trails, parts)
    sheet = contact_sheet(dataset, parts, {number: doubt.frame for number, doubt in found.items()})
    return Labelled(len(numbers), {number: doubt.reason for number, doubt in found.items()}, sheet)


def _background(dataset: Dataset, rng: np.random.Generator) -> Array:
    """The scene without the things that move in it."""
    numbers = np.resize(rng.permutation(dataset.numbers()), 15)
    return np.median([shrink(rng.choice(dataset.episode(number).frames).copy(), SIDE) for number in numbers], 0)


def _from_marks(dataset: Dataset, marks: Marks, sam: Sam) -> Iterator[tuple[Image, Array]]:
    for (number, index), group in groupby(marks.marks, lambda mark: (mark.episode, mark.frame)):
        frame = dataset.episode(number).frames[index]
        places = {mark.name: np.reshape(mark.at, (-1, 2)) / frame.shape[1::-1] for mark in group}
        masks = np.zeros((len(marks.parts), SIDE, SIDE), np.float32)
        sam.look(frame)
        for name, place in places.items():
            others = [points.mean(0) for other, points in places.items() if other != name]
            mask = sam.at_point(place[0], others) if len(place) == 1 else sam.in_box(np.sort(place, 0).ravel())
            if not 0 < mask.mean() < 0.3:
                raise InputError(f"found no {name} where you pointed: aim at its middle, or give a box round it")
            masks[marks.parts.index(name)] = shrink(mask.astype(np.float32), SIDE)
        yield frame, masks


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


def _from_guess(frame: Image, student: Student, sam: Sam) -> Array:
    sam.look(frame)
    guesses = student.masks([frame])[0]
    masks = np.zeros((len(guesses), SIDE, SIDE), np.float32)
    for part, guess in enumerate(guesses > 127):
        if guess.any():
            answer = shrink(sam.in_box(box_of(guess)).astype(np.float32), SIDE)
            coarse = shrink(answer, len(guess)) > 0.5
            if (coarse & guess).sum() > MIN_AGREEMENT * (coarse | guess).sum():
                masks[part] = answer
    return masks

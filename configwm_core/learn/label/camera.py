"""One fixed camera's share of the labelling: its marks, its window, and its episodes' tracks."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.dataset import Dataset
from configwm_core.data.jpegs import Frames
from configwm_core.learn.label.cast import Cast
from configwm_core.learn.label.instances import Instance, find_instances
from configwm_core.learn.label.keyframe import Keyframe
from configwm_core.learn.label.marks import Mark, Marks
from configwm_core.learn.label.naming import Pin
from configwm_core.learn.label.outliner import Outliner, overlap
from configwm_core.learn.label.palette import Palette
from configwm_core.learn.label.sam import box_of
from configwm_core.learn.label.student import Student
from configwm_core.learn.label.tracking import Tracks, track
from configwm_core.learn.label.window import MASK_SIDE, Window

BATCH = 4
MIN_AGREEMENT = 0.6  # intersection over union of the network's guess and SAM's answer


class CameraLabeller:
    def __init__(self, dataset: Dataset, marks: Marks, outliner: Outliner) -> None:
        self.dataset, self._parts, self._sam = dataset, marks.parts, outliner.sam
        own = sorted((mark for mark in marks.marks if mark.camera == dataset.view), key=lambda mark: mark.moment)
        self._moments = [list(group) for _, group in groupby(own, lambda mark: mark.moment)]
        self._masks = {mark: mask for group in self._moments for mark, mask in outliner.masks(group).items()}
        background = outliner.background(dataset.view)
        things = [mask for mark, mask in self._masks.items() if mark.says == "here"]
        self.window = Window.around(background.active, things)
        self._empty = self.window.picture(background.pixels)
        numbers, marked = dataset.numbers(), {mark.episode for mark in own}
        self.marked_episodes = [n for n in numbers if {n, n - 1} & marked] or numbers  # with the next, which may go on

    def marked_keyframes(self) -> Iterator[Keyframe]:
        for marks in self._moments:
            frame = self.dataset.episode(marks[0].episode).frames[marks[0].frame]
            masks = {self._parts.index(it.name): self._masks[it] for it in marks if it.says == "here"}
            absent = [self._parts.index(it.name) for it in marks if it.says == "absent"]
            yield self._keyframe(frame, masks, absent, [self._place(it) for it in marks if it.says == "other"])

    def pins(self, number: int) -> list[Pin]:
        """The marks of one episode."""
        return [self._pin(mark) for marks in self._moments for mark in marks if mark.episode == number]

    def tracked(self, numbers: list[int], student: Student, cast: Cast) -> Iterator[tuple[int, Frames, Tracks]]:
        """An episode that begins with the frame that ended the one before goes on with its names."""
        last_frame, last = np.zeros(0), Tracks([], [{}], set())
        for number in numbers:
            frames = self.dataset.episode(number).frames
            found = self._instances(frames, student, cast)
            tracks = track(found, self.pins(number), cast, last if np.array_equal(last_frame, frames[0]) else None)
            yield number, frames, tracks
            last_frame, last = frames[-1], tracks

    def keyframe(self, frame: Image, named: dict[int, Instance], decoys: list[Array], palette: Palette) -> Keyframe:
        """SAM's masks of those tracked things that have their marked colours, and on which it agrees."""
        guesses = {part: self._whole(instance, self.window.frame) > 127 for part, instance in named.items()}
        guesses = {part: mask for part, mask in guesses.items() if mask.any() and palette.fits(part, frame[mask])}
        masks = {}
        if boxes := [box_of(mask) for mask in guesses.values()]:
            self._sam.look(frame, boxes)
            answers = zip(guesses, self._sam.in_boxes(boxes), strict=True)
            masks = {part: mask for part, mask in answers if overlap(mask, guesses[part]) > MIN_AGREEMENT}
        return self._keyframe(frame, masks, [], decoys)

    def masks(self, tracks: Tracks) -> Array:
        """(T, P, side, side), as a dataset stores them."""
        masks = np.zeros((len(tracks.named), len(self._parts), MASK_SIDE, MASK_SIDE), np.uint8)
        for frame, named in enumerate(tracks.named):
            for part, instance in named.items():
                masks[frame, part] = self._whole(instance, np.array([MASK_SIDE] * 2))
        return masks

    def _instances(self, frames: Frames, student: Student, cast: Cast) -> list[list[Instance]]:
        found = []
        for start in range(0, len(frames), BATCH):
            pictures = np.array([self.window.picture(frame) for frame in frames[start : start + BATCH]])
            found += [find_instances(*outputs, cast) for outputs in zip(*student.predict(pictures), strict=True)]
        return found

    def _whole(self, instance: Instance, size: Array) -> Array:
        return self.window.to_frame(instance.mask(tuple(self.window.size[::-1] // 2)), size)

    def _keyframe(self, frame: Image, masks: dict[int, Array], absent: list[int], decoys: list[Array]) -> Keyframe:
        covers = {part: self.window.picture(mask.astype(np.float32)) for part, mask in masks.items()}
        return Keyframe.of(self.window.picture(frame), covers, self._empty, absent, decoys)

    def _pin(self, mark: Mark) -> Pin:
        return Pin(
            mark.frame, self._parts.index(mark.name), self._place(mark) if mark.at else None, mark.says == "here"
        )

    def _place(self, mark: Mark) -> Array:
        return self.window.to_picture(np.argwhere(self._masks[mark]).mean(0)[::-1])

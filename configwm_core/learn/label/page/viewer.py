"""What the page draws: frames, and masks as SVG paths in a frame's pixels."""

import base64
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.dataset import Dataset, Labels
from configwm_core.data.jpegs import Frames, encode
from configwm_core.errors import InputError
from configwm_core.learn.label.marks import ROBOT, Mark, Moment
from configwm_core.learn.label.outliner import Outliner

TRACE_SIDE = 768  # masks are enlarged to this before they are traced, so that small ones keep their shape


class Viewer:
    """Any thread may call it."""

    def __init__(self, dataset: Dataset, outliner: Outliner) -> None:
        self.cameras = {view.view: name for name, view in dataset.by_camera().items()}
        self.episodes = dataset.numbers()
        self._folder, self._outliner = dataset.folder, outliner
        self._outliner_thread = ThreadPoolExecutor(1)
        self._episode = lru_cache(2)(self._read)
        self._traced = lru_cache(256)(self._trace_marks)

    def frame(self, moment: Moment) -> dict[str, Any]:
        """The picture and its stored masks. Past the end of an episode, it is the last frame."""
        camera, episode, index = moment
        frames, labels = self._episode(camera, episode)
        image = frames[index := min(index, len(frames) - 1)]
        height, width = image.shape[:2]
        masks = _by_name(labels, index) if labels else {}
        return {
            "moment": {"camera": camera, "episode": episode, "frame": index},
            "count": len(frames),
            "width": width,
            "height": height,
            "picture": "data:image/jpeg;base64," + base64.b64encode(encode(image).tobytes()).decode(),
            "stored": {name: _path(mask, width, height) for name, mask in masks.items()},
        }

    def outlines(self, marks: Sequence[Mark]) -> list[dict[str, Any]]:
        """What the segmenter makes of the marks on one frame."""
        return self._outliner_thread.submit(self._traced, tuple(marks)).result()

    def require_inside(self, mark: Mark) -> None:
        count, height, width, _ = self._episode(mark.camera, mark.episode)[0].shape
        sides = (width, height) * 2
        if mark.frame >= count or not all(0 <= at < side for at, side in zip(mark.at, sides, strict=False)):
            raise InputError(f"that mark is outside episode {mark.episode}: {count} frames of {width}x{height}")

    def close(self) -> None:
        self._outliner_thread.shutdown(cancel_futures=True)

    def _read(self, camera: str, episode: int) -> tuple[Frames, Labels | None]:
        if camera not in self.cameras or episode not in self.episodes:
            raise InputError(f"{self._folder} has no such camera or episode")
        view = Dataset(self._folder, camera)
        frames = view.episode(episode).frames
        try:
            labels = view.labels(episode)
        except InputError:  # missing or damaged; either way, the labelling that follows writes them anew
            return frames, None
        return frames, labels if len(labels.masks) == len(frames) else None

    def _trace_marks(self, marks: tuple[Mark, ...]) -> list[dict[str, Any]]:
        return [
            {"name": mark.name, "says": mark.says, "path": _path(255 * mask.astype(np.uint8), *mask.shape[::-1])}
            for mark, mask in self._outliner.masks(marks).items()
        ]


def _by_name(labels: Labels, index: int) -> dict[str, Array]:
    """One frame's masks, with the parts of each thing joined."""
    owners = np.array([ROBOT] * labels.robot_parts + np.repeat(labels.objects, labels.parts_per_object).tolist())
    return {name: labels.masks[index][owners == name].max(0) for name in owners.tolist()}


def _path(coverage: Array, width: int, height: int) -> str:
    """The outline of a uint8 mask of any size that covers the whole frame."""
    mask = cv2.resize(coverage, (TRACE_SIDE, TRACE_SIDE)) > 127
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    scale = np.array([width, height]) / TRACE_SIDE
    polygons = [(cv2.approxPolyDP(contour, 1, True)[:, 0] + 0.5) * scale for contour in contours]
    return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in polygon) + "Z" for polygon in polygons)

"""The frames whose masks a person should look at."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.dataset import Dataset
from configwm_core.files import write_text
from configwm_core.learn.label.cast import Cast
from configwm_core.learn.label.naming import Pin
from configwm_core.learn.label.tracking import Tracks
from configwm_core.settings import Settings, load_versioned

FORMAT_VERSION = 1
FILE = "doubts.json"
LEAST_FRAMES = 3
SURE = 0.8  # of the scores of all parts of one colour
MAX_UNSEEN = 0.9  # of an episode's frames


class Doubt(Settings):
    camera: str
    episode: int
    frame: int
    name: str
    reason: str


class Doubts(Settings):
    format_version: int = FORMAT_VERSION
    doubts: tuple[Doubt, ...] = ()


def load_doubts(dataset: Dataset) -> list[Doubt]:
    """Without those on episodes that were deleted."""
    path, numbers = dataset.labels_folder / FILE, set(dataset.numbers())
    doubts = load_versioned(Doubts, path, FORMAT_VERSION).doubts if path.exists() else ()
    return [doubt for doubt in doubts if doubt.episode in numbers]


def save_doubts(folder: Path, doubts: Sequence[Doubt]) -> None:
    write_text(folder / FILE, Doubts(doubts=tuple(doubts)).model_dump_json(indent=1))


def signs(tracks: Tracks, cast: Cast, pins: Sequence[Pin] = ()) -> Iterator[tuple[int, Array, str]]:
    """A part, the frames in which something is odd about it, and what. A mark on one of those frames answers it."""
    for part, frames, what in _oddities(tracks, cast):
        if not any(pin.part == part and pin.frame in frames for pin in pins):
            yield part, frames, what
    for part in range(len(cast.groups)):
        if missed := [pin.frame for pin in pins if pin.part == part and _is_missed(pin, tracks, cast)]:
            yield part, np.array(missed), "has no mask where it is marked"


def _is_missed(pin: Pin, tracks: Tracks, cast: Cast) -> bool:
    if not pin.is_there:
        return False
    instance, side = tracks.named[pin.frame].get(pin.part), cast.sides[cast.groups == cast.groups[pin.part]].mean()
    return instance is None or np.hypot(*(instance.centre - pin.place)) > side


def _oddities(tracks: Tracks, cast: Cast) -> Iterator[tuple[int, Array, str]]:
    for part in range(len(cast.groups)):
        for what, frames in {
            "covers two things": _doubled(tracks, part, cast),
            "may be mistaken for another thing": _mistaken(tracks, part, cast),
            "has no mask, though something like it is in view": _overlooked(tracks, part, cast),
        }.items():
            if len(frames) >= LEAST_FRAMES:
                yield part, frames, what
        if part in tracks.guessed and _likeness(tracks, part, cast) < SURE:
            yield part, np.flatnonzero([part in named for named in tracks.named]), "is told from its twin by a guess"
        unseen = np.flatnonzero([part not in named for named in tracks.named])
        if len(unseen) > MAX_UNSEEN * len(tracks.named):
            yield part, unseen, "is not in view"


def _doubled(tracks: Tracks, part: int, cast: Cast) -> Array:
    """It is far larger than where it was marked; or it has grown at once, as something beside it vanished."""
    frames = []
    for tracklet in (it for it in tracks.tracklets if it.part == part):
        is_merged = False
        for frame, step in ((tracklet.frames[0], -1), (tracklet.frames[-1], 1)):
            whole = tracklet.instances[frame - tracklet.start]
            pieces = [
                piece.area
                for other in tracks.tracklets
                if frame + step in other.frames and frame not in other.frames
                if (piece := other.instances[frame + step - other.start]).group == whole.group
                if np.hypot(*(piece.centre - whole.centre)) < cast.sides[part]
                if piece.area > 0.5 * cast.sides[part] ** 2
            ]
            is_merged |= len(pieces) > 1 and whole.area > 1.3 * max(pieces)
        is_large = [it.area > (1.3 if is_merged else 2.5) * cast.areas(it.centre)[part] for it in tracklet.instances]
        frames += np.array(tracklet.frames)[is_large].tolist()
    return np.sort(frames)


def _likeness(tracks: Tracks, part: int, cast: Cast) -> float:
    """How much more it looks like itself than like the others of its colour, from 0 to 1."""
    scores = sum((named[part].scores for named in tracks.named if part in named), 1e-9 * np.eye(len(cast.groups))[part])
    return float(scores[part] / scores[cast.groups == cast.groups[part]].sum())


def _mistaken(tracks: Tracks, part: int, cast: Cast) -> Array:
    """It turns up far from where it was a frame ago."""
    centres = np.array([named[part].centre if part in named else [np.nan] * 2 for named in tracks.named])
    return np.flatnonzero(np.linalg.norm(np.diff(centres, axis=0), axis=1) > 4 * cast.sides[part]) + 1


def _overlooked(tracks: Tracks, part: int, cast: Cast) -> Array:
    frames = {
        frame
        for tracklet in tracks.tracklets
        for frame, instance in zip(tracklet.frames, tracklet.instances, strict=True)
        if tracklet.part is None and instance.group == cast.groups[part] and part not in tracks.named[frame]
        if instance.area > 0.5 * cast.sides[part] ** 2
    }
    return np.sort(list(frames))

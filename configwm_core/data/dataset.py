"""The dataset folder that simulation and robot recordings share. docs/formats.md describes it."""

import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array, load_arrays, save_arrays
from configwm_core.data.jpegs import Frames, from_arrays, to_arrays
from configwm_core.errors import InputError
from configwm_core.files import write_text
from configwm_core.robot.description import Robot
from configwm_core.settings import Settings, load_versioned, read_yaml

FORMAT_VERSION = 3


class Header(Settings):
    """dataset.json. `training` holds training settings that suit this data; `train --config` overrides them."""

    format_version: int = FORMAT_VERSION
    action: ActionSpec
    world: str | None = None
    robot: Robot | None = None  # with the text of its URDF
    sizes: dict[str, tuple[int, int]] = Field({})  # each camera's width and height, before its crop
    training: dict[str, Any] = Field({})

    def known_training(self, kind: type[Settings], **sections: type[Settings]) -> dict[str, Any]:
        """`training` without the keys that `kind` no longer has. Each of those is named in a warning.

        Args:
            kind: the settings that training takes.
            sections: the settings of each section that `kind` keeps as a plain mapping, such as `agent`.
        """
        return _known(self.training, kind, sections, "")


def _known(values: dict[str, Any], kind: type[Settings], sections: dict[str, Any], prefix: str) -> dict[str, Any]:
    known = {}
    for key, value in values.items():
        if key not in kind.model_fields:
            logging.getLogger(__name__).warning("The dataset's setting '%s%s' is not in use: ignoring it.", prefix, key)
            continue
        section: Any = sections.get(key, kind.model_fields[key].annotation)
        is_section = isinstance(value, dict) and hasattr(section, "model_fields")
        known[key] = _known(value, section, {}, f"{prefix}{key}.") if is_section else value
    return known


@dataclass(frozen=True)
class Episode:
    frames: Frames  # uint8 RGB, (T + 1, height, width, 3), one step apart
    actions: Array  # float32, (T, A); row t was applied between frames t and t + 1
    task: str = ""
    source: str = ""  # where it came from, so that nothing is added twice
    joints: Array | None = None  # (T + 1, J) as measured at each frame, in the order of `Robot.joints`
    poses: Array | None = None  # (T + 1, 7) from the pose topic: x, y, z, then a quaternion's x, y, z, w
    views: Mapping[str, Frames] = field(default_factory=dict)  # the frames of the other cameras, by name


@dataclass(frozen=True)
class Motion:
    """An episode without its frames."""

    actions: Array
    joints: Array | None
    poses: Array | None


@dataclass(frozen=True)
class Labels:
    """Masks for an episode: first the robot's parts, if any, then each object's parts in turn."""

    masks: Array  # uint8 coverage from 0 to 255, (T + 1, P, height, width), of any size
    objects: tuple[str, ...]  # such as "red block"
    parts_per_object: int = 1

    @property
    def robot_parts(self) -> int:
        return int(self.masks.shape[1]) - len(self.objects) * self.parts_per_object

    def channels(self, name: str) -> list[int]:
        """The masks that a query for `name` keeps: the robot's, then that object's."""
        first = self.robot_parts + self.objects.index(name) * self.parts_per_object
        return [*range(self.robot_parts), *range(first, first + self.parts_per_object)]


@dataclass(frozen=True)
class Timing:
    """What resampling hides, kept beside an imported episode for `inspect`."""

    times: Array  # seconds at which the camera took each of its frames, used or not
    gap_s: float  # lost since the episode before, if that is of the same recording
    keys: Array | None = None  # uint64: identifies each of those frames in its source, so that none is added twice


class Dataset:
    """Episodes are numbered files, read one at a time and never changed once written."""

    def __init__(self, folder: Path, view: str = "") -> None:
        """Frames and labels are the first fixed camera's, or those of the other camera that `view` names."""
        if not (folder / "dataset.json").is_file():
            raise InputError(f"{folder} is not a dataset: make one with 'configwm collect' or 'configwm import'")
        self.folder, self.view = folder, view
        self.header = load_versioned(Header, folder / "dataset.json", FORMAT_VERSION)

    @classmethod
    def create(cls, folder: Path, header: Header) -> "Dataset":
        """Start a dataset, or open one of the same kind to add to it."""
        if not (folder / "dataset.json").exists():
            if folder.exists() and (folder.is_file() or any(folder.iterdir())):
                raise InputError(f"{folder} exists and is not a dataset: choose a new or empty folder")
            folder.mkdir(parents=True, exist_ok=True)
            write_text(folder / "dataset.json", header.model_dump_json(indent=1))
        dataset = cls(folder)
        if (dataset.header.action, dataset.header.world) != (header.action, header.world):
            raise InputError(f"{folder} holds episodes of another world or with other actions: choose a new folder")
        return dataset

    def require_actions(self) -> None:
        if not self.header.action.channels:
            raise InputError(
                f"{self.folder} was imported from plain videos, so it can be labelled but has no actions to learn "
                "from: import a recording that holds the robot's commands"
            )

    def by_camera(self) -> dict[str, "Dataset"]:
        """This dataset as each fixed camera sees it."""
        first, *others = self.header.robot.fixed_cameras if self.header.robot else ["camera"]
        return {first: Dataset(self.folder), **{name: Dataset(self.folder, name) for name in others}}

    def numbers(self) -> list[int]:
        return sorted(int(path.stem) for path in self.folder.glob("episodes/[0-9]*.npz") if path.stem.isdigit())

    def next_number(self) -> int:
        """Past a deleted episode too, whose masks and marks must not pass to another."""
        used = [int(path.stem) for path in self.folder.glob("*/*.npz") if path.stem.isdigit()]
        path = self.folder / "marks.json"
        marks = read_yaml(path, stored=True).get("marks", []) if path.exists() else []
        return max([-1, *used, *(mark.get("episode", 0) for mark in marks)]) + 1

    def episode(self, number: int) -> Episode:
        """With one camera's frames, so `views` is empty."""
        path = self._path("episodes", number)
        pictures = tuple(name + self._suffix for name in ("frames", "jpeg", "lengths"))
        stored = load_arrays(path, "task", "source", optional=pictures)
        try:
            frames = from_arrays(stored, self._suffix)
        except KeyError:
            raise InputError(f"{path} is damaged: it lacks a camera's frames") from None
        return Episode(frames, task=str(stored["task"]), source=str(stored["source"]), **vars(self.motion(number)))

    def task(self, number: int) -> str:
        return str(load_arrays(self._path("episodes", number), "task")["task"])

    def motion(self, number: int) -> Motion:
        stored = load_arrays(self._path("episodes", number), "actions", optional=("joints", "poses"))
        return Motion(stored["actions"], stored.get("joints"), stored.get("poses"))

    def actions(self, number: int) -> Array:
        return load_arrays(self._path("episodes", number), "actions")["actions"]

    def source(self, number: int) -> str:
        return str(load_arrays(self._path("episodes", number), "source")["source"])

    def is_labelled(self, number: int) -> bool:
        return self._path("labels", number).is_file()

    def labels(self, number: int) -> Labels:
        stored = load_arrays(self._path("labels", number))
        return Labels(stored["masks"], tuple(stored["objects"].tolist()), int(stored["parts_per_object"]))

    def labelled(self, min_steps: int) -> dict[int, int]:
        """The steps of each episode that has masks and is long enough, by its number."""
        steps = {number: len(self.actions(number)) for number in self.numbers() if self.is_labelled(number)}
        return {number: count for number, count in steps.items() if count >= min_steps}

    def with_labels(self, number: int) -> tuple[Episode, Labels]:
        episode, labels = self.episode(number), self.labels(number)
        if len(labels.masks) != len(episode.frames):
            raise InputError(f"the labels of episode {number} in {self.folder} do not fit: run 'configwm label'")
        return episode, labels

    def timing(self, number: int) -> Timing | None:
        if not (path := self._path("timing", number)).is_file():
            return None
        stored = load_arrays(path, "times", "gap_s", optional=("keys",))
        return Timing(stored["times"], float(stored["gap_s"]), stored.get("keys"))

    def write_episode(self, number: int, episode: Episode) -> None:
        measured = {"actions": episode.actions, "joints": episode.joints, "poses": episode.poses}
        arrays = {name: values.astype(np.float32) for name, values in measured.items() if values is not None}
        arrays |= to_arrays(episode.frames, "")
        for name, frames in episode.views.items():
            arrays |= to_arrays(frames, f".{name}")
        self._write("episodes", number, {"task": episode.task, "source": episode.source} | arrays)

    def write_labels(self, number: int, labels: Labels) -> None:
        self._write("labels", number, vars(labels))

    @contextmanager
    def relabelling(self) -> Iterator[Path]:
        """A folder to give to `draft_labels`. At the end, its labels replace all the old ones at once.

        A folder cannot be renamed over another, so the new one first becomes labels.new, which readers prefer.
        """
        draft = self.folder / "labels.partial"
        self._adopt_new_labels()
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            draft.rename(self.folder / "labels.new")
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self._adopt_new_labels()

    def draft_labels(self, draft: Path, number: int, labels: Labels) -> None:
        save_arrays(draft / self._path("labels", number).name, **vars(labels))

    @property
    def labels_folder(self) -> Path:
        new = self.folder / "labels.new"
        return new if new.is_dir() else self.folder / "labels"

    def _adopt_new_labels(self) -> None:
        if (new := self.labels_folder).name != "labels":
            shutil.rmtree(self.folder / "labels", ignore_errors=True)
            new.rename(self.folder / "labels")

    def write_timing(self, number: int, timing: Timing) -> None:
        self._write("timing", number, {name: values for name, values in vars(timing).items() if values is not None})

    def _write(self, kind: str, number: int, arrays: dict[str, Any]) -> None:
        path = self._path(kind, number)
        path.parent.mkdir(exist_ok=True)
        save_arrays(path, **arrays)

    @property
    def _suffix(self) -> str:
        return f".{self.view}" if self.view else ""

    def _path(self, kind: str, number: int) -> Path:
        if kind == "labels":
            return self.labels_folder / f"{number:06d}{self._suffix}.npz"
        return self.folder / kind / f"{number:06d}.npz"

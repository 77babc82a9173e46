"""The marks that are being edited. They live here and not in the page, so a reload or a closed tab loses none."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn.label.doubts import load_doubts
from configwm_core.learn.label.marks import MAX_NAMES, ROBOT, Mark, Marks, Moment, check
from configwm_core.learn.label.page.viewer import Viewer
from configwm_core.settings import validate


@dataclass(frozen=True)
class Version:
    """One step of the undo history."""

    marks: Marks
    names: Mapping[str, str]  # each thing, and what the stored masks and doubts call it
    changed: Moment | None = None  # the frame on which it differs from the version before


class Editor:
    """Each edit is one step to undo, or raises InputError and changes nothing. One thread at a time may edit."""

    def __init__(self, dataset: Dataset, viewer: Viewer, marks: Marks, names: Sequence[str], start: Moment) -> None:
        self._dataset, self._viewer, self._start = dataset, viewer, start
        self._doubts = load_doubts(dataset)
        is_arm = dataset.header.robot and dataset.header.robot.arm
        listed = [*(mark.name for mark in marks.marks), *map(_valid, names), *([] if is_arm else [ROBOT])]
        self._history = [Version(marks, {name: name for name in listed})]
        self.is_saved = False

    @property
    def marks(self) -> Marks:
        return self._history[-1].marks

    def state(self) -> dict[str, Any]:
        """All that the page shows, except a frame."""
        return {
            "dataset": self._dataset.folder.resolve().name,
            "cameras": [{"view": view, "name": name} for view, name in self._viewer.cameras.items()],
            "episodes": self._viewer.episodes,
            "start": _as_json(self._start),
            "things": [{"name": name, "stored": stored} for name, stored in self._names.items()],
            "marks": [mark.model_dump() for mark in self.marks.marks],
            "doubts": [doubt.model_dump() for doubt in self._doubts],
            "edits": len(self._history) - 1,
            "changed": _as_json(self._history[-1].changed),
        }

    def mark(self, mark: Mark) -> None:
        self._require_listed(mark.name)
        self._viewer.require_inside(mark)
        marks = self.marks.updated([mark])
        self._viewer.outlines(on_frame(marks, mark.moment))  # refuses a mark that hits nothing
        self._push(marks.marks, self._names, mark.moment)

    def unmark(self, mark: Mark) -> None:
        self._push([it for it in self.marks.marks if it != mark], self._names, mark.moment)

    def add(self, name: str) -> None:
        if len(self._names) >= MAX_NAMES:
            raise InputError(f"there can be at most {MAX_NAMES} objects")
        name = self._unused(name)
        self._push(self.marks.marks, {**self._names, name: "" if name in self._names.values() else name})

    def rename(self, name: str, to: str) -> None:
        self._require_listed(name)
        if _valid(to) == name:
            return
        to = self._unused(to)
        marks = [it.model_copy(update={"name": to}) if it.name == name else it for it in self.marks.marks]
        self._push(marks, {to if it == name else it: stored for it, stored in self._names.items()})

    def remove(self, name: str) -> None:
        marks = [it for it in self.marks.marks if it.name != name]
        self._push(marks, {it: stored for it, stored in self._names.items() if it != name})

    def undo(self) -> None:
        if len(self._history) > 1:
            self._history.pop()

    def save(self) -> None:
        """End the editing, if the dataset can be labelled from these marks."""
        for name in self._names:
            if name != ROBOT and name not in self.marks.parts:
                raise InputError(f"nothing shows where the {name} is: click it in some frame, or remove it")
        if not self.marks.objects:
            raise InputError("add at least one object, and click it")
        check(self._dataset, self.marks)
        self.is_saved = True

    @property
    def _names(self) -> Mapping[str, str]:
        return self._history[-1].names

    def _push(self, marks: Iterable[Mark], names: Mapping[str, str], changed: Moment | None = None) -> None:
        version = Version(Marks(marks=tuple(marks)), names, changed)
        if (version.marks.marks, version.names) != (self.marks.marks, self._names):
            self._history.append(version)

    def _require_listed(self, name: str) -> None:
        if name not in self._names:
            raise InputError(f"there is no {name}: it may have been changed in another tab, so reload this one")

    def _unused(self, name: str) -> str:
        if (name := _valid(name)) in self._names:
            raise InputError(f"there is a {name} already: give each thing a name of its own")
        return name


def on_frame(marks: Marks, moment: Moment) -> list[Mark]:
    return [mark for mark in marks.marks if mark.moment == moment]


def _valid(name: str) -> str:
    """As a mark spells it."""
    return validate(Mark, {"name": name, "says": "absent"}, "the object").name


def _as_json(moment: Moment | None) -> dict[str, Any] | None:
    return dict(zip(("camera", "episode", "frame"), moment, strict=True)) if moment else None

"""What the user pointed at. It is kept in the dataset, so that new episodes need no new clicks."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.files import write_text
from configwm_core.settings import Settings, load_versioned, validate

FORMAT_VERSION = 3
ROBOT = "robot"
MAX_MARKS, MAX_NAMES = 2000, 32
Moment = tuple[str, int, int]  # a camera, an episode and a frame


class Mark(Settings):
    """A click (x, y) or a box (x, y, x, y), in the pixels of the dataset's frames.

    It `says` that the thing is `here`, that it is `absent` from this frame, or that this is some `other` thing.
    """

    name: str = Field(min_length=1, max_length=60)
    at: tuple[float, ...] = ()
    episode: NonNegativeInt = 0
    frame: NonNegativeInt = 0
    camera: str = ""  # empty for the first
    says: Literal["here", "absent", "other"] = "here"

    @field_validator("name", mode="before")
    @classmethod
    def _tidy(cls, name: object) -> object:
        return tidy_name(name) if isinstance(name, str) else name

    @model_validator(mode="after")
    def _click_or_box(self) -> "Mark":
        if len(self.at) not in ((0,) if self.says == "absent" else (2, 4)):
            raise ValueError("give X,Y for a click, X,Y,X,Y for two corners of a box, or 'absent' alone")
        return self

    @classmethod
    def parse(cls, text: str, moment: Moment) -> "Mark":
        """From `NAME=X,Y`, `NAME=not X,Y` or `NAME=absent`."""
        name, _, place = text.rpartition("=")
        words = place.lower().replace(",", " ").split()
        says = {"absent": "absent", "not": "other"}.get(words[0] if words else "", "here")
        values = {"name": name, "at": words if says == "here" else words[1:], "says": says}
        return validate(cls, values | dict(zip(("camera", "episode", "frame"), moment, strict=True)), f"'{text}'")

    @property
    def moment(self) -> Moment:
        return self.camera, self.episode, self.frame

    @property
    def where(self) -> str:
        return f"frame {self.episode}:{self.frame}" + f" of '{self.camera}'" * bool(self.camera)


class Marks(Settings):
    """marks.json."""

    format_version: int = FORMAT_VERSION
    marks: tuple[Mark, ...] = Field((), max_length=MAX_MARKS)

    @classmethod
    def load(cls, folder: Path) -> "Marks":
        path = folder / "marks.json"
        return load_versioned(cls, path, FORMAT_VERSION) if path.exists() else cls()

    def save(self, folder: Path) -> None:
        write_text(folder / "marks.json", Marks(marks=self.marks).model_dump_json(indent=1))

    def updated(self, new: Iterable[Mark]) -> "Marks":
        """A thing is in one place in a frame, so a new mark of that replaces the old. It can be "not" many things."""
        marks = {(it.moment, it.name, it.at if it.says == "other" else ()): it for it in (*self.marks, *new)}
        return validate(Marks, {"marks": tuple(marks.values())}, "the marks")

    @property
    def objects(self) -> tuple[str, ...]:
        return tuple(name for name in self.parts if name != ROBOT)

    @property
    def parts(self) -> tuple[str, ...]:
        """The order of the masks: the robot first, if it was marked."""
        names = dict.fromkeys(mark.name for mark in self.marks if mark.says == "here")
        return tuple(sorted(names, key=ROBOT.__ne__))


def tidy_name(name: str) -> str:
    return " ".join(name.lower().split())


def require_own_masks(dataset: Dataset) -> None:
    """Masks that no marks led to, such as a simulator's, could not be made again."""
    if not (dataset.folder / "marks.json").exists() and any(map(dataset.is_labelled, dataset.numbers())):
        raise InputError(f"{dataset.folder} has masks already: to replace them, delete its labels folder first")


def without_deleted(dataset: Dataset, marks: Marks) -> Marks:
    """Leave out the marks on episodes that were deleted, with a warning."""
    numbers = set(dataset.numbers())
    for number in sorted({mark.episode for mark in marks.marks} - numbers):
        names = ", ".join(dict.fromkeys(mark.name for mark in marks.marks if mark.episode == number))
        logging.getLogger(__name__).warning("Episode %d is gone, so its marks are left out: %s.", number, names)
    return Marks(marks=tuple(mark for mark in marks.marks if mark.episode in numbers))


def parse_moment(dataset: Dataset, frame: str | None, camera: str | None) -> Moment:
    """From `EPISODE:FRAME` and a camera's name. Both default to the first."""
    views, numbers = dataset.by_camera(), dataset.numbers()
    if camera and camera not in views:
        raise InputError(f"{dataset.folder} has no fixed camera '{camera}': choose from {', '.join(views)}")
    if not numbers:
        raise InputError(f"{dataset.folder} holds no episodes")
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?::\s*(\d{1,9})\s*)?", frame or str(numbers[0]))):
        raise InputError(f"--frame takes EPISODE:FRAME, such as 12:40, and not '{frame}'")
    episode, index = int(match[1]), int(match[2] or 0)
    if episode not in numbers or index > len(dataset.actions(episode)):
        raise InputError(f"{dataset.folder} has no frame {episode}:{index}: choose another with --frame")
    return views[camera].view if camera else "", episode, index


def parse_marks(texts: Sequence[str], moment: Moment) -> list[Mark]:
    """The command line's marks, which are all on one frame."""
    marks = [Mark.parse(text, moment) for text in texts]
    if len(Marks().updated(marks).marks) < len(marks):
        raise InputError("each thing needs a name of its own, and one mark a frame")
    return marks


def check(dataset: Dataset, marks: Marks) -> None:
    """Refuse marks that name no object, or that lie outside the dataset."""
    if not marks.objects:
        raise InputError("name at least one object, such as --object 'red block'")
    if len(marks.parts) > MAX_NAMES:
        raise InputError(f"{len(marks.parts)} things are marked, and the limit is {MAX_NAMES}")
    if unplaced := [mark.name for mark in marks.marks if mark.name not in marks.parts]:
        raise InputError(f"nothing shows where the {unplaced[0]} is: mark it in some frame, or check its spelling")
    check_places(dataset, marks.marks)


def check_places(dataset: Dataset, marks: Iterable[Mark]) -> None:
    numbers = dataset.numbers()
    shapes: dict[tuple[str, int], tuple[int, ...]] = {}
    for mark in marks:
        if mark.episode in numbers and (mark.camera, mark.episode) not in shapes:
            shapes[mark.camera, mark.episode] = Dataset(dataset.folder, mark.camera).episode(mark.episode).frames.shape
        count, height, width, _ = shapes.get((mark.camera, mark.episode), (0, 0, 0, 0))
        if mark.frame >= count:
            raise InputError(f"{dataset.folder} has no frame {mark.episode}:{mark.frame}")
        if mark.at and (min(mark.at) < 0 or max(mark.at[::2]) >= width or max(mark.at[1::2]) >= height):
            raise InputError(
                f"the {mark.name} is marked outside the dataset's frames, which are {width}x{height}: "
                "give its name alone to click it in a browser"
            )

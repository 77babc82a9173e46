"""What the user pointed at. It is kept in the dataset, so that new episodes need no new clicks."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, NonNegativeInt, field_validator

from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn.label.pictures import point_at
from configwm_core.settings import Settings, load_versioned, validate

FORMAT_VERSION = 2
ROBOT = "robot"


class Mark(Settings):
    """A click (x, y) or a box (x, y, x, y), in the pixels of the dataset's frames. Empty: still to be asked for."""

    name: str = Field(min_length=1, max_length=60)
    at: tuple[float, ...] = ()
    episode: NonNegativeInt = 0
    frame: NonNegativeInt = 0
    camera: str = ""  # empty for the first

    @field_validator("at")
    @classmethod
    def _click_or_box(cls, at: tuple[float, ...]) -> tuple[float, ...]:
        if len(at) not in (0, 2, 4):
            raise ValueError("give X,Y for a click or X,Y,X,Y for two corners of a box")
        return at

    @classmethod
    def parse(cls, text: str, frame: str, camera: str) -> "Mark":
        """From `NAME=X,Y` and `EPISODE:FRAME`."""
        name, _, at = text.partition("=")
        episode, _, index = frame.partition(":")
        values = {"name": " ".join(name.lower().split()), "at": at.replace(",", " ").split(), "camera": camera}
        return validate(cls, values | {"episode": episode, "frame": index or 0}, f"'{text}' on frame '{frame}'")


class Marks(Settings):
    """marks.json."""

    format_version: int = FORMAT_VERSION
    marks: tuple[Mark, ...] = ()

    @classmethod
    def load(cls, folder: Path) -> "Marks":
        path = folder / "marks.json"
        return load_versioned(cls, path, FORMAT_VERSION) if path.exists() else cls()

    def save(self, folder: Path) -> None:
        (folder / "marks.json").write_text(self.model_dump_json(indent=1))

    @property
    def objects(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(mark.name for mark in self.marks if mark.name != ROBOT))

    @property
    def parts(self) -> tuple[str, ...]:
        """The order of the masks."""
        return (ROBOT, *self.objects) if any(mark.name == ROBOT for mark in self.marks) else self.objects


def gather(
    dataset: Dataset, texts: Sequence[str], frame: str | None, earlier: Marks, camera: str | None = None
) -> Marks:
    """`earlier` and the marks in `texts`, checked against their frame. Those with no place are asked for."""
    numbers, views = dataset.numbers(), dataset.by_camera()
    if camera and camera not in views:
        raise InputError(f"{dataset.folder} has no fixed camera '{camera}': choose from {', '.join(views)}")
    new = [
        Mark.parse(text, frame or str(min(numbers, default=0)), views[camera].view if camera else "") for text in texts
    ]
    if not Marks(marks=(*earlier.marks, *new)).objects:
        raise InputError("name at least one object, such as --object 'red block'")
    if len({mark.name for mark in new}) < len(new):
        raise InputError("each thing needs a name of its own, and one mark a frame")
    marks = {(mark.camera, mark.episode, mark.frame, mark.name): mark for mark in (*earlier.marks, *new)}
    for key, mark in marks.items():
        if mark.episode not in numbers or mark.frame > len(dataset.actions(mark.episode)):
            fix = "choose one with --frame" if mark in new else "it was deleted, so mark everything anew, without --add"
            raise InputError(f"{dataset.folder} has no frame {mark.episode}:{mark.frame}: {fix}")
        image = Dataset(dataset.folder, mark.camera).episode(mark.episode).frames[mark.frame]
        at = mark.at or point_at(image, mark.name, dataset.folder / "frame.png")
        height, width = image.shape[:2]
        if min(at) < 0 or max(at[::2]) >= width or max(at[1::2]) >= height:
            raise InputError(
                f"the {mark.name} is marked outside the dataset's frames, which are {width}x{height}: "
                "give its name alone to see the frame"
            )
        marks[key] = mark.model_copy(update={"at": at})
    return Marks(marks=tuple(sorted(marks.values(), key=lambda mark: (mark.episode, mark.frame))))

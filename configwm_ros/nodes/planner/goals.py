"""The goals folder: goal images that outlive a restart. Nothing outside it is read or written.

A saved goal is NAME.png from the first camera, and NAME.CAMERA.png from each other camera that it has.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import cv2

from configwm_core.arrays import Image
from configwm_core.errors import InputError
from configwm_core.robot.camera import decode_compressed

MAX_FILE_BYTES = 64_000_000
NAME = r"\w[\w -]{0,59}"


class Goals:
    def __init__(self, folder: Path | str = "") -> None:
        default = Path(os.environ.get("ROS_HOME") or "~/.ros", "configwm", "goals")
        self.folder = Path(folder or default).expanduser().resolve()

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.png") if re.fullmatch(NAME, path.stem))

    def read(self, file: str) -> Image:
        """A PNG or JPEG file, by a path that is absolute or relative to the folder."""
        try:
            path = (self.folder / Path(file).expanduser()).resolve()
            if not path.is_relative_to(self.folder):
                raise InputError(f"it is outside the goals folder: copy it into {self.folder}")
            if not path.is_file():
                raise InputError(f"there is no such file in {self.folder}")
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES} bytes")
            return decode_compressed(path.read_bytes(), path.suffix)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot read the goal {file[:200]!r}: {str(error)[:300]}") from None

    def load(self, name: str) -> Image:
        """The first camera's image."""
        if not self._path(name).is_file():
            saved = ", ".join(self.names()[:50]) or "none"
            raise InputError(f"no goal is saved as '{name}' in {self.folder} (saved: {saved})")
        return self.read(self._path(name).name)

    def load_others(self, name: str, cameras: Iterable[str]) -> dict[str, Image]:
        """The images that the goal has from those cameras."""
        paths = {camera: self._path(name).with_suffix(f".{camera}.png") for camera in cameras}
        return {camera: self.read(path.name) for camera, path in paths.items() if path.is_file()}

    def save(self, name: str, image: Image, overwrite: bool = False, others: Mapping[str, Image] | None = None) -> None:
        """In this order, an interrupted save never leaves views of two different goals."""
        path = self._path(name)
        if path.exists() and not overwrite:
            raise InputError(f"a goal is already saved as '{name}': choose another name, or set overwrite")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            for old in self.folder.glob(f"{name}.*.png"):
                old.unlink()
            _write(path, image)
            for camera, view in (others or {}).items():
                _write(path.with_suffix(f".{camera}.png"), view)
        except OSError as error:
            raise InputError(f"cannot save the goal in {self.folder}: {error.strerror}") from None

    def _path(self, name: str) -> Path:
        if not re.fullmatch(NAME, name):
            raise InputError(f"a goal's name is up to 60 letters, digits, spaces, '_' or '-', not {name[:80]!r}")
        return self.folder / f"{name}.png"


class SavedGoals(Mapping[str, dict[str, Image]]):
    """The goals that a folder holds just now, by name. Each is read when it is asked for, with its images by camera."""

    def __init__(self, goals: Goals, cameras: Sequence[str]) -> None:
        self._goals, self._cameras = goals, cameras

    def load(self, name: str) -> dict[str, Image]:
        first, *others = self._cameras
        return {first: self._goals.load(name)} | self._goals.load_others(name, others)

    def __getitem__(self, name: str) -> dict[str, Image]:
        if name not in self:
            raise KeyError(name)
        return self.load(name)

    def __contains__(self, name: object) -> bool:
        return name in self._goals.names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._goals.names())

    def __len__(self) -> int:
        return len(self._goals.names())


def _write(path: Path, image: Image) -> None:
    partial = path.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    partial.write_bytes(cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes())
    partial.replace(path)

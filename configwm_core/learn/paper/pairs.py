"""What the encoder learns from, and real image pairs: a folder with a manifest.jsonl."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BaseModel, StringConstraints, ValidationError

from configwm_core.arrays import Image
from configwm_core.errors import InputError
from configwm_core.pixels import shrink

MANIFEST = "manifest.jsonl"
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$", max_length=1000)]


@dataclass(frozen=True)
class Pair:
    query: str
    key: int  # equal for pairs with the same clean image
    images: Callable[[], tuple[Image, Image]]  # cluttered, then clean; made only by the process that needs them


class _Record(BaseModel):
    source: Text
    target: Text
    query: Text
    case_id: str | int | None = None
    split: Literal["train", "val", "test"] = "train"


def _records(path: Path) -> Iterator[tuple[str, _Record]]:
    """Each line's place, for messages, and its record."""
    for number, line in enumerate(path.read_bytes().removeprefix(BOM_UTF8).splitlines(), 1):
        where = f"{path}, line {number}"
        try:
            if line.strip():
                yield where, _Record.model_validate_json(line)
        except ValidationError as error:
            fault = error.errors()[0]
            reason = "must be text that is not blank" if "pattern" in fault["type"] else fault["msg"]
            raise InputError(": ".join(map(str, (where, *fault["loc"][:1], reason)))) from None


class ImagePairs:
    """The `train` split. Every line is checked before training starts."""

    def __init__(self, folder: Path, side: int) -> None:
        self._folder, self._side = folder.resolve(), side
        self._pairs: list[Pair] = []
        splits: dict[str, str] = {}
        keys: dict[Path, int] = {}
        for where, record in _records(folder / MANIFEST):
            source, target = self._locate(record.source, where), self._locate(record.target, where)
            case = str(target.relative_to(self._folder) if record.case_id is None else record.case_id)
            if splits.setdefault(case, record.split) != record.split:
                raise InputError(f"{where}: case '{case}' is also in the split '{splits[case]}': keep it in one")
            if record.split == "train":
                images = partial(self._read, source, target, where)
                self._pairs.append(Pair(record.query, keys.setdefault(target, len(keys)), images))
        if len(keys) < 2:
            raise InputError(f"{folder / MANIFEST} needs training pairs with at least 2 different targets")

    def draw(self, count: int, rng: np.random.Generator) -> list[Pair]:
        return [self._pairs[i] for i in rng.choice(len(self._pairs), count, replace=count > len(self._pairs))]

    def _locate(self, name: str, where: str) -> Path:
        path = (self._folder / name).resolve()
        if Path(name).is_absolute() or not path.is_relative_to(self._folder):
            raise InputError(f"{where}: '{name}' must be a relative path that stays inside the folder")
        if not path.is_file() or not cv2.haveImageReader(str(path)):
            raise InputError(f"{where}: '{name}' is missing or is not an image")
        return path

    def _read(self, source: Path, target: Path, where: str) -> tuple[Image, Image]:
        cluttered, clean = (cv2.imread(str(path)) for path in (source, target))
        if cluttered is None or clean is None:
            raise InputError(f"{where}: an image is damaged: replace it or remove the line")
        return shrink(cluttered, self._side)[..., ::-1], shrink(clean, self._side)[..., ::-1]

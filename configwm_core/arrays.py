"""Names for the array types that cross modules, and their storage."""

import zipfile
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from configwm_core.errors import InputError
from configwm_core.files import whole_file

Array: TypeAlias = NDArray[Any]
Image: TypeAlias = NDArray[Any]  # uint8 RGB, (height, width, 3)
Crop = tuple[float, float, float, float]  # left, top, right and bottom, as fractions of an image
WHOLE: Crop = (0.0, 0.0, 1.0, 1.0)


def save_arrays(path: Path, **arrays: Any) -> None:
    """Write an .npz file that is either whole or absent. Arrays named `jpeg...` are compressed already."""
    with whole_file(path) as partial, zipfile.ZipFile(partial, "w", compresslevel=1) as archive:
        for name, array in arrays.items():
            archive.compression = zipfile.ZIP_STORED if name.startswith("jpeg") else zipfile.ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.asarray(array), allow_pickle=False)


def load_arrays(path: Path, *names: str, optional: tuple[str, ...] = ()) -> dict[str, Array]:
    """The named arrays of an .npz file and those of `optional` that it has, or all of them."""
    try:
        with zipfile.ZipFile(path) as archive:
            present = [member.removesuffix(".npy") for member in archive.namelist()]
            wanted = [*names, *(name for name in optional if name in present)] or present
            return _Arrays(path, {name: _read(archive, name) for name in wanted})
    except Exception as error:  # the errors of zipfile, zlib and NumPy's parser share no base class
        raise InputError(f"{path} is missing or damaged: {error}") from None


def _read(archive: zipfile.ZipFile, name: str) -> Array:
    if f"{name}.npy" not in archive.namelist():
        raise ValueError(f"it lacks '{name}'")
    with archive.open(f"{name}.npy") as member:
        array: Array = np.lib.format.read_array(member)
        if member.read(1):  # the checksum is only compared at the end
            raise ValueError(f"'{name}' is longer than its shape")
    return array


class _Arrays(dict[str, Array]):
    """Names its file when an array is missing."""

    def __init__(self, path: Path, arrays: dict[str, Array]) -> None:
        super().__init__(arrays)
        self._path = path

    def __missing__(self, name: str) -> NoReturn:
        raise InputError(f"{self._path} is damaged: it lacks '{name}'")

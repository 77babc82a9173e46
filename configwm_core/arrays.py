"""Names for the array types that cross modules, and their storage."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from configwm_core.errors import InputError
from configwm_core.files import whole_file

Array = NDArray[Any]
Image = NDArray[Any]  # uint8 RGB, (height, width, 3)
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
        with np.load(path) as stored:
            wanted = [*names, *(name for name in optional if name in stored.files)]
            return {name: stored[name] for name in wanted or stored.files}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None

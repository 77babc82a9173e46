"""stable-worldmodel's HDF5 files."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from configwm_core.arrays import Image
from configwm_core.data.sources.tables import USUAL_STEP_S, table_spec, unreadable
from configwm_core.data.sources.take import ImportSettings, Take, Video, choose, frame_keys
from configwm_core.errors import InputError
from configwm_core.pixels import as_image

HDF5_SUFFIXES = (".h5", ".hdf5")


def read_hdf5(path: Path, settings: ImportSettings) -> list[Take]:
    """The file has no clock, so each row is one step."""
    import h5py
    import hdf5plugin  # noqa: F401  (registers the compression that the published files use)

    def frames(offset: int, indices: Sequence[int]) -> Iterator[Image]:
        with h5py.File(path) as file:
            pixels = file[camera]
            yield from (as_image(pixels[offset + index]) for index in indices)

    robot = settings.stepped_robot
    if robot and (robot.arm or len(robot.cameras) > 1):
        raise InputError(
            f"{path} is read with one camera and no joints: give a robot file with one camera and no 'arm'"
        )
    try:
        with h5py.File(path) as file:
            pictures = [key for key, column in file.items() if getattr(column, "ndim", 0) == 4]
            camera = choose("camera", settings.camera or ("pixels" if "pixels" in pictures else None), pictures, path)
            actions, offsets, lengths = (file[key][:] for key in (settings.command or "action", "ep_offset", "ep_len"))
            if (offsets + lengths).max() > min(len(actions), len(file[camera])):
                raise ValueError("its episodes run past its last row")
            height, width = file[camera].shape[1:3]
    except (OSError, KeyError, ValueError) as error:
        raise unreadable(path, "a stable-worldmodel HDF5 file", error) from None
    actions = actions.reshape(len(actions), -1)
    spec = table_spec(actions, [], "velocity", USUAL_STEP_S, settings)
    sizes = dict.fromkeys(robot.cameras if robot else ["camera"], (width, height))
    takes = []
    for number, (start, length) in enumerate(zip(offsets.tolist(), lengths.tolist(), strict=True)):
        steps = actions[start : start + length - 1]
        video = Video(np.arange(length) * spec.step_s, frame_keys(length, steps), partial(frames, start))
        takes.append(Take(f"{path.name}:{number}", spec, video, steps, robot=robot, sizes=sizes))
    return takes

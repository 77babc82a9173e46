"""stable-worldmodel's HDF5 files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.account import Account
from configwm_core.data.sources.columns import Columns
from configwm_core.data.sources.kinds import Evidence
from configwm_core.data.sources.motors import Motors
from configwm_core.data.sources.tables import fitted_spec, robot_actions, row_spans
from configwm_core.data.sources.take import Damaged, ImportSettings, Take, Video, choose, frame_keys, note_others
from configwm_core.errors import InputError
from configwm_core.pixels import as_image

HDF5_SUFFIXES = (".h5", ".hdf5")


def read_hdf5(path: Path, settings: ImportSettings, account: Account) -> list[Take]:
    """The file has no clock, so each row is one step."""
    robot = settings.stepped_robot
    if robot and (robot.arm or len(robot.cameras) > 1):
        raise InputError(
            f"{path} is read with one camera and no joints: give a robot file with one camera and no 'arm'"
        )
    try:
        with _open(path) as file:
            pictures = [key for key, column in file.items() if getattr(column, "ndim", 0) == 4]
            camera = choose("camera", settings.camera or ("pixels" if "pixels" in pictures else None), pictures, path)
            note_others("cameras", [key for key in pictures if key != camera], path.name, account)
            offsets, lengths = file["ep_offset"][:], file["ep_len"][:]
            numeric = [key for key in file if key not in pictures and not key.startswith("ep_")]
            actions = file[choose("command", settings.command or "action", numeric, path)][:]
            actions = actions.reshape(len(actions), -1)
            episodes = _episodes(path, offsets, lengths, min(len(actions), len(file[camera])), account)
            keys = {name: _keys(file[camera], actions, rows) for name, rows in episodes.items()}
            height, width = file[camera].shape[1:3]
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise Damaged(path, f"it is not a whole stable-worldmodel HDF5 file ({error})") from None
    evidence = Evidence(Columns("action", [], actions))
    if robot:
        motors = Motors(robot, settings.units or "radians", settings.calibration)
        spec, actions = robot.action, robot_actions(evidence, motors, path.name, account)
    else:
        spec = fitted_spec(evidence, "velocity", settings, path.name, account)
    sizes = dict.fromkeys(robot.cameras if robot else ["camera"], (width, height))
    takes = []
    for name, rows in episodes.items():
        times = np.arange(len(rows)) * spec.step_s
        video = Video(times, keys[name], partial(_frames, path, camera, rows))
        takes.append(Take(name, spec, video, actions[rows[:-1]], row_spans(times), robot=robot, sizes=sizes))
    return takes


def _open(path: Path) -> Any:
    import h5py
    import hdf5plugin  # noqa: F401  (registers the compression that the published files use)

    return h5py.File(path)


def _episodes(path: Path, offsets: Array, lengths: Array, count: int, account: Account) -> dict[str, range]:
    """The rows of each episode that lies within the file's `count`, and has them to itself."""
    episodes, is_used = {}, np.zeros(count, bool)
    for number, (start, length) in enumerate(zip(offsets.tolist(), lengths.tolist(), strict=True)):
        name, rows = f"{path.name}:{number}", range(start, start + length)
        if not rows:
            account.skip(name, "it is empty")
        elif rows.start < 0 or rows.stop > count:
            account.skip(name, "it runs past the file's last row")
        elif is_used[rows].any():
            account.skip(name, "it shares rows with an earlier episode")
        else:
            episodes[name], is_used[rows] = rows, True
    for tally in (account.frames, account.commands):
        tally.discard(int((~is_used).sum()), "they belong to no whole episode")
    return episodes


def _keys(pixels: Any, actions: Array, rows: range) -> Array:
    contents = [actions[rows]]
    with suppress(OSError):  # the damage is named when the frames are read
        contents += [pixels[rows[0]], pixels[rows[-1]]]
    return frame_keys(len(rows), *contents)


def _frames(path: Path, camera: str, rows: range, indices: Sequence[int]) -> Iterator[Image | InputError]:
    with _open(path) as file:
        pixels = file[camera]
        for index in indices:
            try:
                yield as_image(pixels[rows[index]])
            except (OSError, InputError) as error:
                yield InputError(f"{path}: {error}")

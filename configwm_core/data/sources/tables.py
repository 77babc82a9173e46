"""Datasets with one row a frame: LeRobot v3 and stable-worldmodel's HDF5. Row t's action follows frame t."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import Array, Image
from configwm_core.data.sources.take import ImportSettings, Take, Video, choose, spec_of
from configwm_core.errors import InputError
from configwm_core.pixels import as_image
from configwm_core.robot.camera import decode_compressed

HDF5_SUFFIXES = (".h5", ".hdf5")
USUAL_STEP_S = 0.1


def read_hdf5(path: Path, settings: ImportSettings) -> list[Take]:
    """The file has no clock, so each row is one step."""
    import h5py
    import hdf5plugin  # noqa: F401  (registers the compression that the published files use)

    def frames(offset: int, indices: Sequence[int]) -> Iterator[Image]:
        with h5py.File(path) as file:
            pixels = file[camera]
            yield from (as_image(pixels[offset + index]) for index in indices)

    try:
        with h5py.File(path) as file:
            pictures = [key for key, column in file.items() if getattr(column, "ndim", 0) == 4]
            camera = choose("camera", settings.camera or ("pixels" if "pixels" in pictures else None), pictures, path)
            actions, offsets, lengths = (file[key][:] for key in (settings.command or "action", "ep_offset", "ep_len"))
            if (offsets + lengths).max() > min(len(actions), len(file[camera])):
                raise ValueError("its episodes run past its last row")
    except (OSError, KeyError, ValueError) as error:
        raise _unreadable(path, "a stable-worldmodel HDF5 file", error) from None
    actions = actions.reshape(len(actions), -1)
    spec = _spec(actions, None, "velocity", USUAL_STEP_S, settings)
    return [
        Take(f"{path.name}:{i}", spec, Video(np.arange(n) * spec.step_s, partial(frames, at)), actions[at : at + n - 1])
        for i, (at, n) in enumerate(zip(offsets.tolist(), lengths.tolist(), strict=True))
    ]


def read_lerobot(folder: Path, settings: ImportSettings) -> list[Take]:
    try:
        return _lerobot_takes(folder, settings)
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise _unreadable(folder, "a finished LeRobot v3 dataset", error) from None


def _lerobot_takes(folder: Path, settings: ImportSettings) -> list[Take]:
    from pyarrow import parquet

    def locate(template: str, episode: dict[str, Any], prefix: str) -> Path:
        numbers = {key: episode[f"{prefix}/{key}"] for key in ("chunk_index", "file_index")}
        return folder / info[template].format(video_key=camera, **numbers)

    def embedded(path: Path, number: int, indices: Sequence[int]) -> Iterator[Image]:
        cells = parquet.read_table(path, columns=[camera], filters=[("episode_index", "=", number)])[camera]
        return (decode_compressed(cells[index].as_py()["bytes"], "") for index in indices)

    info = json.loads((folder / "meta/info.json").read_bytes())
    if not (version := str(info["codebase_version"])).startswith("v3"):
        raise InputError(f"{folder} is LeRobot {version}: convert it to v3 with LeRobot's own script")
    features, column = info["features"], settings.command or "action"
    cameras = [key for key, feature in features.items() if feature["dtype"] in ("video", "image")]
    camera = choose("camera", settings.camera, cameras, folder)
    episodes = parquet.read_table(folder / "meta/episodes", partitioning=None).to_pylist()
    rows = parquet.read_table(folder / "data", columns=["episode_index", "timestamp", column], partitioning=None)
    numbers, times = rows["episode_index"].to_numpy(), rows["timestamp"].to_numpy().astype(float)
    actions = np.vstack(rows[column].to_numpy())
    step_s = max(1, round(USUAL_STEP_S * info["fps"])) / info["fps"]
    spec = _spec(actions, features[column].get("names"), "position", step_s, settings)
    takes, order = [], np.argsort(numbers, kind="stable")
    spans = dict(zip(np.unique(numbers), np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1), strict=True))
    for episode in episodes:
        span = spans[number := episode["episode_index"]]
        frames: Any = partial(embedded, locate("data_path", episode, "data"), number)
        if features[camera]["dtype"] == "video":
            seen_at = times[span] + episode[f"videos/{camera}/from_timestamp"]
            frames = partial(_video, locate("video_path", episode, f"videos/{camera}"), seen_at, 0.5 / info["fps"])
        task = next(iter(episode["tasks"]), "")
        takes.append(Take(f"{folder.name}:{number}", spec, Video(times[span], frames), actions[span[:-1]], task))
    return takes


def _video(path: Path, times: Array, tolerance_s: float, indices: Sequence[int]) -> Iterator[Image | InputError]:
    import av

    try:
        with av.open(str(path), format="mp4") as video:
            video.seek(int(times[indices[0]] * av.time_base))
            decoded = video.decode(video=0)
            for time in times[list(indices)]:
                frame = next((frame for frame in decoded if frame.time > time - tolerance_s), None)
                if frame is None or frame.time > time + tolerance_s:
                    yield InputError(f"{path} has no frame at {time:.2f} s")
                else:
                    yield as_image(frame.to_ndarray(format="rgb24"))
    except av.FFmpegError as error:
        raise _unreadable(path, "a whole MP4 video", error) from None


def _spec(actions: Array, names: Any, kind: Any, step_s: float, settings: ImportSettings) -> ActionSpec:
    size = actions.shape[1]
    if robot := settings.robot:
        if robot.action.size != size:
            raise InputError(f"the data's actions have {size} channels, but the robot file has {robot.action.size}")
        return robot.action.model_copy(update={"step_s": settings.step_s or robot.step_s})
    names = next(iter(names.values())) if isinstance(names, dict) else names  # such as {"motors": [...]}
    names = names if names and len(names) == size else [f"action_{i}" for i in range(size)]
    channels = [Channel(name=name, kind=settings.kind or kind) for name in names]
    return spec_of(actions, channels, settings.step_s or step_s)


def _unreadable(path: Path, what: str, error: Exception) -> Exception:
    return error if isinstance(error, InputError) else InputError(f"{path} is not {what}: {error!r}")

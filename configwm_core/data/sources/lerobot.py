"""LeRobot v3 datasets: rows in Parquet files, and pictures in those or in videos."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.sources.motors import Columns, Motors
from configwm_core.data.sources.tables import USUAL_STEP_S, table_spec, unreadable
from configwm_core.data.sources.take import NO_ARM, ImportSettings, Take, Video, choose, frame_keys, sizes_of
from configwm_core.errors import InputError
from configwm_core.pixels import as_image
from configwm_core.robot.camera import decode_compressed

STATE, IMAGES = "observation.state", "observation.images."


def read_lerobot(folder: Path, settings: ImportSettings) -> list[Take]:
    try:
        return _takes(folder, settings)
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise unreadable(folder, "a finished LeRobot v3 dataset", error) from None


def _takes(folder: Path, settings: ImportSettings) -> list[Take]:
    from pyarrow import parquet

    info = json.loads((folder / "meta/info.json").read_bytes())
    if not (version := str(info["codebase_version"])).startswith("v3"):
        raise InputError(
            f"{folder} is LeRobot {version}: convert a copy to v3 with LeRobot's script, with its upload turned off"
        )
    robot, features, command = settings.stepped_robot, info["features"], settings.command or "action"
    cameras = _cameras(folder, features, settings)
    state = [STATE] if robot and robot.joints and STATE in features else []
    episodes = parquet.read_table(folder / "meta/episodes", partitioning=None).to_pylist()
    wanted = dict.fromkeys(["episode_index", "timestamp", command, *state])
    rows = parquet.read_table(folder / "data", columns=list(wanted), partitioning=None)
    numbers, times = rows["episode_index"].to_numpy(), rows["timestamp"].to_numpy().astype(float)

    commands = _columns(rows, features, command)
    step_s = max(1, round(USUAL_STEP_S * info["fps"])) / info["fps"]
    spec = table_spec(commands.values, commands.names, "position", step_s, settings)
    actions, joints = commands.values, None
    if robot:
        motors = Motors(robot, settings.units, settings.calibration)
        actions = motors.actions(commands)
        joints = motors.joints(_columns(rows, features, STATE) if state else None)

    takes: list[Take] = []
    order = np.argsort(numbers, kind="stable")
    spans = dict(zip(np.unique(numbers), np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1), strict=True))
    sizes: dict[str, tuple[int, int]] = {}
    for episode in episodes:
        span = spans[episode["episode_index"]]
        keys = frame_keys(len(span), commands.values[span])
        videos = {name: _video(folder, info, episode, key, times[span], keys) for name, key in cameras.items()}
        sizes = sizes if len(sizes) == len(videos) else sizes_of(videos)
        video = videos.pop(next(iter(robot.fixed_cameras if robot else cameras)))
        take = Take(
            name=f"{folder.name}:{episode['episode_index']}",
            spec=spec,
            video=video,
            actions=actions[span[:-1]],
            task=next(iter(episode["tasks"]), ""),
            note=NO_ARM if not robot and STATE in features and not takes else "",
            robot=robot,
            sizes=sizes,
            views=videos,
            joints=None if joints is None else joints[span],
        )
        takes.append(take)
    return takes


def _cameras(folder: Path, features: dict[str, Any], settings: ImportSettings) -> dict[str, str]:
    """The feature that holds each of the robot's cameras."""
    found = [key for key, feature in features.items() if feature["dtype"] in ("video", "image")]
    keys = {name: IMAGES + name for name in (settings.robot.cameras if settings.robot else ["camera"])}
    if len(keys) == 1:
        ((name, key),) = keys.items()
        named = key if settings.robot and key in found else None
        return {name: choose("camera", settings.camera or named, found, folder)}
    if missing := [key for key in keys.values() if key not in found]:
        names = ", ".join(key.removeprefix(IMAGES) for key in found) or "none"
        raise InputError(f"{folder} has no {missing[0]}: give the robot file's cameras its names ({names})")
    return keys


def _columns(rows: Any, features: dict[str, Any], key: str) -> Columns:
    values, names = np.vstack(rows[key].to_numpy()), features[key].get("names") or []
    names = next(iter(names.values())) if isinstance(names, dict) else names  # such as {"motors": [...]}
    return Columns(key, list(names) if len(names) == values.shape[1] else [], values)


def _video(folder: Path, info: dict[str, Any], episode: dict[str, Any], key: str, times: Array, keys: Array) -> Video:
    def locate(template: str, prefix: str) -> Path:
        numbers = {index: episode[f"{prefix}/{index}"] for index in ("chunk_index", "file_index")}
        return folder / info[template].format(video_key=key, **numbers)

    if info["features"][key]["dtype"] == "image":
        return Video(times, keys, partial(_embedded_frames, locate("data_path", "data"), key, episode["episode_index"]))
    seen_at = times + episode[f"videos/{key}/from_timestamp"]
    return Video(times, keys, partial(_video_frames, locate("video_path", f"videos/{key}"), seen_at, 0.5 / info["fps"]))


def _embedded_frames(path: Path, key: str, number: int, indices: Sequence[int]) -> Iterator[Image]:
    from pyarrow import parquet

    cells = parquet.read_table(path, columns=[key], filters=[("episode_index", "=", number)])[key]
    return (decode_compressed(cells[index].as_py()["bytes"], "") for index in indices)


def _video_frames(path: Path, times: Array, tolerance_s: float, indices: Sequence[int]) -> Iterator[Image | InputError]:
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
        raise unreadable(path, "a whole MP4 video", error) from None

"""Videos and LeRobot datasets for the import tests. A frame's grey level is three times its number."""

import json
import struct

import av
import numpy as np
import pyarrow
from bags import grey
from pyarrow import parquet

TOP = "observation.images.top"


def write_video(path, pictures, fps=10, codec="libx264", **muxing):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=muxing) as video:
        height, width = pictures[0].shape[:2]
        stream = video.add_stream(codec, fps, {"qmin": "1", "qmax": "2", "g": "10"}, width=width, height=height)
        for frame in [*(av.VideoFrame.from_ndarray(picture, "rgb24") for picture in pictures), None]:
            video.mux(stream.encode(frame))
    return path


def tag_as_portrait(path):
    """As a phone does: the track's display matrix turns the picture a quarter clockwise."""
    upright, turned = (struct.pack(">9i", a, b, 0, -b, a, 0, 0, 0, 2**30) for a, b in ((2**16, 0), (0, 2**16)))
    before, _, after = path.read_bytes().rpartition(upright)
    path.write_bytes(before + turned + after)
    return path


def counting(count, first=0):
    return [grey(3 * number) for number in range(first, first + count)]


def wander(rows, width, seed=0):
    """Smooth signals of about -1 to 1."""
    rng = np.random.default_rng(seed)
    return np.sin(np.outer(np.arange(rows), rng.uniform(0.15, 0.4, width)) + rng.uniform(0, 6, width))


def write_v3(folder, frames, stretches, rows=12):
    """An episode for each stretch, in seconds, of one video of so many `frames` at 10 fps."""
    info = {
        "codebase_version": "v3.0",
        "fps": 10,
        "features": {"action": {"dtype": "float32"}, TOP: {"dtype": "video"}},
        "data_path": "data/rows.parquet",
        "video_path": "videos/top.mp4",
    }
    numbers, places = np.divmod(np.arange(rows * len(stretches)), rows)
    columns = {"episode_index": numbers, "timestamp": places / 10, "action": wander(len(places), 2).tolist()}
    starts, ends = np.array(stretches, float).T
    about = {f"videos/{TOP}/from_timestamp": starts, f"videos/{TOP}/to_timestamp": ends}
    for name, table in (("data", columns), ("meta/episodes", about | {"episode_index": numbers[::rows]})):
        (folder / name).mkdir(parents=True)
        parquet.write_table(pyarrow.table(table), folder / name / "rows.parquet")
    (folder / "meta/info.json").write_text(json.dumps(info))
    write_video(folder / "videos/top.mp4", counting(frames))
    return folder


def write_v2(folder, actions, names, states=None, state_names=None, interval_s=0.1, version="v2.1", cameras=(TOP,)):
    """One episode for each of `actions`, two to a chunk, at a stated 10 fps."""
    features = {"action": {"dtype": "float32", "names": names}} | {key: {"dtype": "video"} for key in cameras}
    if states is not None:
        features["observation.state"] = {"dtype": "float32", "names": state_names or names}
    info = {
        "codebase_version": version,
        "fps": 10,
        "chunks_size": 2,
        "total_episodes": len(actions),
        "features": features,
        "data_path": "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
        "video_path": "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
    }
    lines = []
    for number, values in enumerate(actions):
        rows, place = np.arange(len(values)), {"episode_chunk": number // 2, "episode_index": number}
        columns = {"episode_index": 0 * rows + number, "frame_index": rows, "timestamp": rows * interval_s}
        columns["action"] = values.tolist()
        if states is not None:
            columns["observation.state"] = states[number].tolist()
        (path := folder / info["data_path"].format(**place)).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pyarrow.table(columns), path)
        for index, key in enumerate(cameras):
            write_video(folder / info["video_path"].format(video_key=key, **place), counting(len(rows), 10 * index))
        lines.append(json.dumps({"episode_index": number, "tasks": [f"task {number}"], "length": len(rows)}))
    (folder / "meta").mkdir()
    (folder / "meta/info.json").write_text(json.dumps(info))
    (folder / "meta/episodes.jsonl").write_text("\n".join(lines))
    return folder

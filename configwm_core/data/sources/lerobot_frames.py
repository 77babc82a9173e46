"""The picture of each row of a LeRobot episode, from a video or from the rows themselves."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.account import Account
from configwm_core.data.sources.lerobot_files import Entry, Episodes, LeRobotFiles, Rows
from configwm_core.data.sources.take import Damaged, Video, frame_keys
from configwm_core.data.sources.video import VideoFile
from configwm_core.data.steps import nearest_frames
from configwm_core.errors import InputError
from configwm_core.robot.camera import decode_compressed

MAX_MISMATCH_S = 0.1  # between the lengths of a video and of its rows


class LeRobotFrames:
    def __init__(self, files: LeRobotFiles, episodes: Episodes, account: Account) -> None:
        self._files, self._episodes, self._account = files, episodes, account
        self._videos: dict[Path, VideoFile] = {}
        self._stretches: dict[str, dict[Path, list[tuple[float, float]]]] = {}  # by camera and file

    def video(self, key: str, entry: Entry, rows: Rows, times: Array, actions: Array) -> Video:
        """One camera's frames of the episode. Its rows have these `times` (N,) and `actions` (N, A)."""
        if self._files.info.features[key].dtype == "image":
            checksums = np.array([zlib.crc32(file) for file in self._image_files(key, rows)])
            frames = partial(self._images, key, rows)
            return Video(times, frame_keys(len(times), actions, checksums), frames)
        path = self._files.locate(entry, key)
        if path not in self._videos:
            self._videos[path] = VideoFile(path)
        file = self._videos[path]
        stretch = self._own_stretch(path, key, entry, rows) if self._files.is_shared else (file.times[0], np.inf)
        places = self._places(file, times, *stretch)
        keys = frame_keys(len(times), actions, file.checksums[places])
        return Video(times, keys, lambda indices: file.frames(places[indices]))

    def _own_stretch(self, path: Path, key: str, entry: Entry, rows: Rows) -> tuple[float, float]:
        """The times of an episode's first and last frame in a shared video.

        LeRobot's `to_timestamp` is that of the next episode's first frame, but other writers give the last frame's.
        Some merged datasets point two episodes at the same frames, and nothing says whose they are.
        """
        start, end = self._stated_stretch(key, entry, rows)
        starts, ends = np.array(self._stated_stretches(key)[path]).T
        if (np.minimum(ends, end) - np.maximum(starts, start) > MAX_MISMATCH_S).sum() > 1:
            raise Damaged(path, "the metadata gives another episode the same stretch of the video")
        return start, min(end, starts[starts > start].min(initial=np.inf) - 1 / self._files.info.fps)

    def _stated_stretch(self, key: str, entry: Entry, rows: Rows) -> tuple[float, float]:
        start = entry.get(f"videos/{key}/from_timestamp") or 0.0
        return start, entry.get(f"videos/{key}/to_timestamp") or start + len(rows) / self._files.info.fps

    def _stated_stretches(self, key: str) -> dict[Path, list[tuple[float, float]]]:
        """Those of all episodes, by video file."""
        if key not in self._stretches:
            by_file = defaultdict(list)
            for entry, rows in self._episodes:
                with suppress(Damaged):
                    by_file[self._files.locate(entry, key)].append(self._stated_stretch(key, entry, rows))
            self._stretches[key] = by_file
        return self._stretches[key]

    def _places(self, file: VideoFile, times: Array, start: float, end: float) -> Array:
        """(N,): each row's frame in the file. A video's own clock counts only if it has not one frame for each row."""
        half_s = 0.5 / self._files.info.fps
        own = np.flatnonzero((file.times > start - half_s) & (file.times < end + half_s))
        is_aligned = len(own) and file.times[own[0]] < start + half_s
        intervals = np.diff(file.times[own])
        has_gaps = len(own) > 1 and intervals.max() > 1.5 * np.median(intervals)
        if is_aligned and len(own) - len(times) in (0, 1) and not has_gaps:
            return own[: len(times)]
        if is_aligned and abs(np.ptp(file.times[own]) - np.ptp(times)) <= MAX_MISMATCH_S + 2 * half_s:
            nearest = nearest_frames(file.times[own] - start, times - times[0], MAX_MISMATCH_S + half_s)
            if (nearest >= 0).all():
                self._account.note(file.path, "it has not one frame for each row, so they are paired by time")
                return own[nearest]
        cause = "is cut short" if file.is_cut_short else "is longer or shorter than the episode's rows"
        raise Damaged(file.path, f"the video {cause}")

    def _image_files(self, key: str, rows: Rows) -> list[bytes]:
        from pyarrow import ArrowException, parquet

        try:
            own = [("episode_index", "=", rows.stored_number)]
            cells = parquet.read_table(rows.path, columns=[key], filters=own, partitioning=None)[key].to_pylist()
            return [self._image_file(cells[place] or {}) for place in rows.places]
        except (ArrowException, OSError, AttributeError):
            raise Damaged(rows.path, "the pictures are missing or damaged") from None

    def _image_file(self, cell: dict[str, bytes]) -> bytes:
        """A cell holds the picture's file, or else its path."""
        path = self._files.folder / str(cell.get("path"))
        return cell.get("bytes") or (path.read_bytes() if path.is_file() else b"")

    def _images(self, key: str, rows: Rows, indices: Sequence[int]) -> Iterator[Image | InputError]:
        files = self._image_files(key, rows)
        for index in indices:
            try:
                yield decode_compressed(files[index], "")
            except InputError as error:
                yield InputError(f"{rows.path}: {error}")

"""One run's file, within the limits of its folder. Every call here may wait for the disk."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import Field, NonNegativeFloat, PositiveInt

from configwm_core.data.recording import SYNC_S, McapFile, check_room
from configwm_core.settings import Settings
from configwm_core.trace.folder import Rotation, mark
from configwm_core.trace.format import OUTCOME, Outcome

# Bytes that MCAP adds at most: for schemas, the outcome and the summary; to each message; to each chunk.
FILE_OVERHEAD, MESSAGE_OVERHEAD, CHUNK_OVERHEAD = 64_000, 64, 600


class TraceSettings(Settings):
    enabled: bool = True
    folder: str = ""  # by default configwm/runs in ROS_HOME
    max_mb: float = Field(500.0, ge=1)  # of all the runs in that folder
    max_runs: PositiveInt = 200
    min_free_mb: NonNegativeFloat = 200.0  # on the disk
    max_side: int = Field(640, ge=32)  # frames are reduced to this
    jpeg_quality: int = Field(92, ge=50, le=100)


class RunFile:
    """All but the last `SYNC_S` of it outlives a kill."""

    def __init__(
        self, path: Path, metadata: Mapping[str, dict[str, str]], settings: TraceSettings, is_kept: bool
    ) -> None:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._rotation = None if is_kept else Rotation(path.parent, settings.max_mb, settings.max_runs)
        self._path, self._settings, self._flush_at = path, settings, 0.0
        self._size = FILE_OVERHEAD  # never less than that of the finished file
        self._grow(sum(len(value.encode()) for record in metadata.values() for value in record.values()))
        check_room(path.parent, settings.min_free_mb)
        self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
        try:
            self._writer = McapFile(self._file) if is_kept else McapFile(self._file, mark(path))
            for name, record in metadata.items():
                self._writer.add_metadata(name, record)
            self._writer.flush()
        except OSError:
            self._close()
            path.unlink()
            raise

    def attach(self, name: str, jpeg: bytes) -> None:
        self._grow(len(jpeg) + CHUNK_OVERHEAD)
        self._writer.attach(name, "image/jpeg", jpeg)

    def add(self, topic: str, kind: str, received_ns: int, data: bytes) -> None:
        is_due = time.monotonic() > self._flush_at
        self._grow(len(data) + MESSAGE_OVERHEAD + CHUNK_OVERHEAD * is_due + len(data) // 1000)  # or a chunk fills up
        self._writer.add(topic, kind, received_ns, data)
        if is_due:
            self._flush_at = time.monotonic() + SYNC_S
            self._writer.flush()
            check_room(self._path.parent, self._settings.min_free_mb)

    def finish(self, outcome: Outcome, dropped: int) -> None:
        try:
            self._writer.add_metadata(OUTCOME, outcome.model_dump(mode="json"))
            self._writer.finish(dropped)
            self._file.flush()
        finally:
            self._close()

    def _grow(self, size: int) -> None:
        if self._rotation and not self._rotation.fits(self._size + size):
            raise OSError(f"the run is larger than 'trace.max_mb', which is {self._settings.max_mb:g}")
        self._size += size

    def _close(self) -> None:
        with suppress(OSError):  # it tries once more to write what the disk has refused
            self._file.close()

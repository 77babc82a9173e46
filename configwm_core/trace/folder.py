"""The folder of the last runs. Only a file that was written here, under the name that it still has, is deleted."""

import os
from collections import deque
from contextlib import suppress
from datetime import datetime
from pathlib import Path

PATTERN = "run_*.mcap"
MARK_WITHIN = 128  # bytes from the start of a file, where MCAP names the library that wrote it


def default_folder() -> Path:
    return Path(os.environ.get("ROS_HOME") or "~/.ros", "configwm", "runs").expanduser()


def run_name(began: datetime) -> str:
    return f"run_{began:%Y-%m-%d_%H-%M-%S_%f}.mcap"


def mark(path: Path) -> str:
    """What a run says of itself if it may be deleted."""
    return f"configwm, disposable as {path.name}"


def runs_in(folder: Path) -> list[tuple[Path, int]]:
    """With their sizes, the oldest first."""
    found = []
    for path in folder.glob(PATTERN):
        with suppress(OSError):  # another planner may have deleted it
            found.append((path.stat(), path))
    return [(path, stat.st_size) for stat, path in sorted(found, key=lambda it: (it[0].st_mtime_ns, it[1]))]


class Rotation:
    """Makes room for one new run."""

    def __init__(self, folder: Path, max_mb: float, max_runs: int) -> None:
        self._older = deque((path, size) for path, size in runs_in(folder) if _is_disposable(path))
        self._free = max_mb * 1e6 - sum(size for _, size in self._older)
        while len(self._older) >= max_runs:
            self._delete_oldest()

    def fits(self, size: int) -> bool:
        """Whether the new run may grow to that many bytes, once as many older ones are gone as it takes."""
        while self._older and size > self._free:
            self._delete_oldest()
        return size <= self._free

    def _delete_oldest(self) -> None:
        path, size = self._older.popleft()
        path.unlink(missing_ok=True)
        self._free += size


def _is_disposable(path: Path) -> bool:
    try:
        if path.is_symlink() or not path.is_file():
            return False
        with path.open("rb") as file:
            return mark(path).encode() in file.read(MARK_WITHIN)
    except OSError:
        return False

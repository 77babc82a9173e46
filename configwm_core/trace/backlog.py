"""Work for the disk, done in order on a thread of its own. One other thread may add to it, and never waits."""

from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

MAX_BYTES = 32_000_000
JOB_BYTES = 4_000  # what any job is taken to hold
FRAME_SHARE = 0.8  # of the room: frames are turned away first, since a recording is of no use without its commands


class Backlog:
    """The thread is a daemon, so a disk that hangs does not keep the program from ending."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], None], int] | None] = SimpleQueue()
        self._added = self._done = 0  # bytes; each is changed by one thread only
        self._thread = Thread(target=self._work, daemon=True)
        self._thread.start()

    def has_room(self, frame_bytes: int = 0) -> bool:
        """Frames of any size find room if nothing else waits."""
        waiting = self._added - self._done
        if frame_bytes:
            return waiting + min(frame_bytes, MAX_BYTES / 2) < FRAME_SHARE * MAX_BYTES
        return waiting < MAX_BYTES

    def add(self, job: Callable[[], None], frame_bytes: int = 0) -> None:
        """`job` must not raise."""
        self._added += JOB_BYTES + frame_bytes
        self._jobs.put((job, JOB_BYTES + frame_bytes))

    def close(self, timeout_s: float | None) -> None:
        self._jobs.put(None)
        self._thread.join(timeout_s)

    def _work(self) -> None:
        for job, size in iter(self._jobs.get, None):
            job()
            self._done += size

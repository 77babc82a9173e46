"""Worker processes that leave Ctrl-C to their parent. The terminal sends it to each, and each would print a trace."""

import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import Parallel
from joblib.parallel import get_active_backend


@contextmanager
def ignoring_ctrl_c() -> Iterator[None]:
    """A process that is started in this block ignores Ctrl-C for good, so its parent must end it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def in_parallel(calls: Iterable[Any], jobs: int) -> Iterator[Any]:
    """The results of joblib's `delayed` calls, in order, on its active back end."""
    if not get_active_backend()[0].supports_return_generator:
        return iter(Parallel(jobs, batch_size=1)(calls))
    with ignoring_ctrl_c():
        return iter(Parallel(jobs, batch_size=1, return_as="generator")(calls))

"""One slow job at a time, off the executor. Results come back as callbacks, so a node needs no locks."""

import traceback
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

from configwm_core.errors import InputError
from configwm_ros.wiring.node import Node

Callback = Callable[[Any], None]


class Worker:
    """Its thread is a daemon: a hung model blocks neither a cancel, nor a diagnosis, nor the node's exit."""

    def __init__(self, node: Node[Any], on_free: Callable[[], None]) -> None:
        self.is_busy, self._on_free = False, on_free
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Callback, Callback] | None] = SimpleQueue()
        self._results: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._done = node.create_guard_condition(self._collect)
        self._thread = Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], Any], then: Callback, on_error: Callback) -> None:
        """`then` gets the result of `job`, or `on_error` its exception."""
        self.is_busy = True
        self._jobs.put((job, then, on_error))

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join(2)

    def _work(self) -> None:
        for job, then, on_error in iter(self._jobs.get, None):
            try:
                self._results.put(partial(then, job()))
            except Exception as error:
                if not isinstance(error, InputError):
                    traceback.print_exc()
                self._results.put(partial(on_error, error))
            self._done.trigger()

    def _collect(self) -> None:
        if not self._results.empty():
            self.is_busy = False
            self._results.get()()
            self._on_free()

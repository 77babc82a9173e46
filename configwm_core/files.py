"""Files that are whole or absent, and folders that one command changes at a time."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from configwm_core.errors import InputError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A file to write, which replaces `path` once it is complete."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:  # a failed write does not say of which file
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as partial:
        partial.write_text(text, "utf-8")


def write_png(path: Path, figure: Any, **options: Any) -> None:
    """Save a matplotlib figure."""
    with whole_file(path) as partial:
        figure.savefig(partial, format="png", **options)


@contextmanager
def locked(folder: Path, shared: bool = False) -> Iterator[None]:
    """Keep other commands from changing `folder`. Any number of readers can hold a `shared` lock."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another configwm command is using {folder}: run this one when it has ended") from None
        yield
    finally:
        os.close(handle)

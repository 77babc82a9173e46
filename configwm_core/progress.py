"""Progress of long work, on stderr."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], what: str, total: int | None = None) -> "tqdm[Item]":
    return tqdm(items, what, total, mininterval=2, leave=False)

"""Recorded experience as states and actions: what anchors are retrieved from (memory.npz)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from configwm_core.arrays import Array, load_arrays, save_arrays


@dataclass(frozen=True)
class Track:
    """One episode as a query for one object sees it."""

    name: str
    states: Array  # (T + 1, D)
    actions: Array  # (T, A)


@dataclass(frozen=True, eq=False)
class Memory:
    """Tracks laid end to end, R rows in all. A track's last row repeats its last action."""

    states: Array  # (R, D)
    actions: Array  # (R, A)
    lengths: Array  # rows in each track

    @property
    def steps_left(self) -> Array:
        """(R,) rows that follow each row in its track."""
        return np.repeat(np.cumsum(self.lengths), self.lengths) - 1 - np.arange(len(self.states))

    @classmethod
    def of(cls, tracks: Sequence[Track]) -> "Memory":
        return cls(
            np.concatenate([track.states for track in tracks]).astype(np.float32),
            np.concatenate([np.vstack([track.actions, track.actions[-1:]]) for track in tracks]).astype(np.float32),
            np.array([len(track.states) for track in tracks]),
        )


def write_memories(folder: Path, memories: Sequence[Memory], kinds: Sequence[int]) -> None:
    """`kinds[i]` is the memory of the manifest's object i: objects that differ only in colour share one."""
    arrays: dict[str, Array] = {"kinds": np.array(kinds)}
    for kind, memory in enumerate(memories):
        arrays[f"states_{kind}"] = memory.states.astype(np.float16)
        arrays[f"actions_{kind}"] = memory.actions.astype(np.float16)
        arrays[f"lengths_{kind}"] = memory.lengths
    save_arrays(folder / "memory.npz", **arrays)


def read_memories(folder: Path) -> list[Memory]:
    """The memory for each of the manifest's objects."""
    stored = load_arrays(folder / "memory.npz")
    memories = {
        kind: Memory(
            stored[f"states_{kind}"].astype(np.float32),
            stored[f"actions_{kind}"].astype(np.float32),
            stored[f"lengths_{kind}"],
        )
        for kind in set(stored["kinds"])
    }
    return [memories[kind] for kind in stored["kinds"]]

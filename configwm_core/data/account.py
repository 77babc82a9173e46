"""What an import read, what it kept, and why it left out the rest."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

MAX_NAMES = 3  # in one line of text


@dataclass
class Tally:
    """Counts of frames or of commands. Once a recording is done with, `read` is `kept` plus all of `left_out`."""

    read: int = 0
    kept: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # by reason

    def discard(self, count: int, reason: str) -> None:
        """Count some that were read and go no further."""
        self.read += count
        self.left_out += Counter({reason: count})

    def lines(self, what: str) -> list[str]:
        reasons = [f"  {count:>8,}  {reason}" for reason, count in self.left_out.most_common()]
        return [f"{what}: {self.read:,} read, {self.kept:,} kept, {self.left_out.total():,} left out", *reasons]


class Account:
    def __init__(self) -> None:
        self.episodes = 0  # added
        self.known = 0  # the dataset's episodes that were met again
        self.frames = Tally()  # of the first fixed camera
        self.commands = Tally()  # messages, or a table's rows
        self.skipped: dict[str, list[str]] = defaultdict(list)  # the recordings that gave nothing, by reason
        self._noted: dict[str, list[str]] = defaultdict(list)  # the recordings that each remark is about

    def skip(self, name: str, reason: str, frames: int = 0, commands: int = 0) -> None:
        """Leave out a whole recording, with that many frames and commands as far as is known."""
        self.skipped[reason].append(name)
        self.frames.discard(frames, reason)
        self.commands.discard(commands, reason)

    def is_skipped(self, name: str) -> bool:
        return any(name in names for names in self.skipped.values())

    def note(self, name: object, remark: str) -> None:
        if str(name) not in self._noted[remark]:
            self._noted[remark].append(str(name))

    @property
    def notes(self) -> list[str]:
        """One line for each reason to skip and for each remark, however many recordings share it."""
        skipped = [f"{listed(names)}: left out: {reason}" for reason, names in self.skipped.items()]
        return skipped + [f"{listed(names)}: {remark}" for remark, names in self._noted.items()]

    def lines(self) -> list[str]:
        commands = self.commands.lines("Commands") if self.commands.read else []
        is_shortened = any(len(names) > MAX_NAMES for names in self.skipped.values())
        hint = ["With --json, 'skipped' names every recording that was left out."] if is_shortened else []
        return [*self.notes, *hint, *self.frames.lines("Frames"), *commands]

    def as_json(self) -> dict[str, Any]:
        return {
            "episodes": self.episodes,
            "frames": self.frames.kept,
            "known": self.known,
            "notes": self.notes,
            "skipped": self.skipped,
            "account": {"frames": vars(self.frames), "commands": vars(self.commands)},
        }


def listed(names: list[str]) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - MAX_NAMES} more" if len(names) > MAX_NAMES else ""
    return ", ".join(names[:MAX_NAMES]) + more

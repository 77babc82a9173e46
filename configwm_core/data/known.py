"""What a dataset holds already, so that no recording is added twice."""

import hashlib
import re

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.dataset import Dataset, Episode, Timing
from configwm_core.data.sources.take import Take

YEAR_2000_S = 946_684_800  # earlier times are a simulator's, and every recording has the same
MAX_SHIFT_S = 1.0  # by which two releases may disagree on when a frame was taken
PART_NUMBER = re.compile(r"_(0|[1-9]\d*)(?=\.(mcap|db3))")  # of a bag in several files


class Known:
    """Frames are known by their keys. An episode of format 1 or 2 has none, and is known by its date or its digest."""

    def __init__(self, dataset: Dataset | None) -> None:
        self.met: set[int] = set()  # the numbers of the episodes that were found again
        self._keys: dict[int, int] = {}  # like the next two, it leads to an episode's number
        self._digests: dict[str, int] = {}
        self._actions: dict[bytes, int] = {}
        self._dates: list[tuple[int, str, float, float]] = []  # number, recording, and first and last time
        if dataset:
            for number in dataset.numbers():
                self.add(number, dataset.source(number), dataset.actions(number), dataset.timing(number))

    def add(self, number: int, source: str, actions: Array, timing: Timing | None) -> None:
        name, _, digest = source.rpartition(" ")
        self._digests[digest] = number
        if (actions != actions[:1]).any():
            self._actions[_hash(actions)] = number
        if timing and timing.keys is not None:
            self._keys |= dict.fromkeys(timing.keys.tolist(), number)
        elif timing and timing.times[0] > YEAR_2000_S:
            self._dates.append((number, PART_NUMBER.sub("", name), timing.times[0], timing.times[-1]))

    def frames(self, take: Take) -> Array:
        """(N,): whether the dataset has each frame of `take`, or has the step that it lies in."""
        numbers = np.array([self._keys.get(key, -1) for key in take.video.keys.tolist()])
        recording = PART_NUMBER.sub("", take.name)
        for number, name, first, last in self._dates:
            if name == recording:
                numbers[(numbers < 0) & (take.times > first - MAX_SHIFT_S) & (take.times < last + MAX_SHIFT_S)] = number
                numbers[(take.times >= first) & (take.times <= last)] = number
        is_repeated = (numbers[1:] == numbers[:-1]) & (numbers[1:] >= 0)
        self.met.update(numbers[1:][is_repeated].tolist())
        return numbers >= 0

    def has(self, episode: Episode) -> bool:
        if (number := self._digests.get(episode.source.rpartition(" ")[2])) is not None:
            self.met.add(number)
        return number is not None

    def has_actions(self, episode: Episode) -> bool:
        """Whether an episode has exactly these actions, as a copy does whose pictures were encoded again."""
        return _hash(episode.actions) in self._actions


def _hash(actions: Array) -> bytes:
    return hashlib.sha256(actions.tobytes()).digest()

"""What becomes of each frame and each command of one recording."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.account import Account, Tally
from configwm_core.data.sources.take import Take

KEPT = "kept"
KNOWN = "the dataset has them already"
BETWEEN = "they lie between two steps"
TOO_FEW = "too few in a row for an episode"
NO_STEP = "they come before the first frame or after an episode's last"


class Ledger:
    def __init__(self, take: Take) -> None:
        self._take = take
        self._frames = np.full(len(take.times), TOO_FEW, object)
        self._is_command_kept = np.zeros(len(take.commands), bool)

    def leave_out(self, frames: Array | Sequence[int], reason: str) -> None:
        """Those frames, given as a mask or as indices. The first reason for a frame stands."""
        self._frames[frames] = np.where(self._frames[frames] == TOO_FEW, reason, self._frames[frames])

    def keep(self, indices: Sequence[int]) -> None:
        """These frames make an episode. It holds every command that was in force during it."""
        times, (begins, ends) = self._take.times, self._take.commands.T
        start, end = times[indices[0]], times[indices[-1]]
        self.leave_out((times > start) & (times < end + self._take.spec.step_s), BETWEEN)
        self._frames[indices] = KEPT
        self._is_command_kept |= (begins < end) & (ends > start)

    def settle(self, account: Account) -> None:
        """A command that was not kept shares the reason of the frame before it."""
        times = np.maximum.accumulate(self._take.times)
        begins = self._take.commands[:, 0]
        reasons = self._frames[np.maximum(np.searchsorted(times, begins, "right") - 1, 0)]
        is_outside = (begins < times[0]) | (begins >= times[-1])
        reasons[(is_outside & (reasons != KNOWN)) | (reasons == KEPT) | (reasons == BETWEEN)] = NO_STEP
        reasons[self._is_command_kept] = KEPT
        _count(self._frames, account.frames)
        _count(reasons, account.commands)


def _count(fates: Array, tally: Tally) -> None:
    counts = Counter(fates.tolist())
    tally.read += len(fates)
    tally.kept += counts.pop(KEPT, 0)
    tally.left_out += counts

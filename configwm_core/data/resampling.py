"""From a recording at its cameras' own rates to episodes with one frame a step."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import Any

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.account import Account
from configwm_core.data.dataset import Episode, Timing
from configwm_core.data.frame_format import FrameFormat
from configwm_core.data.jpegs import Jpegs
from configwm_core.data.ledger import KNOWN, Ledger
from configwm_core.data.recording import needed_joints
from configwm_core.data.sources.take import Take, Video
from configwm_core.data.steps import MAX_INTERVAL, nearest_frames, pick_frames
from configwm_core.errors import InputError

MIN_STEPS, MAX_STEPS = 8, 600  # of an episode: the upper limit bounds memory
MAX_SKEW = 0.7  # steps between a frame and another camera's

Moment = tuple[int, tuple[Array, ...]]  # a frame's index, and each camera's picture as it is stored


class Resampler:
    """Cuts one recording into episodes, and enters in its `ledger` why each of the other frames is left out."""

    def __init__(self, take: Take, formats: Sequence[FrameFormat], account: Account) -> None:
        """`formats` are the first fixed camera's, then those of `take.views`."""
        self.ledger = Ledger(take)
        self._take, self._formats, self._account = take, formats, account
        skew_s = MAX_SKEW * take.spec.step_s
        self._partners = {name: nearest_frames(view.times, take.times, skew_s) for name, view in take.views.items()}

    def episodes(self, is_known: Array) -> Iterator[tuple[list[int], Episode, Timing]]:
        """Each with the indices of its frames. No step lies between two frames for which `is_known` (N,) holds."""
        take, last_end = self._take, None
        for piece in self._pieces(self._runs(is_known)):
            indices = [index for index, _ in piece]
            span = slice(indices[0], indices[-1] + 1)
            gap_s = 0 if last_end is None else abs(take.times[indices[0]] - last_end)
            timing = Timing(take.times[span], gap_s, take.video.keys[span])
            if np.diff(take.times[indices]).max() > MAX_INTERVAL * take.spec.step_s:
                self._account.note(take.name, "where a single frame is missing, one step lasts about twice as long")
            yield indices, self._episode(indices, [pictures for _, pictures in piece]), timing
            last_end = take.times[indices[-1]]

    def _episode(self, indices: list[int], pictures: list[tuple[Array, ...]]) -> Episode:
        take = self._take
        frames, *views = (form.stack(packed) for form, *packed in zip(self._formats, *pictures, strict=True))
        actions = step_actions(take, indices)
        digest = hashlib.sha256(take.video.keys[indices].data if isinstance(frames, Jpegs) else frames.data)
        digest.update(actions.tobytes())
        return Episode(
            frames=frames,
            actions=actions,
            task=take.task,
            source=f"{take.name} {digest.hexdigest()[:16]}",
            joints=_whole(take.joints, indices),
            poses=_whole(take.poses, indices),
            views=dict(zip(take.views, views, strict=True)),
        )

    def _runs(self, is_known: Array) -> list[list[int]]:
        """Runs of new frames with all that an episode needs: commands, the other cameras, and an arm's state."""
        take = self._take
        self.ledger.leave_out(is_known, KNOWN)
        faults = self._faults()
        for reason, frames in faults.items():
            self.ledger.leave_out(frames, reason)
        usable = np.flatnonzero(~np.any(list(faults.values()), 0))
        has_action = np.isfinite(take.actions.sum(1))
        self.ledger.leave_out(np.flatnonzero(~has_action), "the command in force is not known")
        is_open = has_action & ~(is_known[:-1] & is_known[1:])
        closed_before = np.r_[0, np.cumsum(~is_open)][usable]
        runs = pick_frames(take.times[usable], np.diff(closed_before) == 0, take.spec.step_s) if len(usable) else []
        runs = [usable[run].tolist() for run in runs if len(run) > MIN_STEPS]
        if not runs and not is_known.any():
            causes = [reason for reason, frames in faults.items() if frames.any()]
            self._account.skip(take.name, _why_too_short(take, causes, has_action))
        return runs

    def _faults(self) -> dict[str, Array]:
        """For each reason why a frame cannot be used, the frames (N,) that it holds for."""
        take = self._take
        is_stale = np.r_[False, take.times[1:] <= np.maximum.accumulate(take.times)[:-1]]
        faults = {"they are no later than the frame before": is_stale}
        faults |= {f"there are no frames from '{name}'": nearest < 0 for name, nearest in self._partners.items()}
        if take.joints is not None and take.robot and needed_joints(take.robot):
            faults["there are no joint states"] = ~np.isfinite(take.joints).all(1)
        if take.poses is not None:
            faults["there are no poses"] = ~np.isfinite(take.poses).all(1)
        return faults

    def _pieces(self, runs: list[list[int]]) -> Iterator[list[Moment]]:
        """Runs are split at frames that cannot be decoded."""
        moments = self._moments([index for run in runs for index in run])
        for run in runs:
            even_share = ceil((len(run) - 1) / ceil((len(run) - 1) / MAX_STEPS))
            for is_broken, group in groupby(zip(run, moments, strict=False), lambda it: isinstance(it[1], InputError)):
                if not is_broken:
                    yield from _divide(group, even_share)
                    continue
                broken = list(group)
                first, last = broken[0][0], broken[-1][0]
                self.ledger.leave_out(np.arange(first, last + 1), "the picture cannot be used")
                self._account.note(self._take.name, f"frames left out: {broken[0][1]}")

    def _moments(self, indices: list[int]) -> Iterator[Any]:
        """For each index every camera's picture, or why one of them cannot be used."""
        streams = [_packed(self._take.video, indices, self._formats[0])]
        for (name, view), form in zip(self._take.views.items(), self._formats[1:], strict=True):
            streams.append(_packed(view, self._partners[name][indices].tolist(), form))
        for pictures in zip(*streams, strict=True):
            yield next((picture for picture in pictures if isinstance(picture, InputError)), pictures)


def step_actions(take: Take, indices: Sequence[int]) -> Array:
    """The action between each two of these frames.

    They are seldom exactly a step apart, so a velocity or torque is given as the one that would do as much in a step.
    """
    first, last = indices[0], indices[-1]
    times = np.maximum.accumulate(take.times[first : last + 1])
    weighted = take.actions[first:last] * np.diff(times)[:, None]
    totals = np.add.reduceat(weighted, np.array(indices[:-1]) - first)
    held = [channel.is_held for channel in take.spec.channels]
    return (totals / np.where(held, np.diff(take.times[list(indices)])[:, None], take.spec.step_s)).astype(np.float32)


def _why_too_short(take: Take, causes: list[str], has_action: Array) -> str:
    rate = (len(take.times) - 1) / max(np.ptp(take.times), 1e-9)
    if 0 < rate * take.spec.step_s < 1 / MAX_INTERVAL:
        causes = [*causes, f"its camera gives {rate:.2g} Hz: raise --step"]
    if not has_action.all():
        causes = ["the command in force is not always known", *causes]
    return "; ".join([f"it has no {MIN_STEPS} steps of {take.spec.step_s:g} s in a row", *causes])


def _whole(states: Array | None, indices: list[int]) -> Array | None:
    return states[indices] if states is not None and np.isfinite(states[indices]).all() else None


def _packed(video: Video, indices: list[int], form: FrameFormat) -> Iterator[Array | InputError]:
    """Those frames, as they are stored. One frame can be the nearest to two steps."""
    distinct, counts = np.unique(indices, return_counts=True)
    for count, picture in zip(counts, video.frames(distinct.tolist()), strict=True):
        packed = picture if isinstance(picture, InputError) else form.pack(picture)
        yield from [packed] * count


def _divide(stretch: Iterable[Moment], steps: int) -> Iterator[list[Moment]]:
    """Pieces of at most `steps`. Each begins with the frame that ends the one before."""
    piece = []
    for moment in stretch:
        piece.append(moment)
        if len(piece) > steps:
            yield piece
            piece = piece[-1:]
    if len(piece) > MIN_STEPS:
        yield piece

"""From a recording at its camera's own rate to episodes with one frame a step."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import Any

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.dataset import Episode, Timing
from configwm_core.data.sources.take import Take
from configwm_core.errors import InputError
from configwm_core.pixels import shrink

MIN_STEPS, MAX_STEPS = 8, 600  # of an episode: the upper limit bounds memory
MIN_INTERVAL, MAX_INTERVAL = 0.4, 1.6  # steps between two frames of an episode; more is a gap


def resample(take: Take, side: int, notes: list[str]) -> Iterator[tuple[Episode, Timing]]:
    """The episodes in `take`. What had to be left out is added to `notes`."""
    last_end = None
    for indices, frames in _pieces(take, side, notes):
        actions, times = step_actions(take, indices), take.times[indices[0] : indices[-1] + 1]
        digest = hashlib.sha256(frames.data)
        digest.update(actions.tobytes())
        episode = Episode(frames, actions, take.task, f"{take.name} {digest.hexdigest()[:16]}")
        yield episode, Timing(times, 0 if last_end is None else abs(times[0] - last_end))
        last_end = times[-1]


def pick_frames(times: Array, known: Array, step_s: float) -> list[list[int]]:
    """Runs of frames, each as near as there is to one step after the last. `known[i]`: the action after frame i is."""
    runs, target, final = [[0]], times[0] + step_s, len(times) - 1
    while (last := runs[-1][-1]) < final:
        end, latest = last, times[last] + MAX_INTERVAL * step_s
        while end < final and known[end] and times[end] < times[end + 1] <= latest:
            end += 1
        best = last + 1 + int(np.argmin(np.abs(times[last + 1 : end + 1] - target))) if end > last else last
        if times[best] - times[last] < MIN_INTERVAL * step_s:
            runs.append([min(end + 1, final)])
            target = times[runs[-1][0]] + step_s
        else:
            runs[-1].append(best)
            target = times[best] + step_s + np.clip(target - times[best], -step_s / 2, step_s / 2)
    return runs


def step_actions(take: Take, indices: Sequence[int]) -> Array:
    """The action between each two of these frames.

    They are seldom exactly a step apart, so a velocity or torque is given as the one that would do as much in a step.
    """
    first, last = indices[0], indices[-1]
    weighted = take.actions[first:last] * np.diff(take.times[first : last + 1])[:, None]
    totals = np.add.reduceat(weighted, np.array(indices[:-1]) - first)
    held = [channel.is_held for channel in take.spec.channels]
    return (totals / np.where(held, np.diff(take.times[list(indices)])[:, None], take.spec.step_s)).astype(np.float32)


def _pieces(take: Take, side: int, notes: list[str]) -> Iterator[tuple[list[int], Array]]:
    """The indices and the frames of each episode: runs are split at frames that cannot be decoded."""
    if not len(take.times):
        return
    runs = pick_frames(take.times, np.isfinite(take.actions.sum(1)), take.spec.step_s)
    if not (runs := [run for run in runs if len(run) > MIN_STEPS]):
        rate = (len(take.times) - 1) / max(np.ptp(take.times), 1e-9)
        notes.append(
            f"{take.name}: left out: its {len(take.times)} frames, at {rate:.3g} Hz, have no {MIN_STEPS} steps of "
            f"{take.spec.step_s:g} s in a row with commands; for a slow camera raise --step"
        )
        return
    pictures: Iterator[Any] = take.frames([index for run in runs for index in run])
    for run in runs:
        even_share = ceil((len(run) - 1) / ceil((len(run) - 1) / MAX_STEPS))
        for broken, stretch in groupby(zip(run, pictures, strict=False), lambda pair: isinstance(pair[1], InputError)):
            if not broken:
                yield from _divide(stretch, even_share, side)
            elif (note := f"{take.name}: frames left out: {next(stretch)[1]}") not in notes:
                notes.append(note)


def _divide(stretch: Iterable[tuple[int, Image]], steps: int, side: int) -> Iterator[tuple[list[int], Array]]:
    """Pieces of at most `steps`. Each begins with the frame that ends the one before."""
    indices, frames = [], []
    for index, picture in stretch:
        indices.append(index)
        frames.append(shrink(picture, side))
        if len(indices) > steps:
            yield indices, np.array(frames)
            indices, frames = indices[-1:], frames[-1:]
    if len(indices) > MIN_STEPS:
        yield indices, np.array(frames)

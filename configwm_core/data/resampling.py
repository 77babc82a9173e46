"""From a recording at its cameras' own rates to episodes with one frame a step."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import Any

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.dataset import Episode, Timing
from configwm_core.data.frame_format import FrameFormat
from configwm_core.data.jpegs import Frames, Jpegs
from configwm_core.data.recording import needed_joints
from configwm_core.data.sources.take import Take, Video
from configwm_core.errors import InputError

MIN_STEPS, MAX_STEPS = 8, 600  # of an episode: the upper limit bounds memory
MIN_INTERVAL, MAX_INTERVAL = 0.4, 1.6  # steps between two frames of an episode; more is a gap
MAX_SKEW = 0.7  # steps between a frame and another camera's
NOTABLE_S = 1.0  # a smaller loss gets no note, since topics never start and end together

Pictures = tuple[Image, ...]  # of one moment: the first fixed camera's, then those of `Take.views`
Piece = tuple[list[int], list[Frames]]  # the indices of an episode's frames, and each camera's frames


def resample(take: Take, formats: Sequence[FrameFormat], notes: list[str]) -> Iterator[tuple[Episode, Timing]]:
    """The episodes in `take`. What had to be left out is added to `notes`."""
    last_end = None
    for indices, (frames, *views) in _pieces(take, formats, notes):
        actions, times = step_actions(take, indices), take.times[indices[0] : indices[-1] + 1]
        keys = take.video.keys[indices[0] : indices[-1] + 1]
        digest = hashlib.sha256(keys.tobytes() if isinstance(frames, Jpegs) else frames.data)
        digest.update(actions.tobytes())
        episode = Episode(
            frames=frames,
            actions=actions,
            task=take.task,
            source=f"{take.name} {digest.hexdigest()[:16]}",
            joints=_whole(take.joints, indices),
            poses=_whole(take.poses, indices),
            views=dict(zip(take.views, views, strict=True)),
        )
        yield episode, Timing(times, 0 if last_end is None else abs(times[0] - last_end), keys)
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


def nearest_frames(times: Array, at: Array, max_skew_s: float) -> Array:
    """For each of the times `at`, the index of the nearest of `times`, or -1 if none is near. Indices never fall."""
    order = np.argsort(times, kind="stable")
    ordered = times[order]
    nearest = order[np.searchsorted((ordered[:-1] + ordered[1:]) / 2, at)]
    nearest = np.where(np.abs(times[nearest] - at) <= max_skew_s, nearest, -1)
    return np.where(nearest < np.maximum.accumulate(nearest), -1, nearest)


def _whole(states: Array | None, indices: list[int]) -> Array | None:
    return states[indices] if states is not None and np.isfinite(states[indices]).all() else None


def _pieces(take: Take, formats: Sequence[FrameFormat], notes: list[str]) -> Iterator[Piece]:
    """Runs are split at frames that cannot be decoded."""
    if not len(take.times):
        return
    skew_s = MAX_SKEW * take.spec.step_s
    partners = {name: nearest_frames(view.times, take.times, skew_s) for name, view in take.views.items()}
    if not (runs := _runs(take, partners, notes)):
        return
    moments = _moments(take, partners, [index for run in runs for index in run], formats)
    for run in runs:
        even_share = ceil((len(run) - 1) / ceil((len(run) - 1) / MAX_STEPS))
        for broken, stretch in groupby(zip(run, moments, strict=False), lambda pair: isinstance(pair[1], InputError)):
            if not broken:
                yield from _divide(stretch, even_share, formats)
            elif (note := f"{take.name}: frames left out: {next(stretch)[1]}") not in notes:
                notes.append(note)


def _runs(take: Take, partners: dict[str, Array], notes: list[str]) -> list[list[int]]:
    """Runs of frames with all that an episode needs: commands, the other cameras, and an arm's state."""
    needs: dict[str, Any] = {f"frames from '{name}'": nearest >= 0 for name, nearest in partners.items()}
    if take.joints is not None and take.robot and needed_joints(take.robot):
        needs["joint states"] = np.isfinite(take.joints).all(1)
    if take.poses is not None:
        needs["poses"] = np.isfinite(take.poses).all(1)
    known, intervals = np.isfinite(take.actions.sum(1)), np.abs(np.diff(take.times))
    for what, present in needs.items():
        spanned = present[:-1] & present[1:]
        known &= spanned
        if (lost_s := intervals[~spanned].sum()) > NOTABLE_S:
            notes.append(f"{take.name}: {lost_s:.1f} s left out, in which there are no {what}")
    runs = [run for run in pick_frames(take.times, known, take.spec.step_s) if len(run) > MIN_STEPS]
    if not runs:
        rate = (len(take.times) - 1) / max(np.ptp(take.times), 1e-9)
        notes.append(
            f"{take.name}: left out: its {len(take.times)} frames, at {rate:.3g} Hz, have no {MIN_STEPS} steps of "
            f"{take.spec.step_s:g} s in a row with {' and '.join(['commands', *needs])}; for a slow camera raise --step"
        )
    return runs


def _moments(
    take: Take, partners: dict[str, Array], indices: list[int], formats: Sequence[FrameFormat]
) -> Iterator[Any]:
    """For each index its `Pictures`, or why one of them cannot be decoded."""
    streams = [_packed(take.video, indices, formats[0])]
    for (name, view), form in zip(take.views.items(), formats[1:], strict=True):
        streams.append(_packed(view, partners[name][indices].tolist(), form))
    for pictures in zip(*streams, strict=False):
        yield next((picture for picture in pictures if isinstance(picture, InputError)), pictures)


def _packed(video: Video, indices: list[int], form: FrameFormat) -> Iterator[Image | InputError]:
    """Those frames, as they are stored. One frame can be the nearest to two steps."""
    distinct, counts = np.unique(indices, return_counts=True)
    for count, picture in zip(counts, video.frames(distinct.tolist()), strict=False):
        packed = picture if isinstance(picture, InputError) else form.pack(picture)
        yield from [packed] * count


def _divide(stretch: Iterable[tuple[int, Pictures]], steps: int, formats: Sequence[FrameFormat]) -> Iterator[Piece]:
    """Pieces of at most `steps`. Each begins with the frame that ends the one before."""
    indices, moments = [], []
    for index, pictures in stretch:
        indices.append(index)
        moments.append(pictures)
        if len(indices) > steps:
            yield indices, [form.stack(frames) for form, *frames in zip(formats, *moments, strict=True)]
            indices, moments = indices[-1:], moments[-1:]
    if len(indices) > MIN_STEPS:
        yield indices, [form.stack(frames) for form, *frames in zip(formats, *moments, strict=True)]

"""Which of a camera's frames stand for the model's steps."""

import numpy as np

from configwm_core.arrays import Array

MIN_INTERVAL, MAX_INTERVAL = 0.4, 1.6  # steps between two frames of an episode
MAX_DROP_INTERVAL = 2.5  # the same across a dropped frame, but never twice in a row; more is a gap


def pick_frames(times: Array, known: Array, step_s: float) -> list[list[int]]:
    """Runs of frames, each as near as there is to one step after the last. `known[i]`: the action after frame i is."""
    runs, target, final = [[0]], times[0] + step_s, len(times) - 1
    while (last := runs[-1][-1]) < final:
        end, latest = last, times[last] + MAX_INTERVAL * step_s
        while end < final and known[end] and times[end] < times[end + 1] <= latest:
            end += 1
        best = last + 1 + int(np.argmin(np.abs(times[last + 1 : end + 1] - target))) if end > last else last
        is_too_near = times[best] - times[last] < MIN_INTERVAL * step_s
        if is_too_near and end < final and known[end] and _spans_a_drop(times[runs[-1][-2:]], times[end + 1], step_s):
            best, is_too_near = end + 1, False
        if is_too_near:
            runs.append([min(end + 1, final)])
            target = times[runs[-1][0]] + step_s
        else:
            runs[-1].append(best)
            target = times[best] + step_s + np.clip(target - times[best], -step_s / 2, step_s / 2)
    return runs


def nearest_frames(times: Array, at: Array, max_skew_s: float) -> Array:
    """For each of the times `at`, the index of the nearest of `times`, or -1 if none is near. Indices never fall."""
    order = np.argsort(times, kind="stable")
    ordered = times[order]
    nearest = order[np.searchsorted((ordered[:-1] + ordered[1:]) / 2, at)]
    nearest = np.where(np.abs(times[nearest] - at) <= max_skew_s, nearest, -1)
    return np.where(nearest < np.maximum.accumulate(nearest), -1, nearest)


def _spans_a_drop(picked: Array, following: float, step_s: float) -> bool:
    """Whether one long step may lead from the last of the `picked` times to the `following` one."""
    was_long = picked[-1] - picked[0] > MAX_INTERVAL * step_s
    return not was_long and MAX_INTERVAL * step_s < following - picked[-1] <= MAX_DROP_INTERVAL * step_s

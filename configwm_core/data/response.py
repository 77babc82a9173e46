"""How the motion in the picture follows its cause: the size of the command, or the measured speed of an arm's hand.

Both come as one array (T,) for each episode.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from configwm_core.arrays import Array

LAGS = np.arange(-3, 9)  # steps from a command to the motion that it causes
MEASURABLE = 0.15  # the share of motion that must be explained, for a lag to mean something
FARTHEST, LEAST_STEPS = 20, 60  # steps: of one episode's lag, and of an episode that is judged by itself
CLEAR, BETTER = 0.5, 0.2  # a correlation that shows a lag, and its lead over that at the usual lag
LEAST_OFFSET = 3  # steps
UNRELATED = 0.4  # of the usual correlation


@dataclass(frozen=True)
class Response:
    """Motion as a weighted sum of its cause at each of `LAGS`."""

    weights: Array
    explained: float | None  # the share of the motion

    @classmethod
    def fit(cls, drives: Sequence[Array], motions: Sequence[Array]) -> "Response":
        rows = []
        for drive, motion in zip(drives, motions, strict=True):
            steps = np.arange(LAGS[-1], len(drive) + LAGS[0])
            rows.append(np.c_[drive[steps[:, None] - LAGS], _without_spikes(motion)[steps]])
        table = np.concatenate(rows).astype(float)
        if len(table) < 5 * len(LAGS) or table.std(0).min() < 1e-6:
            return cls(np.zeros(len(LAGS)), None)
        table -= table.mean(0)
        weights = np.linalg.lstsq(table[:, :-1], table[:, -1], rcond=None)[0]
        return cls(weights, float(1 - np.var(table[:, -1] - table[:, :-1] @ weights) / np.var(table[:, -1])))

    @property
    def lag(self) -> float | None:
        """In steps, if it can be measured."""
        peak = np.where(abs(LAGS - LAGS[self.weights.argmax()]) <= 1, self.weights.clip(0), 0)
        return float(peak @ LAGS / peak.sum()) if (self.explained or 0) > MEASURABLE and peak.any() else None


def odd_episodes(drives: Sequence[Array], motions: Sequence[Array]) -> dict[int, int | None]:
    """By index, the steps by which an episode's pictures are later than the others'; or none, if no lag fits them."""
    curves = {
        index: _correlations(rankdata(drive), rankdata(motion))
        for index, (drive, motion) in enumerate(zip(drives, motions, strict=True))
        if len(drive) >= LEAST_STEPS and min(drive.std(), motion.std()) > 1e-6
    }
    peaks = sorted(
        (curve.argmax() for curve in curves.values() if curve.max() > CLEAR), key=lambda p: abs(p - FARTHEST)
    )
    if 2 * len(peaks) <= len(curves):
        return {}
    usual = peaks[(len(peaks) - 1) // 2]
    typical, odd = np.median([curve[usual] for curve in curves.values()]), dict[int, int | None]()
    for index, curve in curves.items():
        if curve.max() > max(CLEAR, curve[usual] + BETTER) and abs(curve.argmax() - usual) >= LEAST_OFFSET:
            odd[index] = int(curve.argmax() - usual)
        elif curve.max() < CLEAR and curve[usual] < UNRELATED * typical:
            odd[index] = None
    return odd


def _correlations(drive: Array, motion: Array) -> Array:
    """At each lag from -FARTHEST to FARTHEST."""
    drive, motion = ((it - it.mean()) / it.std() for it in (drive, motion))
    return np.correlate(np.pad(motion, FARTHEST), drive) / len(drive)


def _without_spikes(motion: Array) -> Array:
    """A light that is switched on, or a mask that jumps, would outweigh all other steps."""
    return np.minimum(motion, np.quantile(motion, 0.98))

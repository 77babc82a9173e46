"""The state over time: the model's prediction, corrected by each frame as far as that frame can be trusted."""

import math

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.world_model import History, Sight
from configwm_core.planning.planner import Dynamics

DRIFT = 0.004  # expected error of one step's prediction when nothing moves
SLIP = 0.3  # and more for each unit of predicted motion
SURPRISE = 4  # a frame this many spreads from the prediction means that something was pushed
KEEP_SPEED = 0.75  # share of a correction that moves the earlier states too, and so leaves the speed alone


def shift(rows: Array, by: float, count: int) -> Array:
    """`count` rows from the fractional row `by` on. The last row repeats for as long as needed."""
    whole, part = divmod(by, 1)
    picked = rows.take(np.arange(int(whole), int(whole) + count + 1), 0, mode="clip")
    return picked[:-1] + np.float32(part) * (picked[1:] - picked[:-1])


class StateFilter:
    """A Kalman filter for each dimension, over a history with one row a step. Frames may come at any rate."""

    def __init__(self, model: Dynamics, sight: Sight, last_action: Array) -> None:
        self._model = model
        steps = (model.manifest.history - 1) * model.manifest.stride
        self._states, self._actions = np.tile(sight.state, (steps + 1, 1)), np.tile(last_action, (steps, 1))
        self._variance = np.square(sight.spread)

    def update(self, sight: Sight, applied: Array, steps: float) -> None:
        """Take in a frame that came `steps` after the last, with `applied` obeyed in between."""
        before = self._states[-1]
        if self._model.manifest.family == "paper":  # it cannot say how sure it is, so its frames are taken as they are
            future = before + np.arange(1, math.ceil(steps) + 1, dtype=np.float32)[:, None] / steps * (
                sight.state - before
            )
            self._states, self._actions = self._extend(future, np.tile(applied, (len(future), 1)), steps)
            return
        self._states, self._actions = self._roll(applied[None], steps)
        miss, doubt = sight.state - self._states[-1], np.square(sight.spread)
        self._variance += DRIFT**2 * steps + np.square(SLIP * (self._states[-1] - before))
        self._variance = np.maximum(self._variance, np.square(miss) / SURPRISE**2 - doubt)
        gain = self._variance / (self._variance + doubt)
        self._variance *= 1 - gain
        self._states[:-1] += KEEP_SPEED * gain * miss
        self._states[-1] += gain * miss

    def history(self, meanwhile: Array | None = None, steps: float = 0) -> History:
        """The history at the last frame, or `steps` later if the actions `meanwhile` were spread over that time."""
        states, actions = (
            self._roll(meanwhile, steps) if steps and meanwhile is not None else (self._states, self._actions)
        )
        return History(states[:: self._model.manifest.stride], actions)

    def _roll(self, obeyed: Array, steps: float) -> tuple[Array, Array]:
        stride, block = self._model.manifest.stride, self._model.manifest.block
        per_step = np.array(
            [share.mean(0) for share in np.array_split(obeyed.repeat(math.ceil(steps), 0), math.ceil(steps))]
        )
        actions = shift(per_step, 0, block * math.ceil(steps / block))
        future = self._model.predict(self.history(), actions[None])[0]
        if stride > 1:
            known = np.vstack([self._states[-1], future])
            future = np.vstack([shift(known, step / stride, 1) for step in range(1, len(actions) + 1)])
        return self._extend(future, actions, steps)

    def _extend(self, future: Array, actions: Array, steps: float) -> tuple[Array, Array]:
        return (
            shift(np.vstack([self._states, future]), steps, len(self._states)),
            shift(np.vstack([self._actions, actions]), steps, len(self._actions)),
        )

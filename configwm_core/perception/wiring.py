"""Whether the robot would have moved as it did if its channels were reversed or swapped."""

from collections import deque
from itertools import combinations

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.world_model import History, Sight, WorldModel
from configwm_core.perception.visibility import FOUND
from configwm_core.planning.metric import roles

LEAST_MISS = 0.04  # in the picture, which is 2 wide; a smaller miss may be the encoder's
EXPLAINED = 0.4  # of the miss: what may be left of it under another wiring
EVIDENCE = 2  # windows that must agree
EVERY_STEPS = 3


class WiringMonitor:
    """Replays the last block of actions through the dynamics under each wiring, from frames as they were measured."""

    def __init__(self, model: WorldModel) -> None:
        self._model, manifest = model, model.manifest
        self._steps = manifest.history - 1 + manifest.block
        is_robot = ~roles(manifest.parts)
        self._watched = is_robot if is_robot.any() else ~is_robot
        self._seen: deque[tuple[float, Array, Array]] = deque()  # the step, the state, and the action that led there
        self._checked_at, self._votes = 0.0, deque[int](maxlen=EVIDENCE + 1)
        self._middle, self._half = manifest.action.middle, (manifest.action.high - manifest.action.low) / 2
        names, same = [channel.name for channel in manifest.action.channels], np.eye(manifest.action.size)
        self._wirings = {"": same}
        for index, name in enumerate(names):
            self._wirings[f"{name} moves the wrong way"] = same * (1 - 2 * same[index])
        for one, other in combinations(range(len(names)), 2):
            order = [{one: other, other: one}.get(index, index) for index in range(len(names))]
            self._wirings[f"{names[one]} and {names[other]} are swapped"] = same[order]
            self._wirings[f"{names[one]} and {names[other]} move the wrong way"] = same * (
                1 - 2 * same[one] - 2 * same[other]
            )

    def update(self, step: float, sight: Sight, applied: Array) -> str:
        """What is wired wrongly, if anything."""
        if sight.presence < FOUND or sight.spread[self._watched].max() > LEAST_MISS:
            self._seen.clear()
            return ""
        self._seen.append((step, sight.state, applied))
        while len(self._seen) > 2 and self._seen[1][0] <= step - self._steps:
            self._seen.popleft()
        if self._seen[0][0] > step - self._steps + 1e-6 or step < self._checked_at + EVERY_STEPS - 1e-6:
            return ""
        self._checked_at = step
        self._votes.append(vote := self._best_wiring(step))
        return list(self._wirings)[vote] if self._votes.count(vote) >= EVIDENCE else ""

    def _best_wiring(self, step: float) -> int:
        times, states, applied = map(np.array, zip(*self._seen, strict=True))
        grid = step - np.arange(self._steps, -1, -1)
        driven = np.cumsum(applied * np.diff(times, prepend=times[0])[:, None], 0)
        states, actions = _interpolate(grid, times, states), np.diff(_interpolate(grid, times, driven), axis=0)
        wirings = list(self._wirings.values())
        if (miss := self._miss(states, actions)) < LEAST_MISS:
            return 0
        units = (actions - self._middle) / self._half
        misses = [self._miss(states, units @ wiring * self._half + self._middle) for wiring in wirings[1:]]
        return int(np.argmin([EXPLAINED * miss, *misses]))

    def _miss(self, states: Array, actions: Array) -> float:
        known = self._model.manifest.history
        history = History(states[:known], actions[: known - 1].astype(np.float32))
        predicted = self._model.predict(history, actions[None, known - 1 :])[0]
        return float(np.linalg.norm((predicted - states[known:])[:, self._watched], axis=1).mean())


def _interpolate(grid: Array, times: Array, rows: Array) -> Array:
    return np.stack([np.interp(grid, times, column) for column in rows.T], 1).astype(np.float32)

"""Whether the robot moves as predicted; and if not, which channel is reversed, swapped or dead."""

from collections import deque
from itertools import combinations

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.world_model import History, Sight, WorldModel
from configwm_core.perception.state_filter import shift
from configwm_core.perception.visibility import FOUND
from configwm_core.planning.metric import roles

STEPS = 2  # predicted at a time
LEAST_MISS, LARGE_MISS = 0.025, 0.08  # in the picture, which is 2 wide; a smaller miss may be the encoder's
EXPLAINED = 0.3  # of the miss: what may be left of it under another wiring
EVIDENCE, RECENT = 3, 6  # checks that must agree, of the last so many
BLOCKED_S = 1.4


class WiringMonitor:
    """Replays the last actions through the dynamics under each wiring, from states as they were measured."""

    def __init__(self, model: WorldModel) -> None:
        self._model, self._spec = model, model.manifest.action
        self._steps = model.manifest.history - 1 + STEPS
        is_robot = ~roles(model.manifest.parts)
        self._watched = is_robot if is_robot.any() else ~is_robot
        self._names = [channel.name for channel in self._spec.channels]
        self._wirings = _wrong_wirings(self._names)
        self._seen: deque[tuple[float, Array, Array]] = deque()  # the step, the state, and the action that led there
        self._votes: deque[str] = deque(maxlen=RECENT)
        self._checked_at = self._obeyed_at = 0.0
        self._proofs = 0  # that the robot obeys; from then on it is merely obstructed, and may find a way round

    def update(self, step: float, sight: Sight, applied: Array) -> str:
        """What is wrong, if anything."""
        if sight.presence < FOUND or sight.spread[self._watched].max() > LEAST_MISS:
            self._seen.clear()
            self._obeyed_at = step
            return ""
        self._seen.append((step, sight.state, applied))
        while len(self._seen) > 2 and self._seen[1][0] <= step - self._steps:
            self._seen.popleft()
        if self._seen[0][0] > step - self._steps + 1e-6 or step < self._checked_at + 1 - 1e-6:
            return ""
        self._checked_at = step
        fault = self._check(step, *self._window(step))
        return fault and f"{fault}: check the robot's channels, and that it is not blocked or the picture mirrored"

    def _check(self, step: float, states: Array, actions: Array) -> str:
        miss, vote = self._miss(states, actions), ""
        if miss > LEAST_MISS:
            misses = {fault: self._miss(states, self._rewire(actions, it)) for fault, it in self._wirings.items()}
            vote = min(misses, key=lambda fault: misses[fault])
            vote = vote if misses[vote] < EXPLAINED * miss else ""
        self._votes.append(vote)
        if vote and self._votes.count(vote) >= EVIDENCE:
            return vote
        moved = np.linalg.norm((states[-1] - states[-1 - STEPS])[self._watched])
        self._proofs += bool(moved > LEAST_MISS and miss < EXPLAINED * moved)
        self._obeyed_at = step if miss < LARGE_MISS or self._proofs >= EVIDENCE else self._obeyed_at
        if (step - self._obeyed_at) * self._spec.step_s < BLOCKED_S:
            return ""
        dead = [self._miss(states, self._rewire(actions, np.diag(1 - row))) for row in np.eye(len(self._names))]
        return f"{self._names[np.argmin(dead)]} does not move as it is told"

    def _window(self, step: float) -> tuple[Array, Array]:
        """The last states one step apart, and the actions between them. Frames may come at any rate."""
        times, states, applied = map(np.array, zip(*self._seen, strict=True))
        driven = np.cumsum(applied * np.diff(times, prepend=times[0])[:, None], 0)
        rows = np.interp(step - np.arange(self._steps, -1, -1), times, np.arange(len(times)))
        weights = np.maximum(0, 1 - np.abs(rows[:, None] - np.arange(len(times))))
        return (weights @ states).astype(np.float32), np.diff(weights @ driven, axis=0).astype(np.float32)

    def _rewire(self, actions: Array, wiring: Array) -> Array:
        middle, span = self._spec.middle, self._spec.high - self._spec.low
        return ((actions - middle) / span @ wiring * span + middle).astype(np.float32)

    def _miss(self, states: Array, actions: Array) -> float:
        manifest = self._model.manifest
        known = manifest.history
        block = shift(actions, known - 1, manifest.block)
        predicted = self._model.predict(History(states[:known], actions[: known - 1]), block[None])[0, STEPS - 1]
        return float(np.linalg.norm((predicted - states[-1])[self._watched]))


def _wrong_wirings(names: list[str]) -> dict[str, Array]:
    """Each fault in words, and the matrix (A, A) that it applies to an action."""
    same, wirings = np.eye(len(names)), {}
    for index, name in enumerate(names):
        wirings[f"{name} moves the wrong way"] = same * (1 - 2 * same[index])
    for one, other in combinations(range(len(names)), 2):
        pair, order = f"{names[one]} and {names[other]}", list(range(len(names)))
        order[one], order[other] = other, one
        wirings[f"{pair} are swapped"] = same[order]
        wirings[f"{pair} move the wrong way"] = same * (1 - 2 * same[one] - 2 * same[other])
    return wirings

"""Finding recorded segments that start like the present state and end like the goal."""

from collections.abc import Callable
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.memory import Memory

LEAF_ROWS = 256
SCORED_ROWS = 16_384  # a memory with no more candidates than this is searched exactly
MAX_SPAN = 300  # of a guess


class Index:
    """The first `share` of a memory's tracks, in the leaves of a k-d tree over their states."""

    def __init__(self, memory: Memory, share: float = 1.0) -> None:
        count = memory.lengths[: int(np.ceil(share * len(memory.lengths)))].sum()
        self.states, self.actions = memory.states[:count], memory.actions[:count]
        self.steps_left = memory.steps_left[:count]
        self.longest = int(self.steps_left.max())
        self.action_mean, self.action_std = self.actions.mean(0), self.actions.std(0)
        self._longest_first = np.argsort(-self.steps_left, kind="stable")
        self._with_room = np.bincount(self.steps_left)[::-1].cumsum()[::-1]  # rows that so many steps follow
        self._leaves = _split(self.states, np.arange(count))
        self._centres = np.array([self.states[leaf].mean(0) for leaf in self._leaves])
        self._key_scale = cache(self._measure_keys)
        self.learned_target = cache(self._fit_target)

    def nearest(self, state: Array, goal: Array, span: int, room: int, count: int, whiten: bool = False) -> Array:
        """The `count` best first rows of segments `span` steps long, the best first. `room` steps follow each."""
        rows = self._around(state, max(room, span), SCORED_ROWS)
        errors = _keys(self.states.take(rows, 0) - state, self.states.take(rows + span, 0) - goal)
        return rows[_least(_squared(errors * self._key_scale(span, whiten)), count)]

    def guess_span(self, state: Array, goal: Array, step: int) -> int:
        """The least multiple of `step` in which episodes from near here get about as near the goal as they ever do."""
        rows = self._around(state, step, 8 * LEAF_ROWS)
        rows = rows[_least(_squared(self.states[rows] - state), LEAF_ROWS), None]
        spans = np.arange(step, min(self.longest, MAX_SPAN) + 1, step)
        ends = rows + np.minimum(spans, self.steps_left[rows])
        misfit = (_squared(self.states[rows] - state) + _squared(self.states[ends] - goal)).min(0)
        return int(spans[np.argmax(misfit <= 2 * misfit.min())])

    def _around(self, state: Array, room: int, count: int) -> Array:
        """About `count` rows that `room` steps follow, from the leaves nearest to `state`."""
        wanted = int(np.ceil(len(self._leaves) * count / self._with_room[room]))
        near = _least(_squared(self._centres - state), wanted)
        rows = np.concatenate([self._leaves[leaf] for leaf in near])
        rows = rows[self.steps_left[rows] >= room]
        return rows if len(rows) else self._sample(room, count)

    def _sample(self, room: int, most: int) -> Array:
        count = self._with_room[room]
        return self._longest_first[np.random.default_rng(0).choice(count, min(count, most), replace=False)]

    def _measure_keys(self, span: int, whiten: bool) -> Array:
        """One over the deviation of each dimension of the key, or else of each of its three parts."""
        rows = self._sample(span, 4096)
        variance = _keys(self.states[rows], self.states[rows + span]).var(0)
        variance = variance if whiten else variance.reshape(3, -1).mean(1).repeat(self.states.shape[1])
        return 1 / np.maximum(np.sqrt(variance), 1e-4)

    def _fit_target(self, ahead: int, width: int = 512, pairs: int = 16_384) -> Callable[[Array, Array, int], Array]:
        """A regressor from state, goal and span to the state `ahead` steps on: random ReLUs and a ridge fit."""
        rng = np.random.default_rng(0)
        rows = np.resize(self._sample(ahead, pairs), pairs)
        spans = np.rint(ahead * (self.steps_left[rows] / ahead) ** rng.random(pairs)).astype(int)
        centre, scale = self.states.mean(0), 1 / self.states.std(0).max()
        size = 3 * len(centre) + 1
        hidden = rng.standard_normal((size + 1, width), np.float32) / np.float32(np.sqrt(size))

        def features(states: Array, goals: Array, spans: Array) -> Array:
            keys = _keys(states - centre, goals - centre) * scale
            inputs = np.column_stack([keys, np.log(spans / 25), np.ones(len(spans))]).astype(np.float32)
            return np.hstack([inputs, np.maximum(inputs @ hidden, 0)])

        seen = features(self.states[rows], self.states[rows + spans], spans)
        moves = self.states[rows + ahead] - self.states[rows]
        readout = np.linalg.solve(seen.T @ seen + np.eye(seen.shape[1]), seen.T @ moves).astype(np.float32)
        return lambda state, goal, span: state + features(state[None], goal[None], np.array([span]))[0] @ readout


_indexes: WeakKeyDictionary[Memory, dict[float, Index]] = WeakKeyDictionary()


def index_of(memory: Memory, share: float) -> Index:
    """Built once, and kept as long as the memory is."""
    if share not in (built := _indexes.setdefault(memory, {})):
        built[share] = Index(memory, share)
    return built[share]


def _split(points: Array, rows: Array) -> list[Array]:
    if len(rows) <= LEAF_ROWS:
        return [rows]
    widest, half = points[rows[:: len(rows) // 128]].var(0).argmax(), len(rows) // 2
    rows = rows[np.argpartition(points[rows, widest], half)]
    return _split(points, rows[:half]) + _split(points, rows[half:])


def _keys(starts: Array, ends: Array) -> Array:
    return np.hstack([starts, ends, ends - starts])


def _squared(vectors: Array) -> Array:
    return np.einsum("...j,...j->...", vectors, vectors)


def _least(values: Array, count: int) -> Array:
    best = np.argpartition(values, min(count, len(values)) - 1)[:count]
    return best[np.argsort(values[best])]

"""Finding recorded segments that start like the present state and end like the goal."""

import weakref
from collections.abc import Callable
from functools import cache

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.memory import Memory

LEAF_ROWS = 256
SCORED_ROWS = 4096  # a memory with no more candidates than this is searched exactly
SPANS = (5, 10, 20, 40, 80, 160)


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
        self._scale = 1 / np.maximum(self.states.std(0), 1e-4)
        scaled = self.states * self._scale
        self._leaves = _split(scaled, np.arange(count))
        self._centres = np.array([scaled[leaf].mean(0) for leaf in self._leaves])
        self._key_scale = cache(self._measure_keys)
        self.learned_target = cache(self._fit_target)

    def nearest(self, state: Array, goal: Array, span: int, room: int, count: int) -> Array:
        """The `count` best first rows of segments `span` steps long, the best first. `room` steps follow each."""
        room = max(room, span)
        wanted = int(np.ceil(len(self._leaves) * SCORED_ROWS / self._with_room[room]))
        near = _least(_squared(self._centres - state * self._scale), wanted)
        rows = np.concatenate([self._leaves[leaf] for leaf in near])
        rows = rows[self.steps_left[rows] >= room]
        if not len(rows):
            rows = self._sample(room, SCORED_ROWS)
        errors = _keys(self.states.take(rows, 0) - state, self.states.take(rows + span, 0) - goal)
        return rows[_least(_squared(errors * self._key_scale(span)), count)]

    def guess_span(self, state: Array, goal: Array, room: int) -> int:
        """The shortest span whose best segment fits nearly as well as that of any span."""
        spans = np.unique(np.minimum(SPANS, self.longest))
        rows = np.concatenate([self.nearest(state, goal, int(span), room, 1) for span in spans])
        misfit = _squared(self.states[rows] - state) + _squared(self.states[rows + spans] - goal)
        return int(spans[np.argmax(misfit <= 2 * misfit.min())])

    def _sample(self, room: int, most: int) -> Array:
        rows = self._longest_first[: self._with_room[room]]
        return rows[:: int(np.ceil(len(rows) / most))]

    def _measure_keys(self, span: int) -> Array:
        rows = self._sample(span, 2048)
        return 1 / np.maximum(_keys(self.states[rows], self.states[rows + span]).std(0), 1e-4)

    def _fit_target(self, ahead: int, width: int = 512, pairs: int = 16_384) -> Callable[[Array, Array, int], Array]:
        """A regressor from state, goal and span to the state `ahead` steps on: random ReLUs and a ridge fit."""
        rng = np.random.default_rng(0)
        rows = rng.choice(self._longest_first[: self._with_room[ahead]], pairs)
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


_indexes: dict[tuple[int, float], Index] = {}


def index_of(memory: Memory, share: float) -> Index:
    """Built once, and kept as long as the memory is."""
    if (key := (id(memory), share)) not in _indexes:
        _indexes[key] = Index(memory, share)
        weakref.finalize(memory, _indexes.pop, key)
    return _indexes[key]


def _split(points: Array, rows: Array) -> list[Array]:
    if len(rows) <= LEAF_ROWS:
        return [rows]
    widest, half = points[rows[:: len(rows) // 128]].var(0).argmax(), len(rows) // 2
    rows = rows[np.argpartition(points[rows, widest], half)]
    return _split(points, rows[:half]) + _split(points, rows[half:])


def _keys(starts: Array, ends: Array) -> Array:
    return np.hstack([starts, ends, ends - starts])


def _squared(vectors: Array) -> Array:
    return np.einsum("ij,ij->i", vectors, vectors)


def _least(values: Array, count: int) -> Array:
    best = np.argpartition(values, min(count, len(values)) - 1)[:count]
    return best[np.argsort(values[best])]

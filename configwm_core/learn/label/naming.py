"""Names for the tracklets of one colour: the best chain of tracklets for each name, as one integer programme.

A chain gains from each tracklet that it takes, and pays for each that does not start where the last one ended. So a
name stays with its thing through an occlusion, and where the thing is gone it takes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from configwm_core.arrays import Array
from configwm_core.learn.label.cast import Cast
from configwm_core.learn.label.instances import Instance

ENTRY = 1.0  # the cost of turning up in a new place
LOOKS = 0.3  # the most that looks count for in an episode, so that they decide only where places cannot
PINNED = 1e3
SPREAD, SPREAD_A_FRAME, MAX_SPREAD = 0.7, 0.1, 1.3  # sides, round the place where a thing was last seen
LINKS = 6  # that are tried from the end of each tracklet
MAX_CHOICES = 1200  # tracklets times names in one programme, whose time grows much faster than its size
MAX_SOLVE_S = 20.0


class Pin(NamedTuple):
    """What is known of a part in one frame: it is at `place`, it is not what is there, or (None) it is not in view."""

    frame: int
    part: int
    place: Array | None
    is_there: bool


@dataclass
class Tracklet:
    start: int
    instances: list[Instance] = field(default_factory=list)
    part: int | None = None

    @property
    def frames(self) -> range:
        return range(self.start, self.start + len(self.instances))


def name_tracklets(tracklets: Sequence[Tracklet], pins: Sequence[Pin], parts: list[int], cast: Cast) -> None:
    """Set the `part` of those that are one of `parts`. They are in the order of their starts.

    Too many for one programme are named in overlapping batches, in which each name goes on from its last tracklet.
    """
    if not tracklets:
        return
    side = cast.sides[parts].mean()
    gains = _gains(tracklets, parts, cast)
    for pin in pins:
        gains[parts.index(pin.part), _pinned(tracklets, pin, side)] = PINNED if pin.is_there else -PINNED
    step = MAX_CHOICES // len(parts) // 2
    for start in range(0, max(len(tracklets) - step, 1), step):
        last = {parts.index(it.part): index for index, it in enumerate(tracklets[:start]) if it.part is not None}
        gains[list(last), list(last.values())] = PINNED
        fresh = range(len(tracklets))[start : start + 2 * step]
        batch = [*last.values(), *fresh]
        is_taken = _best_chains([tracklets[index] for index in batch], gains[:, batch], side)
        for index, takers in zip(fresh, is_taken.T[len(last) :], strict=True):
            tracklets[index].part = parts[takers.argmax()] if takers.any() else None


def _best_chains(tracklets: Sequence[Tracklet], gains: Array, side: float) -> Array:
    """Whether each part takes each tracklet, in the shape of `gains`."""
    spans = np.array([(it.frames[0], it.frames[-1]) for it in tracklets])
    sources, targets, nearness = _links(tracklets, spans, side)

    # For each part, the unknowns are whether it takes each tracklet, and then whether it takes each link.
    count, links = len(tracklets), np.arange(len(sources))
    occupied = np.vstack([spans, np.c_[spans[sources, 1] + 1, spans[targets, 0] - 1]])
    moments = np.unique(spans[:, 0])[:, None]
    one_at_a_time = sparse.csr_array((occupied[:, 0] <= moments) & (moments <= occupied[:, 1]), dtype=float)
    taken = sparse.eye(count, count + len(links))
    leaving, arriving = (
        sparse.csr_array((np.ones(len(links)), (ends, count + links)), taken.shape) for ends in (sources, targets)
    )
    each_part = sparse.eye(len(gains))
    constraints = [
        LinearConstraint(sparse.kron(each_part, one_at_a_time), ub=1),
        LinearConstraint(sparse.kron(each_part, sparse.vstack([leaving - taken, arriving - taken])), ub=0),
        LinearConstraint(sparse.hstack([taken] * len(gains)), ub=1),
    ]
    worth = np.hstack([gains - ENTRY, np.tile(ENTRY * nearness, (len(gains), 1))])
    options = {"mip_rel_gap": 0, "time_limit": MAX_SOLVE_S}
    best = milp(-worth.ravel(), integrality=1, bounds=Bounds(0, 1), constraints=constraints, options=options)
    return np.zeros(gains.shape, bool) if best.x is None else best.x.reshape(worth.shape)[:, :count] > 0.5


def _gains(tracklets: Sequence[Tracklet], parts: list[int], cast: Cast) -> Array:
    """(parts, tracklets). What is small, faint or brief gains less than its entry costs."""
    length = max(tracklet.frames.stop for tracklet in tracklets)
    columns = []
    for tracklet in tracklets:
        scores = np.array([instance.scores[parts] for instance in tracklet.instances])
        shown = np.minimum([instance.area / cast.sides[parts].min() ** 2 for instance in tracklet.instances], 1)
        evidence = np.log1p(shown**2 @ scores.sum(1) ** 2) + 0.5 * shown.max()
        columns.append(evidence + LOOKS * shown @ scores / length)
    return np.array(columns).T


def _pinned(tracklets: Sequence[Tracklet], pin: Pin, side: float) -> list[int]:
    """The tracklet at the pin's place, if there is one; or with no place, all in its frame."""
    present = {
        index: it.instances[pin.frame - it.start] for index, it in enumerate(tracklets) if pin.frame in it.frames
    }
    if pin.place is None:
        return list(present)
    distances = {index: np.hypot(*(instance.centre - pin.place)) for index, instance in present.items()}
    return [index for index in sorted(distances, key=distances.__getitem__)[:1] if distances[index] < side]


def _links(tracklets: Sequence[Tracklet], spans: Array, side: float) -> tuple[Array, Array, Array]:
    """Pairs of tracklets of which the second may go on from the first, and how likely that is, from 0 to 1."""
    first, last = (np.array([tracklet.instances[end].centre for tracklet in tracklets]) for end in (0, -1))
    gaps = spans[:, 0] - spans[:, 1, None] - 1
    spread = side * np.minimum(SPREAD + SPREAD_A_FRAME * gaps.clip(0), MAX_SPREAD)
    nearness = (gaps >= 0) / (1 + (np.linalg.norm(first - last[:, None], axis=2) / spread) ** 2)
    nearness *= 1 - 0.03 * np.log1p(gaps.clip(0))
    sources = np.arange(len(tracklets)).repeat(min(LINKS, len(tracklets)))
    targets = np.argsort(-nearness / (1 + gaps.clip(0) / 10), axis=1)[:, :LINKS].ravel()
    is_likely = nearness[sources, targets] > 0.1
    return sources[is_likely], targets[is_likely], nearness[sources, targets][is_likely]

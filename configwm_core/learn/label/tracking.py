"""Which thing is which, through an episode.

Things in neighbouring frames are joined into tracklets only where there is no doubt. Names then spread from the
marks to whole tracklets, by how each looks and by where that name was last and next seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from configwm_core.arrays import Array
from configwm_core.learn.label.instances import Cast, Instance

MAX_STEP = 0.6  # sides that a thing moves between two frames of a tracklet
MAX_GROWTH = 1.4  # of its area, between them
CONTINUITY = 5.0  # what being in the same place counts for, against the logarithm of a score
SPREAD, SPREAD_A_FRAME, MAX_SPREAD = 0.5, 0.1, 1.0  # sides, round the place where a thing was last seen
LEAST_SCORE = 0.03
LEAST_EVIDENCE = -1.5
MAX_CLASH = 0.25  # of a tracklet's frames, in which its name may be another's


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


@dataclass(frozen=True)
class Tracks:
    tracklets: list[Tracklet]
    named: list[dict[int, Instance]]  # in each frame, by part


def track(found: Sequence[Sequence[Instance]], pins: Sequence[Pin], cast: Cast) -> Tracks:
    """`found` holds each frame's instances."""
    tracklets = link(found, {pin.frame for pin in pins}, cast)
    naming = _Naming(tracklets, len(found), cast)
    for pin in pins:
        naming.obey(pin)
    while naming.name_next():
        pass
    return Tracks(tracklets, naming.named)


def link(found: Sequence[Sequence[Instance]], cuts: set[int], cast: Cast) -> list[Tracklet]:
    """Two instances are joined if each is the other's only neighbour of its colour, and of about its size.

    A tracklet also ends at each frame in `cuts`, so that marks which disagree with the joins can both hold.
    """
    tracklets: list[Tracklet] = []
    live: list[Tracklet] = []
    for frame, instances in enumerate(found):
        near = np.array([[_is_near(it.instances[-1], new, cast) for it in live] for new in instances], bool)
        going_on = []
        for instance, row in zip(instances, near, strict=True):
            tracklet = live[row.argmax()] if row.sum() == 1 and near[:, row].sum() == 1 else None
            if not tracklet or frame - 1 in cuts or not _is_as_large(tracklet.instances[-1], instance):
                tracklets.append(tracklet := Tracklet(frame))
            going_on.append(tracklet)
        for tracklet, instance in zip(going_on, instances, strict=True):
            tracklet.instances.append(instance)
        live = going_on
    return tracklets


def _is_near(old: Instance, new: Instance, cast: Cast) -> bool:
    return old.group == new.group and np.hypot(*(old.centre - new.centre)) < MAX_STEP * max(old.area, new.area) ** 0.5


def _is_as_large(old: Instance, new: Instance) -> bool:
    return 1 / MAX_GROWTH < new.area / old.area < MAX_GROWTH


class _Naming:
    """Names N tracklets with P parts, the surest first."""

    def __init__(self, tracklets: list[Tracklet], length: int, cast: Cast) -> None:
        self._tracklets, self._cast = tracklets, cast
        self.named: list[dict[int, Instance]] = [{} for _ in range(length)]
        self._places = np.full((len(cast.groups), length, 2), np.nan)
        self._is_settled = np.zeros((len(cast.groups), length), bool)
        self._starts = np.array([it.frames[0] for it in tracklets], int)
        self._ends = np.array([it.frames[-1] for it in tracklets], int)
        self._first = np.reshape([it.instances[0].centre for it in tracklets], (-1, 2))
        self._last = np.reshape([it.instances[-1].centre for it in tracklets], (-1, 2))
        self._looks = np.reshape([_looks(it, cast) for it in tracklets], (-1, len(cast.groups)))
        self._evidence = self._looks.copy()  # (N, P)

    def obey(self, pin: Pin) -> None:
        if pin.place is None:
            self._is_settled[pin.part, pin.frame] = True
            self._looks[(self._starts <= pin.frame) & (pin.frame <= self._ends), pin.part] = -np.inf
        elif (index := self._at(pin)) is not None and pin.is_there:
            self._name(index, pin.part)
        elif index is not None:
            self._looks[index, pin.part] = -np.inf
        self._weigh(pin.part)

    def name_next(self) -> bool:
        """Name the surest tracklet that is left. Of two that are as sure, the longer goes first."""
        if self._evidence.max(initial=-np.inf) < LEAST_EVIDENCE:
            return False
        priority = self._evidence + 0.5 * np.log1p(self._ends - self._starts)[:, None]
        priority[self._evidence < LEAST_EVIDENCE] = -np.inf
        index, part = np.unravel_index(priority.argmax(), priority.shape)
        self._name(int(index), int(part))
        self._weigh(int(part))
        return True

    def _at(self, pin: Pin) -> int | None:
        """The tracklet of the part's colour that is at the pin."""
        distances = {
            index: np.hypot(*(it.instances[pin.frame - it.start].centre - pin.place))
            for index, it in enumerate(self._tracklets)
            if pin.frame in it.frames and np.isfinite(self._looks[index, pin.part])
        }
        nearest = min(distances, key=distances.__getitem__, default=None)
        return nearest if nearest is not None and distances[nearest] < self._cast.sides[pin.part] else None

    def _name(self, index: int, part: int) -> None:
        tracklet = self._tracklets[index]
        tracklet.part = part
        self._looks[index] = self._evidence[index] = -np.inf
        for frame, instance in zip(tracklet.frames, tracklet.instances, strict=True):
            if not self._is_settled[part, frame]:
                self.named[frame][part], self._places[part, frame] = instance, instance.centre
                self._is_settled[part, frame] = True

    def _weigh(self, part: int) -> None:
        settled = np.append(0, self._is_settled[part].cumsum())
        clash = (settled[self._ends + 1] - settled[self._starts]) / (self._ends + 1 - self._starts)
        nearness = np.zeros(len(self._tracklets))
        if len(seen := np.flatnonzero(np.isfinite(self._places[part, :, 0]))):
            before = seen[(np.searchsorted(seen, self._starts, "right") - 1).clip(0)]
            after = seen[np.searchsorted(seen, self._ends).clip(max=len(seen) - 1)]
            nearness = np.maximum(
                self._nearness(part, before, self._first, self._starts - before),
                self._nearness(part, after, self._last, after - self._ends),
            )
        self._evidence[:, part] = np.where(clash > MAX_CLASH, -np.inf, self._looks[:, part] + CONTINUITY * nearness)

    def _nearness(self, part: int, frames: Array, centres: Array, gaps: Array) -> Array:
        """(N,) from 0 to 1: how well `centres` go on from where the part is in `frames`, which are `gaps` away."""
        distances = np.linalg.norm(centres - self._places[part, frames], axis=1) / self._cast.sides[part]
        spread = np.minimum(SPREAD + SPREAD_A_FRAME * gaps.clip(0), MAX_SPREAD)
        return (gaps >= 0) * np.sqrt(SPREAD / spread) / (1 + (distances / spread) ** 2)


def _looks(tracklet: Tracklet, cast: Cast) -> Array:
    """(P,) the evidence that it is each part, from its looks alone. What is small and brief counts for little."""
    areas = np.array([instance.area for instance in tracklet.instances])
    scores = np.average([instance.scores for instance in tracklet.instances], 0, areas)
    is_alike = cast.groups == tracklet.instances[0].group
    size = np.minimum(areas.max() / (0.5 * cast.sides**2), 1)
    span = np.minimum(areas.sum() / (2 * cast.sides**2), 1)
    return np.where(is_alike, np.log(LEAST_SCORE + scores) + 2 * np.log(size) + np.log(span), -np.inf)

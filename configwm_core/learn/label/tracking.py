"""Which thing is which, through an episode.

Things in neighbouring frames are joined into tracklets where there is little doubt. `naming` then strings those
together, from the marks.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from configwm_core.arrays import Array
from configwm_core.learn.label.cast import Cast
from configwm_core.learn.label.instances import Instance
from configwm_core.learn.label.naming import Pin, Tracklet, name_tracklets

MAX_STEP = 1.2  # sides that a thing moves between two frames of a tracklet
UNRELATED = 2.0  # sides, past which one distance is as bad as another
SLIVER, MERGED = 0.15, 1.25  # times the area that the largest thing of its colour would have in that place
MAX_GROWTH = 1.4  # of its area, between two frames


@dataclass(frozen=True)
class Tracks:
    tracklets: list[Tracklet]
    named: list[dict[int, Instance]]  # in each frame, by part
    guessed: set[int]  # parts that only their looks tell from others of their colour


def track(found: Sequence[Sequence[Instance]], pins: Sequence[Pin], cast: Cast, before: Tracks | None = None) -> Tracks:
    """`found` holds each frame's instances. Names go on from the tracks `before`, which end with its first frame."""
    tracklets, guessed = [], set[int]()
    pinned = {pin.part for pin in pins if pin.is_there}
    if before:
        marked = {cast.groups[pin.part] for pin in pins if pin.frame == 0}  # colours whose names start anew
        carried = {part: it for part, it in before.named[-1].items() if it.group not in marked}
        found = [[*carried.values(), *(it for it in found[0] if it.group in marked)], *found[1:]]
        pins = [*pins, *(Pin(0, part, it.centre, True) for part, it in carried.items())]
        pinned |= carried.keys() - before.guessed
    for group in np.unique(cast.groups):
        parts = np.flatnonzero(cast.groups == group).tolist()
        own_pins = [pin for pin in pins if pin.part in parts]
        instances = [[it for it in frame if it.group == group] for frame in found]
        own = link(parted(instances, parts, cast), own_pins, cast.sides[parts].mean())
        name_tracklets(own, own_pins, parts, cast)
        tracklets += own
        guessed |= free if len(free := set(parts) - pinned) > 1 else set()
    named: list[dict[int, Instance]] = [{} for _ in found]
    for tracklet in tracklets:
        if tracklet.part is not None:
            for frame, instance in zip(tracklet.frames, tracklet.instances, strict=True):
                named[frame][tracklet.part] = instance
    return Tracks(tracklets, named, guessed)


def link(found: Iterable[Sequence[Instance]], pins: Sequence[Pin], side: float) -> list[Tracklet]:
    """Join each frame's instances to the last frame's, by the least sum of squared distances.

    Squares matter when one twin shoves the other out of its place. Their usual area is `side` squared.
    """
    tracklets: list[Tracklet] = []
    live: list[Tracklet] = []
    for frame, instances in enumerate(found):
        live = [tracklet for tracklet in live if not _is_cut(tracklet, frame, pins)]
        last = [tracklet.instances[-1] for tracklet in live]
        distances = cdist(_centres(instances), _centres(last)) / side
        going_on = [Tracklet(frame) for _ in instances]
        for new, old in zip(*linear_sum_assignment(np.minimum(distances, UNRELATED) ** 2), strict=True):
            if distances[new, old] < MAX_STEP and 1 / MAX_GROWTH < instances[new].area / last[old].area < MAX_GROWTH:
                going_on[new] = live[old]
        tracklets += [tracklet for tracklet in going_on if not tracklet.instances]
        for tracklet, instance in zip(going_on, instances, strict=True):
            tracklet.instances.append(instance)
        live = going_on
    return tracklets


def parted(found: Sequence[Sequence[Instance]], parts: list[int], cast: Cast) -> Iterator[list[Instance]]:
    """Twins that touch can pass for one thing. One that is too large, where several were last seen, is split."""

    def share(instance: Instance) -> float:
        return instance.area / cast.areas(instance.centre)[parts].max()

    last_seen = np.zeros((0, 2))  # a place for each of the `parts`, in any order
    for instances in found:
        things = [it for it in instances if share(it) > SLIVER]
        if 0 < len(things) < len(last_seen):
            distances, pieces = cdist(last_seen, _centres(things)), []
            for index, whole in enumerate(things):
                is_former = (distances.argmin(1) == index) & (distances[:, index] < UNRELATED * whole.area**0.5)
                is_merged = is_former.sum() > 1 and share(whole) > MERGED
                pieces += whole.split(last_seen[is_former]) if is_merged else [whole]
            things = pieces
        centres = _centres(things)
        new, old = linear_sum_assignment(cdist(centres, last_seen))
        last_seen[old] = centres[new]
        last_seen = np.vstack([last_seen, np.delete(centres, new, 0)])[: len(parts)]
        yield things + [it for it in instances if share(it) <= SLIVER]


def _is_cut(tracklet: Tracklet, frame: int, pins: Sequence[Pin]) -> bool:
    """Whether it ends before `frame`, so that a mark there can disagree with an earlier one.

    A mark that denies a thing otherwise holds for the whole tracklet, back to where the mistake began.
    """
    is_marked = any(pin.is_there and pin.frame == tracklet.start for pin in pins)
    return any(pin.frame == frame and (pin.is_there or is_marked) for pin in pins)


def _centres(instances: Sequence[Instance]) -> Array:
    return np.reshape([instance.centre for instance in instances], (-1, 2))

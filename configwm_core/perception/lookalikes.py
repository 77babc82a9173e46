"""Other things of an object's colour. They are painted over before the encoder can take them for the object."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.model.view import OTHER, View
from configwm_core.perception.light import CLIPPED, colour_cells, nearest_colours
from configwm_core.pixels import shrink
from configwm_core.scene import Frame

MAX_COLOUR_GAP = 60
SPECK, WHOLE, OVERSIZED = 0.2, 0.6, 1.35  # areas: of the object's least, of the same, and of its most
SPRAWL_MARGIN = 1.08
UNHIDDEN = 0.7  # of its most area: too little is missing to make it much more compact
DARKEST_SHADOW, SAME_TINT, NOISE = 0.5, 0.03, 3
IN_THE_OPEN = 0.97  # of the rim: with this much background round a blob, nothing hides a part of it
TOUCHING = 0.08  # of the rim, in another object's colour
COVERED = 25  # grey levels from the background
LEAST_INSIDE = 4  # pixels, to judge a blob's shading
GROWN, JUDGE_EVERY = 1.25, 6  # while an object is followed alone: of its most area, and frames
SQUARE, RIM = np.ones((2, 2), np.uint8), np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Blob:
    shape: Array  # uint8 mask within a box
    box: tuple[slice, slice]
    side: int  # of the picture
    area: float  # as a share of the picture
    centre: Array  # (2,) from -1 to 1

    @cached_property
    def mask(self) -> Array:
        mask = np.zeros((self.side, self.side), np.uint8)
        mask[self.box] = self.shape
        return mask

    @cached_property
    def sprawl(self) -> float:
        """Its radius of gyration over that of a disc of the same area."""
        moments = cv2.moments(self.shape)
        return math.sqrt(2 * math.pi * (moments["nu20"] + moments["nu02"]))

    def is_in_the_open(self, pixels: Image, background: Image) -> bool:
        """Whether all round it there is the background, or a shadow on that."""
        inner = cv2.dilate(self.mask, RIM, iterations=2)
        rim = cv2.dilate(inner, RIM) > inner
        is_cut_off = inner[[0, -1]].any() or inner[:, [0, -1]].any()
        seen, known = pixels[rim] + 1.0, background[rim] + 1.0
        light = ((seen * known).sum(1) / np.square(known).sum(1)).clip(DARKEST_SHADOW, 1.1)[:, None]
        is_background = (np.abs(seen - light * known) < SAME_TINT * light * known + NOISE).all(1)
        return not is_cut_off and bool(is_background.mean() > IN_THE_OPEN)

    def touches(self, owners: Array, index: int) -> bool:
        """Whether it borders on the colour of another object than its own, which is number `index`."""
        beside = owners[cv2.dilate(self.mask, RIM, iterations=3) > self.mask]
        return bool(np.mean((beside != OTHER) & (beside != index)) > TOUCHING)

    def relief(self, pixels: Image, gain: Array | None = None) -> float:
        """How much its brightness varies inside its edge, as a share of the mean.

        Not a number if too little of it shows, or if the `gain` (3,) that was undone had clipped it.
        """
        inside = pixels[cv2.erode(self.mask, RIM) > 0]
        if len(inside) < LEAST_INSIDE or (gain is not None and (inside * gain)[:, gain > 1].max(initial=0) >= CLIPPED):
            return math.nan
        brightness = inside.sum(1) + 1.0
        return float(brightness.std() / brightness.mean())


def inertia(pieces: list[Blob]) -> float:
    """Their area times their mean squared distance from their middle. Hiding a part of a thing can only lower it."""
    areas, centres = np.array([it.area for it in pieces]), np.array([it.centre for it in pieces])
    own = sum(2 * (it.sprawl * it.area) ** 2 / math.pi for it in pieces)
    return float(own + areas @ np.square(centres - areas @ centres / areas.sum()).sum(1))


class Palette:
    """Whose colour each pixel has."""

    def __init__(self, colours: Array, owners: Array) -> None:
        nearest, gaps = nearest_colours(colours)
        self._owners = np.where(gaps < MAX_COLOUR_GAP, owners[nearest], OTHER).astype(np.int16)

    def __call__(self, pixels: Image) -> Array:
        return self._owners.take(colour_cells(pixels))


def blobs(owners: Array, index: int, least_area: float) -> list[Blob]:
    """The patches of an object's colour. Thin lines are left out, since an edge between two colours may have any."""
    mask = cv2.dilate(cv2.erode((owners == index).view(np.uint8), SQUARE, anchor=(0, 0)), SQUARE, anchor=(1, 1))
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return []
    box, side = np.s_[top : top + height, left : left + width], len(mask)
    count, pieces, stats, centres = cv2.connectedComponentsWithStats(mask[box])
    areas, places = (
        (stats[:, cv2.CC_STAT_AREA] / side**2).tolist(),
        (centres + np.array([left, top]) + 0.5) * (2 / side) - 1,
    )
    return [
        Blob((pieces == n).view(np.uint8), box, side, areas[n], places[n])
        for n in range(1, count)
        if areas[n] >= least_area
    ]


class Lookalikes:
    """For one camera, and one task or goal image."""

    def __init__(self, view: View, palette: Palette, is_goal: bool = False, stacks: bool = False) -> None:
        self._stacks = stacks  # whether objects can stand on one another
        self._palette, self._background, self._is_goal = palette, view.background, is_goal
        self._outlines = {index: it.tolist() for index, it in enumerate(view.outlines) if np.isfinite(it).all()}
        self._relief = np.zeros(len(view.outlines)) if view.relief is None else view.relief
        self._ruled_out: dict[int, list[Array]] = {}  # where each object's look-alikes were last seen
        self._doubled: dict[int, Array] = {}  # a mask of two things that fitted, while both may still be there
        self._alone: dict[int, int] = {}  # for how many more frames a followed object is taken to have no look-alike
        self.ambiguous: set[int] = set()  # the objects that two things fit in the last frame
        self.absent: set[int] = set()  # those of which nothing showed when they were last judged
        self.whole: set[int] = set()  # and those of which most did

    def remove(self, pixels: Image, places: dict[int, Array | None], frame: Frame | None = None) -> Image:
        """`pixels` without look-alikes of the objects in `places`, which says where each is if it is being followed.

        Their shading is judged too, if the `frame` of these pixels is given.
        """
        owners, self._background = self._palette(pixels), shrink(self._background, len(pixels))
        due = {n: place for n, place in places.items() if n in self._outlines and self._is_due(owners, n, place)}
        self.ambiguous, self.absent, self.whole = set(), self.absent.difference(due), self.whole.difference(due)
        others = [blob for index, place in due.items() for blob in self._others(pixels, owners, index, place, frame)]
        if not others:
            return pixels
        cover = cv2.dilate(np.max([blob.mask for blob in others], 0), RIM, iterations=2)
        return np.where(cover[..., None] > 0, self._background, pixels)

    def _is_due(self, owners: Array, index: int, place: Array | None) -> bool:
        """An object that is followed alone is judged now and then, and as soon as there is more of its colour."""
        self._alone[index] = self._alone.get(index, 0) - 1
        if place is None or self._alone[index] <= 0:
            return True
        return bool(np.count_nonzero(owners == index) > GROWN * self._outlines[index][0][1] * owners.size)

    def _others(self, pixels: Image, owners: Array, index: int, place: Array | None, frame: Frame | None) -> list[Blob]:
        (least, most), sprawls = self._outlines[index]
        found = blobs(owners, index, SPECK * least)
        radius = sprawls[1] * math.sqrt(2 * most / math.pi)  # of gyration
        known = self._ruled_out.get(index, [])
        judged = [blob for blob in found if place is None or blob.area > WHOLE * least]
        others = [blob for blob in judged if self._is_another_shape(blob, pixels, index)]
        if place is None and frame and self._relief[index]:
            flat = [blob for blob in found if self._is_flat(blob, frame, index, _is_near(blob, known, radius))]
            self._ruled_out[index] = [blob.centre for blob in flat] or known
            others += flat
        rest = [blob for blob in found if not any(blob is other for other in others)]
        wholes = [blob for blob in rest if blob.area > WHOLE * least]
        if wholes or not rest:
            (self.whole if wholes else self.absent).add(index)
        if place is None:
            self._alone[index] = 0
            if self._are_two(rest, pixels, index) and rest:
                self.ambiguous.add(index)
            return others
        far = [blob for blob in wholes if math.dist(blob.centre, place) > 2 * radius]
        is_here = any(_is_near(blob, [place], 2 * radius) for blob in rest)
        twins = [blob for blob in far if is_here or _is_near(blob, known, radius)]
        self._ruled_out[index] = [blob.centre for blob in twins] or known
        self._alone[index] = JUDGE_EVERY if is_here and not others + twins else 0
        return others + twins

    def _is_flat(self, blob: Blob, frame: Frame, index: int, was_flat: bool) -> bool:
        """Whether it lacks the object's shading. What cannot be judged now stays what it was."""
        relief, least = blob.relief(frame.pixels, frame.gain), self._outlines[index][0][0]
        if math.isnan(relief) or blob.area < WHOLE * least:
            return was_flat
        if self._stacks and blob.touches(self._palette(frame.pixels), index):  # in a stack, it may show one face only
            return was_flat
        # Fingers may leave one face of an object in view, and a goal image gets no second look.
        if relief >= self._relief[index] or (self._is_goal and not blob.is_in_the_open(frame.pixels, self._background)):
            return False
        image = shrink(frame.image, 2 * blob.side)  # may show a narrow face that the model's pixels do not
        finer = blobs(self._palette(image), index, SPECK * least)
        same = min(finer, key=lambda it: math.dist(it.centre, blob.centre), default=None)
        return not (same and same.relief(image) >= self._relief[index])

    def _are_two(self, pieces: list[Blob], pixels: Image, index: int) -> bool:
        """Whether they are too much for one object. Of two things, one that is covered has not gone."""
        before = self._doubled.pop(index, None)
        if self._exceed(pieces, index):
            self._doubled[index] = np.any([it.mask for it in pieces], 0)
        elif before is not None:
            remains = before & (cv2.absdiff(pixels, self._background).max(2) > COVERED)
            if self._exceed(blobs(remains, 1, 0), index):
                self._doubled[index] = remains
        return index in self._doubled

    def _exceed(self, pieces: list[Blob], index: int) -> bool:
        (least, most), (_, sprawling) = self._outlines[index]
        pieces = [it for it in pieces if it.area >= SPECK * least]
        if sum(it.area for it in pieces) > OVERSIZED * most:
            return True
        return len(pieces) > 1 and inertia(pieces) > OVERSIZED * 2 * (sprawling * most) ** 2 / math.pi

    def _is_another_shape(self, blob: Blob, pixels: Image, index: int) -> bool:
        (least, most), (compact, sprawling) = self._outlines[index]
        if blob.area > UNHIDDEN * most and blob.sprawl < compact / SPRAWL_MARGIN**3:
            return True
        fits = blob.area > WHOLE * least and compact / SPRAWL_MARGIN < blob.sprawl < sprawling * SPRAWL_MARGIN
        return not fits and blob.is_in_the_open(pixels, self._background)


def _is_near(blob: Blob, places: list[Array], reach: float) -> bool:
    return any(math.dist(blob.centre, place) <= reach for place in places)


def two_fit(name: str) -> str:
    return f"shows two objects that fit 'the {name}': take one away"

"""Other things of an object's colour. They are painted over before the encoder can take them for the object."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.model.view import OTHER, View
from configwm_core.perception.light import colour_cells, nearest_colours
from configwm_core.pixels import shrink

MAX_COLOUR_GAP = 60
SPECK, WHOLE, OVERSIZED = 0.2, 0.6, 1.35  # areas: of the object's least, of the same, and of its most
SPRAWL_MARGIN = 1.08
UNHIDDEN = 0.7  # of its most area: too little is missing to make it much more compact
DARKEST_SHADOW, SAME_TINT, NOISE = 0.5, 0.03, 3
IN_THE_OPEN = 0.97  # of the rim: with this much background round a blob, nothing hides a part of it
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
    """For one camera and one task."""

    def __init__(self, view: View, palette: Palette) -> None:
        self._palette, self._background = palette, view.background
        self._outlines = {index: it.tolist() for index, it in enumerate(view.outlines) if np.isfinite(it).all()}
        self._ruled_out: dict[int, list[Array]] = {}  # where each object's twins were last seen
        self.ambiguous: set[int] = set()  # the objects that two things fit in the last frame
        self.absent: set[int] = set()  # those of which it showed nothing
        self.whole: set[int] = set()  # and those of which it showed most

    def remove(self, pixels: Image, places: dict[int, Array | None]) -> Image:
        """`pixels` without look-alikes of the objects in `places`, which says where each is if it is being followed."""
        self.ambiguous, self.absent, self.whole = set(), set(), set()
        checked = {index: place for index, place in places.items() if index in self._outlines}
        owners, self._background = self._palette(pixels), shrink(self._background, len(pixels))
        others = [blob for index, place in checked.items() for blob in self._others(pixels, owners, index, place)]
        if not others:
            return pixels
        cover = cv2.dilate(np.max([blob.mask for blob in others], 0), RIM, iterations=2)
        return np.where(cover[..., None] > 0, self._background, pixels)

    def _others(self, pixels: Image, owners: Array, index: int, place: Array | None) -> list[Blob]:
        (least, most), sprawls = self._outlines[index]
        found = blobs(owners, index, SPECK * least)
        radius = sprawls[1] * math.sqrt(2 * most / math.pi)  # of gyration
        judged = [blob for blob in found if place is None or blob.area > WHOLE * least]
        others = [blob for blob in judged if self._is_another_shape(blob, pixels, index)]
        rest = [blob for blob in found if not any(blob is other for other in others)]
        wholes = [blob.centre for blob in rest if blob.area > WHOLE * least]
        if wholes or not rest:
            (self.whole if wholes else self.absent).add(index)
        if place is None:
            are_apart = len(wholes) > 1 and np.ptp(wholes, axis=0).max() > 4 * radius
            if are_apart or sum(blob.area for blob in rest) > OVERSIZED * most:
                self.ambiguous.add(index)
            return others
        far = [blob for blob in rest if math.dist(blob.centre, place) > 2 * radius]
        is_here = len(far) < len(rest)
        known = self._ruled_out.get(index, [])
        twins = [blob for blob in far if is_here or any(math.dist(blob.centre, it) < radius for it in known)]
        twins = [blob for blob in twins if blob.area > WHOLE * least]
        self._ruled_out[index] = [blob.centre for blob in twins] or known
        return others + twins

    def _is_another_shape(self, blob: Blob, pixels: Image, index: int) -> bool:
        (least, most), (compact, sprawling) = self._outlines[index]
        if blob.area > UNHIDDEN * most and blob.sprawl < compact / SPRAWL_MARGIN**3:
            return True
        fits = blob.area > WHOLE * least and compact / SPRAWL_MARGIN < blob.sprawl < sprawling * SPRAWL_MARGIN
        return not fits and blob.is_in_the_open(pixels, self._background)


def two_fit(name: str) -> str:
    return f"shows two objects that fit 'the {name}': take one away"

"""From the network's answer for each pixel to separate things."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.learn.label.cast import Cast

FAINT, SURE = 0.1, 0.6  # shares: of the palest edge, and of the best pixel of a thing
LEAST_AREA = 0.08  # of its usual area
APART = 0.45  # sides between the centres of two things
WEAK = 0.3  # of a neighbour's votes


@dataclass(frozen=True)
class Instance:
    group: int
    cells: Array  # (N, 2) column and row in the network's output, which has one cell for 2x2 pixels
    cover: Array  # of each cell, from 0 to 1
    centre: Array  # (2,) in pixels
    scores: Array  # (P,) how much it looks like each part

    @cached_property
    def area(self) -> float:
        return 4 * float(self.cover.sum())

    def mask(self, shape: tuple[int, int]) -> Array:
        """uint8 coverage, of the output's `shape`."""
        mask = np.zeros(shape, np.uint8)
        mask[self.cells[:, 1], self.cells[:, 0]] = 255.5 * self.cover
        return mask

    def split(self, centres: Array) -> list["Instance"]:
        """As several things, which were lately at `centres` (K, 2): by k-means, after their common motion."""
        pixels = 2 * self.cells + 1
        centres = centres + np.average(pixels, 0, self.cover) - centres.mean(0)
        for _ in range(3):
            nearest = np.linalg.norm(pixels[:, None] - centres, axis=2).argmin(1)
            pieces = [nearest == index for index in np.unique(nearest)]
            centres = np.array([np.average(pixels[own], 0, self.cover[own]) for own in pieces])
        return [
            replace(self, cells=self.cells[own], cover=self.cover[own], centre=centre)
            for own, centre in zip(pieces, centres, strict=True)
        ]


def find_instances(shares: Array, offsets: Array, cast: Cast) -> list[Instance]:
    """In one frame, from `Student.predict`: shares (P + 1, h, w) and offsets (2, h, w)."""
    rows, columns = np.nonzero(shares[-1] < 1 - FAINT)
    cells, scores = np.stack([columns, rows], 1).astype(np.int16), shares[:-1, rows, columns]
    covers = (cast.groups == np.arange(cast.groups.max() + 1)[:, None]) @ scores
    votes = 2 * cells + 1 + offsets[:, rows, columns].T
    found = []
    for group, cover in enumerate(covers):
        sides = cast.sides[cast.groups == group]
        if not (own := np.flatnonzero(cover > FAINT)).size:
            continue
        own_votes = votes[own] if len(sides) > 1 else _by_piece(votes[own], cover[own], cells[own])
        for members in _clusters(own_votes, cover[own], sides.min()):
            chosen = own[members]
            if cover[chosen].max() > SURE:
                weights = cover[chosen] ** 2 / (cover[chosen] ** 2).sum()
                looks = scores[:, chosen] @ weights
                found.append(Instance(group, cells[chosen], cover[chosen], weights @ votes[chosen], looks))
    return found


def _by_piece(votes: Array, cover: Array, cells: Array) -> Array:
    """Each connected piece votes as one, so that a long thing which has no twin stays whole."""
    where = tuple((cells - cells.min(0)).T)
    mask = np.zeros(np.ptp(cells, 0) + 1, np.uint8)
    mask[where] = 1
    pieces = cv2.connectedComponents(mask)[1][where] - 1
    sums = np.stack([np.bincount(pieces, cover * column) for column in votes.T], 1)
    return (sums / np.bincount(pieces, cover)[:, None])[pieces]


def _clusters(votes: Array, cover: Array, side: float) -> list[Array]:
    """The indices of the votes for each centre. The centres are where votes are densest, and `APART` or more apart."""
    grid = np.round(votes / (side / 4)) @ [1, 1j]
    _, bins = np.unique(grid, return_inverse=True)
    mass = np.bincount(bins, cover)
    places = np.bincount(bins, cover * votes[:, 0]) / mass + 1j * np.bincount(bins, cover * votes[:, 1]) / mass
    distances = np.abs(places[:, None] - places) / side
    density = 4 * (distances < APART / 2) @ mass
    peaks: list[int] = []
    is_peak = (density >= ((distances < APART) * density).max(1)) & (density > LEAST_AREA * side**2)
    for peak in sorted(np.flatnonzero(is_peak).tolist(), key=lambda peak: -density[peak]):
        # The edge between two touching things votes weakly for a place between them.
        room = np.where(density[peak] < WEAK * density[peaks], 2 * APART, APART)
        if (distances[peak, peaks] >= room).all():
            peaks.append(peak)
    if not peaks:
        return []
    nearest = np.where(distances[:, peaks].min(1) < 1, distances[:, peaks].argmin(1), -1)[bins]
    return [np.flatnonzero(nearest == index) for index in range(len(peaks))]

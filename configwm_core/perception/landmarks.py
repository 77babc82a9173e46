"""How the camera has moved, from pairs of places whose difference in colour is known.

A motion (4,) is a shift in x and y, a turn and the logarithm of a zoom. It takes places in the recording's picture to
places in the present one.
"""

from functools import cached_property
from itertools import product

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.model.view import View
from configwm_core.pixels import shrink

SIDE = 96
TOLERANCE = 0.35  # of a pair's contrast
REACH = np.array([0.27, 0.27, np.radians(7), 0.12])  # of the motions that are undone
FAR = 0.6  # shifts are searched for up to here, so that a large one does not pass for a small one with a zoom
STEP = 0.03  # by which the landmarks move from one motion of the search's grid to the next
FIRST_PAIRS, FINALISTS = 32, 200
ENOUGH, SAME_MATCH = 0.35, 0.02
FREEDOMS = np.array([[1, 1, 0, 0], [1, 1, 1, 0], [1, 1, 0, 1], [1, 1, 1, 1]])
RELUCTANCE = 0.08  # the match that a turn or a zoom must gain, so that what no landmark shows stays zero


class Landmarks:
    def __init__(self, view: View) -> None:
        self._view, self._pairs = view, view.landmarks.astype(np.float32)
        self._middle = self._pairs.mean((0, 1))
        extent = float(np.linalg.norm(self._pairs.std((0, 1))))
        self._step = STEP / np.array([1, 1, extent, extent])
        self._freedoms = FREEDOMS[: None if extent * REACH[3] > STEP / 3 else 1]  # a dot shows no turn or zoom
        self.relight(np.ones(3))

    def relight(self, gain: Array) -> None:
        """Clipping leaves less of an edge, and less certainly so."""
        background = self._view.background
        relit = cv2.transform(background, np.diag(gain))
        self._darkest = (*relit.min((0, 1)).tolist(), 0)
        lit, plain = (sample(soften(it), self._pairs) for it in (relit, background))
        self._contrasts, unclipped = lit[:, 0] - lit[:, 1], (plain[:, 0] - plain[:, 1]) * gain
        squares = np.linalg.norm(self._contrasts, axis=1) * np.linalg.norm(unclipped, axis=1)
        self._weights = 1 / (TOLERANCE**2 * squares + 9)

    def prepare(self, pixels: Image) -> Array:
        """A picture for `match`. What is darker than all of the background, as beyond its border, counts as that."""
        return soften(cv2.max(pixels, self._darkest))  # type: ignore[call-overload]

    def match(self, soft: Array, motions: Array, pairs: int | None = None) -> Array:
        """(H,): under each of `motions` (H, 4), the share of the first `pairs` that a prepared picture shows.

        Pairs that have left the picture do not count, as long as enough remain.
        """
        matches, is_inside = self._matches(soft, motions, pairs)
        return matches.sum(1) / np.maximum(is_inside.sum(1), ENOUGH * is_inside.shape[1])

    def is_peak(self, soft: Array, motion: Array) -> bool:
        """Whether no motion half a step away matches clearly better."""
        nudges = np.diag(self._step / 2)[self._freedoms[-1] > 0]
        matches = self.match(soft, motion + self._about_middle(np.vstack([np.zeros(4), nudges, -nudges])))
        return bool(matches.max() < matches[0] + SAME_MATCH)

    def search(self, soft: Array) -> Array:
        """The best motion. A few pairs sift a grid, and what is left is refined with and without turn and zoom."""
        grid, found = self._grid, []
        rough = self.match(soft, self._about_middle(grid), FIRST_PAIRS)
        for free in self._freedoms:
            allowed = np.flatnonzero(np.abs(grid) @ (1 - free) < 1e-9)
            found.append(self._refine(soft, grid[allowed[np.argsort(-rough[allowed])[:FINALISTS]]], free))
        matches, _ = self._matches(soft, np.array(found), None)
        merits = (self.match(soft, np.array(found)) + matches.mean(1)) / 2  # one that explains more pairs is better
        return found[int(np.argmax(merits - RELUCTANCE * self._freedoms.sum(1)))]

    @cached_property
    def _grid(self) -> Array:
        """Motions about the landmarks' middle. The closer together they are, the fewer turns and zooms it takes."""

        def lattice(reach: Array) -> Array:
            counts = np.round(reach / self._step)
            return np.array(list(product(*(np.arange(-n, n + 1) for n in counts)))) * self._step

        near, shifts = lattice(REACH * [1, 1, 0.8, 0.8]), lattice(np.array([FAR, FAR, 0, 0]))
        return np.vstack([near[near[:, 2:].any(1)], shifts])

    def _about_middle(self, motions: Array) -> Array:
        """The motions (H, 4) that turn and zoom about the landmarks' middle, and not about the picture's."""
        drift = move(self._middle[None], motions * [0, 0, 1, 1], float(self._view.aspect))[:, 0] - self._middle
        return motions - np.pad(drift, ((0, 0), (0, 2)))

    def _matches(self, soft: Array, motions: Array, pairs: int | None) -> tuple[Array, Array]:
        """How well each pair matches (H, N), and whether it lies in the picture."""
        places = move(self._pairs[:pairs].reshape(-1, 2), motions, float(self._view.aspect))
        colours, reach = sample(soft, places), np.abs(places)
        reach = np.maximum(reach[..., 0], reach[..., 1])
        is_inside = np.maximum(reach[:, ::2], reach[:, 1::2]) < 1
        misses = colours[:, ::2] - colours[:, 1::2] - self._contrasts[:pairs]
        return np.exp(-np.einsum("hnc,hnc->hn", misses, misses) * self._weights[:pairs]) * is_inside, is_inside

    def _refine(self, soft: Array, motions: Array, free: Array) -> Array:
        rng = np.random.default_rng(0)
        for spread in np.geomspace(0.5, 0.04, 7):
            best = motions[np.argsort(-self.match(soft, self._about_middle(motions)))[:4]]
            shape = (20, *best.shape)
            steps = rng.normal(0, spread * self._step, shape) * free * (rng.random(shape) < 0.7)
            motions = np.vstack([best, *(best + steps)])
            motions[:, 3] = motions[:, 3].clip(-REACH[3], REACH[3])  # shrunk further, an arm passes for its base
        motions = self._about_middle(motions)
        return motions[self.match(soft, motions).argmax()]


def soften(pixels: Image) -> Array:
    """Small and blurred, so that a thin line is found from a pixel away."""
    return cv2.GaussianBlur(shrink(pixels, SIDE).astype(np.float32), (3, 3), 0)


def matrices(motions: Array, aspect: float) -> Array:
    """(H, 2, 3) for places in a picture that was squeezed from that aspect."""
    x, y, turn, zoom = motions.T
    cosine, sine = np.exp(zoom) * np.cos(turn), np.exp(zoom) * np.sin(turn)
    return np.array([cosine, -sine / aspect, x, sine * aspect, cosine, y], np.float32).T.reshape(-1, 2, 3)


def move(places: Array, motions: Array, aspect: float) -> Array:
    """(H, N, 2): the places (N, 2) after each motion."""
    affine = matrices(motions, aspect)
    return places @ affine[..., :2].transpose(0, 2, 1) + affine[:, None, :, 2]


def sample(image: Array, places: Array) -> Array:
    """The colours (H, N, 3) of a square image at `places` (H, N, 2). Its border goes on outside it."""
    pixels = (places + 1) * (len(image) / 2) - 0.5
    return cv2.remap(image, pixels.astype(np.float32, copy=False), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]

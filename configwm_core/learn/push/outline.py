"""A rigid object's outline in the table's plane, and its pose in each of its masks."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.push_fit import to_pairs

SIDE, SPAN = 96, 2.8  # of a crop, in pixels and from its middle in radii of gyration
ANGLES, FINE_ANGLES = 120, 1440
SAME_LOOK = 0.8  # the correlation with itself, turned, above which an object is symmetric
ROUND = 0.04  # the share of its area that changes as it turns, below which it is round
MOST_SYMMETRY = 8
WHOLE = 0.15  # a mask whose radius is further from the usual one than this share shows a part of the object, or more


@dataclass(frozen=True)
class Outline:
    plane: Array
    corners: Array  # complex, from the centroid
    radius: float  # of gyration
    symmetry: int
    template: Array  # its `_spectrum` at a yaw of 0

    @classmethod
    def fit(cls, masks: Array, plane: Array) -> "Outline":
        """Each of `masks` (N, S, S) is turned to match the mean of all, a few times over. None is empty."""
        centres, radii = map(np.array, zip(*(_moments(mask, plane) for mask in masks), strict=True))
        radius = float(np.quantile(radii, 0.5, method="lower"))
        whole, pixel = np.abs(radii / radius - 1) < WHOLE, 2 * SPAN * radius / SIDE
        views = list(zip(masks[whole], centres[whole], strict=True))
        spectra = np.array([_spectrum(_crop(mask, plane, centre, pixel)) for mask, centre in views])
        template = spectra[np.argmin(np.abs(radii[whole] - radius))]
        for _ in range(3):
            headings = np.exp(1j * _yaws(spectra, template))
            template = np.einsum("nkr,nk->kr", spectra, headings[:, None] ** np.arange(len(template))) / len(views)
        crops = [_crop(mask, plane, at, pixel * heading) for (mask, at), heading in zip(views, headings, strict=True)]
        return cls(plane, _trace(np.mean(crops, 0)) * pixel, radius, _symmetry(template), template)

    def __call__(self, masks: Array) -> Array:
        """States (T, 4) for an episode's masks (T, S, S), interpolated where the object is hidden.

        They are its centroid in the picture, and the cosine and sine of `symmetry` times its yaw. Those are scaled to
        about the distance that the outline moves in the picture.
        """
        seen, pixel = np.flatnonzero(masks.any((1, 2))), 2 * SPAN * self.radius / SIDE
        crops = (_crop(mask, self.plane, _moments(mask, self.plane)[0], pixel) for mask in masks[seen])
        yaws = _yaws(np.array([_spectrum(crop) for crop in crops]), self.template)
        turns = np.exp(1j * self.symmetry * yaws) * self.radius / abs(np.linalg.det(self.plane)) ** 0.5
        turns = np.interp(np.arange(len(masks)), seen, turns / max(self.symmetry, 1))
        return np.hstack([centroids(masks), to_pairs(turns)], dtype=np.float32)

    def turn_to(self, corners: Array) -> complex:
        """The turn, as a unit number, that lays it on another outline of the same object."""
        crop, pixels = np.zeros((SIDE, SIDE), np.uint8), to_pairs(corners) * SIDE / (2 * SPAN * self.radius)
        cv2.fillPoly(crop, [(16 * (pixels + (SIDE - 1) / 2)).round().astype(np.int32)], (255,), cv2.LINE_AA, 4)
        return complex(np.exp(1j * _yaws(_spectrum(crop)[None], self.template)[0]))

    def turned(self, turn: complex) -> "Outline":
        """The same object, with another pose as its yaw of 0."""
        template = self.template * np.conj(turn) ** np.arange(len(self.template))[:, None]
        return replace(self, corners=self.corners * turn, template=template)


def centroids(masks: Array) -> Array:
    """(T, 2) in the picture, from -1 to 1, interpolated where a mask is empty."""
    axis, areas = (np.arange(masks.shape[1]) + 0.5) * 2 / masks.shape[1] - 1, masks.sum((1, 2))
    seen = np.flatnonzero(areas)
    places = (masks.sum(1) @ axis + 1j * masks.sum(2) @ axis)[seen] / areas[seen]
    return to_pairs(np.interp(np.arange(len(masks)), seen, places))


def from_above(mask: Array, plane: Array) -> Array:
    """A mask as it would look from straight above the table, at one scale wherever it is."""
    return _crop(mask, plane, _moments(mask, plane)[0], 2 * abs(np.linalg.det(plane)) ** 0.5 / SIDE)


def from_pixels(plane: Array, side: int) -> Array:
    """The homography to the plane from the pixels of a square picture."""
    return plane @ np.array([[2, 0, 1 - side], [0, 2, 1 - side], [0, 0, side]])


def _moments(mask: Array, plane: Array) -> tuple[complex, float]:
    """The centroid and the radius of gyration in the plane."""
    rows, columns = np.nonzero(mask)
    x, y, depth = from_pixels(plane, len(mask)) @ [columns, rows, np.ones(len(rows))]
    places, areas = (x + 1j * y) / depth, mask[rows, columns] / np.abs(depth) ** 3
    centroid = places @ areas / areas.sum()
    return centroid, np.sqrt(np.abs(places - centroid) ** 2 @ areas / areas.sum())


def _crop(mask: Array, plane: Array, centre: complex, step: complex) -> Array:
    """Round a place of the plane, with that `step` from one column to the next."""
    corner = centre - step * (SIDE - 1) / 2 * (1 + 1j)
    to_table = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag], [0, 0, 1]])
    return cv2.warpPerspective(mask, np.linalg.solve(to_table, from_pixels(plane, len(mask))), (SIDE, SIDE))


def _spectrum(crop: Array) -> Array:
    """(harmonics, rings) of the crop round its middle. A ring counts by its length."""
    rings, middle = SIDE // 4, (SIDE - 1) / 2
    polar = cv2.warpPolar(crop, (rings, ANGLES), (middle, middle), SIDE / 2, cv2.INTER_LINEAR + cv2.WARP_FILL_OUTLIERS)
    return np.fft.rfft(polar * np.sqrt(np.arange(rings)), axis=0)[: ANGLES // 4].astype(np.complex64)


def _yaws(spectra: Array, template: Array) -> Array:
    """By how much the template must be turned to fit each best."""
    return np.fft.irfft((spectra * template.conj()).sum(-1), FINE_ANGLES).argmax(1) * 2 * np.pi / FINE_ANGLES


def _symmetry(template: Array) -> int:
    power = np.square(np.abs(template)).sum(1)
    if 2 * power[1:].sum() < ROUND * power[0]:
        return 0
    harmonics = np.arange(1, len(power))
    likeness = [np.average(np.cos(2 * np.pi * harmonics / n), weights=power[1:]) for n in range(1, MOST_SYMMETRY + 1)]
    return int(np.flatnonzero(np.array(likeness) > SAME_LOOK)[-1]) + 1


def _trace(mean: Array) -> Array:
    """The outline of a mean crop, in its pixels from its middle."""
    fine = cv2.resize(mean.astype(np.float32), None, fx=4, fy=4) > mean.max() / 2
    contour = max(cv2.findContours(fine.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    return (cv2.approxPolyDP(contour, 1.0, True)[:, 0] + 0.5 - 2 * SIDE) @ [1, 1j] / 4

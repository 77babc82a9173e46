"""A rigid object's outline in the table's plane, and how it is turned in each of its masks."""

from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array

SIDE, SPAN = 96, 2.8  # of a crop, in pixels and from its middle in radii of gyration
ANGLES, FINE_ANGLES = 120, 2880
SAME_LOOK = 0.8  # the correlation with itself, turned, above which an object is symmetric
ROUND = 0.04  # the share of its area that changes as it turns, below which it is round
MOST_SYMMETRY = 8


@dataclass(frozen=True)
class Outline:
    corners: Array  # complex, from the centroid
    radius: float  # of gyration
    symmetry: int
    yaws: Array  # (N,) of each mask
    centroids: Array  # (N,) complex


def fit_outline(masks: Array, plane: Array) -> Outline:
    """`masks` (N, S, S) show the whole object. Each is turned to match the mean of all, a few times over."""
    side = masks.shape[-1]
    from_pixels = plane @ np.array([[2, 0, 1 - side], [0, 2, 1 - side], [0, 0, side]])
    centroids, radii = map(np.array, zip(*(_moments(mask, from_pixels) for mask in masks), strict=True))
    radius = float(np.median(radii))
    pixel = 2 * SPAN * radius / SIDE

    def crop(index: int, yaw: float) -> Array:
        step, middle = pixel * np.exp(1j * yaw), (SIDE - 1) / 2 * (1 + 1j)
        corner = centroids[index] - step * middle
        to_table = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag], [0, 0, 1]])
        return cv2.warpPerspective(masks[index], np.linalg.solve(to_table, from_pixels), (SIDE, SIDE))

    spectra = np.array([_spectrum(crop(index, 0)) for index in range(len(masks))])
    template = spectra[np.argmin(np.abs(radii - radius))]
    for _ in range(3):
        yaws = _correlation(spectra, template).argmax(1) * 2 * np.pi / FINE_ANGLES
        template = np.einsum("nkr,nk->kr", spectra, np.exp(1j * np.outer(yaws, np.arange(len(template))))) / len(yaws)
    mean = np.mean([crop(index, yaws[index]) for index in range(0, len(masks), len(masks) // 300 + 1)], 0)
    return Outline(_trace(mean) * pixel, radius, _symmetry(template), yaws, centroids)


def _moments(mask: Array, from_pixels: Array) -> tuple[complex, float]:
    rows, columns = np.nonzero(mask)
    x, y, depth = from_pixels @ [columns, rows, np.ones(len(rows))]
    places, areas = (x + 1j * y) / depth, mask[rows, columns] / np.abs(depth) ** 3
    centroid = np.average(places, weights=areas)
    return centroid, np.sqrt(np.average(np.abs(places - centroid) ** 2, weights=areas))


def _spectrum(crop: Array) -> Array:
    """(harmonics, rings) of the crop round its middle. A ring counts by its length."""
    rings, middle = SIDE // 4, (SIDE - 1) / 2
    polar = cv2.warpPolar(crop, (rings, ANGLES), (middle, middle), SIDE / 2, cv2.INTER_LINEAR + cv2.WARP_FILL_OUTLIERS)
    return np.fft.rfft(polar * np.sqrt(np.arange(rings)), axis=0)[: ANGLES // 4].astype(np.complex64)


def _correlation(spectra: Array, template: Array) -> Array:
    """(..., FINE_ANGLES): how well the template fits when it is turned by each angle."""
    return np.fft.irfft((spectra * template.conj()).sum(-1), FINE_ANGLES)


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

"""The state that the encoder learns to predict, computed from masks alone: where each part is, and its shape."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from configwm_core.arrays import Array
from configwm_core.learn.compact.lift import Lift

CROP = 20  # pixels across a shape's picture
CROP_RADII = 5.0  # the part's radii of gyration that it spans
MAX_FEATURES = 6
MAX_BOOST = 5  # by which a slow feature may outweigh its share of the outline
MIN_STD = 0.004  # a fifth of a pixel at 96 px: a component that varies less is noise
SAME_SHAPE = 0.1  # the largest gap in `measure` between two objects of one shape, which is about 10% in size
MARK = 0.05  # the constant by which the dynamics know a shape: well above the encoder's noise


@dataclass(frozen=True)
class Descriptor:
    """Turns one part's mask into its centroid (-1 to 1) and a few features of its blurred outline.

    The features are those that change most slowly over time. For a rigid part these are the cosine and sine of its
    angle, so distance keeps growing with the turn, also where a half-turned shape resembles itself. They are scaled
    to about the distance that the outline moves in the image. A part that always looks the same gets none.
    """

    radius: float  # in pixels
    mean: Array  # (CROP * CROP,)
    components: Array  # (CROP * CROP, K)
    offset: Array | float = 0.0  # (K,), added to the features

    @property
    def size(self) -> int:
        return 2 + int(self.components.shape[1])

    @classmethod
    def fit(cls, pairs: Array) -> "Descriptor":
        """`pairs` (N, 2, S, S) are masks a moment apart, none of them empty."""
        moments = [cv2.moments(mask) for mask in pairs[:, 0]]
        radius = max(1.5, float(np.median([np.sqrt((m["mu20"] + m["mu02"]) / m["m00"]) for m in moments])))
        crops = np.array([[_outline(mask, radius)[1] for mask in pair] for pair in pairs])
        pixel = 2 / pairs.shape[-1]
        change_per_shift = np.sqrt(np.square(np.gradient(crops[:, 0], axis=(1, 2))).sum((2, 3)).mean())
        change_per_shift /= CROP_RADII * radius / CROP * pixel
        now, later = crops.reshape(len(crops), 2, -1).swapaxes(0, 1)
        variances, axes = np.linalg.eigh(np.cov(now.T))
        varies = variances > (MIN_STD * change_per_shift) ** 2
        if not varies.any():
            return cls(radius, now.mean(0), axes[:, :0])
        stds = np.sqrt(variances[varies][-2 * MAX_FEATURES :])
        whiten = axes[:, varies][:, -2 * MAX_FEATURES :] / stds
        changes = (later - now) @ whiten
        speeds, features = np.linalg.eigh(changes.T @ changes + 1e-9 * np.eye(len(stds)))
        sizes = np.linalg.norm(stds[:, None] * features, axis=0) / change_per_shift
        boosts = np.clip(np.average(speeds, weights=sizes**2) / speeds, 0.5, MAX_BOOST)
        scales = np.minimum(sizes * boosts, 0.7 * radius * pixel)
        return cls(radius, now.mean(0), (whiten @ features * scales)[:, np.argsort(-scales)[:MAX_FEATURES]])

    def among(self, others: Sequence["Descriptor"], index: int) -> "Descriptor":
        """As number `index` of several shapes. Each has a mark and features of its own, and the others' are zero."""
        if len(others) == 1:
            return self
        widths = [1 + other.components.shape[1] for other in others]
        before, after = sum(widths[:index]), sum(widths[index + 1 :])
        components = np.pad(self.components, ((0, 0), (before + 1, after)))
        return replace(self, components=components, offset=MARK * np.eye(sum(widths))[before])

    def __call__(self, masks: Array) -> Array:
        """States (T, size) for an episode's masks (T, S, S), interpolated where the part is hidden."""
        seen = np.flatnonzero(masks.any((1, 2)))
        centres, crops = zip(*(_outline(masks[t], self.radius) for t in seen), strict=True)
        shapes = (np.reshape(crops, (len(seen), -1)) - self.mean) @ self.components + self.offset
        states = np.hstack([(np.array(centres) + 0.5) * 2 / masks.shape[1] - 1, shapes])
        return np.stack([np.interp(np.arange(len(masks)), seen, column) for column in states.T], 1).astype(np.float32)


@dataclass(frozen=True)
class Describer:
    """Turns an episode's masks (T, P, S, S) into its states: each part's in turn, then the object's height if asked."""

    descriptors: Sequence[Descriptor]
    lift: Lift | None = None

    @property
    def sizes(self) -> list[int]:
        *others, last = (descriptor.size for descriptor in self.descriptors)
        return [*others, last + bool(self.lift)]

    def __call__(self, masks: Array) -> Array:
        states = np.hstack([describe(masks[:, part]) for part, describe in enumerate(self.descriptors)])
        return np.c_[states, self.lift(self.centroids(states))] if self.lift else states

    def centroids(self, states: Array) -> Array:
        """(T, P, 2)."""
        return states[:, np.cumsum([0, *self.sizes[:-1]])[:, None] + [0, 1]]


def fit_describers(
    sample: Callable[[int], Iterable[Array]], count: int, robot_parts: int, lift: bool
) -> list[Describer]:
    """A describer for each of `count` shapes, all with states of one layout.

    Each call of `sample(shape)` gives the masks (T, P, S, S) of some episodes of objects of that shape.
    """
    shapes = range(count)
    views = [np.concatenate([_pairs(masks) for masks in sample(shape)]) for shape in shapes]

    def fit(pairs: Array) -> Descriptor:
        return Descriptor.fit(pairs[pairs.any((2, 3)).all(-1)])

    robot = [fit(np.concatenate([view[:, part] for view in views])) for part in range(robot_parts)]
    parts = [[fit(view[:, part]) for view in views] for part in range(robot_parts, views[0].shape[1])]
    flats = [Describer([*robot, *(part[shape].among(part, shape) for part in parts)]) for shape in shapes]
    if not lift:
        return flats
    height = Lift.fit([flat.centroids(flat(masks)) for shape, flat in enumerate(flats) for masks in sample(shape)])
    return [replace(flat, lift=height) for flat in flats]


def measure(mask: Array) -> Array:
    """Numbers that a shift or a turn does not change, of a mask (S, S) that is not empty.

    They are the logarithms of two lengths, and the strength of the outline's second to fourth harmonic.
    """
    rows, columns = np.nonzero(mask)
    weights, places = mask[rows, columns] / 255, columns + 1j * rows
    places = places - np.average(places, weights=weights)
    lengths = np.sqrt([weights.sum(), np.average(np.abs(places) ** 2, weights=weights) + 1 / 6])
    harmonics = [abs(weights @ places**k) / (weights @ (np.abs(places) + 0.5) ** k) for k in (2, 3, 4)]
    return np.r_[np.log(lengths), harmonics]


def group_by_shape(measures: Mapping[str, Sequence[Array]]) -> dict[str, int]:
    """Number the shapes from 0, given each object's `measure` in many frames.

    Perspective and whatever covers an object spread its measures, so only a gap between two middle halves counts.
    """
    names = sorted(measures)
    if len(names) == 1:
        return {names[0]: 0}
    low, high = np.array([np.percentile(measures[name], [25, 75], axis=0) for name in names]).swapaxes(0, 1)
    gaps = np.maximum(low[:, None] - high, low - high[:, None]).max(2).clip(0)
    clusters = fcluster(linkage(gaps[np.triu_indices(len(names), 1)], "complete"), SAME_SHAPE, "distance")
    return {name: int(cluster) - 1 for name, cluster in zip(names, clusters, strict=True)}


def _pairs(masks: Array) -> Array:
    """(N, P, 2, S, S): masks a moment apart."""
    return np.stack([masks[:-3], masks[3:]], 2)[:: len(masks) // 50 + 1].copy()


def _outline(mask: Array, radius: float) -> tuple[tuple[float, float], Array]:
    """The centroid in pixels, and the blurred mask around it."""
    moments = cv2.moments(mask)
    centre = (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"])
    side = round(CROP_RADII * radius)
    crop = cv2.getRectSubPix(mask, (side, side), centre, patchType=cv2.CV_32F)
    return centre, cv2.resize(cv2.GaussianBlur(crop, (0, 0), 0.35 * radius), (CROP, CROP)) / 255

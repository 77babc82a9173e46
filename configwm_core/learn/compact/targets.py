"""The state that the encoder learns to predict, computed from masks alone: where each part is, and its shape."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.learn.compact.lift import Lift

CROP = 20  # pixels across a shape's picture
CROP_RADII = 5.0  # the part's radii of gyration that it spans
MAX_FEATURES = 6
MAX_BOOST = 5  # by which a slow feature may outweigh its share of the outline
MIN_STD = 0.004  # a fifth of a pixel at 96 px: a component that varies less is noise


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

    def __call__(self, masks: Array) -> Array:
        """States (T, size) for an episode's masks (T, S, S), interpolated where the part is hidden."""
        seen = np.flatnonzero(masks.any((1, 2)))
        centres, crops = zip(*(_outline(masks[t], self.radius) for t in seen), strict=True)
        shapes = (np.reshape(crops, (len(seen), -1)) - self.mean) @ self.components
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

    @classmethod
    def fit(cls, sample: Callable[[], Iterable[Array]], lift: bool) -> "Describer":
        """Each call of `sample` gives the masks of some episodes."""
        views = [np.stack([masks[:-3], masks[3:]], 2)[:: len(masks) // 50 + 1].copy() for masks in sample()]
        if not views or len({view.shape[1] for view in views}) > 1:
            raise InputError("the episodes' masks are empty or show different parts: run 'configwm label' again")
        flat = cls([Descriptor.fit(pairs[pairs.any((2, 3)).all(1)]) for pairs in np.concatenate(views).swapaxes(0, 1)])
        return cls(flat.descriptors, Lift.fit([flat._centroids(flat(masks)) for masks in sample()])) if lift else flat

    def __call__(self, masks: Array) -> Array:
        states = np.hstack([describe(masks[:, part]) for part, describe in enumerate(self.descriptors)])
        return np.c_[states, self.lift(self._centroids(states))] if self.lift else states

    def _centroids(self, states: Array) -> Array:
        return states[:, np.cumsum([0, *self.sizes[:-1]])[:, None] + [0, 1]]


def _outline(mask: Array, radius: float) -> tuple[tuple[float, float], Array]:
    """The centroid in pixels, and the blurred mask around it."""
    moments = cv2.moments(mask)
    centre = (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"])
    side = round(CROP_RADII * radius)
    crop = cv2.getRectSubPix(mask, (side, side), centre, patchType=cv2.CV_32F)
    return centre, cv2.resize(cv2.GaussianBlur(crop, (0, 0), 0.35 * radius), (CROP, CROP)) / 255

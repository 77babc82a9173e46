"""A picture with SAM's masks, tidied for the small network to learn from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.learn.label.background import shadows

MAX_SHADOW = 0.35  # of a mask; with more, the thing itself is a darker shade of the background
OTHER_TINT = 0.12  # radians between two colours


@dataclass(frozen=True)
class Keyframe:
    pixels: Image  # (H, W, 3)
    masks: dict[int, Array]  # float32 coverage (H, W), by part
    absent: Collection[int] = ()  # parts that are not in view; of any other without a mask, nothing is known
    decoys: Sequence[Array] = ()  # the places (x, y) of what was taken for a part, and is none
    guessed: Collection[int] = ()  # parts whose masks may be those of another part of their colour

    @classmethod
    def of(
        cls, pixels: Image, masks: Mapping[int, Array], empty: Image, absent: Collection[int], decoys: Sequence[Array]
    ) -> "Keyframe":
        """SAM takes in a thing's shadow now and then, and a small thing beside a large one. Both are taken out."""
        shadow, free = shadows(pixels, empty), np.ones(pixels.shape[:2], np.float32)
        tidy = {}
        for part, mask in sorted(masks.items(), key=lambda item: item[1].sum()):
            if _has_shadow(pixels, mask, shadow):
                mask = mask * (1 - shadow)
            if (mask := np.minimum(mask, free)).any():
                tidy[part] = mask
                free = free - mask
        return cls(pixels, tidy, absent, decoys)


def _has_shadow(pixels: Image, mask: Array, shadow: Array) -> bool:
    """Whether the `shadow` in `mask` is no part of the thing: there is little of it, and it has another colour."""
    if not 0 < np.vdot(mask, shadow) < MAX_SHADOW * mask.sum():
        return False
    dark, own = (np.tensordot(mask * share, pixels, 2) for share in (shadow, 1 - shadow))
    return bool(dark @ own < np.cos(OTHER_TINT) * np.linalg.norm(dark) * np.linalg.norm(own))

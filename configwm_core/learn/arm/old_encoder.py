"""Examples for all of a model's objects, from masks of only some: the old encoder says where the others are."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.learn.arm.crops import Example
from configwm_core.model.arm_fit import ArmFit
from configwm_core.model.world_model import WorldModel
from configwm_core.perception.pinhole import Pinhole

ABSENT, SURE = 0.1, 0.9  # presences, between which nothing is taught
SHOWN = 0.85  # enough to be learned from, and too little to be pasted elsewhere


def completed(example: Example, labelled: tuple[str, ...], fit: ArmFit, old: WorldModel) -> Example:
    """With a row for each of the `fit`'s objects. One that is neither `labelled` nor known to `old` is absent."""
    objects, known = list(fit.shapes), old.manifest.objects
    rows = [objects.index(name) for name in labelled]
    columns: dict[str, Any] = {}
    for name in ("masks", "centres", "is_exact", "shown", "is_labelled"):
        own = getattr(example, name)
        columns[name] = np.zeros((len(objects), *own.shape[1:]), own.dtype)
        columns[name][rows] = own
    whole = replace(example, **columns)
    if unlabelled := [name for name in known if name not in labelled]:
        places, _, presences, _ = old.graphs["encoder"](image=_without(whole, [it not in known for it in objects]))
        for name in unlabelled:
            if (presence := presences[known.index(name)]) > ABSENT:
                _fill_in(whole, objects.index(name), places[known.index(name)], presence > SURE, fit)
    return whole


def _without(example: Example, is_new: list[bool]) -> Array:
    """The picture without the new objects, which the old encoder may take for old ones."""
    cover = cv2.dilate(example.masks[is_new].max(0, initial=0), np.ones((3, 3), np.uint8))
    return cv2.inpaint(example.pixels, cover, 2, cv2.INPAINT_TELEA)


def _fill_in(example: Example, row: int, place: Array, is_sure: bool, fit: ArmFit) -> None:
    """A disc stands in for its mask, so that what is pasted over it counts as hiding it."""
    camera, half, shape = Pinhole(fit.cameras[example.camera]), len(example.pixels) / 2, list(fit.shapes.values())[row]
    radii = half * 0.6 * shape.width / camera.metres(camera.at_height(place, fit.table))
    example.centres[row], example.is_exact[row], example.shown[row] = (place + 1) * half, is_sure, SHOWN
    cv2.ellipse(example.masks[row], ((example.centres[row] - 0.5).tolist(), (2 * radii).tolist(), 0), (255,), -1)

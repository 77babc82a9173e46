"""The table as an arm's model knows it: in metres, with round objects that can be stacked."""

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals.terms import At
from configwm_core.model.arm_fit import ArmFit
from configwm_core.perception.pinhole import Pinhole
from configwm_core.scene import Entity


class ArmTable:
    metres: float | None = 1.0
    can_lift, can_turn = True, False

    def __init__(self, fit: ArmFit, cameras: dict[str, Pinhole], tolerance: float) -> None:
        """`tolerance` is in an object's widths."""
        self._fit, self._cameras, self._tolerance = fit, cameras, tolerance
        self.room = float(np.median([shape.width for shape in fit.shapes.values() if shape.movable]))
        self.outline = cv2.convexHull(np.array(fit.spots, np.float32))[:, 0].astype(float)

    def project(self, places: Array) -> Array:
        return next(iter(self._cameras.values())).project(np.c_[places, np.full(len(places), self._fit.table)])

    def unproject(self, point: Array, camera: str) -> Array:
        return self._cameras[camera].at_height(point, self._fit.table)[:2]

    def locate(self, position: Array) -> Array:
        return position[:2]

    def gaps(self, entity: Entity, places: Array, other: Entity) -> Array:
        return np.linalg.norm(places - other.pose[:2], axis=1) - (entity.width + other.width) / 2

    def term(self, entity: Entity, place: Array, base: Entity | None = None, turn: float = 0.0) -> At:
        surface = base.top if base else self._fit.table
        return At(entity.name, np.array([*place, surface + entity.height / 2]), 1 / (self._tolerance * entity.width))

    def shown(self, entity: Entity) -> At:
        return At(entity.name, entity.pose, 1 / (self._tolerance * entity.width))

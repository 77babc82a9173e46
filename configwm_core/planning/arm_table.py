"""The table as an arm's model knows it: in metres, with round objects that can be stacked."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals.terms import At
from configwm_core.model.arm_fit import ArmFit
from configwm_core.perception.pinhole import Pinhole
from configwm_core.robot.hand import wrap
from configwm_core.scene import Entity, Scene

YAW_TOLERANCE = math.radians(10)
OUTSKIRTS = 0.5  # widths beyond the places where objects stood in the recording


@dataclass(frozen=True)
class Put(At):
    """An object is to be brought to a pose, or dropped there into a container; and perhaps turned."""

    container: Entity | None = None  # anywhere inside will do
    yaw: float | None = None
    yaw_tolerance: float = YAW_TOLERANCE

    def residual(self, pose: Array) -> Array:
        return (pose - self.container.pose)[:2] * self.scale if self.container else super().residual(pose)

    def turn(self, entity: Entity) -> float | None:
        """What remains of it."""
        return None if self.yaw is None else wrap(self.yaw - entity.yaw)

    def moved(self, entity: Entity) -> Entity:
        return replace(super().moved(entity), yaw=entity.yaw if self.yaw is None else self.yaw)

    def tightened(self, factor: float) -> At:
        if self.yaw is None:
            return super().tightened(factor)
        return replace(self, yaw_tolerance=self.yaw_tolerance / factor)

    def error(self, scene: Scene) -> float:
        turn = self.turn(scene.objects[self.name]) if self.name in scene.objects else None
        return max(super().error(scene), abs(turn or 0) / self.yaw_tolerance)


class ArmTable:
    metres: float | None = 1.0
    can_lift = can_turn = True
    overhang = 0.0

    def __init__(self, fit: ArmFit, cameras: dict[str, Pinhole], tolerance: float) -> None:
        """`tolerance` is in an object's widths."""
        self._fit, self._cameras, self._tolerance = fit, cameras, tolerance
        width = float(np.median([shape.width for shape in fit.shapes.values() if shape.movable]))
        self.room = 0.65 * width  # a little more than the sequencer asks for
        around = np.array(fit.spots)[:, None] + OUTSKIRTS * width * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
        self.outline = cv2.convexHull(around.reshape(-1, 2).astype(np.float32))[:, 0].astype(float)

    def project(self, places: Array) -> Array:
        return next(iter(self._cameras.values())).project(np.c_[places, np.full(len(places), self._fit.table)])

    def unproject(self, point: Array, camera: str) -> Array:
        return self._cameras[camera].at_height(point, self._fit.table)[:2]

    def locate(self, position: Array) -> Array:
        return position[:2]

    def gaps(self, entity: Entity, places: Array, other: Entity) -> Array:
        return np.linalg.norm(places - other.pose[:2], axis=1) - (entity.width + other.width) / 2

    def term(self, entity: Entity, place: Array, base: Entity | None = None, turn: float = 0.0) -> At:
        """Perception knows only the objects that can be moved as supports, so any other `base` is a container."""
        container = base if base and not self._fit.shapes[base.name].movable else None
        surface = base.top if base and not container else self._fit.table
        tolerance = (container.width - entity.width) / 2 if container else self._tolerance * entity.width
        pose = np.array([*place, surface + entity.height / 2])
        return Put(entity.name, pose, 1 / tolerance, container, entity.yaw + turn if turn else None)

    def shown(self, entity: Entity) -> At:
        return At(entity.name, entity.pose, 1 / (self._tolerance * entity.width))

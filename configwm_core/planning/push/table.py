"""A pusher's table: between the picture, the plane, and the scene's entities and terms."""

from dataclasses import dataclass, replace

import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals.terms import At, Stays
from configwm_core.model.push_fit import NORMALS, PushFit, to_pairs, to_plane
from configwm_core.planning.push.body import Body, Pose, pose_at
from configwm_core.scene import Entity, Scene


@dataclass(frozen=True)
class Posed(At):
    """An object is to be brought to a place, and turned."""

    yaw: float
    body: Body

    @property
    def target(self) -> Pose:
        return pose_at(complex(*self.pose[:2]), self.yaw)

    def moved(self, entity: Entity) -> Entity:
        return replace(entity, pose=self.pose, yaw=self.yaw)

    def error(self, scene: Scene) -> float:
        entity = scene.objects.get(self.name)
        return float(self.body.distance(pose_of(entity), self.target) * self.scale) if entity else np.inf


@dataclass(frozen=True)
class StaysPosed(Posed, Stays):
    """An object is to be left as it lies."""


class PushTable:
    can_lift, can_turn = False, True

    def __init__(self, fit: PushFit, tolerance: float) -> None:
        """`tolerance` is in radii of gyration."""
        self.fit, self._tolerance, self.plane = fit, tolerance, np.array(fit.plane)
        self._to_picture = np.linalg.inv(self.plane)
        bodies = [Body(shape) for shape in fit.shapes]
        self.bodies = {name: bodies[shape] for name, shape in fit.objects.items()}
        self.metres, self.room = fit.metres, 2.5 * max(body.contact.standoff for body in bodies)
        self.overhang = max(body.reach for body in bodies)  # the task tests a goal's own outline against the bounds
        self.outline = _corners(np.array(fit.bounds) - self.overhang)

    def project(self, places: Array) -> Array:
        return to_pairs(to_plane(self._to_picture, places))

    def unproject(self, point: Array, camera: str) -> Array:
        return to_pairs(to_plane(self.plane, point))

    def locate(self, position: Array) -> None:
        """The robot's own frame is not known."""

    def gaps(self, entity: Entity, places: Array, other: Entity) -> Array:
        poses = Pose(places @ [1, 1j], np.full(len(places), np.exp(1j * entity.yaw)))
        return self.bodies[entity.name].gap_to(poses, self.bodies[other.name], pose_of(other))

    def term(self, entity: Entity, place: Array, base: Entity | None = None, turn: float = 0.0) -> Posed:
        handedness = -np.sign(np.linalg.det(self.plane))  # a picture's y points down
        return self.posed(entity.name, pose_at(complex(*place), entity.yaw + handedness * turn))

    def posed(self, name: str, pose: Pose, kind: type[Posed] = Posed) -> Posed:
        body, entity = self.bodies[name], self.entity(name, pose)
        return kind(name, entity.pose, 1 / (self._tolerance * body.radius), entity.yaw, body)

    def entity(self, name: str, pose: Pose, std: float = 0.0, seen: bool = True) -> Entity:
        place, yaw = complex(pose.place), float(np.angle(pose.heading))
        return Entity(name, np.array([place.real, place.imag, 0]), std, self.bodies[name].width, seen=seen, yaw=yaw)


def pose_of(entity: Entity) -> Pose:
    return pose_at(complex(*entity.pose[:2]), entity.yaw)


def _corners(sides: Array) -> Array:
    """(8, 2) of the region that reaches that far along each of `NORMALS`."""
    sides = np.minimum(sides, (np.roll(sides, 1) + np.roll(sides, -1)) / 2**0.5)  # a side that cuts no corner off
    return to_pairs(NORMALS * (sides + 1j * (2**0.5 * np.roll(sides, -1) - sides)))

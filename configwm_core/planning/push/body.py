"""An object's shape: how far things are from it, and how it gives way to the robot."""

from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.push_fit import Contact, Shape, to_plane

CELLS, SPAN = 384, 4.0  # of the distance field, and how far it reaches from the centre in radii of gyration
RIM_POINTS = 24
SUBSTEP = 0.1  # radii of gyration that the robot moves at a time


@dataclass(frozen=True)
class Pose:
    """Of one object, or of many as arrays."""

    place: Array
    heading: Array

    def to_world(self, places: Array) -> Array:
        return self.place + self.heading * places

    def to_own(self, places: Array) -> Array:
        return (places - self.place) * np.conj(self.heading)

    def then(self, change: "Pose") -> "Pose":
        """After a change that is given in its own frame."""
        return Pose(self.to_world(change.place), self.heading * change.heading)

    def __getitem__(self, index: object) -> "Pose":
        return Pose(self.place[index], self.heading[index])  # type: ignore[call-overload]


def pose_at(place: complex, yaw: float = 0.0) -> Pose:
    return Pose(np.complex128(place), np.exp(1j * yaw))  # type: ignore[arg-type]


class Body:
    def __init__(self, shape: Shape) -> None:
        self.radius, self.symmetry, self.contact = shape.radius, shape.symmetry, shape.contact
        self.outline = np.array(shape.outline) @ [1, 1j]
        self.reach = float(np.abs(self.outline).max())  # from its centroid
        self.width = 2 * 2**0.5 * shape.radius  # of a disc with that radius of gyration
        self.cell = 2 * SPAN * shape.radius / CELLS
        self.field = _distance_field(self.outline / self.cell + CELLS / 2 * (1 + 1j)) * np.float32(self.cell)
        row, column = divmod(self.field.argmin(), CELLS)
        core = self.cell * complex(
            column - CELLS / 2, row - CELLS / 2
        )  # or two outlines that coincide would just touch
        self.rim = np.append(evenly(self.outline, RIM_POINTS), core)
        down, across = np.gradient(cv2.GaussianBlur(self.field, (0, 0), 1.5))
        self._inwards = -np.exp(1j * np.arctan2(down, across))

    def read(self, plane: Array, states: Array) -> Pose:
        """From an object's states (..., 4): its place in the picture, and a multiple of its yaw as cosine and sine."""
        yaw = np.arctan2(states[..., 3], states[..., 2]) / max(self.symmetry, 1)
        return Pose(to_plane(plane, states[..., :2]), np.exp(1j * yaw))

    def gaps(self, pose: Pose, places: Array) -> Array:
        """From the outline to each of `places`; negative inside it."""
        own = pose.to_own(places)
        return np.maximum(self.field.take(self._cells(own)), np.abs(own) - self.reach)  # which holds beyond the field

    def gap_to(self, pose: Pose, other: "Body", other_pose: Pose) -> Array:
        """Between two outlines; negative if they overlap."""
        own, others = pose[..., None], other_pose[..., None]
        there = other.gaps(others, own.to_world(self.rim)).min(-1)
        return np.minimum(there, self.gaps(own, others.to_world(other.rim)).min(-1))

    def distance(self, pose: Pose, other: Pose) -> Array:
        """How far the object moves from one pose to the other, a turn counting at its radius of gyration."""
        return np.hypot(np.abs(other.place - pose.place), self.radius * self.turn(pose, other))

    def turn(self, pose: Pose, other: Pose) -> Array:
        """The least turn that makes it look as in `other`."""
        return np.angle((other.heading * np.conj(pose.heading)) ** self.symmetry) / max(self.symmetry, 1)

    def push(self, pose: Pose, start: Array, end: Array, contact: Contact | None = None) -> Pose:
        """Its pose once the robot has gone straight from `start` to `end`. All may be arrays of one shape."""
        count = int(np.abs(end - start).max() / (SUBSTEP * self.radius)) + 1
        step = (end - start) / count
        for done in range(1, count + 1):
            pose = self._give_way(pose, start + done * step, step, contact or self.contact)
        return pose

    def yield_to(self, pose: Pose, start: complex, end: complex) -> Pose:
        """As `push` for one object, which is the same object if the robot does not come near it."""
        way = abs(end - start)
        if way < self.cell or abs(end - pose.place) > self.reach + self.contact.standoff + way:
            return pose
        if self.gaps(pose, start + (end - start) * np.array([0.25, 0.5, 0.75, 1])).min() > self.contact.standoff:
            return pose
        return self.push(pose, np.complex128(start), np.complex128(end))  # type: ignore[arg-type]

    def inwards(self, own: Array) -> Array:
        """The direction of the nearest part of the outline, from places in the object's frame."""
        return self._inwards.take(self._cells(own))

    def _give_way(self, pose: Pose, robot: Array, step: Array, contact: Contact) -> Pose:
        """The force keeps the two in step at the contact, unless that would take it out of the friction cone."""
        own = pose.to_own(robot)
        cells = self._cells(own)
        gap, normal = self.field.take(cells), self._inwards.take(cells)
        motion = step * np.conj(pose.heading * normal)  # along the normal, and across it
        depth = np.clip(contact.standoff - gap, 0, np.abs(step))
        centre = complex(*contact.centre)
        lever = ((own - centre) * np.conj(normal) + gap) / contact.inertia
        by_normal, by_tangent = -lever.imag, lever.real  # the torque of a unit force
        coupling = by_normal * by_tangent
        pressing = (1 + by_tangent**2) * motion.real - coupling * motion.imag
        rubbing = (1 + by_normal**2) * motion.imag - coupling * motion.real
        slant = np.clip(rubbing / np.maximum(pressing, 1e-9), -contact.friction, contact.friction)
        force = depth / np.maximum(1 + by_normal**2 + slant * coupling, 0.5)
        turn = np.exp(1j * force * (by_normal + slant * by_tangent) / contact.inertia)
        return Pose(pose.to_world(force * normal * (1 + 1j * slant) + centre * (1 - turn)), pose.heading * turn)

    def _cells(self, own: Array) -> Array:
        return grid_cells(own / self.cell + CELLS / 2 * (1 + 1j), CELLS)


def grid_cells(places: Array, side: int) -> Array:
    """Flat indices of the nearest cells of a square grid, for places in cells from the first."""
    columns = np.minimum(np.maximum(places.real + 0.5, 0), side - 1).astype(np.intp)
    rows = np.minimum(np.maximum(places.imag + 0.5, 0), side - 1).astype(np.intp)
    return rows * side + columns


def evenly(polygon: Array, count: int) -> Array:
    """Places at equal distances round a polygon."""
    closed = np.append(polygon, polygon[0])
    along = np.append(0, np.cumsum(np.abs(np.diff(closed))))
    return np.interp(np.linspace(0, along[-1], count, endpoint=False), along, closed)


def _distance_field(polygon: Array) -> Array:
    inside = np.zeros((CELLS, CELLS), np.uint8)
    cv2.fillPoly(inside, [(16 * np.c_[polygon.real, polygon.imag]).round().astype(np.int32)], (1,), shift=4)
    outwards, inwards = (cv2.distanceTransform(it, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for it in (1 - inside, inside))
    return outwards - inwards + inside

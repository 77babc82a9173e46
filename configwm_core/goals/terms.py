"""A goal is a list of terms. Each gives an error for a scene, which is 1 at its tolerance."""

from dataclasses import dataclass, replace

import numpy as np

from configwm_core.arrays import Array
from configwm_core.scene import Entity, Scene


@dataclass(frozen=True)
class At:
    """An object is to be brought to a pose."""

    name: str
    pose: Array
    scale: Array | float  # one over the tolerance, for all dimensions or for each

    def residual(self, pose: Array) -> Array:
        return (pose - self.pose) * self.scale

    def moved(self, entity: Entity) -> Entity:
        """The object once it is there. A term that has a yaw sets that too."""
        return replace(entity, pose=self.pose, held=False)

    def tightened(self, factor: float) -> "At":
        """With a tolerance that many times smaller. A term that has a yaw tightens that too."""
        return replace(self, scale=self.scale * factor)

    def error(self, scene: Scene) -> float:
        entity = scene.objects.get(self.name)
        return float(np.linalg.norm(self.residual(entity.pose))) if entity else np.inf


@dataclass(frozen=True)
class Stays(At):
    """An object is to be left at its pose."""


@dataclass(frozen=True)
class Goal:
    terms: tuple[At, ...]

    @property
    def places(self) -> dict[str, At]:
        """The terms of the objects that may be moved, by name."""
        return {term.name: term for term in self.terms if not isinstance(term, Stays)}

    def error(self, scene: Scene) -> float:
        return max((term.error(scene) for term in self.terms), default=np.inf)

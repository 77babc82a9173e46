"""Where an arm's encoder finds each object, and where in metres that can be."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.model.arm_fit import ArmFit
from configwm_core.model.world_model import WorldModel
from configwm_core.perception.lookalikes import Lookalikes, Palette, two_fit
from configwm_core.perception.pinhole import Pinhole
from configwm_core.pixels import shrink
from configwm_core.scene import Entity, Frame

FOUND = 0.6  # presence
ON_TOP = 0.5  # widths from the middle of one object, within which another can stand on it
CALIBRATION_STD = 0.002  # metres, which no view can better


@dataclass(frozen=True)
class Detection:
    camera: Pinhole
    place: Array  # (2,) of the object's centre, even if that is hidden
    std: float

    def at_height(self, height: float) -> tuple[Array, float]:
        """The object's centre if it lies at that height, and the expected error in metres."""
        point = self.camera.at_height(self.place, height)
        return point, math.hypot(self.std * self.camera.metres(point).max(), CALIBRATION_STD)


class Detector:
    def __init__(self, model: WorldModel, fit: ArmFit) -> None:
        self._graphs, self._manifest, self._fit = model.graphs, model.manifest, fit
        self.cameras = {name: Pinhole(projection) for name, projection in fit.cameras.items()}
        self._views = [(view, Palette(view.colours, view.owners)) for view in model.views]
        self.attention = np.zeros((len(fit.shapes), 1, 1), np.float32)  # (K, rows, columns), of the first camera

    def lookalikes(self, is_goal: bool = False) -> dict[str, Lookalikes]:
        """For a new task or goal image, by camera."""
        views = zip(self.cameras, self._views, strict=False)
        return {name: Lookalikes(*known, is_goal, stacks=True) for name, known in views}

    def clean(
        self, frames: dict[str, Frame], lookalikes: dict[str, Lookalikes], followed: dict[str, Entity]
    ) -> dict[str, Image]:
        """The frames' pixels without look-alikes."""
        images = {name: frame.pixels for name, frame in frames.items()}
        for name in lookalikes.keys() & images.keys():
            places = [
                self.cameras[name].project(followed[it].pose) if it in followed else None
                for it in self._manifest.objects
            ]
            images[name] = lookalikes[name].remove(images[name], dict(enumerate(places)), frames[name])
        return images

    def ambiguous(self, lookalikes: dict[str, Lookalikes], names: Iterable[str]) -> str:
        """In words, if two things fitted one of these names in the frames that were last cleaned."""
        doubled = {self._manifest.objects[index] for it in lookalikes.values() for index in it.ambiguous}
        return next((two_fit(name) for name in names if name in doubled), "")

    def detect(self, images: dict[str, Image]) -> dict[str, list[Detection]]:
        """For each object that shows, one detection from each camera that shows it."""
        found: dict[str, list[Detection]] = {}
        for index, (camera, image) in enumerate(images.items()):
            pixels = np.ascontiguousarray(shrink(image, self._manifest.image_size))
            places, stds, presences, attention = self._graphs["encoder"](image=pixels)
            if index == 0:
                self.attention = attention
            for name, place, std, presence in zip(self._manifest.objects, places, stds, presences, strict=True):
                if presence > FOUND:
                    found.setdefault(name, []).append(Detection(self.cameras[camera], place, float(std)))
        return found

    def locate_all(self, found: dict[str, list[Detection]], known: Iterable[Entity] = ()) -> dict[str, Entity]:
        """Objects at rest, beside those `known`. What stands on another seems further away, so the nearest go first."""

        def distance(name: str) -> float:
            point, _ = found[name][0].at_height(self._fit.table + self._fit.shapes[name].height / 2)
            return math.dist(point[:2], found[name][0].camera.centre[:2])

        others, located = list(known), {}
        for name in sorted(found, key=distance):
            located[name] = self.locate(name, found[name], others)
            others.append(located[name])
        return located

    def locate(self, name: str, detections: Sequence[Detection], others: Sequence[Entity]) -> Entity:
        """Height comes from support: an object at rest stands on one of the `others`, or else on the table."""
        shape = self._fit.shapes[name]
        on_table = self.on(name, detections, self._fit.table)
        choices = []
        for base in others:
            if shape.movable and self._fit.shapes[base.name].movable:
                entity = self.on(name, detections, base.top)
                if (offset := math.dist(entity.pose[:2], base.pose[:2]) / base.width) < ON_TOP:
                    choices.append((offset, entity))
        stacked = min(choices, key=lambda choice: choice[0])[1] if choices else on_table
        return stacked if stacked.std < 2 * on_table.std else on_table  # cameras disagree about a wrong height

    def on(self, name: str, detections: Sequence[Detection], surface: float) -> Entity:
        """The object if it stands on a surface of that height. Cameras count by how sure they are."""
        shape = self._fit.shapes[name]
        (point, std), *others = (detection.at_height(surface + shape.height / 2) for detection in detections)
        for other, other_std in others:
            share = std**2 / (std**2 + other_std**2)
            gap = math.dist(point, other)
            point, std = (
                point + share * (other - point),
                max(other_std * math.sqrt(share), gap * min(share, 1 - share) / 2),
            )
        return Entity(name, point, std, shape.width, shape.height)

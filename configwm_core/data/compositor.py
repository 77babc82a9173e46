"""Cluttered frames from clean ones, made from frames and masks alone so that it serves real recordings too."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array, Image

MAX_CLUTTER = 8
ON_TOP = 0.25
MIN_COLOUR_GAP = 110  # RGB distance that keeps a recoloured copy from passing for the queried object


@dataclass(frozen=True)
class Scene:
    """A clean frame, as a query for one of its objects sees it."""

    frame: Image  # (S, S, 3)
    robot: Array  # uint8 coverage (S, S)
    target: Array  # uint8 coverage (S, S) of the queried object
    name: str
    present: tuple[str, ...]  # every named object in the frame


@dataclass(frozen=True)
class Cutout:
    name: str
    pixels: Array  # float32 (height, width, 3)
    alpha: Array  # float32 (height, width)
    corner: tuple[int, int]  # row and column where it lay
    colour: Array  # its mean RGB

    @classmethod
    def of(cls, scene: Scene) -> "Cutout":
        left, top, width, height = cv2.boundingRect(scene.target)
        window = np.s_[top : top + height, left : left + width]
        pixels, alpha = scene.frame[window].astype(np.float32), scene.target[window].astype(np.float32) / 255
        solid = alpha >= 0.9 * alpha.max()
        colour = pixels[solid].mean(0)
        pixels[~solid] = colour  # edge pixels are mixed with the old background
        return cls(scene.name, pixels, alpha, (top, left), colour)


@dataclass(frozen=True)
class Cluttered:
    image: Image
    covered: Array  # float32 (S, S), how much of each pixel shows clutter


class Compositor:
    """Pastes objects from other frames, as they are or recoloured, over and under what a scene holds."""

    def __init__(self, scenes: Sequence[Scene], on_top: float = ON_TOP) -> None:
        """The share `on_top` lies over the robot too. Of the others, about half lie over the object."""
        self._layers = on_top, on_top + (1 - on_top) * 8 / 15
        self._cutouts = [Cutout.of(scene) for scene in scenes[:: len(scenes) // 4000 + 1] if scene.target.any()]
        self.names = sorted({cutout.name for cutout in self._cutouts})
        self._colours = {n: np.mean([c.colour for c in self._cutouts if c.name == n], 0) for n in self.names}
        self._background = np.median([s.frame for s in scenes[:: len(scenes) // 50 + 1]], 0).astype(np.uint8)
        self._noise = np.random.default_rng(0).normal(0, 1, (4, *self._background.shape)).astype(np.float32).ravel()

    def clutter(self, scene: Scene, rng: np.random.Generator, count: int | None = None) -> Cluttered:
        """`scene` with `count` look-alikes (0 to 8 by default), none of which answers to its name."""
        canvas, side = scene.frame.astype(np.float32), len(scene.frame)
        bare = np.ones((side, side), np.float32)
        off_robot = 1 - scene.robot.astype(np.float32) / 255
        free = bare.copy(), off_robot, off_robot * (1 - scene.target.astype(np.float32) / 255)  # in each layer
        x, y, width, height = cv2.boundingRect(scene.target)
        for _ in range(min(int(rng.integers(MAX_CLUTTER + 3)), MAX_CLUTTER) if count is None else count):
            pick, recolour, move, layer, dy, dx = rng.random(6)
            cutout = self._cutouts[int(pick * len(self._cutouts))]
            pixels, (top, left), (rows, columns) = cutout.pixels, cutout.corner, cutout.alpha.shape
            if cutout.name == scene.name or recolour * len(self.names) < 0.6:
                shade = pixels.mean(2, keepdims=True) / (cutout.colour.mean() + 1)
                pixels = shade * self._other_colour(scene.name, rng)
            if move < 0.15 and width:  # on to the queried object
                top, left = y + (height + rows) * dy - rows, x + (width + columns) * dx - columns
            elif move < 0.25:
                top, left = (side - rows) * dy, (side - columns) * dx
            top, left = min(max(int(top), 0), side - rows), min(max(int(left), 0), side - columns)
            window = np.s_[top : top + rows, left : left + columns]
            alpha = cutout.alpha * free[bisect(self._layers, layer)][window]
            canvas[window] += alpha[..., None] * (pixels - canvas[window])
            bare[window] *= 1 - alpha
        if count is None and rng.random() < 0.12:  # something unknown, such as a hand, from a speck to the whole view
            centre, axes = rng.integers(side, size=2), (side * 0.03 * 40 ** (rng.random(2) ** 1.5)).astype(int)
            shape = (centre.tolist(), axes.tolist(), rng.uniform(0, 180), 0, 360)
            colour = self._other_colour(scene.name, rng) if rng.random() < 0.6 else np.full(3, rng.uniform(0, 255))
            cv2.ellipse(canvas, *shape, colour.tolist(), -1)
            cv2.ellipse(bare, *shape, (0,), -1)
        return Cluttered(cv2.convertScaleAbs(canvas), 1 - bare)

    def without_target(self, scene: Scene, rng: np.random.Generator) -> Scene:
        """A scene whose queried object is not there: another is asked for or, failing that, this one is wiped out."""
        nothing = np.zeros_like(scene.target)
        if absent := [name for name in self.names if name not in scene.present]:
            return Scene(scene.frame, scene.robot, nothing, absent[rng.integers(len(absent))], scene.present)
        hole = (cv2.dilate(scene.target, np.ones((3, 3))) > 0) & (scene.robot < 128)
        frame = np.where(hole[..., None], self._background, scene.frame)
        return Scene(frame, scene.robot, nothing, scene.name, scene.present)

    def degrade(self, image: Image, rng: np.random.Generator) -> Image:
        """`image` under other lighting, blur and sensor noise."""
        strength = rng.random()
        gain = np.exp(strength * (rng.uniform(-0.45, 0.25) + rng.uniform(-0.08, 0.08, 3)))
        canvas = cv2.transform(image.astype(np.float32), np.c_[np.diag(gain), np.full(3, strength * rng.normal(0, 8))])
        if rng.random() < 0.3:  # uneven light
            light = (1 + strength * rng.uniform(-0.2, 0.2, (3, 3, 1))).repeat(3, 2).astype(np.float32)
            canvas *= cv2.resize(light, image.shape[:2])
        if rng.random() < 0.25:
            canvas = cv2.GaussianBlur(canvas, (5, 5), rng.uniform(0.3, 1.0))
        noise = self._noise[rng.integers(len(self._noise) - image.size) :][: image.size].reshape(image.shape)
        return cv2.addWeighted(canvas, 1, noise, 10 * strength * rng.random(), 0, dtype=cv2.CV_8U)

    def _other_colour(self, name: str, rng: np.random.Generator) -> Array:
        colours = rng.uniform(0, 255, (8, 3)).astype(np.float32)
        gaps = np.linalg.norm(colours - self._colours.get(name, 0), axis=1)
        return colours[np.minimum(gaps, MIN_COLOUR_GAP).argmax()]

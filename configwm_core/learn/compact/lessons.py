"""What the encoder is taught: cluttered frames with their clean states, and its loss on them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from configwm_core.arrays import Array, Image
from configwm_core.data.compositor import Compositor, Scene
from configwm_core.learn.compact.encoder import Encoder
from configwm_core.learn.compact.examples import Examples
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.push.turning import turned
from configwm_core.model.manifest import Part
from configwm_core.model.push_fit import PushFit
from configwm_core.pixels import shrink

ABSENT_SHARE, MOVED_SHARE = 0.12, 0.6
MAX_SHIFT, EDGE = 0.8, 0.9  # of half the picture: how far a scene is shifted, and how far out its parts may go
SHORT = 0.9  # of the frames that the encoder asks for, since some are held out
IN_VIEW = 0.12  # a part counts as seen when about this share of it shows


class Lessons:
    def __init__(
        self,
        examples: Examples,
        phrases: Mapping[str, Array],
        parts: Sequence[Part],
        settings: CompactSettings,
        fit: PushFit | None = None,
    ) -> None:
        """A recording that has too few frames is also shown shifted or, with a pusher's `fit`, turned."""
        self._fit, self._is_short = fit, len(examples.scenes) < SHORT * settings.encoder.frames
        self._places = np.cumsum([0, *(part.size for part in parts[:-1])])[:, None] + [0, 1]
        self._examples, self._phrases, self._settings = examples, phrases, settings.encoder
        self._use_query = settings.use_query
        self._compositor = Compositor(examples.scenes, settings.encoder.on_top)
        self._is_object = torch.tensor([int(part.role == "object") for part in parts])
        self._has_robot = not self._is_object.all()

    def palette(self, rng: np.random.Generator) -> Array:
        """(objects, 1 or 2, 4, 3): for each object its colour model, and the robot's if there is one."""
        scenes = self._examples.scenes
        robot = [self._colour_model([(s.frame, s.robot) for s in scenes], rng)] if self._has_robot else []
        views = ([(s.frame, s.target) for s in scenes if s.name == name] for name in self._phrases)
        return np.array([[self._colour_model(own, rng), *robot] for own in views])

    def _colour_model(self, views: Sequence[tuple[Image, Array]], rng: np.random.Generator) -> Array:
        """The affine map that makes the colours under these masks, in any light, a standard normal."""
        lit = ((self._compositor.degrade(frame, rng), mask) for frame, mask in views[:: len(views) // 100 + 1])
        pixels = np.concatenate([frame[mask >= max(1, 0.7 * mask.max())] for frame, mask in lit]) / 128 - 1
        whiten = np.linalg.cholesky(np.linalg.inv(np.cov(pixels.T) + 0.05**2 * np.eye(3)))
        return np.vstack([whiten, -pixels.mean(0) @ whiten])

    def draw(self, rng: np.random.Generator, device: torch.device) -> list[Tensor]:
        """Images, queries, states, coarse masks, and how much of the robot and of the object shows."""
        rows = []
        for i in rng.integers(len(self._examples.scenes), size=self._settings.batch):
            scene, state, cells = self._examples.scenes[i], self._examples.states[i], self._examples.cells[i]
            if self._is_short and rng.random() < MOVED_SHARE:
                scene, state, cells = self._moved(scene, state, cells, rng)
            if rng.random() < ABSENT_SHARE:
                if not self._use_query:  # asking for another object would mean nothing, so this one is wiped out
                    scene = replace(scene, present=tuple(self._compositor.names))
                scene = self._compositor.without_target(scene, rng)
            cluttered = self._compositor.clutter(scene, rng)
            masks = [scene.robot.ravel().astype(np.float32), scene.target.ravel().astype(np.float32)]
            shown = [(mask.sum() - mask @ cluttered.covered.ravel()) / max(mask.sum(), 1) for mask in masks]
            shown[0] = shown[0] if self._has_robot else 1
            phrases = self._phrases[scene.name]
            image, query = self._compositor.degrade(cluttered.image, rng), phrases[rng.integers(len(phrases))]
            rows.append((image, query, state, cells, np.array(shown, np.float32)))
        return [torch.from_numpy(np.array(column)).to(device) for column in zip(*rows, strict=True)]

    def _moved(self, scene: Scene, state: Array, cells: Array, rng: np.random.Generator) -> tuple[Scene, Array, Array]:
        """Otherwise the encoder knows an object by the few places in which it stood."""
        if self._fit:
            scene, state = turned(scene, state, self._fit, rng)
            return scene, state, np.array([shrink(mask, len(mask) // 4) for mask in (scene.robot, scene.target)])
        places, side = state[self._places], len(scene.frame)
        least, most = (-EDGE - places.min(0)).clip(-MAX_SHIFT, 0), (EDGE - places.max(0)).clip(0, MAX_SHIFT)
        shift, state = np.trunc(rng.uniform(least, most) * side / 2), state.copy()
        state[self._places] += shift * 2 / side
        frame = _shifted(scene.frame, shift, cv2.BORDER_REPLICATE)
        scene = replace(scene, frame=frame, robot=_shifted(scene.robot, shift), target=_shifted(scene.target, shift))
        return scene, state, np.array([_shifted(mask, shift / 4) for mask in cells])

    def loss(self, encoder: Encoder, rng: np.random.Generator) -> Tensor:
        images, queries, targets, cells, shown = self.draw(rng, encoder.grid.device)
        states, log_errors, logits, attention, _ = encoder(images, queries)
        membership = functional.one_hot(encoder.owner).float()
        errors = ((states - targets).square() @ membership + 1e-8).sqrt()
        counted = shown > IN_VIEW
        if self._settings.guess_robot:  # a hidden robot is under the clutter, and probably near its object
            counted[:, 0] |= counted[:, 1]
        on_part = (attention * (cells.flatten(2) > 0)).sum(2)
        typical = errors.detach() / membership.sum(0).sqrt()
        return (
            (counted[:, self._is_object] * ((errors + 0.01).log() - 0.3 * (on_part + 1e-4).log())).mean()
            + 0.2 * functional.smooth_l1_loss(log_errors, (typical + 5e-4).log())
            + 2 * functional.binary_cross_entropy_with_logits(logits, (shown / (2 * IN_VIEW)).clamp(0, 1))
        )


def _shifted(image: Array, shift: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
    return cv2.warpAffine(image, np.c_[np.eye(2), shift], image.shape[:2], borderMode=border)

"""A small network that learns from the keyframes and then outlines every frame, in about a millisecond each."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from configwm_core.arrays import Array, Image
from configwm_core.learn.label.keyframe import SIDE, Keyframe
from configwm_core.learn.loop import Schedule, device, fit
from configwm_core.pixels import shrink

CROP, BATCH = 96, 16


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2 * dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Student(nn.Module):
    """A U-Net that sees about half of the frame around each pixel, so it can tell things apart by shape."""

    def __init__(self, parts: int) -> None:
        super().__init__()
        self.fine, self.middle, self.coarse = layer(3, 16, 4, 2), layer(16, 16, 3, 2), layer(16, 32, 3, 2)
        self.context = nn.ModuleList(layer(32, 32, dilation=dilation) for dilation in (1, 2, 2))
        self.to_middle, self.to_fine = nn.Conv2d(32, 16, 1), layer(16, 16)
        self.head = nn.Sequential(layer(16, 16, 1), last := nn.Conv2d(16, parts + 1, 1))
        last.bias = nn.Parameter(torch.tensor([-4.0] * parts + [0]))

    def forward(self, pixels: Tensor) -> Tensor:
        """uint8 (B, H, W, 3) to the share of each part, then of the background: (B, P + 1, H / 2, W / 2)."""
        fine = self.fine(pixels.permute(0, 3, 1, 2) / 64 - 2)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        for block in self.context:
            coarse = coarse + block(coarse)
        middle = self.to_fine(middle + _double(self.to_middle(coarse)))
        return self.head(fine + _double(middle)).contiguous().softmax(1)

    def learn(self, keyframes: Sequence[Keyframe], steps: int, seed: int) -> None:
        things = [
            (key, part, _centre(key.masks[part])) for key in keyframes for part in np.flatnonzero(key.known).tolist()
        ]

        def loss(rng: np.random.Generator) -> Tensor:
            samples = zip(*(_collage(things, rng) for _ in range(BATCH)), strict=True)
            pixels, masks, known = (self._tensor(np.array(column)) for column in samples)
            shares = self(pixels).clamp(min=1e-9)
            rest = shares[:, -1] + (shares[:, :-1] * ~known[..., None, None]).sum(1)
            return -((masks * shares[:, :-1].log()).sum(1) + (1 - masks.sum(1)) * rest.log()).mean()

        with TemporaryDirectory() as folder:
            fit(self, loss, Schedule(steps=steps, batch=BATCH, learning_rate=1e-2), Path(folder, "outlines"), seed)

    @torch.no_grad()
    def masks(self, frames: Sequence[Image] | Array) -> Array:
        """uint8 coverage (T, P, SIDE / 2, SIDE / 2), without specks."""
        batches = (np.array([shrink(frame, SIDE) for frame in frames[i : i + 8]]) for i in range(0, len(frames), 8))
        masks = torch.cat([(255.5 * self(self._tensor(batch))[:, :-1]).byte() for batch in batches])
        return np.array([[_without_specks(mask) for mask in parts] for parts in masks.cpu().numpy()])

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(device())


def _double(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=2)


def _centre(mask: Array) -> tuple[float, float]:
    moments = cv2.moments(mask)
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


def _without_specks(mask: Array) -> Array:
    """Pieces stay if they are a fair share of the largest, since a thing can be seen on both sides of another."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((mask > 100).astype(np.uint8))
    areas = np.append(0, stats[1:, cv2.CC_STAT_AREA])
    kept = (areas > 0.15 * areas.max()).astype(np.uint8)[pieces]
    return mask * cv2.dilate(kept, np.ones((3, 3), np.uint8))


def _collage(
    things: Sequence[tuple[Keyframe, int, tuple[float, float]]], rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """A crop of one keyframe, with things from others turned and pasted on it, under other light."""

    def warp(image: Array, matrix: Array, border: int = cv2.BORDER_REPLICATE) -> Array:
        return cv2.warpAffine(image, matrix, (CROP, CROP), borderMode=border)

    def move(source: Array, degrees: float) -> Array:
        matrix = cv2.getRotationMatrix2D(source.tolist(), rng.uniform(-degrees, degrees), rng.uniform(0.85, 1.15))
        matrix[:, 2] = matrix[:, 2] + rng.uniform(0.1, 0.9, 2) * CROP - source
        return matrix

    canvas, _, centre = things[int(rng.integers(len(things)))]
    view = move(np.array(centre) if rng.random() < 0.6 else rng.uniform(0, SIDE, 2), 10)
    pixels = warp(canvas.pixels, view).astype(np.float32)
    masks = np.array([warp(mask, view) for mask in canvas.masks])
    for _ in range(rng.integers(3)):
        donor, part, centre = things[int(rng.integers(len(things)))]
        place = move(np.array(centre), 180)
        cover = warp(donor.masks[part], place, cv2.BORDER_CONSTANT)
        shadow = np.roll(cover, rng.integers(-4, 5, 2), (0, 1)) * rng.uniform(0, 0.5)
        under = (1 - cover) * (1 - shadow)
        pixels = pixels * cv2.merge([under] * 3) + warp(donor.pixels, place) * cv2.merge([cover] * 3)
        masks *= 1 - cover
        masks[part] += cover
    gain = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.04, 4))
    lit = cv2.convertScaleAbs(cv2.transform(pixels, np.diag(gain[:3])))
    return lit, np.array([shrink(mask, CROP // 2) for mask in masks]), canvas.known

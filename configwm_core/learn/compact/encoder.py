"""The encoder: a frame and a sentence embedding in, the state of the clean, queried scene out."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from configwm_core.arrays import Array
from configwm_core.data.compositor import Compositor
from configwm_core.learn.compact.examples import Examples
from configwm_core.learn.muon import quick_dtype
from configwm_core.model.manifest import Part

ABSENT_SHARE = 0.12
IN_VIEW = 0.12  # an object counts as seen when about this share of it shows


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 0, dilation: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False), nn.BatchNorm2d(outputs)
    )


class Encoder(nn.Module):
    """Convolutions that the query scales and shifts, then a spatial softmax for each part.

    Beside red, green and blue they read how well each pixel's colour fits the query, which they would be slow to learn.
    """

    basis: Tensor
    grid: Tensor
    owner: Tensor
    place: Tensor
    palette: Tensor

    def __init__(
        self, parts: Sequence[Part], phrases: Mapping[str, Array], palette: Array, side: int, width: int
    ) -> None:
        """`phrases` has each object's sentence embeddings, and `palette` comes from `Lessons.palette`."""
        super().__init__()
        # Phrases differ more by wording than by object, so start from the directions that tell objects apart.
        embeddings = np.concatenate(list(phrases.values()))
        objects = np.repeat(np.eye(len(phrases)), [len(rows) for rows in phrases.values()], 0)
        basis = embeddings.T @ np.linalg.solve(embeddings @ embeddings.T + 1e-3 * np.eye(len(embeddings)), objects)
        axis = (torch.arange(side // 4) + 0.5) / (side // 8) - 1
        sizes = torch.tensor([part.size for part in parts])
        firsts = sizes.cumsum(0) - sizes
        self.register_buffer("basis", torch.tensor(basis, dtype=torch.float32))
        self.register_buffer("grid", torch.cartesian_prod(axis, axis).flip(1))
        self.register_buffer("owner", torch.repeat_interleave(sizes))  # the part of each state dimension
        self.register_buffer("place", torch.eye(int(sizes.sum()))[torch.stack([firsts, firsts + 1], 1).flatten()])
        self.register_buffer("palette", torch.tensor(palette, dtype=torch.float32).flatten(1))
        self.film = nn.Linear(len(phrases), 2 * 16 + width)
        self.first, self.second = _conv(4, 16, 4, 2, 1), _conv(16, width, 2, 2)
        self.blocks = nn.ModuleList(_conv(width, width, 3, 1, d, d) for d in (1, 2, 2, 1))
        self.attend = nn.Conv2d(width, len(parts), 1)
        self.head = nn.Sequential(nn.Linear(len(parts) * (width + 3), 192), nn.SiLU(), nn.Linear(192, 192), nn.SiLU())
        self.out = nn.Linear(192 + len(parts) * (width + 3), int(sizes.sum()) + len(parts) + 2)
        nn.init.zeros_(self.out.weight)

    def forward(self, images: Tensor, queries: Tensor) -> tuple[Tensor, ...]:
        """From images (N, S, S, 3): states, parts' log errors, logits that robot and object show, attention, map."""
        code, pixels = queries @ self.basis, images.float() / 128 - 1
        film, colour = self.film(code)[..., None, None], (code @ self.palette).unflatten(1, (4, 3))
        unlike = (pixels.flatten(1, 2) @ colour[:, :3] + colour[:, 3:]).square() @ torch.ones_like(
            colour[0, 0, :, None]
        )
        pixels = torch.cat([pixels, 16 / (8 + unlike.unflatten(1, images.shape[1:3]))], 3)
        with torch.autocast(
            images.device.type, torch.bfloat16, self.training and quick_dtype(images.device) != torch.float32
        ):
            x = self.first(pixels.permute(0, 3, 1, 2))
            film = film.to(x.dtype)
            x = self.second(functional.relu(x * (1 + film[:, :16]) + film[:, 16:32]))
            x = functional.relu(x + film[:, 32:])
            for block in self.blocks:
                x = x + functional.relu(block(x))
        x = x.float()
        logits = self.attend(x).flatten(2)
        attention = logits.softmax(2)
        positions = attention @ self.grid
        evidence = (attention * logits).sum(2, keepdim=True) / 8
        pooled = torch.cat([attention @ x.flatten(2).transpose(1, 2), positions, evidence], 2)
        out = self.out(torch.cat([self.head(pooled.flatten(1)), pooled.flatten(1) / 4], 1))
        size = len(self.owner)
        states = positions.flatten(1) @ self.place + 0.05 * out[:, :size]
        return states, out[:, size:-2] - 4, out[:, -2:], attention, x


class EncoderGraph(nn.Module):
    """One frame at a time, with the outputs that `WorldModel.encode` reads."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, image: Tensor, query: Tensor) -> tuple[Tensor, ...]:
        states, log_errors, logits, attention, features = self.encoder(image[None], query[None])
        cells = len(image) // 4
        spread = log_errors[0].exp()[self.encoder.owner]
        return states[0], spread, logits.min().sigmoid(), attention.reshape(-1, cells, cells), features[0]


class Lessons:
    """Cluttered frames with their clean states, and the encoder's loss on them."""

    def __init__(self, examples: Examples, phrases: Mapping[str, Array], parts: Sequence[Part]) -> None:
        self._examples, self._phrases, self._compositor = examples, phrases, Compositor(examples.scenes)
        self._is_object = torch.tensor([int(part.role == "object") for part in parts])

    def palette(self, rng: np.random.Generator) -> Array:
        """(objects, 4, 3): for each, the affine map that makes its pixels' colours, in any light, a standard normal."""
        maps = []
        for name in self._phrases:
            scenes = [scene for scene in self._examples.scenes if scene.name == name]
            pixels = np.concatenate(
                [
                    self._compositor.degrade(scene.frame, rng)[scene.target >= max(1, 0.7 * scene.target.max())] / 128
                    - 1
                    for scene in scenes[:: len(scenes) // 100 + 1]
                ]
            )
            whiten = np.linalg.cholesky(np.linalg.inv(np.cov(pixels.T) + 0.05**2 * np.eye(3)))
            maps.append(np.vstack([whiten, -pixels.mean(0) @ whiten]))
        return np.array(maps)

    def draw(self, count: int, rng: np.random.Generator, device: torch.device) -> list[Tensor]:
        """Images, queries, states, coarse masks, and how much of the robot and of the object shows."""
        rows = []
        for i in rng.integers(len(self._examples.scenes), size=count):
            scene = self._examples.scenes[i]
            if rng.random() < ABSENT_SHARE:
                scene = self._compositor.without_target(scene, rng)
            cluttered = self._compositor.clutter(scene, rng)
            masks = [scene.robot.ravel().astype(np.float32), scene.target.ravel().astype(np.float32)]
            shown = [(mask.sum() - mask @ cluttered.covered.ravel()) / max(mask.sum(), 1) for mask in masks]
            shown[0] = shown[0] if (self._is_object == 0).any() else 1
            phrases = self._phrases[scene.name]
            image, query = self._compositor.degrade(cluttered.image, rng), phrases[rng.integers(len(phrases))]
            rows.append((image, query, self._examples.states[i], self._examples.cells[i], np.array(shown, np.float32)))
        return [torch.from_numpy(np.array(column)).to(device) for column in zip(*rows, strict=True)]

    def loss(self, encoder: Encoder, count: int, rng: np.random.Generator) -> Tensor:
        images, queries, targets, cells, shown = self.draw(count, rng, encoder.grid.device)
        states, log_errors, logits, attention, _ = encoder(images, queries)
        membership = functional.one_hot(encoder.owner).float()
        errors = ((states - targets).square() @ membership + 1e-8).sqrt()
        counted = (shown[:, self._is_object] > IN_VIEW).float()
        on_part = (attention * (cells.flatten(2) > 0)).sum(2)
        typical = errors.detach() / membership.sum(0).sqrt()
        return (
            (counted * ((errors + 0.01).log() - 0.3 * (on_part + 1e-4).log())).mean()
            + 0.2 * functional.smooth_l1_loss(log_errors, (typical + 5e-4).log())
            + 2 * functional.binary_cross_entropy_with_logits(logits, (shown / (2 * IN_VIEW)).clamp(0, 1))
        )

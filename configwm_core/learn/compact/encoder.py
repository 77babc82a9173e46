"""The encoder: a frame and a sentence embedding in, the state of the clean, queried scene out."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from configwm_core.arrays import Array
from configwm_core.learn.muon import quick_dtype
from configwm_core.model.manifest import Part
from configwm_core.planning.metric import roles


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 0, dilation: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False), nn.BatchNorm2d(outputs)
    )


class Encoder(nn.Module):
    """Convolutions that the query scales and shifts, then a spatial softmax for each part.

    Beside red, green and blue they read how well each pixel's colour fits the queried object and the robot, which
    they would be slow to learn.
    """

    basis: Tensor
    grid: Tensor
    owner: Tensor
    place: Tensor
    palette: Tensor
    sums: Tensor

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
        self.register_buffer("palette", torch.tensor(palette, dtype=torch.float32).transpose(1, 2).flatten(1))
        self.register_buffer("sums", torch.eye(palette.shape[1]).repeat_interleave(3, 0))
        self.film = nn.Linear(len(phrases), 2 * 16 + width)
        self.first, self.second = _conv(3 + palette.shape[1], 16, 4, 2, 1), _conv(16, width, 2, 2)
        self.blocks = nn.ModuleList(_conv(width, width, 3, 1, d, d) for d in (1, 2, 2, 1))
        self.attend = nn.Conv2d(width, len(parts), 1)
        self.head = nn.Sequential(nn.Linear(len(parts) * (width + 3), 192), nn.SiLU(), nn.Linear(192, 192), nn.SiLU())
        self.out = nn.Linear(192 + len(parts) * (width + 3), int(sizes.sum()) + len(parts) + 2)
        nn.init.zeros_(self.out.weight)

    def forward(self, images: Tensor, queries: Tensor) -> tuple[Tensor, ...]:
        """From images (N, S, S, 3): states, parts' log errors, logits that robot and object show, attention, map."""
        code, pixels = queries @ self.basis, images.float() / 128 - 1
        film, colour = self.film(code)[..., None, None], (code @ self.palette).unflatten(1, (4, -1))
        unlike = (pixels.flatten(1, 2) @ colour[:, :3] + colour[:, 3:]).square() @ self.sums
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

    def __init__(self, encoder: Encoder, parts: Sequence[Part], guess_robot: bool) -> None:
        super().__init__()
        self.encoder, self.guess_robot = encoder, guess_robot
        self.is_robot = torch.from_numpy(~roles(parts))

    def forward(self, image: Tensor, query: Tensor) -> tuple[Tensor, ...]:
        states, log_errors, logits, attention, features = self.encoder(image[None], query[None])
        cells = len(image) // 4
        spread, (robot, target) = log_errors[0].exp()[self.encoder.owner], logits[0].sigmoid()
        presence = target if self.guess_robot else torch.minimum(robot, target)
        if self.guess_robot:  # a guess repeats its error from frame to frame, so it must not outweigh the prediction
            spread = spread + self.is_robot * (1 - robot) ** 4
        return states[0], spread, presence, attention.reshape(-1, cells, cells), features[0]

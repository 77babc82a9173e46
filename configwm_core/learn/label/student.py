"""A small network that learns from the keyframes and then outlines every frame, in a few milliseconds each."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn

from configwm_core.arrays import Array
from configwm_core.learn.label.collage import Collages
from configwm_core.learn.loop import Schedule, device, fit
from configwm_core.learn.muon import quick_dtype

BATCH = 16
VOTE_UNIT = 8  # pixels


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2 * dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Student(nn.Module):
    """A U-Net. Each pixel says which part it shows, and votes for that thing's centre, which parts touching twins."""

    def __init__(self, parts: int) -> None:
        super().__init__()
        self.fine, self.middle, self.coarse = layer(3, 16, 4, 2), layer(16, 32, 3, 2), layer(32, 48, 3, 2)
        self.context = nn.ModuleList(layer(48, 48, dilation=dilation) for dilation in (1, 2, 1))
        self.to_middle, self.to_fine = nn.Conv2d(48, 32, 1), layer(32, 16)
        self.head = nn.Sequential(layer(16, 16, 1), last := nn.Conv2d(16, parts + 3, 1))
        last.bias = nn.Parameter(torch.tensor([-4.0] * parts + [0, 0, 0]))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """For uint8 (B, H, W, 3), at half that size: the logits of each part and then of the background
        (B, P + 1, h, w), and the way to the thing's centre (B, 2, h, w), in the input's pixels.
        """
        with torch.autocast(pixels.device.type, torch.bfloat16, quick_dtype(pixels.device) == torch.bfloat16):
            fine = self.fine(pixels.permute(0, 3, 1, 2) / 64 - 2)
            middle = self.middle(fine)
            coarse = self.coarse(middle)
            for block in self.context:
                coarse = coarse + block(coarse)
            middle = self.to_fine(middle + _double(self.to_middle(coarse)))
            outputs = self.head(fine + _double(middle))
        outputs = outputs.to(torch.float32, memory_format=torch.contiguous_format)
        return outputs[:, :-2], VOTE_UNIT * outputs[:, -2:]

    def learn(self, collages: Collages, steps: int, seed: int) -> None:
        def loss(rng: np.random.Generator) -> Tensor:
            samples = zip(*(collages.draw(rng) for _ in range(BATCH)), strict=True)
            pixels, cover, parts, centre, side, known = (_tensor(np.array(column)) for column in samples)
            logits, offsets = self(pixels)
            shares = logits.softmax(1)
            rest = shares[:, -1] + (shares[:, :-1] * ~known[..., None, None]).sum(1)
            right = (shares[:, :-1] * parts.permute(0, 3, 1, 2)).sum(1)
            naming = -(cover * (right + 1e-9).log() + (1 - cover) * (rest + 1e-9).log())
            axis = 2 * torch.arange(cover.shape[-1], device=cover.device) + 0.5
            votes = offsets + torch.stack(torch.meshgrid(axis, axis, indexing="xy"))
            misses = (votes - centre.permute(0, 3, 1, 2)).abs().sum(1) / side
            return (naming + 2 * cover * misses).mean()

        with TemporaryDirectory() as folder:
            fit(self, loss, Schedule(steps=steps, batch=BATCH, learning_rate=1e-2), Path(folder, "outlines"), seed)

    @torch.no_grad()
    def predict(self, pictures: Array) -> tuple[Array, Array]:
        """As `forward`, with shares in place of the logits."""
        logits, offsets = self(_tensor(pictures))
        return logits.softmax(1).cpu().numpy(), offsets.cpu().numpy()


def _tensor(array: Array) -> Tensor:
    return torch.from_numpy(array).to(device())


def _double(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=2)

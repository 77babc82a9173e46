"""A decoder from states to clean pictures, to look at what a state holds. It never sees the query."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from configwm_core.arrays import Array
from configwm_core.learn.loop import Schedule, device, fit

WIDTH = 32


def fit_decoder(states: Array, pictures: Array, steps: int) -> Callable[[Array], Array]:
    """Learn uint8 pictures (N, S, S, 3) from states (N, D), as changes to the usual picture. S is a multiple of 4."""
    torch.manual_seed(0)
    cells, usual = pictures.shape[1] // 4, torch.from_numpy(np.median(pictures, 0) / 255).float().to(device())
    mean, scale = states.mean(0), states.std(0) + 1e-6
    axis = torch.linspace(-1.7, 1.7, cells)
    places = torch.cartesian_prod(axis, axis).to(device())
    net = nn.ModuleDict(
        {
            "state": nn.Sequential(nn.Linear(states.shape[1], 128), nn.SiLU(), nn.Linear(128, 2 * WIDTH)),
            "place": nn.Linear(2, 2 * WIDTH),
            "paint": nn.Sequential(nn.Linear(2 * WIDTH, 2 * WIDTH), nn.SiLU(), nn.Linear(2 * WIDTH, 3 * 4 * 4)),
        }
    )

    def draw(rows: Array) -> Tensor:
        codes = net["state"](torch.from_numpy((rows - mean) / scale).to(device()))
        tiles = net["paint"](torch.sin(codes[:, None] + 4 * net["place"](places)))
        return usual + nn.functional.pixel_shuffle(tiles.mT.unflatten(2, (cells, cells)), 4).permute(0, 2, 3, 1)

    def loss(rng: np.random.Generator) -> Tensor:
        rows = rng.integers(len(states), size=schedule.batch)
        wanted = torch.from_numpy(pictures[rows]).to(device()) / 255
        unusual = (wanted - usual).abs().amax(3, keepdim=True) > 0.1  # small objects would drown in the background
        return ((1 + 8 * unusual) * (draw(states[rows]) - wanted).square()).mean()

    schedule = Schedule(steps=steps, batch=16, learning_rate=0.005)
    with tempfile.TemporaryDirectory() as scratch:
        fit(net, loss, schedule, Path(scratch) / "decoder.state", 0)
    return lambda rows: (255 * draw(rows).detach().clamp(0, 1)).byte().cpu().numpy()

"""The trained parts behind the two calls that `WorldModel` makes."""

import torch
from torch import Tensor, nn

from configwm_core.learn.paper.dynamics import Predictor

BLIND = 0.25  # of the usual frame's strongest edge


def strongest_edge(images: Tensor) -> Tensor:
    """(B, S, S, 3) to (B,) in grey levels, between blocks of pixels that average the sensor's noise away."""
    blocks = nn.functional.avg_pool2d(images.float().permute(0, 3, 1, 2), 4)
    down, across = blocks[:, :, 1:] - blocks[:, :, :-1], blocks[..., 1:] - blocks[..., :-1]
    return torch.cat([down.flatten(1), across.flatten(1)], 1).abs().amax(1)


class EncoderGraph(nn.Module):
    """The published model knows neither its error nor whether the object is there.

    Spread is therefore 0. Presence is 1 unless the picture has no edges, as with a covered lens or the lights out.
    """

    usual: Tensor

    def __init__(
        self, encoder: nn.Module, projector: nn.Module, end_to_end: bool, usual: Tensor, frames: Tensor
    ) -> None:
        """`usual` (P, C) is the mean of the features. How far a patch is from it stands in for attention.

        `frames` (N, S, S, 3) are a sample of the training data.
        """
        super().__init__()
        self.encoder, self.projector, self.end_to_end = encoder, projector, end_to_end
        self.register_buffer("usual", usual)
        self.least_edge = BLIND * float(strongest_edge(frames).median())

    def forward(self, image: Tensor, query: Tensor) -> tuple[Tensor, ...]:
        features = self.encoder(image[None], query[None])
        state = self.projector(image[None] if self.end_to_end else features)[0]
        grid = (round(len(self.usual) ** 0.5),) * 2
        novelty = 1.001 - torch.cosine_similarity(features, self.usual, dim=2)
        attention = (novelty / novelty.sum()).unflatten(1, grid)
        presence = (strongest_edge(image[None])[0] >= self.least_edge).float()
        return state, torch.zeros_like(state), presence, attention, features[0].T.unflatten(1, grid)


class DynamicsGraph(nn.Module):
    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.predictor = predictor

    def forward(self, states: Tensor, past: Tensor, actions: Tensor) -> Tensor:
        return self.predictor(states, torch.cat([past, actions], 1))[:, -1:]

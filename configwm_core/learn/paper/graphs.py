"""The trained parts behind the two calls that `WorldModel` makes."""

import torch
from torch import Tensor, nn

from configwm_core.learn.paper.dynamics import Predictor


class EncoderGraph(nn.Module):
    """The published model knows neither its error nor whether the object is there: spread is 0 and presence 1."""

    usual: Tensor

    def __init__(self, encoder: nn.Module, projector: nn.Module, end_to_end: bool, usual: Tensor) -> None:
        """`usual` (P, C) is the mean of the features. How far a patch is from it stands in for attention."""
        super().__init__()
        self.encoder, self.projector, self.end_to_end = encoder, projector, end_to_end
        self.register_buffer("usual", usual)

    def forward(self, image: Tensor, query: Tensor) -> tuple[Tensor, ...]:
        features = self.encoder(image[None], query[None])
        state = self.projector(image[None] if self.end_to_end else features)[0]
        grid = (round(len(self.usual) ** 0.5),) * 2
        novelty = 1.001 - torch.cosine_similarity(features, self.usual, dim=2)
        attention = (novelty / novelty.sum()).unflatten(1, grid)
        return state, torch.zeros_like(state), state.new_ones(()), attention, features[0].T.unflatten(1, grid)


class DynamicsGraph(nn.Module):
    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.predictor = predictor

    def forward(self, states: Tensor, past: Tensor, actions: Tensor) -> Tensor:
        return self.predictor(states, torch.cat([past, actions], 1))[:, -1:]

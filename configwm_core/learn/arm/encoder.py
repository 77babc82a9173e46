"""An arm's encoder: a heat map for each object, whose cells vote for the object's centre and say how sure they are.

It is convolutional throughout, so it learns from crops and works the same anywhere in the picture.
"""

import torch
from torch import Tensor, nn

from configwm_core.learn.label.student import layer

STRIDE = 4  # pixels in a cell
WIDTH = 32


class Encoder(nn.Module):
    def __init__(self, objects: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(layer(3, WIDTH // 2, 4, 2), layer(WIDTH // 2, WIDTH, 4, 2))
        self.blocks = nn.ModuleList(layer(WIDTH, WIDTH, dilation=dilation) for dilation in (1, 2))
        self.head = nn.Sequential(layer(WIDTH, WIDTH, 1), last := nn.Conv2d(WIDTH, 4 * objects, 1))
        last.bias = nn.Parameter(torch.tensor([-5.0, 0, 0, 0] * objects))

    def take_over(self, weights: dict[str, Tensor]) -> int:
        """The weights of an encoder that knows the first objects. Returns how many more start as their average."""
        weights, added = dict(weights), (len(self.get_parameter("head.1.bias")) - len(weights["head.1.bias"])) // 4
        for name in ("head.1.weight", "head.1.bias"):
            known = weights[name].unflatten(0, (-1, 4))
            weights[name] = torch.cat([*known, *[known.mean(0)] * added])
        self.load_state_dict(weights)
        return added

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """uint8 (B, S, S, 3) to logits (B, K, cells), votes (B, K, cells, 2) and their log errors, in cells."""
        features = self.stem(pixels.permute(0, 3, 1, 2) / 64 - 2)
        for block in self.blocks:
            features = features + block(features)
        outputs = self.head(features).flatten(2).unflatten(1, (-1, 4))
        return outputs[:, :, 0], cells(features.shape[-1], pixels.device) + outputs[:, :, 1:3].mT, outputs[:, :, 3] - 1


def cells(side: int, device: torch.device) -> Tensor:
    """(side * side, 2): x and y of each cell's middle."""
    axis = torch.arange(side, device=device) + 0.5
    return torch.stack([axis.repeat(side), axis.repeat_interleave(side)], 1)


class EncoderGraph(nn.Module):
    """One image to each object's place from -1 to 1, its error, its presence and its heat map."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        logits, votes, log_errors = (output[0] for output in self.encoder(image[None]))
        side = len(image) // STRIDE
        logits, best = logits.topk(5)
        votes, errors = votes.gather(1, best[..., None].expand(-1, -1, 2)), log_errors.gather(1, best).exp()
        agrees = (votes - votes[:, :1]).abs().sum(2) < 1.5  # so that two look-alikes are never averaged
        weights = agrees * logits.sigmoid() / errors.square() + 1e-12
        weights = weights / weights.sum(1, keepdim=True)
        place, error = (weights[..., None] * votes).sum(1), (weights * errors).sum(1)
        heat = torch.zeros(len(best), side * side).scatter(1, best, logits.sigmoid())
        return place * 2 / side - 1, error * 2 / side, logits[:, 0].sigmoid(), heat.unflatten(1, (side, side))

"""From features to one state, and from states and actions to the next state."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, scaled_dot_product_attention

from configwm_core.learn.paper.encoder import Backbone
from configwm_core.learn.paper.settings import DynamicsSettings
from configwm_core.learn.paper.sharing import SharedBatchNorm


def head(width: int, sizes: DynamicsSettings) -> nn.Module:
    hidden = sizes.hidden
    return nn.Sequential(nn.Linear(width, hidden), SharedBatchNorm(hidden), nn.GELU(), nn.Linear(hidden, sizes.state))


class ConvProjector(nn.Module):
    """(B, P, C) features to (B, D)."""

    def __init__(self, width: int, grid: int, sizes: DynamicsSettings) -> None:
        super().__init__()
        self.grid = grid
        layers: list[nn.Module] = []
        for before, after in ((width, sizes.channels), (sizes.channels, 8)):
            layers += [nn.Conv2d(before, after, 3, padding=1, bias=False), nn.GroupNorm(8, after), nn.GELU()]
        self.layers = nn.Sequential(*layers, nn.Flatten(), head(8 * grid**2, sizes))

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(features.float().transpose(1, 2).unflatten(2, (self.grid, self.grid)))


class PixelProjector(nn.Module):
    """LeWM's encoder, trained with the dynamics: (B, S, S, 3) images to (B, D) through a class token."""

    def __init__(self, backbone: Backbone, sizes: DynamicsSettings) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head(backbone.width, sizes)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.backbone.tokens(images)[:, 0])


class CausalAttention(nn.Module):
    def __init__(self, sizes: DynamicsSettings) -> None:
        super().__init__()
        self.heads, self.dropout, inner = sizes.heads, sizes.dropout, sizes.heads * sizes.head_width
        self.into = nn.Sequential(nn.LayerNorm(sizes.width), nn.Linear(sizes.width, 3 * inner, bias=False))
        self.out = nn.Sequential(nn.Linear(inner, sizes.width), nn.Dropout(sizes.dropout))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.into(tokens).unflatten(2, (3 * self.heads, -1)).transpose(1, 2).chunk(3, 1)
        mixed = scaled_dot_product_attention(query, key, value, dropout_p=self.dropout * self.training, is_causal=True)
        return self.out(torch.cat(mixed.unbind(1), 2))


class Block(nn.Module):
    """Actions shift, scale and gate both branches (AdaLN-zero), so a new block changes nothing."""

    def __init__(self, sizes: DynamicsSettings) -> None:
        super().__init__()
        width, hidden, drop = sizes.width, sizes.hidden, nn.Dropout(sizes.dropout)
        mlp = [nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), drop, nn.Linear(hidden, width), drop]
        self.branches = nn.ModuleList([CausalAttention(sizes), nn.Sequential(*mlp)])
        self.modulation = nn.Linear(width, 6 * width)
        nn.init.zeros_(self.modulation.weight)
        nn.init.zeros_(self.modulation.bias)

    def forward(self, tokens: Tensor, actions: Tensor) -> Tensor:
        for branch, signals in zip(self.branches, self.modulation(actions).chunk(2, 2), strict=True):
            shift, scale, gate = signals.chunk(3, 2)
            tokens = tokens + gate * branch(layer_norm(tokens, tokens.shape[-1:], eps=1e-6) * (1 + scale) + shift)
        return tokens


class Predictor(nn.Module):
    """States (B, T, D) and the actions (B, T * stride, A) that follow them, to each state's successor."""

    mean: Tensor
    std: Tensor

    def __init__(self, sizes: DynamicsSettings, mean: Tensor, std: Tensor, end_to_end: bool = False) -> None:
        super().__init__()
        width, resized = sizes.width, sizes.state != sizes.width
        self.register_buffer("mean", mean)
        self.register_buffer("std", torch.where(std < 1e-6, 1, std))
        self.actions = nn.Sequential(
            nn.Linear(sizes.stride * len(mean), 10), nn.Linear(10, 4 * width), nn.SiLU(), nn.Linear(4 * width, width)
        )
        self.into = nn.Linear(sizes.state, width) if resized else nn.Identity()
        self.positions = nn.Parameter(torch.randn(sizes.history, width))
        self.blocks = nn.ModuleList(Block(sizes) for _ in range(sizes.depth))
        self.norm = nn.LayerNorm(width)
        if end_to_end:
            self.out = head(width, sizes)
        else:
            self.out = nn.Linear(width, sizes.state) if resized else nn.Identity()

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        blocks = ((actions - self.mean) / self.std).unflatten(1, (len(self.positions), -1)).flatten(2)
        signals = nn.functional.silu(self.actions(blocks))
        tokens = self.into(states) + self.positions
        for block in self.blocks:
            tokens = block(tokens, signals)
        return self.out(self.norm(tokens).flatten(0, 1)).unflatten(0, (-1, len(self.positions)))

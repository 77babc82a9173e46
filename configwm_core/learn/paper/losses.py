"""The two published losses. Each is a statistic of the whole batch, so the batch is gathered from every process."""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.functional import normalize

TEMPERATURE = 0.07
KNOTS = 17


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor) -> Tensor:
        shares = [rows.new_empty(rows.shape) for _ in range(dist.get_world_size())]
        dist.all_gather(shares, rows.contiguous())
        return torch.cat(shares)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        gradient = gradient.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(gradient)
        return own_share(gradient)


def gather(rows: Tensor) -> Tensor:
    """Every process's rows, in order. Gradients flow back to their owners."""
    return _Gather.apply(rows) if dist.is_initialized() else rows


def own_share(rows: Tensor) -> Tensor:
    return rows.chunk(dist.get_world_size())[dist.get_rank()] if dist.is_initialized() else rows


def patch_info_nce(predicted: Tensor, targets: Tensor, keys: Tensor) -> Tensor:
    """Symmetric InfoNCE at each position of (B, P, C) features. Rows with equal `keys` (B,) share their target."""
    with torch.autocast(predicted.device.type, enabled=False):
        predicted, targets = (normalize(gather(rows.float()), dim=-1) for rows in (predicted, targets.detach()))
        keys = gather(keys)
        positives = (keys[:, None] == keys).float()
        scores = torch.einsum("ipc,jpc->pij", predicted, targets) / TEMPERATURE
        both_ways = (scores.log_softmax(2) + scores.log_softmax(1)) / 2
        return -(both_ways * positives / positives.sum(1, keepdim=True)).sum(2).mean()


def sigreg(states: Tensor, directions: Tensor) -> Tensor:
    """How far (B, T, D) states are from a standard normal, by the Epps-Pulley test along (D, M) directions."""
    with torch.autocast(states.device.type, enabled=False):
        states = gather(states.float())
        knots = torch.linspace(0, 3, KNOTS, device=states.device)
        normal = torch.exp(-(knots**2) / 2)
        phases = (states @ normalize(directions, dim=0))[..., None] * knots
        gaps = (phases.cos().mean(0) - normal) ** 2 + phases.sin().mean(0) ** 2
        return len(states) * 2 * torch.trapezoid(gaps * normal, knots).mean()

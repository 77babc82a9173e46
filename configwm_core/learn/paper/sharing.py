"""One batch, shared between the processes that train together."""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn


def own_rows(count: int) -> slice:
    """This process's share of a batch, which the number of processes divides."""
    rank, size = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    return slice(rank * count // size, (rank + 1) * count // size)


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
        return gradient[own_rows(len(gradient))]


def gather(rows: Tensor) -> Tensor:
    """Every process's rows, in order. Gradients flow back to their owners."""
    return _Gather.apply(rows) if dist.is_initialized() else rows


class SharedBatchNorm(nn.BatchNorm1d):
    """Takes its statistics from all processes. torch's SyncBatchNorm does so only on GPUs."""

    def forward(self, rows: Tensor) -> Tensor:
        if not self.training:
            return super().forward(rows)
        whole = super().forward(gather(rows))
        return whole[own_rows(len(whole))]

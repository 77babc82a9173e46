"""The two published losses. Each is a statistic of the whole batch, so the batch is gathered from every process."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from configwm_core.learn.paper.sharing import gather

TEMPERATURE = 0.07
KNOTS = 17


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

"""The dynamics, the proposal that suggests actions for a goal, and the graphs that planning runs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from configwm_core.actions import ActionSpec
from configwm_core.model.manifest import Part
from configwm_core.model.memory import Memory

BLOCK = 5  # actions that the proposal gives at once


class Mlp(nn.Module):
    """Three hidden layers on a fixed linear mix of the inputs. `fold` merges that mix into the first of them."""

    mix: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, mix: Tensor, sample: Tensor, width: int, scale: Tensor) -> None:
        super().__init__()
        mix = mix / (sample @ mix).std(0).clamp(min=1e-3)
        self.register_buffer("mix", mix)
        self.register_buffer("centre", (sample @ mix).mean(0))
        self.register_buffer("scale", scale)
        self.layers: Any = nn.ModuleList(
            nn.Linear(*pair) for pair in pairwise([mix.shape[1], *[width] * 3, len(scale)])
        )
        self.folded = False

    def forward(self, *inputs: Tensor) -> Tensor:
        x = torch.cat(inputs, 1)
        x = self.layers[0](x if self.folded else x @ self.mix - self.centre)
        for layer in self.layers[1:]:
            x = layer(x.relu())
        return x if self.folded else x * self.scale

    @torch.no_grad()
    def fold(self) -> None:
        first, last = self.layers[0], self.layers[-1]
        first.bias -= first.weight @ self.centre
        first.weight = nn.Parameter(first.weight @ self.mix.T)
        last.weight *= self.scale[:, None]
        last.bias *= self.scale
        self.folded = True


class Mover(nn.Module):
    """Both networks. They read the state, the one before it and the action between the two."""

    low: Tensor
    high: Tensor

    def __init__(
        self, parts: Sequence[Part], action: ActionSpec, memory: Memory, dynamics_width: int, proposal_width: int
    ) -> None:
        super().__init__()
        rows = np.flatnonzero(memory.steps_left > 1)
        later = rows + np.minimum(memory.steps_left[rows], 20)
        states, actions = torch.from_numpy(memory.states), torch.from_numpy(memory.actions)
        # The search stays among actions that the data has shown.
        self.register_buffer("low", torch.maximum(actions.amin(0), torch.from_numpy(action.low)))
        self.register_buffer("high", torch.minimum(actions.amax(0), torch.from_numpy(action.high)))
        size, firsts = states.shape[1], np.cumsum([0] + [part.size for part in parts[:-1]])
        coasts = any(channel.kind == "torque" for channel in action.channels)

        def features(before: Tensor, now: Tensor) -> list[Tensor]:
            offsets = [now[:, a : a + 2] - now[:, b : b + 2] for a, b in pairwise(firsts)]
            return [now, *offsets, *([now - before] if coasts else [])]

        before, now, rest = torch.eye(2 * size + 2 * action.size).split([size, size, 2 * action.size], 1)
        sample = torch.cat([states[rows], states[rows + 1], actions[rows], actions[rows + 1]], 1)
        scale = (states[rows + 1] - states[rows]).std(0)
        self.dynamics = Mlp(torch.cat([*features(before, now), rest], 1), sample, dynamics_width, scale)

        before, now, goal = torch.eye(3 * size).split(size, 1)
        sample = torch.cat([states[rows], states[rows + 1], states[later]], 1)
        mix = torch.cat([*features(before, now), goal, goal - now], 1)
        self.proposal = Mlp(mix, sample, proposal_width, actions.std(0).repeat(BLOCK))
        with torch.no_grad():
            self.proposal.layers[-1].bias.copy_((actions.mean(0) / actions.std(0).clamp(min=1e-6)).repeat(BLOCK))

    def propose(self, states: Tensor, goals: Tensor) -> Tensor:
        """Actions (N, BLOCK, A) from histories (N, 2, D) towards goals (N, D)."""
        return self.proposal(states.flatten(1), goals).unflatten(1, (BLOCK, -1))

    def forward(self, states: Tensor, past: Tensor, actions: Tensor) -> Tensor:
        """The states (N, T, D) that follow actions (N, T, A), from histories (N, 2, D) and (N, 1, A)."""
        (before, now), last, future = states.unbind(1), past[:, 0], []
        for action in actions.unbind(1):
            before, now, last = now, now + self.dynamics(before, now, last, action), action
            future.append(now)
        return torch.stack(future, 1)

    def imagine(
        self, states: Tensor, past: Tensor, goals: Tensor, trust: Tensor, nudges: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Actions (N, T, A) and their states: `trust` (N, 1, 1) times the proposal, plus `nudges`, block by block."""
        actions, futures = [], []
        for nudge in nudges.split(BLOCK, 1):
            block = torch.minimum(torch.maximum(trust * self.propose(states, goals) + nudge, self.low), self.high)
            future = self(states, past, block)
            states, past = future[:, -2:], block[:, -1:]
            actions.append(block)
            futures.append(future)
        return torch.cat(actions, 1), torch.cat(futures, 1)


class SearchGraph(nn.Module):
    """A whole round of the search as one graph."""

    def __init__(self, mover: Mover) -> None:
        super().__init__()
        self.mover = mover

    def forward(
        self, states: Tensor, past: Tensor, goal: Tensor, trust: Tensor, nudges: Tensor
    ) -> tuple[Tensor, Tensor]:
        count = nudges.shape[0]
        return self.mover.imagine(
            states.expand(count, -1, -1), past.expand(count, -1, -1), goal.expand(count, -1), trust, nudges
        )

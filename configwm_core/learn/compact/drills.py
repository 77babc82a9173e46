"""The losses of the dynamics and of the proposal, on recorded states."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from configwm_core.arrays import Array
from configwm_core.learn.compact.dynamics import BLOCK, Mover
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.model.memory import Memory


class Drills:
    def __init__(self, mover: Mover, memory: Memory, settings: CompactSettings, weights: Array) -> None:
        """`weights` (D, groups) are those of the search's distance."""
        device = mover.low.device
        self._mover, self._settings, self._left = mover, settings, memory.steps_left
        self._states, self._actions, self._weights = (
            torch.from_numpy(array).to(device) for array in (memory.states, memory.actions, weights)
        )
        self._rows = np.flatnonzero(self._left > BLOCK)

    def windows(self, rows: Array, noise: float) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From each row on: a history's states and action, then a block's actions and states."""
        span = torch.from_numpy(rows[:, None] + np.arange(BLOCK + 2))
        states, actions = self._states[span], self._actions[span]
        start = states[:, :2]
        start = start + noise * (torch.randn_like(start[:, :1]) + 0.3 * torch.randn_like(start))
        return start, actions[:, :1], actions[:, 1:-1], states[:, 2:]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self._rows[rng.integers(len(self._rows), size=count)]

    def prediction(self, rng: np.random.Generator) -> Tensor:
        """The error over a block of steps, as change from the start so that nothing drifts to hide the noise."""
        rows = self.draw(self._settings.dynamics.batch, rng)
        states, past, actions, future = self.windows(rows, self._settings.dynamics.noise)
        change = self._mover(states, past, actions) - states[:, -1:]
        return 10 * (change - (future - self._states[rows + 1, None])).norm(dim=2).mean()

    def imitation(self, rng: np.random.Generator, count: int | None = None) -> Tensor:
        """How far the proposal is from the recorded actions, when the goal is where they later led."""
        rows = self.draw(count or self._settings.proposal.batch, rng)
        states, _, actions, _ = self.windows(rows, self._settings.dynamics.noise)
        goals = self._hindsight(rows, self._settings.proposal.hindsight, rng)
        gap = (self._mover.propose(states, goals) - actions) / (self._mover.high - self._mover.low + 1e-6)
        return 10 * functional.smooth_l1_loss(gap, torch.zeros_like(gap), beta=0.2)

    def practice(self, rng: np.random.Generator) -> Tensor:
        """How far from its goal the proposal stays in the learned dynamics, later steps counting more."""
        mover, settings, horizon = self._mover, self._settings.practice, self._settings.horizon
        rows = self.draw(settings.batch, rng)
        states, past, _, _ = self.windows(rows, self._settings.dynamics.noise)
        goals = self._hindsight(rows, settings.hindsight, rng)
        span = (mover.high - mover.low) / 2 + 1e-6
        nudges = 0.04 * span * torch.randn(len(rows), horizon, len(span), device=span.device)
        actions, future = mover.imagine(states, past, goals, torch.ones_like(span[:1]), nudges)
        distance = ((future - goals[:, None]).square() @ self._weights + 1e-6).sqrt().sum(2)
        lateness = torch.linspace(0.2, 1.8, horizon, device=span.device)
        jerk = (torch.cat([past, actions], 1).diff(dim=1) / span).square().mean()
        reach = ((distance + 0.1).log() * lateness).mean()
        return reach + 0.5 * jerk + settings.imitation * self.imitation(rng, settings.batch)

    def _hindsight(self, rows: Array, most: int, rng: np.random.Generator) -> Tensor:
        goals = self._states[rows + 1 + rng.integers(1, np.minimum(self._left[rows] - 1, most) + 1)]
        return goals + self._settings.dynamics.noise * torch.randn_like(goals)

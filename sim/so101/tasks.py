"""Starts and goals, drawn independently over the whole workspace."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_sim.so101.scene import BOWL_RADIUS_M, WORKSPACE_M, Block

TASKS = ("move", "tidy", "stack")
TOLERANCE_M = 0.015
MIN_MOVE_M = 1.5 * TOLERANCE_M
SPACING_M = 0.06  # between the centres of two blocks: room for the open jaws
BOWL_SPACING_M = BOWL_RADIUS_M + 0.045


@dataclass(frozen=True)
class Layout:
    """Where things stand. N is the number of blocks."""

    blocks: Array  # (N, 3) centres
    yaws: Array  # (N,)
    bowl: Array  # (2,)


def free_spot(rng: np.random.Generator, others: Array, bowl: Array) -> Array | None:
    """A place (2,) with room for the tool beside `others` (K, 2 or 3) and the bowl, if there is one."""
    spots = rng.uniform(WORKSPACE_M[0], WORKSPACE_M[1], (200, 2))
    gaps = np.linalg.norm(spots[:, None] - others[:, :2], axis=2)
    free = (gaps >= SPACING_M).all(axis=1) & (np.linalg.norm(spots - bowl, axis=1) >= BOWL_SPACING_M)
    return spots[free.argmax()] if free.any() else None


def draw_start(rng: np.random.Generator, blocks: Sequence[Block]) -> Layout:
    return _scatter(rng, blocks, bowl=rng.uniform(*WORKSPACE_M))


def draw_goal(rng: np.random.Generator, blocks: Sequence[Block], start: Layout, task: str, asked: int) -> Layout | None:
    """The goal of `task`, or None if this start leaves no room or nothing to do. `move` is about block `asked`."""
    if task == "move":
        goal = _move(rng, start, asked)
    elif task == "tidy":
        goal = _scatter(rng, blocks, start.bowl)
    else:
        goal = _stack(rng, blocks, start.bowl)
    if goal is None or np.linalg.norm(goal.blocks - start.blocks, axis=1).max() < MIN_MOVE_M:
        return None
    return goal


def _scatter(rng: np.random.Generator, blocks: Sequence[Block], bowl: Array) -> Layout:
    centres = np.empty((0, 3))
    while len(centres) < len(blocks):
        spot = free_spot(rng, centres, bowl)
        height = blocks[len(centres)].half_size[2]
        centres = np.empty((0, 3)) if spot is None else np.vstack([centres, [*spot, height]])
    return Layout(centres, rng.uniform(-np.pi, np.pi, len(blocks)), bowl)


def _move(rng: np.random.Generator, start: Layout, asked: int) -> Layout | None:
    spot = free_spot(rng, np.delete(start.blocks, asked, axis=0), start.bowl)
    if spot is None:
        return None
    centres, yaws = start.blocks.copy(), start.yaws.copy()
    centres[asked, :2] = spot
    yaws[asked] = rng.uniform(-np.pi, np.pi)
    return Layout(centres, yaws, start.bowl)


def _stack(rng: np.random.Generator, blocks: Sequence[Block], bowl: Array) -> Layout:
    scattered = _scatter(rng, blocks, bowl)
    centres, top = np.tile(scattered.blocks[0], (len(blocks), 1)), 0.0
    for index in rng.permutation(len(blocks)):
        centres[index, 2] = top + blocks[index].half_size[2]
        top += 2 * blocks[index].half_size[2]
    return Layout(centres, scattered.yaws, bowl)

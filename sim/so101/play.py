"""The data policy: a person who moves, stacks and unstacks the blocks for fun. It sees the true state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from configwm_core.arrays import Array
from configwm_sim.so101.leader import ROLL_OFFSET, Leader, azimuth
from configwm_sim.so101.scene import BOWL, BOWL_HEIGHT_M, BOWL_RADIUS_M, WORKSPACE_M, Block, half_height
from configwm_sim.so101.tasks import free_spot
from configwm_sim.world import heading, wrap

MOVE_S = 10.0  # the least time from the start of one move to that of the next
FUMBLE_CHANCE, STACK_CHANCE, WITHDRAW_CHANCE = 0.1, 0.27, 0.17
USUAL_ROLL = -1.3  # the jaws open sideways
ROLL_RANGE = (-2.6, 0.7)
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Move:
    """What the person set out to do."""

    block: str
    kind: str  # place, stack or unstack
    place: Array  # (3,) where the block's centre should end
    fumble: str  # miss, drop, or empty


class Play:
    """`actions` yields joint commands (6,) for ever, and `moves` lists the moves begun so far."""

    def __init__(
        self,
        data: mujoco.MjData,
        blocks: Sequence[Block],
        leader: Leader,
        park: Array,
        rng: np.random.Generator,
        untouched: Sequence[Block] = (),
    ) -> None:
        self._data, self._blocks, self._leader, self._park, self._rng = data, blocks, leader, park, rng
        self._played = [block for block in blocks if block not in untouched]
        self.moves: list[Move] = []

    def actions(self) -> Iterator[Array]:
        rng, leader = self._rng, self._leader
        yield from leader.pause(rng.uniform(0.3, 1.0))
        while True:
            ready_at = self._data.time + MOVE_S + rng.uniform(0, 1.5)
            leader.pace = rng.uniform(0.85, 1.3)
            if chosen := self._choose():
                yield from self._pick_and_place(*chosen)
            if rng.random() < WITHDRAW_CHANCE:
                yield from leader.withdraw(self._park + rng.normal(0, 0.05, 6))
            yield from leader.pause(rng.uniform(0.1, 0.6))
            while self._data.time < ready_at:
                yield from leader.pause(0.2)

    def _choose(self) -> tuple[Block, Move] | None:
        rng = self._rng
        free = [block for block in self._played if self._can_take(block)]
        if not free:
            return None
        block = free[rng.integers(len(free))]
        bases = [other for other in free if other is not block]
        height = half_height(self._data, block)
        if bases and rng.random() < STACK_CHANCE:
            base = bases[rng.integers(len(bases))]
            kind, place = "stack", self._centre(base) + UP * (half_height(self._data, base) + height)
        elif (spot := free_spot(rng, self._others(block), self._data.body(BOWL).xpos[:2])) is not None:
            kind, place = "unstack" if self._centre(block)[2] > 2 * height else "place", np.append(spot, height)
        else:
            return None
        fumble = str(rng.choice(["miss", "drop"])) if rng.random() < FUMBLE_CHANCE else ""
        self.moves.append(Move(block.name, kind, place, fumble))
        return block, self.moves[-1]

    def _pick_and_place(self, block: Block, move: Move) -> Iterator[Array]:
        rng, leader = self._rng, self._leader
        opening = rng.uniform(0.42, 0.6)
        yield from self._grasp(block, opening, miss=move.fumble == "miss")
        yield from self._rise(0.03)
        if np.linalg.norm(self._centre(block) - leader.tool) < 0.03:
            if move.fumble == "drop":
                share = rng.uniform(0.3, 0.8)
                yield from leader.move(leader.tool + share * (move.place - leader.tool) * [1, 1, 0])
            else:
                yield from self._put(block, move)
        yield from leader.grip(opening)
        yield from leader.move(leader.tool - 0.003 * self._opening())  # frees the fixed jaw
        yield from self._rise(0.015)

    def _grasp(self, block: Block, opening: float, miss: bool) -> Iterator[Array]:
        """Come down with the fixed jaw a little clear of one face, and squeeze."""
        rng, leader = self._rng, self._leader
        centre = self._centre(block)
        roll = self._best_roll(block, centre, self._square_rolls(block)) + rng.normal(0, 0.06)
        across = np.append(heading(azimuth(centre) + roll - ROLL_OFFSET), 0)
        point = centre - across * (min(block.half_size[:2]) + rng.uniform(0.004, 0.009)) + rng.normal(0, 0.0012, 3)
        if miss:
            point += np.cross(UP, across) * rng.choice([-1, 1]) * (max(block.half_size[:2]) + rng.uniform(0.004, 0.012))
        above = self._above(point, rng.uniform(0.032, 0.05))
        yield from leader.move(above, roll, opening)
        yield from leader.home_in(above, 0.003)
        yield from leader.move(point)
        yield from leader.home_in(point, 0.004)
        yield from leader.grip(rng.uniform(-0.15, -0.03))
        yield from leader.pause(rng.uniform(0.1, 0.4))

    def _put(self, block: Block, move: Move) -> Iterator[Array]:
        """Carry the held block over its place, and lower it until it all but touches."""
        rng, leader = self._rng, self._leader
        rolls = np.clip(leader.roll + rng.normal(0, 0.5, 6), *ROLL_RANGE)
        roll = self._best_roll(block, move.place, rolls)
        place = move.place + np.append(rng.normal(0, 0.0015, 2), rng.uniform(0, 0.002))
        across = np.append(heading(azimuth(place) + roll - ROLL_OFFSET), 0)
        above = self._above(place - across * min(block.half_size[:2]), rng.uniform(0.02, 0.035), block)
        yield from leader.move(above, roll)
        for height, within_m in ((0.012, 0.003), (0.0, 0.004)):
            point = place + UP * height + leader.tool - self._centre(block)
            if np.linalg.norm(self._centre(block) - leader.tool) > 0.03:
                return  # it slipped out
            yield from leader.move(point)
            yield from leader.home_in(point, within_m if move.kind == "stack" or not height else 0.005)

    def _rise(self, clearance_m: float) -> Iterator[Array]:
        tool = self._leader.tool
        height = max(tool[2] + 0.03, self._skyline(tool) + clearance_m) + self._rng.uniform(0.003, 0.02)
        yield from self._leader.move(np.append(tool[:2], height))

    def _above(self, point: Array, clearance_m: float, held: Block | None = None) -> Array:
        """Over `point`, and high enough for the hand and what it holds to pass over everything else."""
        skyline = self._skyline(self._leader.tool if held else None)
        return np.append(point[:2], max(point[2] + clearance_m, skyline + (0.028 if held else 0.018)))

    def _skyline(self, hand: Array | None) -> float:
        """The top of the tallest thing, leaving out a block that is at `hand`."""
        blocks = [b for b in self._blocks if hand is None or np.linalg.norm(self._centre(b) - hand) > 0.025]
        return max([BOWL_HEIGHT_M, *(self._centre(b)[2] + half_height(self._data, b) for b in blocks)])

    def _square_rolls(self, block: Block) -> Array:
        """The rolls at which the jaws meet two of the block's nearest faces."""
        if block.is_cylinder:
            return self._rng.uniform(*ROLL_RANGE, 4)
        axes = self._data.body(block.name).xmat.reshape(3, 3).T
        level = np.argsort(np.abs(axes[:, 2]))[:2]
        narrowest = min(block.half_size[axis] for axis in level)
        yaws = [np.arctan2(axes[axis, 1], axes[axis, 0]) for axis in level if block.half_size[axis] == narrowest]
        rolls = wrap(np.add.outer(yaws, [0, np.pi]).ravel() - azimuth(self._centre(block)) + ROLL_OFFSET)
        return np.asarray(rolls[(rolls > ROLL_RANGE[0]) & (rolls < ROLL_RANGE[1])])

    def _best_roll(self, block: Block, centre: Array, rolls: Array) -> float:
        """The most comfortable of `rolls` that leaves room for both jaws at `centre`."""
        others = self._others(block)[:, :2]
        others = others[np.linalg.norm(others - centre[:2], axis=1) > 0.02]
        costs = []
        for roll in rolls:
            jaws = centre[:2] + np.outer([-0.03, 0.045], heading(azimuth(centre) + roll))
            to_blocks = np.linalg.norm(jaws[:, None] - others, axis=2).min(initial=1) - 0.018
            to_bowl = np.linalg.norm(jaws - self._data.body(BOWL).xpos[:2], axis=1).min() - BOWL_RADIUS_M
            costs.append(abs(roll - USUAL_ROLL) + 200 * max(0, 0.012 - min(to_blocks, to_bowl)))
        return float(rolls[np.argmin(costs)])

    def _can_take(self, block: Block) -> bool:
        """Whether it is within reach, outside the bowl, and has nothing on it."""
        centre = self._centre(block)
        offsets = self._others(block) - centre
        covered = ((np.linalg.norm(offsets[:, :2], axis=1) < 0.025) & (offsets[:, 2] > 0.01)).any()
        in_bowl = np.linalg.norm(centre[:2] - self._data.body(BOWL).xpos[:2]) < BOWL_RADIUS_M
        outside_m = np.abs(centre[:2] - np.clip(centre[:2], *WORKSPACE_M)).max()
        return bool(not covered and not in_bowl and outside_m < 0.03)

    def _opening(self) -> Array:
        """The direction from the fixed jaw to the hinged one."""
        return -self._data.site("tool").xmat[::3]

    def _centre(self, block: Block) -> Array:
        return np.array(self._data.body(block.name).xpos)

    def _others(self, block: Block) -> Array:
        return np.array([self._centre(other) for other in self._blocks if other is not block])

"""Worded goals drawn at random, and their judge. It uses the simulator's true state and none of the product's code."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from configwm_sim.push_t_table import DISCS

Poses = dict[str, np.ndarray]  # x, y, z and yaw
SIDES = {"left of": -1, "right of": 1, "in front of": -1j, "behind": 1j}  # in the picture, with y up
HEADINGS = {"left": -1, "right": 1, "forward": -1j, "back": 1j}
CORNERS = {"front left": -1 - 1j, "front right": 1 - 1j, "back left": -1 + 1j, "back right": 1 + 1j}
LIFTING = ("on", "in", "stack")
KINDS = (
    *(*LIFTING, "next to", *SIDES, "between", "distance", "turn", "middle", "corner"),
    *("saved", "swap", "line up", "and", "then", "click"),
)
CONE = math.radians(40)  # to each side of a direction in the picture
REGION = 0.15  # the radius of the middle and of a corner, as a share of the workspace's diagonal
CUBE_M, BOWL_M = 0.025, 0.04  # a side and a radius


@dataclass(frozen=True)
class Condition:
    """On one object. Its error is at most 1 where it holds."""

    name: str
    error: Callable[[Poses], float]
    place: complex | None = None  # if it leaves no choice
    turn: float = 0.0
    is_lifted: bool = False


@dataclass(frozen=True)
class Goal:
    query: str
    conditions: list[Condition] = field(default_factory=list)
    at: tuple[float, float] | None = None


class Judge:
    def __init__(self, env: Any) -> None:
        self._env, self.is_arm = env, hasattr(env, "servos")
        self.tolerance, self.room = (0.015, 0.035) if self.is_arm else (0.02, 0.04)  # the worlds' own
        self.yaw_tolerance = math.radians(15 if self.is_arm else 20)
        self._low, self._high = env.workspace_m if self.is_arm else np.array([[-0.15, -0.15], [0.15, 0.15]])

    def poses(self) -> Poses:
        poses = {}
        for name, position in self._env.info()["positions"].items():
            turn = self._env.data.body(name if self.is_arm else name.split()[0]).xmat
            poses[name] = np.array([*position, math.atan2(turn[3], turn[0])])
        return poses

    def holds(self, goal: Goal, start: Poses) -> bool:
        """All conditions hold, and every other object is where it started."""
        now, lifted = self.poses(), {it.name for it in goal.conditions if it.is_lifted}
        others = start.keys() - {it.name for it in goal.conditions}
        return (
            all(it.error(now) <= 1 for it in goal.conditions)
            and all(abs(_xy(now[name]) - _xy(start[name])) <= self.tolerance for name in others)
            and all(abs(now[name][2] - start[name][2]) < 0.005 for name in start.keys() - lifted)
        )

    def is_fair(self, goal: Goal, start: Poses, rng: np.random.Generator) -> bool:
        """It does not hold yet, and each object has a place in the workspace where it holds well, with room around."""
        if self.holds(goal, start):
            return False
        first, moved = goal.conditions[0], {it.name for it in goal.conditions}
        others = {name: pose for name, pose in start.items() if name != first.name}
        if ", then" in goal.query and not self._witness(first, start, others, rng):
            return False
        for _ in range(10):
            placed = {name: pose for name, pose in start.items() if name not in moved}
            if all(self._witness(it, start, placed, rng) for it in goal.conditions if not it.is_lifted):
                return True
        return False

    def draw(self, kind: str, start: Poses, rng: np.random.Generator) -> Goal:
        a, b, c = map(str, rng.permutation([name for name in start if name != "bowl"]))
        other = str(rng.choice([name for name in start if name != a]))
        corner, heading = str(rng.choice(list(CORNERS))), str(rng.choice(list(HEADINGS)))
        cm, degrees = int(rng.integers(4, 11)), int(rng.choice([-90, -45, 45, 90, 180]))
        shifted = self._at(a, _xy(start[a]) + cm / 100 * HEADINGS[heading] * self._right())
        point = complex(*rng.uniform(self._low, self._high))
        if kind in SIDES:
            return Goal(f"put the {a} {kind} the {other}", [self._side(a, other, SIDES[kind])])
        way = f"{abs(degrees)} degrees {'anti' * (degrees > 0)}clockwise"
        return {
            "on": Goal(f"put the {a} on the {b}", [self._on(a, b)]),
            "in": Goal(f"put the {a} in the bowl", [self._in_bowl(a)]),
            "stack": Goal(f"stack the {a}, the {b} and the {c}", [self._on(b, a), self._on(c, b)]),
            "next to": Goal(f"put the {a} next to the {other}", [self._next_to(a, other)]),
            "between": Goal(f"put the {a} between the {b} and the {c}", [self._between(a, b, c)]),
            "distance": Goal(f"move the {a} {cm} cm {heading}", [shifted]),
            "turn": Goal(f"turn the {a} {way}", [self._turned(a, start[a], math.radians(degrees))]),
            "middle": Goal(f"put the {a} in the middle", [self._region(a, 0)]),
            "corner": Goal(f"put the {a} in the {corner} corner", [self._region(a, CORNERS[corner])]),
            "swap": Goal(f"swap the {a} and the {b}", [self._at(a, _xy(start[b])), self._at(b, _xy(start[a]))]),
            "line up": Goal(f"line up the {a}, the {b} and the {c}", self._line(a, b, c)),
            "and": Goal(
                f"put the {a} in the middle and the {b} to the left of it", [self._region(a, 0), self._side(b, a, -1)]
            ),
            "then": Goal(
                f"move the {a} {cm} cm {heading}, then put the {b} next to it", [shifted, self._next_to(b, a)]
            ),
            "click": Goal(f"the {a}", [self._at(a, point)], self._pixel(point)),
        }[kind]

    def _at(self, name: str, place: complex) -> Condition:
        return Condition(name, lambda it: abs(_xy(it[name]) - place) / self.tolerance, place)

    def _on(self, name: str, base: str) -> Condition:
        def error(it: Poses) -> float:
            return max(abs(_xy(it[name]) - _xy(it[base])) / 0.0125, abs(it[name][2] - it[base][2] - CUBE_M) / 0.005)

        return Condition(name, error, is_lifted=True)

    def _in_bowl(self, name: str) -> Condition:
        """Its centre is below the rim, and half a side or more from it."""

        def error(it: Poses) -> float:
            return max(abs(_xy(it[name]) - _xy(it["bowl"])) / (BOWL_M - CUBE_M / 2), it[name][2] / 0.028)

        return Condition(name, error, is_lifted=True)

    def _next_to(self, name: str, other: str) -> Condition:
        return Condition(
            name, lambda it: 1 + (self._gap(name, other, it) - self.room - self.tolerance) / self.tolerance / 1.5
        )

    def _side(self, name: str, other: str, way: complex) -> Condition:
        def error(it: Poses) -> float:
            return abs(np.angle((self._pictured(it[name]) - self._pictured(it[other])) / way)) / CONE

        return Condition(name, error)

    def _between(self, name: str, one: str, other: str) -> Condition:
        """In the middle three fifths of the way, and no further aside than a fifth of its length."""

        def error(it: Poses) -> float:
            share = (_xy(it[name]) - _xy(it[one])) / (_xy(it[other]) - _xy(it[one]))
            return max(abs(share.real - 0.5) / 0.3, abs(share.imag) / 0.2)

        return Condition(name, error)

    def _turned(self, name: str, pose: np.ndarray, angle: float) -> Condition:
        def error(it: Poses) -> float:
            miss = abs(math.remainder(it[name][3] - pose[3] - angle, math.tau))
            return max(miss / self.yaw_tolerance, abs(_xy(it[name]) - _xy(pose)) / self.tolerance)

        return Condition(name, error, _xy(pose), angle)

    def _region(self, name: str, way: complex) -> Condition:
        """The middle, or the corner of the workspace that lies that way."""
        towards, half = way * self._right(), (self._high - self._low) / 2
        place = complex(*(self._low + half + np.sign([towards.real, towards.imag]) * half))
        return Condition(name, lambda it: abs(_xy(it[name]) - place) / (2 * REGION * math.hypot(*half)), place)

    def _line(self, *names: str) -> list[Condition]:
        """In that order from the left, and each within the tolerance of the row of the one before."""

        def follows(before: str, name: str) -> Condition:
            def error(it: Poses) -> float:
                step = (_xy(it[name]) - _xy(it[before])) / self._right()
                return abs(step.imag) / self.tolerance if step.real > 0 else math.inf

            return Condition(name, error)

        return [Condition(names[0], lambda _: 0.0), *(follows(*pair) for pair in pairwise(names))]

    def _witness(self, condition: Condition, start: Poses, placed: Poses, rng: np.random.Generator) -> bool:
        name = condition.name
        anywhere = sorted(
            rng.uniform(self._low, self._high, (600, 2)) @ [1, 1j], key=lambda it: (it / self._right()).real
        )
        for place in anywhere[int(rng.integers(60)) :] if condition.place is None else [condition.place]:
            pose = np.array([place.real, place.imag, start[name][2], start[name][3] + condition.turn])
            poses = placed | {name: pose}
            holds = np.allclose(pose[:2].clip(self._low, self._high), pose[:2]) and condition.error(poses) <= 0.5
            if holds and all(self._gap(name, other, poses) >= self.room for other in placed):
                placed[name] = pose
                return True
        return False

    def _gap(self, name: str, other: str, poses: Poses) -> float:
        if self.is_arm:
            radii = sum(BOWL_M if it == "bowl" else CUBE_M / 2 for it in (name, other))
            return abs(_xy(poses[name]) - _xy(poses[other])) - radii
        one, two = (_xy(poses[it]) + DISCS * np.exp(1j * poses[it][3]) for it in (name, other))
        return float(np.abs(one[:, None] - two).min() - 0.03)

    def _right(self) -> complex:
        """The direction on the table."""
        return complex(*self._env.data.cam_xmat[0, :6:3])

    def _pictured(self, point: np.ndarray) -> complex:
        """From the middle of the picture, in its heights, and with y up."""
        model, data = self._env.model, self._env.data
        right, up, back = (point[:3] - data.cam_xpos[0]) @ data.cam_xmat[0].reshape(3, 3)
        return complex(right, up) / (-2 * back * math.tan(math.radians(model.cam_fovy[0]) / 2))

    def _pixel(self, place: complex) -> tuple[float, float]:
        (height, width), shown = self._env.size, self._pictured(np.array([place.real, place.imag, 0]))
        return width / 2 + shown.real * height - 0.5, height / 2 - shown.imag * height - 0.5


def _xy(pose: np.ndarray) -> complex:
    return complex(*pose[:2])

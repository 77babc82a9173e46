"""Pick and place: one movement primitive for all objects, in the object's frame, with the measures of the recording.

Each motion is a generator that gives one waypoint a step, and ends when the hand has arrived or is blocked.
"""

import cmath
import math
from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.arm_fit import ArmFit, SkillFit
from configwm_core.perception.tracker import Tracker
from configwm_core.planning.hand_search import Waypoint
from configwm_core.planning.sequencer import Impasse, Move
from configwm_core.robot.arm import Box
from configwm_core.robot.hand import HandState, wrap
from configwm_core.scene import Entity

Motion = Generator[Waypoint, None, None]
# In widths of the object that is moved:
CLEARANCE = 0.7  # between the fingertips, or what they hold, and whatever they pass over
SWEEP = 2.0  # how far to the side of its path the open hand may touch things
PRECISE, ROUGH = 0.07, 0.4
STRAYED = 0.25  # a hand that gets this far aside on its way down goes no lower until it is back
DROP = 0.04  # above its place, where an object is let go
BLOCKED_S, BLOCKED_M = 0.7, 0.001  # a hand that has come no nearer in that time has met something
GRIP_S = 2.0  # the longest that fingers take to open or close
OVERREACH_M = 0.01  # outside the workspace
WRIST_SLACK = 0.35  # radians beyond the recorded range, for a turn


class Skill:
    def __init__(self, fit: ArmFit, workspace: Box, step_s: float, tracker: Tracker) -> None:
        self._fit, self._skill, self._tracker, self._step_s = fit, fit.skill, tracker, step_s
        self._low, self._high = np.array([workspace.low, workspace.high])
        self._width = float(np.median([shape.width for shape in fit.shapes.values() if shape.movable]))
        self.hand: HandState  # set before each step
        self.grip = math.nan  # the command; set before the first
        self.target: Array | None = None  # (3,) of the present motion

    def check_reach(self, name: str, place: Array, what: str) -> None:
        tool = place + self._tool_offset()
        if (np.abs(tool - tool.clip(self._low, self._high))[:2] > OVERREACH_M).any():
            raise Impasse(f"the {name}{what} lies outside the workspace")

    def grasp_yaw(self, entity: Entity, edges: Array, attempt: int, move: Move) -> float:
        """Square to its sides, across it if it is long, and with room for the fingers. `edges` are its harmonics."""
        square = cmath.phase(edges[1]) / 4
        yaws = [square + quarter * math.pi / 2 for quarter in range(4)]
        across = [-(edges[0] * cmath.exp(-2j * yaw)).real for yaw in yaws]
        costs = [self._yaw_cost(yaw, entity, entity.pose) + 4 * fit**3 for yaw, fit in zip(yaws, across, strict=True)]
        if move.turn:  # the wrist must also reach the other end
            shares = [self._possible_turn(yaw, move) / move.turn for yaw in yaws]
            costs = [cost + 10 * abs(1 - share) for cost, share in zip(costs, shares, strict=True)]
        return yaws[np.argsort(costs)[attempt % 2]]

    def pick(self, name: str, yaw: float) -> Motion:
        """Afterwards the tracker knows whether the object is held."""

        def above() -> Array:
            return grasp_place(self._skill, self._tracker.objects[name].pose, yaw)

        yield from self.travel(above, yaw, self._fit.grip.open, PRECISE)
        yield from self.work_fingers(self._fit.grip.open)
        place = above()
        yield from self._descend(place, yaw)
        gap, height = self.hand.pose[:3] - place, self._tracker.objects[name].height
        if math.hypot(*gap[:2]) < STRAYED * self._width and gap[2] < height / 2:
            yield from self.work_fingers(self._fit.grip.closed)

    def place(self, move: Move) -> Motion:
        """Ends early if the object is dropped, or its place is taken."""
        entity = self._tracker.objects[move.name]
        place = move.destination + np.array([0, 0, self.hand.pose[2] - entity.pose[2] + DROP * entity.width])
        yaw = self._release_yaw(entity, move)

        def carry() -> Motion:
            yield from self.travel(lambda: place, yaw, self._fit.grip.closed, PRECISE)
            yield from self._descend(place, yaw)

        for waypoint in carry():
            if not self._tracker.held or move.is_blocked(self._tracker.objects):
                return
            yield waypoint
        yield from self.let_go()

    def let_go(self) -> Motion:
        """Open, and take the fingers off the object's sides."""
        yield from self.work_fingers(self._fit.grip.open)
        yaw = self.hand.pose[3]
        clear = grasp_place(self._skill, self.hand.pose[:3], yaw)
        clear[2] = self.hand.pose[2] + CLEARANCE * self._width / 4
        yield from self._go(lambda: clear, yaw, self._skill.descent_speed, 2 * PRECISE)

    def withdraw(self, view: Array) -> Motion:
        yaw = _bearing(view) + self._skill.yaw
        yield from self.travel(lambda: view, yaw, self.grip, ROUGH, lowest=view[2])

    def travel(
        self, place: Callable[[], Array], yaw: float, grip: float, tolerance: float, lowest: float = -1
    ) -> Motion:
        """Rise, and then go over everything on the way until the hand is above `place`."""
        start = self.hand.pose[:3]
        safe = self._safe_height(start, place())
        if safe > self._high[2] - self._tool_offset()[2] + CLEARANCE * self._width / 2:
            raise Impasse("the workspace is not high enough to pass over what is on the table")
        if start[2] < safe - ROUGH * self._width and math.dist(start[:2], place()[:2]) > tolerance * self._width:
            yield from self._go(lambda: np.array([*start[:2], safe]), None, self._skill.speed, ROUGH)
        self.grip, height = grip, max(safe, lowest)
        yield from self._go(lambda: np.array([*place()[:2], height]), yaw, self._skill.speed, tolerance, ROUGH)

    def _release_yaw(self, entity: Entity, move: Move) -> float:
        """With room for the fingers; or else as much of the move's turn as the wrist allows."""
        pose, place = self.hand.pose, move.destination
        if move.turn is None:
            yaws = pose[3] + _bearing(place) - _bearing(pose) + np.linspace(-1, 1, 9) * math.pi / 2
            return min(yaws, key=lambda yaw: self._yaw_cost(yaw, entity, place))
        return pose[3] + self._possible_turn(pose[3], move)

    def _possible_turn(self, yaw: float, move: Move) -> float:
        """How much of the move's turn a hand that holds the object at `yaw` can make."""
        wrist, most = self._wrist(yaw, move.destination), self._skill.yaw_range + WRIST_SLACK
        return float(np.clip(wrist + (move.turn or 0), -most, most) - wrist)

    def _descend(self, place: Array, yaw: float) -> Motion:
        for waypoint in self._go(lambda: place, yaw, self._skill.descent_speed, PRECISE):
            has_strayed = math.hypot(*waypoint.offset[:2]) > STRAYED * self._width
            yield replace(waypoint, offset=waypoint.offset * [1, 1, 0, 1]) if has_strayed else waypoint

    def _go(
        self, target: Callable[[], Array], yaw: float | None, speed: float, tolerance: float, vertical: float = 0
    ) -> Motion:
        """Tolerances are in widths."""
        nearest, idle_s = math.inf, 0.0
        while idle_s < BLOCKED_S:
            pose, self.target = self.hand.pose, target()
            gap = self.target - pose[:3]
            turn = 0.0 if yaw is None else self._turn(yaw, self.target)
            is_level = abs(gap[2]) < max(tolerance, vertical) * self._width
            if is_level and max(math.hypot(*gap[:2]) / self._width, abs(turn) / 2) < tolerance:
                return
            distance = math.hypot(*gap, turn * self._width)
            nearest, idle_s = (distance, 0) if distance < nearest - BLOCKED_M else (nearest, idle_s + self._step_s)
            yield Waypoint(np.append(self._round_base(pose[:3], self.target) - pose[:3], turn), self.grip, speed)

    def work_fingers(self, grip: float) -> Motion:
        """Until they have got there, or have moved and come to a stop."""
        closure, self.grip = self._fit.grip.closure, grip
        start = last = closure(self.hand.grip)
        for _ in range(round(GRIP_S / self._step_s)):
            now = closure(self.hand.grip)
            has_stopped = abs(now - start) > 0.1 and abs(now - last) < 0.1 * self._step_s
            if abs(now - closure(grip)) < 0.05 or has_stopped:
                return
            last = now
            yield Waypoint(np.zeros(4), grip, self._skill.speed)

    def _safe_height(self, start: Array, end: Array) -> float:
        held = self._tracker.held
        below = self.hand.pose[2] - held.pose[2] + held.height / 2 if held else self._width / 2
        path, tops = [start], [self._fit.table + self._width / 2]
        for share in np.linspace(1, 0, 12, endpoint=False):
            path.append(path[-1] + (self._round_base(path[-1], end) - path[-1]) / (12 * share))
        points = np.array([*path, end])[:, :2]
        for entity in self._tracker.objects.values():
            gap = np.linalg.norm(points - entity.pose[:2], axis=1).min()
            if not entity.held and gap < entity.width / 2 + SWEEP * self._width:
                tops.append(entity.top)
        return max(tops) + below + CLEARANCE * self._width

    def _round_base(self, start: Array, end: Array) -> Array:
        """`end`, or a point on the way if the straight line would come too near the base."""
        here, there = complex(*start[:2]), complex(*end[:2])
        inner, turn = min(self._skill.inner_radius, abs(here), abs(there)), cmath.phase(there / here)
        straight = math.acos(inner / abs(here)) + math.acos(inner / abs(there))
        if abs(turn) <= max(straight, 0.3):
            return end
        aim = cmath.rect(max(abs(here), 1.05 * inner), cmath.phase(here) + math.copysign(0.3, turn))
        return np.array([aim.real, aim.imag, end[2]])

    def _turn(self, yaw: float, place: Array) -> float:
        """The turn to `yaw` that keeps the wrist on the side where it was in the recording."""
        pose = self.hand.pose
        return self._wrist(yaw, place) - self._wrist(pose[3], pose) + wrap(_bearing(place) - _bearing(pose))

    def _wrist(self, yaw: float, place: Array) -> float:
        return wrap(yaw - _bearing(place) - self._skill.yaw)

    def _yaw_cost(self, yaw: float, entity: Entity, place: Array) -> float:
        """Little turning is good, and a neighbour beside the fingers or a wrist angle never recorded is bad."""
        wrist = self._wrist(yaw, place)
        cost = 0.1 * abs(wrist - self._wrist(self.hand.pose[3], self.hand.pose))
        cost += max(0, abs(wrist) - self._skill.yaw_range)
        cost += 10 * max(0, abs(wrist) - max(self._skill.yaw_range, math.pi / 2))
        for other in self._tracker.objects.values():
            if other.name != entity.name and other.top > place[2]:
                beside = complex(*(other.pose - place)[:2]) * cmath.exp(-1j * yaw)
                gap = math.hypot(max(0, abs(beside.real) - SWEEP * self._width), beside.imag) - other.width / 2
                cost += 2 * max(0, 1 - gap / self._width)
        return cost

    def _tool_offset(self) -> Array:
        return self.hand.tool - self.hand.pose[:3]


def grasp_place(skill: SkillFit, centre: Array, yaw: float) -> Array:
    """Where the open hand goes to take an object."""
    along, across, up = skill.approach
    beside = complex(along, across) * cmath.exp(1j * yaw)
    return centre + np.array([beside.real, beside.imag, up])


def _bearing(place: Array) -> float:
    return math.atan2(place[1], place[0])

"""The robot and the objects over time: the contact model's prediction, corrected by each frame as far as it is sure."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from configwm_core.perception.state_filter import SLIP, SURPRISE
from configwm_core.perception.visibility import FOLLOWED, FOUND
from configwm_core.planning.push.body import Body, Pose
from configwm_core.planning.push.table import PushTable

DRIFT = 0.01  # radii of gyration, as are the next three: the expected error of one step when nothing moves
NEAR = 0.35  # to something that moves: then it may have been shoved
MOVED = 0.25
OVERLAP = 0.2  # two things that are this deep in each other do not both lie on the table
SHOVED_S, RESTLESS_S, GONE_S = 1.0, 3.0, 3.0
ABSENT_EVERY = 4  # frames between looks for an object that is not on the table


@dataclass(frozen=True)
class Reading:
    """What the encoder makes of one frame under one name, in the plane."""

    robot: complex
    robot_std: float
    pose: Pose
    std: float
    presence: float


@dataclass
class Tracked:
    body: Body
    pose: Pose
    variance: float
    home: Pose  # where it lay before the robot touched it
    is_pictured: bool  # the goal image shows it there too
    anchor: Pose  # where it last came to
    hidden_s: float = 0.0
    looked_s: float = 0.0  # ago, as are the next two
    touched_s: float = math.inf
    restless_s: float = math.inf  # since it moved by itself, or lay in something else

    @property
    def placed(self) -> tuple[Body, Pose]:
        return self.body, self.pose


class Tracker:
    """It reads the object being pushed in every frame, and the others in turn."""

    def __init__(self, table: PushTable, names: Collection[str], pictured: Mapping[str, Pose] | None) -> None:
        """`names` are the task's objects, and `pictured` is what its goal image shows, if it has one."""
        self._table, self._servo, self.names, self._pictured = table, table.fit.servo, set(names), pictured
        self._radius = min(body.radius for body in table.bodies.values())
        self._frames, self._robot_variance = 0, math.inf
        self._unseen = list(table.bodies)  # the next to be looked for is the first
        self.objects: dict[str, Tracked] = {}
        self.robot = self.lead = 0j  # and how much further it will go by itself

    @property
    def solids(self) -> dict[str, Tracked]:
        """The objects that lie on the table. Among things that move by themselves, the goal image says which do."""
        still = {name: it for name, it in self.objects.items() if it.restless_s > RESTLESS_S}
        is_calm = len(still) == len(self.objects) or self._pictured is None
        return {name: it for name, it in still.items() if is_calm or it.is_pictured or name in self.names}

    def predict(self, driven: complex, steps: float, elapsed_s: float) -> None:
        start, lead = self.robot, self.lead
        self.lead = complex(self._servo.lead(lead, driven, steps))
        self.robot += driven + lead - self.lead
        self._robot_variance += (DRIFT * self._radius) ** 2 * steps + abs(SLIP * (self.robot - start)) ** 2
        for tracked in self.solids.values():
            before, tracked.pose = tracked.pose, tracked.body.yield_to(tracked.pose, start, self.robot)
            if tracked.pose is not before:
                tracked.variance += float(SLIP * tracked.body.distance(before, tracked.pose)) ** 2
                tracked.touched_s = 0
        for tracked in self.objects.values():
            tracked.variance += (DRIFT * tracked.body.radius) ** 2 * steps
            tracked.looked_s += elapsed_s
            tracked.touched_s += elapsed_s
            tracked.restless_s += elapsed_s

    def correct(self, read: Callable[[str], Reading], focus: str, careful: bool) -> None:
        """A `careful` look is at everything that lies on the table."""
        for name in self._due(focus, careful):
            reading, tracked = read(name), self.objects.get(name)
            if reading.presence > FOLLOWED and (name == focus or self._robot_variance == math.inf):
                self._correct_robot(reading)
            if tracked:
                self._correct_object(name, tracked, reading)
            elif reading.presence > FOUND:
                self._take_up(name, reading)
        self._frames += 1

    def _due(self, focus: str, careful: bool) -> list[str]:
        others = sorted(self.objects, key=lambda name: -self.objects[name].looked_s)
        due = [*self.solids] if careful else [name for name in others if name != focus][:1]
        due += self.names - self.objects.keys()
        if not self._frames:
            due += self._unseen
        elif self._unseen and self._frames % ABSENT_EVERY == 0:
            self._unseen = [*self._unseen[1:], self._unseen[0]]
            due.append(self._unseen[-1])
        return list(dict.fromkeys([focus, *sorted(due)]))

    def _correct_robot(self, reading: Reading) -> None:
        miss = reading.robot - self.robot
        gain, self._robot_variance = _gain(self._robot_variance, abs(miss), reading.robot_std)
        self.robot += gain * miss

    def _take_up(self, name: str, reading: Reading) -> None:
        body, pose, pictured = self._table.bodies[name], reading.pose, (self._pictured or {}).get(name)
        is_pictured = bool(pictured and body.distance(pose, pictured) < MOVED * body.radius)
        self.objects[name] = Tracked(body, pose, reading.std**2, pose, is_pictured, pose)
        self._unseen.remove(name)
        for other in self.objects if self._frames == 0 else [name]:
            self._judge(other)

    def _correct_object(self, name: str, tracked: Tracked, reading: Reading) -> None:
        body, pose, elapsed_s, tracked.looked_s = tracked.body, tracked.pose, tracked.looked_s, 0
        if reading.presence < (FOUND if tracked.hidden_s else FOLLOWED):
            tracked.hidden_s += elapsed_s
            if tracked.hidden_s > GONE_S and name not in self.names and tracked.touched_s > tracked.hidden_s + SHOVED_S:
                del self.objects[name]
                self._unseen.append(name)
            return
        gain, tracked.variance = _gain(tracked.variance, float(body.distance(pose, reading.pose)), reading.std)
        heading = pose.heading * np.exp(1j * gain * body.turn(pose, reading.pose))
        tracked.pose, tracked.hidden_s = Pose(pose.place + gain * (reading.pose.place - pose.place), heading), 0
        self._judge(name)

    def _judge(self, name: str) -> None:
        """Whether an object outside the task is a thing on the table: one that moves only when it is touched."""
        if name in self.names:
            return
        tracked = self.objects[name]
        body, doubt = tracked.body, 2 * math.sqrt(tracked.variance)
        is_inside = body.gaps(tracked.pose, np.array(self.robot)) < -doubt
        for other_name, other in self.objects.items():
            if other is not tracked and abs(other.pose.place - tracked.pose.place) < body.reach + other.body.reach:
                gap = body.gap_to(tracked.pose, *other.placed)
                is_deep = gap < -OVERLAP * body.radius - doubt - 2 * math.sqrt(other.variance)
                is_inside |= is_deep and (other_name in self.names or not tracked.is_pictured)
                if gap < NEAR * body.radius:
                    tracked.touched_s = min(tracked.touched_s, other.touched_s)
        if body.gaps(tracked.pose, np.array(self.robot)) < body.contact.standoff + NEAR * body.radius:
            tracked.touched_s = 0
        has_moved = body.distance(tracked.anchor, tracked.pose) > MOVED * body.radius + doubt
        if has_moved:
            tracked.anchor = tracked.pose
        if is_inside or (has_moved and tracked.touched_s > SHOVED_S):
            tracked.restless_s, tracked.is_pictured = 0, False
        if tracked.touched_s == math.inf or name not in self.solids:
            tracked.home = tracked.pose


def _gain(variance: float, miss: float, std: float) -> tuple[float, float]:
    """A Kalman filter's gain, and its variance afterwards. A frame far from the prediction is believed."""
    variance = max(variance, (miss / SURPRISE) ** 2 - std**2)
    gain = 1 / (1 + std**2 / variance)
    return gain, gain * std**2

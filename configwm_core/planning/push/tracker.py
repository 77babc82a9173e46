"""The robot and the objects over time: the contact model's prediction, corrected by each frame as far as it is sure."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from configwm_core.perception.state_filter import SLIP, SURPRISE
from configwm_core.perception.visibility import CONFIRM_STEPS, FOLLOWED, FOUND
from configwm_core.planning.push.body import Pose
from configwm_core.planning.push.table import PushTable
from configwm_core.planning.push.tracked import SHOVED_S, Tracked

DRIFT = 0.01  # radii of gyration: the expected error of one step when nothing moves
SLANT = 3  # times the perspective, which widens the next: seen at a slant, things that touch seem to overlap
OVERLAP = 0.2  # radii of gyration: two things that are this deep in each other do not both lie on the table
IGNORED_S = 10.0  # after that
GONE_S = 3.0  # out of sight, after which an object that was not touched is forgotten
ABSENT_EVERY = 4  # frames between looks for an object that is not on the table


@dataclass(frozen=True)
class Reading:
    """What the encoder makes of one frame under one name, in the plane."""

    robot: complex
    robot_std: float
    pose: Pose
    std: float
    presence: float


class Tracker:
    """It reads the object being pushed in every frame, and the others in turn."""

    def __init__(
        self, table: PushTable, names: Collection[str], pictured: Mapping[str, Reading] | None, covered_s: float
    ) -> None:
        """`names` are the task's objects, and `pictured` is what its goal image shows, if it has one."""
        self._table, self._servo, self.names, self._pictured = table, table.fit.servo, set(names), pictured
        self._overlap = OVERLAP + SLANT * float(np.linalg.norm(table.plane[2, :2]))
        self._radius = min(body.radius for body in table.bodies.values())
        self._covered_s, self._frames, self._robot_variance = covered_s, 0, math.inf
        self._has_missed = False
        self._sightings: Counter[str] = Counter()  # in a row
        self._unseen = list(table.bodies)  # the next to be looked for is the first
        self.objects: dict[str, Tracked] = {}
        self.robot = self.lead = 0j  # and how much further it will go by itself

    @property
    def solids(self) -> dict[str, Tracked]:
        """The objects that lie on the table. Among things that do not, the goal image says which do."""
        trusts_all = not self._is_cluttered or self._pictured is None
        kept = {name: it for name, it in self.objects.items() if it.ignored_s <= 0}
        return {name: it for name, it in kept.items() if trusts_all or it.is_pictured or name in self.names}

    @property
    def _is_cluttered(self) -> bool:
        return any(it.ignored_s > 0 for it in self.objects.values())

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
            tracked.age(elapsed_s)

    def correct(self, read: Callable[[str], Reading], focus: str, careful: bool) -> None:
        """A `careful` look is at everything that lies on the table."""
        for name in self._due(focus, careful):
            reading, tracked = read(name), self.objects.get(name)
            is_seen = self._believes(name, reading)
            if is_seen and (name == focus or self._robot_variance == math.inf):
                self._correct_robot(reading)
            if tracked:
                self._correct_object(name, tracked, reading if is_seen else None)
            elif is_seen:
                self._take_up(name, reading)
        self._has_missed = not self.objects
        self._frames += bool(self.objects)  # until something shows, each frame is the first

    def _due(self, focus: str, careful: bool) -> list[str]:
        others = sorted(self.objects, key=lambda name: -self.objects[name].looked_s)
        due = [*self.solids] if careful else [name for name in others if name != focus][:1]
        due += [name for name in self._unseen if name in self.names or self._sightings[name]]
        if not self._frames:
            due += self._unseen
        elif self._unseen and self._frames % ABSENT_EVERY == 0:
            self._unseen = [*self._unseen[1:], self._unseen[0]]
            due.append(self._unseen[-1])
        return list(dict.fromkeys([focus, *sorted(due)]))

    def _believes(self, name: str, reading: Reading) -> bool:
        """What has been lost must show for some frames: things that overlap can pass for it for a moment."""
        tracked = self.objects.get(name)
        presence = reading.presence if reading.robot_std < self._radius else 0  # a robot that is only guessed
        self._sightings[name] = self._sightings[name] + 1 if presence > FOUND else 0
        if tracked and tracked.hidden_s <= self._covered_s + 1e-6:
            return presence > (FOUND if tracked.hidden_s else FOLLOWED)
        return self._sightings[name] >= (CONFIRM_STEPS if self._frames or self._has_missed else 1)

    def _correct_robot(self, reading: Reading) -> None:
        miss = reading.robot - self.robot
        gain, self._robot_variance = _gain(self._robot_variance, abs(miss), reading.robot_std)
        self.robot += gain * miss

    def _take_up(self, name: str, reading: Reading) -> None:
        tracked = self.objects[name] = self._track(name, reading)
        if self._pictured and (shown := self._pictured.get(name)):
            tracked.is_pictured = tracked.is_at(shown.pose)
            rivals = [self._track(other, it) for other, it in self._pictured.items() if other != name]
            if name not in self.names and self._track(name, shown).lies_in(rivals, shown.robot, self._overlap):
                tracked.ignored_s = IGNORED_S
        self._unseen.remove(name)
        for other in self.objects if self._frames == 0 else [name]:
            self._judge(other, 0)

    def _track(self, name: str, reading: Reading) -> Tracked:
        return Tracked(self._table.bodies[name], reading.pose, reading.std**2, home=reading.pose, anchor=reading.pose)

    def _correct_object(self, name: str, tracked: Tracked, reading: Reading | None) -> None:
        body, pose, elapsed_s, tracked.looked_s = tracked.body, tracked.pose, tracked.looked_s, 0
        if not reading:
            tracked.hidden_s += elapsed_s
            if tracked.hidden_s > GONE_S and name not in self.names and tracked.touched_s > tracked.hidden_s + SHOVED_S:
                del self.objects[name]
                self._unseen.append(name)
            return
        gain, tracked.variance = _gain(tracked.variance, float(body.distance(pose, reading.pose)), reading.std)
        heading = pose.heading * np.exp(1j * gain * body.turn(pose, reading.pose))
        tracked.pose, tracked.hidden_s = Pose(pose.place + gain * (reading.pose.place - pose.place), heading), 0
        self._judge(name, elapsed_s)

    def _judge(self, name: str, unwatched_s: float) -> None:
        """What lies in another thing is not on the table. In a calm scene, what is being pushed may only seem to."""
        tracked = self.objects[name]
        tracked.explain(self.robot, self.solids.values(), unwatched_s)
        if name in self.names:
            return
        is_suspect = not self._frames or self._is_cluttered or tracked.is_restless or not tracked.was_pushed
        others = [it for it in self.objects.values() if it is not tracked and (self._is_cluttered or not it.was_pushed)]
        holds_robot = tracked.gap_to_robot(self.robot) < -tracked.body.contact.standoff - tracked.doubt
        is_due = tracked.ignored_s < IGNORED_S / 2
        if is_due and (holds_robot or (is_suspect and tracked.lies_in(others, self.robot, self._overlap))):
            tracked.ignored_s = IGNORED_S
        if name not in self.solids:
            tracked.home = tracked.pose


def _gain(variance: float, miss: float, std: float) -> tuple[float, float]:
    """A Kalman filter's gain, and its variance afterwards. A frame far from the prediction is believed."""
    variance = max(variance, (miss / SURPRISE) ** 2 - std**2)
    gain = 1 / (1 + std**2 / variance)
    return gain, gain * std**2

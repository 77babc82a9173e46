"""One object that is being followed: where it is, where it belongs, and what has moved it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from configwm_core.planning.push.body import Body, Pose

NEAR = 0.2  # radii of gyration to something that moves: then it may have been shoved
MOVED = 0.25  # of the same
SHOVED_S = 0.4  # after a touch, for which its motion is put down to that
RESTLESS_S = 1.0  # after it moved by itself, for which it has no home


@dataclass
class Tracked:
    body: Body
    pose: Pose
    variance: float
    home: Pose  # where it lay before the robot touched it
    anchor: Pose  # where it lay when it was last touched, or last moved by itself
    is_pictured: bool = False  # the goal image shows it at its home too
    hidden_s: float = 0.0
    looked_s: float = 0.0  # ago, as are the next two
    touched_s: float = math.inf
    moved_s: float = math.inf  # by itself, or by a person
    ignored_s: float = 0.0  # from now on

    @property
    def placed(self) -> tuple[Body, Pose]:
        return self.body, self.pose

    @property
    def doubt(self) -> float:
        return 2 * math.sqrt(self.variance)

    @property
    def is_restless(self) -> bool:
        return self.moved_s < RESTLESS_S

    @property
    def was_pushed(self) -> bool:
        return self.touched_s <= SHOVED_S or not self.is_at(self.home)

    def is_at(self, pose: Pose) -> bool:
        return bool(self.body.distance(self.pose, pose) < MOVED * self.body.radius + self.doubt)

    def age(self, elapsed_s: float) -> None:
        self.looked_s += elapsed_s
        self.touched_s += elapsed_s
        self.moved_s += elapsed_s
        self.ignored_s -= elapsed_s

    def explain(self, robot: complex, others: Iterable["Tracked"], unwatched_s: float) -> None:
        """A touch passes from the robot to what is near it, and on from there. Other motion gives it a new home."""
        near = NEAR * self.body.radius + min(float(self.body.distance(self.anchor, self.pose)), self.body.radius)
        if self.gap_to_robot(robot) < near:
            self.touched_s = 0
        for other in others:
            if other.touched_s < min(self.touched_s, SHOVED_S) and self._gap_to(other, near) < near:
                self.touched_s = other.touched_s
        if self.touched_s <= unwatched_s + SHOVED_S:
            self.anchor = self.pose
        elif not self.is_at(self.anchor):
            self.anchor, self.moved_s, self.is_pictured = self.pose, 0, False
        if self.is_restless:
            self.home = self.pose

    def gap_to_robot(self, robot: complex) -> float:
        return float(self.body.gaps(self.pose, np.array(robot))) - self.body.contact.standoff

    def lies_in(self, others: Iterable["Tracked"], robot: complex, overlap: float) -> bool:
        """Whether it is deeper than `overlap` radii of gyration in one of them, or in the robot."""
        gaps = [self._gap_to(other, 0) + other.doubt for other in others]
        return min([self.gap_to_robot(robot), *gaps]) < -overlap * self.body.radius - self.doubt

    def _gap_to(self, other: "Tracked", exact_below: float) -> float:
        apart = abs(other.pose.place - self.pose.place) - self.body.reach - other.body.reach
        return float(apart if apart > exact_below else self.body.gap_to(self.pose, *other.placed))

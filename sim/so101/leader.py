"""A person's hand on a leader arm: smooth strokes at an uneven pace, corrected by eye."""

from collections.abc import Iterator

import mujoco
import numpy as np

from configwm_core.arrays import Array

PAN_AXIS_M = np.array([0.0388, 0.0])
SHOULDER_M = np.array([0.0304, 0.1166])  # from the pan axis: outward and up
UPPER_ARM_M, FOREARM_M, HAND_M = 0.116, 0.135, 0.1592
UPPER_ARM_RISE, FOREARM_RISE = 1.327, 0.0385  # their angles above the horizontal at the zero pose
JAW_OFFSET_M = 0.0079  # from the tool frame to the roll axis
ROLL_OFFSET = 0.0487
WRIST_LIMIT = 1.62
NEAREST_M = 0.092  # the wrist's limit keeps the tool this far from the shoulder
MAX_CORRECTION_M = 0.03
TREMOR = np.array([0.0012, 0.0008, 0.0008, 0.001, 0.003, 0.002])  # added to each joint's drift at each step


def azimuth(point: Array) -> float:
    """The direction in which the arm reaches for a point."""
    x, y = point[:2] - PAN_AXIS_M
    return float(np.arctan2(y, x))


def reach_from_above(point: Array, roll: float) -> Array:
    """The five joint angles that put the tool at `point`, pointing as nearly down as the wrist allows."""
    opening = azimuth(point) + roll - ROLL_OFFSET
    on_axis = point[:2] + JAW_OFFSET_M * np.array([np.cos(opening), np.sin(opening)])
    tip = np.array([np.linalg.norm(on_axis - PAN_AXIS_M), point[2]]) - SHOULDER_M
    tip[0] = max(tip[0], np.sqrt(max(0, NEAREST_M**2 - tip[1] ** 2)))
    for pitch in np.arange(np.pi / 2, 0, -0.005):
        outward, up = tip - HAND_M * np.array([np.cos(pitch), -np.sin(pitch)])
        cosine = (outward**2 + up**2 - UPPER_ARM_M**2 - FOREARM_M**2) / (2 * UPPER_ARM_M * FOREARM_M)
        bend = np.arccos(np.clip(cosine, -1, 1))
        rise = np.arctan2(up, outward) + np.arctan2(FOREARM_M * np.sin(bend), UPPER_ARM_M + FOREARM_M * np.cos(bend))
        lift = UPPER_ARM_RISE - rise
        elbow = bend - UPPER_ARM_RISE + FOREARM_RISE
        wrist = pitch - lift - elbow
        if cosine < 0.95 and wrist < WRIST_LIMIT:
            break
    return np.array([-azimuth(on_axis), lift, elbow, wrist, roll])


class Leader:
    """Each method yields the joint commands (6,) of one gesture, one for each step."""

    def __init__(self, data: mujoco.MjData, joints: Array, rng: np.random.Generator, step_s: float) -> None:
        self._data, self._rng, self._step_s = data, rng, step_s
        self.pace = 1.0
        self._aim = np.array([*self.tool, *joints[4:]])  # x, y, z, roll and grip
        self._held, self._is_withdrawn = joints, True
        self._correction = np.zeros(3)  # what the eye has learned of the arm's errors hereabouts
        self._tremor = np.zeros(6)

    @property
    def tool(self) -> Array:
        """Where the follower's tool really is."""
        return np.array(self._data.site("tool").xpos)

    @property
    def roll(self) -> float:
        return float(self._aim[3])

    def pause(self, seconds: float) -> Iterator[Array]:
        for _ in range(round(seconds / self._step_s)):
            yield self._command(self._held)

    def grip(self, angle: float) -> Iterator[Array]:
        yield from self._stroke(np.append(self._aim[:4], angle), self._rng.uniform(0.5, 0.8))

    def move(self, point: Array, roll: float | None = None, grip: float | None = None) -> Iterator[Array]:
        """One stroke towards `point`, without a second look."""
        end = np.array([*point + self._correction, *self._aim[3:]])
        end[3] = end[3] if roll is None else roll
        end[4] = end[4] if grip is None else grip
        distance = np.linalg.norm(end[:3] - self._aim[:3])
        turn = np.abs(end[3:] - self._aim[3:]).max()
        seconds = max(0.25 + 2.4 * np.sqrt(distance), 1.2 * turn) * self._rng.uniform(0.85, 1.2) / self.pace
        yield from self._stroke(end, seconds)

    def home_in(self, point: Array, within_m: float) -> Iterator[Array]:
        """Look, and make up to two small corrections until the tool is that near to `point`."""
        for _ in range(2):
            yield from self.pause(self._step_s)
            miss = point - self.tool
            if np.linalg.norm(miss) < within_m:
                return
            correction = self._aim[:3] + miss - point
            self._correction = np.clip(correction, -MAX_CORRECTION_M, MAX_CORRECTION_M)
            yield from self._stroke(np.append(point + self._correction, self._aim[3:]), 0.3)

    def withdraw(self, joints: Array) -> Iterator[Array]:
        """Go to a pose in which the hand need not point down."""
        yield from self._swing(joints)
        self._is_withdrawn = True

    def _stroke(self, end: Array, seconds: float) -> Iterator[Array]:
        start, self._aim = self._aim, end
        if self._is_withdrawn:
            yield from self._swing(self._joints(end))
            self._is_withdrawn = False
            return
        for share in self._shares(seconds):
            yield self._command(self._joints(start + share * (end - start)))

    def _swing(self, end: Array) -> Iterator[Array]:
        """A stroke that is straight in joint space."""
        start = self._held
        for share in self._shares((0.6 + np.abs(end - start).max()) * self._rng.uniform(1, 1.2)):
            yield self._command(start + share * (end - start))

    def _shares(self, seconds: float) -> Array:
        """How far along a minimum-jerk stroke is at each step. Its fastest moment comes early or late."""
        steps = max(2, round(seconds / self._step_s))
        time = (np.arange(1, steps + 1) / steps) ** self._rng.uniform(0.8, 1.25)
        return np.asarray(time**3 * (10 - 15 * time + 6 * time**2))

    def _command(self, joints: Array) -> Array:
        self._held = joints
        self._tremor = 0.85 * self._tremor + self._rng.normal(0, TREMOR)
        return joints + self._tremor

    @staticmethod
    def _joints(aim: Array) -> Array:
        return np.append(reach_from_above(aim[:3], aim[3]), aim[4])

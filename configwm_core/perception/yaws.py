"""How far an arm's objects have been turned. Edges give the angle within a quarter turn, and the hand the quarter."""

import cmath
from collections.abc import Iterable

from configwm_core.perception.edges import EdgeMemory
from configwm_core.robot.hand import wrap
from configwm_core.scene import Entity

SQUARE = 0.25  # the least fourth harmonic of an object whose edges tell how it is turned


class YawTracker:
    def __init__(self, edges: EdgeMemory) -> None:
        self._edges = edges
        self._expected: dict[str, float] = {}  # as the hand left each object
        self._yaws: dict[str, float] = {}
        self._hand_yaw = 0.0

    def yaw(self, name: str) -> float:
        """Only its changes mean anything."""
        return self._yaws.get(name, 0.0)

    def is_measured(self, name: str) -> bool:
        """Whether it has shown straight edges since it last moved."""
        return self._edges.is_clear(name) and abs(self._edges.harmonics[name][1]) > SQUARE

    def update(self, objects: Iterable[Entity], hand_yaw: float) -> None:
        turn, self._hand_yaw = wrap(hand_yaw - self._hand_yaw), hand_yaw
        for entity in objects:
            name = entity.name
            if entity.held:
                self._yaws[name] = self._expected[name] = self.yaw(name) + turn
            elif self.is_measured(name):
                fourfold = cmath.phase(self._edges.harmonics[name][1])
                expected = self._expected.setdefault(name, fourfold / 4)
                self._yaws[name] = expected + wrap(fourfold - 4 * expected) / 4

"""The encoder, asked for one name after another, and the checks on what it sees."""

from typing import TYPE_CHECKING

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.push_fit import to_pairs, to_plane
from configwm_core.model.world_model import Sight
from configwm_core.perception.wiring import WiringMonitor
from configwm_core.planning.push.tracker import Reading, Tracker
from configwm_core.scene import Frame

if TYPE_CHECKING:
    from configwm_core.planning.push.family import Pushing


class Eyes:
    """For one task, or one goal image."""

    def __init__(self, family: "Pushing") -> None:
        self._family, self._table = family, family.table
        self._lookalikes, self._wiring = family.finder.lookalikes(), WiringMonitor(family.model)
        self._scale = abs(np.linalg.det(family.table.plane)) ** 0.5
        self._sights: dict[str, Sight] = {}
        self._frame: Frame
        self._tracker: Tracker | None = None
        self.missing: dict[str, str] = {}  # what it would mean if an object were not found

    def show(self, frame: Frame, tracker: Tracker | None = None) -> None:
        self._frame, self._tracker = frame, tracker

    def read(self, name: str) -> Reading:
        family, table, place = self._family, self._table, None
        tracked = self._tracker.objects.get(name) if self._tracker else None
        if tracked and tracked.hidden_s <= family.settings.covered_s:
            place = table.project(to_pairs(tracked.pose.place))
        sight, self.missing[name] = family.finder.find(self._frame, family.queries[name], self._lookalikes, place)
        self._sights[name], first = sight, family.model.manifest.parts[0].size
        robot = to_plane(table.plane, sight.state[:2])
        robot_std, std = (1.5 * self._scale * sight.spread[[0, first]]).tolist()
        pose = table.bodies[name].read(table.plane, sight.state[first:])
        return Reading(complex(robot) + complex(*table.fit.parallax), robot_std, pose, std, sight.presence)

    def miswiring(self, step: float, name: str, applied: Array) -> str:
        return self._wiring.update(step, self._sights[name], applied)

    def attention(self, name: str) -> Array:
        return self._sights[name].heat_map

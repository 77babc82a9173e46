"""What an arm's cameras and fingers tell of the objects during one task, and what they do not show."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from configwm_core.model.arm_fit import ArmFit
from configwm_core.perception.detector import Detector
from configwm_core.perception.edges import EdgeMemory
from configwm_core.perception.tracker import Tracker
from configwm_core.perception.yaws import YawTracker
from configwm_core.robot.hand import HandState
from configwm_core.scene import Frame, Observation, Scene

SURE = 0.2  # widths: an object whose error is larger is looked at first
BLANK = 4  # grey levels: a picture that varies less shows nothing


class ArmPerception:
    def __init__(self, detector: Detector, fit: ArmFit) -> None:
        self._detector, self._fit, self._lookalikes = detector, fit, detector.lookalikes()
        self.tracker, self.edges = Tracker(detector, fit), EdgeMemory(detector.cameras, fit.arm_radius)
        self.yaws = YawTracker(self.edges)
        self._frames: dict[str, Frame]
        self._hand: HandState

    def update(self, observation: Observation, hand: HandState, grip: float, names: Collection[str]) -> str:
        """`grip` is the command. If two things fit one of `names`, nothing is believed, and this says so in words."""
        detector, tracker = self._detector, self.tracker
        self._frames, self._hand = observation.frames, hand
        found = detector.detect(detector.clean(observation.frames, self._lookalikes, tracker.objects))
        twins = detector.ambiguous(self._lookalikes, names)
        tracker.update({} if twins else found, hand, grip, observation.elapsed_s)
        self.edges.update(observation.frames, tracker.objects.values(), hand.skeleton)
        self.yaws.update(tracker.objects.values(), hand.pose[3])
        return twins

    def scene(self) -> Scene:
        return Scene({name: replace(it, yaw=self.yaws.yaw(name)) for name, it in self.tracker.objects.items()})

    def gone(self, names: Collection[str], covered_s: float, has_looked: bool) -> list[str]:
        """Those of `names` that are gone; or all objects, if none of those that should show does."""
        tracker = self.tracker
        gone = [name for name, seconds in tracker.missing_s.items() if seconds > covered_s + 1e-6]
        if any(entity.seen for entity in tracker.objects.values()):
            gone = [name for name in gone if name in names]
        never_seen = [name for name in names if name not in tracker.objects]
        if never_seen and (has_looked or self._is_blank() or not self.arm_hides_table()):
            gone += never_seen
        return gone

    def is_unsure(self, names: Iterable[str], now: bool = False) -> bool:
        """Whether one of the objects has not been seen well since it was last touched; or `now`, does not show."""
        objects = [self.tracker.objects.get(name) for name in names]
        return any(not it or it.std > SURE * it.width or (now and not it.seen) for it in objects)

    def is_doubtful(self) -> bool:
        """Whether a camera misses most of its landmarks."""
        return any(frame.is_doubtful for frame in self._frames.values())

    def arm_hides_table(self) -> bool:
        """Whether some part of it is behind the arm in every camera."""
        spots = np.c_[self._fit.spots, np.full(len(self._fit.spots), self._fit.table)]
        gaps = [camera.arm_gaps(spots, self._hand.skeleton) for camera in self._detector.cameras.values()]
        return bool((np.max(gaps, 0) < self._fit.arm_radius).any())

    def _is_blank(self) -> bool:
        return all(frame.pixels.std((0, 1)).max() < BLANK for frame in self._frames.values())

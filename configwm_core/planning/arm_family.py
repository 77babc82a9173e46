"""An arm's model, loaded: from a query and a goal image to a task."""

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError
from configwm_core.goals.terms import At, Goal
from configwm_core.model.arm_fit import read_fit
from configwm_core.model.language import Language, means_everything
from configwm_core.model.world_model import WorldModel
from configwm_core.perception.detector import Detector
from configwm_core.planning.monitor import in_words
from configwm_core.planning.pick_and_place import PickAndPlaceTask
from configwm_core.planning.settings import AgentSettings
from configwm_core.planning.task import Refusal
from configwm_core.robot.choice import fitted_robot
from configwm_core.robot.description import Robot
from configwm_core.robot.hand import Hand
from configwm_core.scene import Entity, Frame
from configwm_core.status import Status


class ArmFamily:
    def __init__(self, model: WorldModel, language: Language, settings: AgentSettings, robot: Robot | None) -> None:
        if settings.planner != "auto":
            raise InputError(f"an arm's model plans with 'auto', and not with '{settings.planner}'")
        self.manifest, self.fit = model.manifest, read_fit(model.folder)
        self.settings, self._language = settings, language
        assert self.manifest.robot
        self.robot = robot or fitted_robot(self.manifest.robot, self.manifest)
        self.detector, self.hand = Detector(model, self.fit), Hand(self.robot, self.fit.hand)

    def encode(self, frame: Frame, query: str) -> Array:
        """Not a number for an object that does not show."""
        located = self._locate({next(iter(self.fit.cameras)): frame.pixels})
        poses = [located[name].pose if name in located else np.full(3, np.nan) for name in self._language.select(query)]
        return np.concatenate(poses).astype(np.float32)

    def begin(self, query: str, goal: dict[str, Frame], rng: np.random.Generator) -> PickAndPlaceTask:
        names, everything = self._language.select(query), means_everything(query)
        lookalikes = self.detector.lookalikes()
        shown = self._locate(self.detector.clean(goal, lookalikes, {}))
        if shown and any(frame.is_doubtful for frame in goal.values()):
            raise Refusal(
                Status.TARGET_LOST,
                "the goal image does not show the learned scene: the camera has moved, or the arm is not parked",
            )
        if twins := self.detector.ambiguous(lookalikes, names):
            raise Refusal(Status.TARGET_LOST, f"the goal image {twins}")
        if everything:
            names = tuple(name for name in names if name in shown and self.fit.shapes[name].movable)
        if fixed := [name for name in names if not self.fit.shapes[name].movable]:
            raise Refusal(Status.STALLED, f"{in_words(fixed)} was never picked up in the recording, so it is not moved")
        if absent := [name for name in names if name not in shown]:
            raise Refusal(Status.TARGET_LOST, f"the goal image does not show {in_words(absent)}")
        if not names:
            raise Refusal(Status.TARGET_LOST, "the goal image does not show any object that can be moved")
        terms = (At(name, shown[name].pose, 1 / (self.settings.arm.tolerance * shown[name].width)) for name in names)
        return PickAndPlaceTask(self, Goal(tuple(terms)), everything)

    def warm_up(self) -> None:
        side = self.manifest.image_size
        self._locate(dict.fromkeys(self.fit.cameras, np.zeros((side, side, 3), np.uint8)))

    def _locate(self, images: dict[str, Image]) -> dict[str, Entity]:
        return self.detector.locate_all(self.detector.detect(images))

"""An arm's model, loaded: from a request to a task."""

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError
from configwm_core.goals.agenda import Agenda
from configwm_core.goals.request import Refusal, Request, picture_name
from configwm_core.goals.terms import At
from configwm_core.model.arm_fit import read_fit
from configwm_core.model.language import Language
from configwm_core.model.world_model import WorldModel
from configwm_core.perception.detector import Detector
from configwm_core.planning.arm_table import ArmTable
from configwm_core.planning.pick_and_place import PickAndPlaceTask
from configwm_core.planning.settings import AgentSettings
from configwm_core.robot.choice import fitted_robot
from configwm_core.robot.description import Robot
from configwm_core.robot.hand import Hand
from configwm_core.scene import Entity, Frame, Scene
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
        self.table = ArmTable(self.fit, self.detector.cameras, settings.arm.tolerance)

    def encode(self, frame: Frame, query: str) -> Array:
        """Not a number for an object that does not show."""
        located = self._locate({next(iter(self.fit.cameras)): frame.pixels})
        poses = [located[name].pose if name in located else np.full(3, np.nan) for name in self._language.select(query)]
        return np.concatenate(poses).astype(np.float32)

    def look(self, frames: dict[str, Frame]) -> Scene:
        return Scene(self._locate(self.detector.clean(frames, self.detector.lookalikes(is_goal=True), {})))

    def begin(self, request: Request, rng: np.random.Generator) -> PickAndPlaceTask:
        shown = {goal: self._shown(goal, request) for goal in request.pictures}
        fixed = [name for name, shape in self.fit.shapes.items() if not shape.movable]
        return PickAndPlaceTask(self, Agenda(request, self.table, shown, fixed))

    def warm_up(self) -> None:
        side = self.manifest.image_size
        self._locate(dict.fromkeys(self.fit.cameras, np.zeros((side, side, 3), np.uint8)))

    def _locate(self, images: dict[str, Image]) -> dict[str, Entity]:
        return self.detector.locate_all(self.detector.detect(images))

    def _shown(self, goal: str, request: Request) -> dict[str, At]:
        frames, lookalikes = request.pictures[goal], self.detector.lookalikes(is_goal=True)
        located = self._locate(self.detector.clean(frames, lookalikes, {}))
        if located and any(frame.is_doubtful for frame in frames.values()):
            cause = "does not show the learned scene: the camera has moved, or the arm is not parked"
            raise Refusal(Status.TARGET_LOST, f"{picture_name(goal)} {cause}")
        clauses = [clause for clause in request.clauses if clause.relation == "shown" and clause.goal == goal]
        names = [name for clause in clauses for name in clause.objects or self.manifest.objects]
        if twins := self.detector.ambiguous(lookalikes, names):
            raise Refusal(Status.TARGET_LOST, f"{picture_name(goal)} {twins}")
        return {name: self.table.shown(located[name]) for name in self.manifest.objects if name in located}

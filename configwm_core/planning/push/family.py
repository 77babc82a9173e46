"""A compact model that has a push.json, loaded: from a request to a task."""

import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals.agenda import Agenda
from configwm_core.goals.request import Refusal, Request, picture_name
from configwm_core.model.language import Language, Query
from configwm_core.model.push_fit import read_push_fit
from configwm_core.model.world_model import WorldModel
from configwm_core.perception.finder import Finder
from configwm_core.perception.visibility import FOUND
from configwm_core.planning.push.body import pose_at
from configwm_core.planning.push.eyes import Eyes
from configwm_core.planning.push.grid import Grid
from configwm_core.planning.push.search import Search
from configwm_core.planning.push.table import PushTable
from configwm_core.planning.push.task import PushTask
from configwm_core.planning.push.tracker import Reading
from configwm_core.planning.settings import AgentSettings
from configwm_core.scene import Frame, Scene
from configwm_core.status import Status

UNSURE = 0.3  # radii of gyration: the error of a goal that is too poorly read to arrive at


class Pushing:
    def __init__(self, model: WorldModel, language: Language, settings: AgentSettings) -> None:
        self.model, self.settings, self._language, self.finder = model, settings, language, Finder(model)
        fit = read_push_fit(model.folder)
        self.table, self.grid = PushTable(fit, settings.push.tolerance), Grid(fit)
        searches = {body: Search(fit, self.grid, body) for body in set(self.table.bodies.values())}
        self.searches = {name: searches[body] for name, body in self.table.bodies.items()}
        self.queries = {name: Query(name, language.embeddings(name)[0]) for name in model.manifest.objects}

    def encode(self, frame: Frame, query: str) -> Array:
        return self.model.encode(frame.pixels, self._language.resolve(query)).state

    def look(self, frames: dict[str, Frame]) -> Scene:
        eyes = Eyes(self)
        eyes.show(next(iter(frames.values())))
        found = {name: it for name in self.queries if (it := eyes.read(name)).presence > FOUND}
        return Scene({name: self.table.entity(name, it.pose, it.std) for name, it in found.items()})

    def begin(self, request: Request, rng: np.random.Generator) -> PushTask:
        readings = {goal: self._read(goal, request) for goal in request.pictures}
        shown = {
            goal: {name: self.table.posed(name, it.pose) for name, it in found.items()}
            for goal, found in readings.items()
        }
        agenda, pictured = Agenda(request, self.table, shown), readings[""] if request.is_plain else None
        ends_as_pictured = len(agenda.names) == 1 and self.settings.arrival.robot_tolerance
        park = pictured[agenda.names[0]].robot if pictured and ends_as_pictured else None
        return PushTask(self, agenda, pictured, park, self._doubt(readings, agenda, park is not None), rng)

    def warm_up(self) -> None:
        name, side = self.model.manifest.objects[0], self.model.manifest.image_size
        self.model.encode(np.zeros((side, side, 3), np.uint8), self.queries[name])
        radius, rng = self.table.bodies[name].radius, np.random.default_rng(0)
        self.searches[name].best(3j * radius, pose_at(0), [], pose_at(radius, 1), 0.1 * radius, 1, rng)

    def _doubt(self, readings: dict[str, dict[str, Reading]], agenda: Agenda, parks: bool) -> str:
        for goal, found in readings.items():
            for name in found.keys() & set(agenda.names):
                if max(found[name].std, parks * found[name].robot_std) > UNSURE * self.table.bodies[name].radius:
                    return f"{picture_name(goal)} hides too much of the {name} or the robot to confirm arrival"
        return ""

    def _read(self, goal: str, request: Request) -> dict[str, Reading]:
        """The objects that a picture shows. It must show those that are asked for."""
        eyes = Eyes(self)
        eyes.show(next(iter(request.pictures[goal].values())))
        found = {name: it for name in self.queries if (it := eyes.read(name)).presence > FOUND}
        for clause in request.clauses:
            for name in clause.objects if clause.relation == "shown" and clause.goal == goal else ():
                if name not in found:
                    raise Refusal(Status.TARGET_LOST, f"{picture_name(goal)} {eyes.missing[name]}")
        return found

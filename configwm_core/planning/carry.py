"""Planning for a robot that carries its object: one goal after another, chosen anew on every frame."""

from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from configwm_core.arrays import Array
from configwm_core.model.world_model import History
from configwm_core.planning.auto import Auto, SearchSettings
from configwm_core.planning.grasp import FUNNEL, LOOSE, Grasp
from configwm_core.planning.planner import Decision
from configwm_core.planning.route import Atlas, Route

HYSTERESIS = 1.7  # a stage is left at this many times the distance at which it was entered


class Stage(Enum):
    APPROACH = auto()  # to where a pick-up begins: a hand that cuts the corner knocks the object away
    DELIVER = auto()  # to the object's goal, with the robot holding it there
    RELEASE = auto()  # back to where a pick-up begins, so as not to drag the object
    LEAVE = auto()  # to the goal as it is pictured


class Carry:
    """The stage follows from the state, so a missed grasp or a dropped object leads back to the approach."""

    def __init__(
        self,
        make_search: Callable[[Route | None, Array, SearchSettings], Auto],
        grasp: Grasp,
        atlas: Atlas | None,
        goal: Array,
        tolerance: float,
        settings: SearchSettings,
    ) -> None:
        self._make_search, self._grasp, self._goal, self._tolerance = make_search, grasp, goal, tolerance
        held = grasp.holding(goal)
        direct = settings.model_copy(update={"recover_steps": 0})  # recovery ignores the robot's place
        clear = direct.model_copy(update={"robot_weight": settings.robot_weight or 1})
        self._lets_go = settings.robot_weight > 0 and grasp.gap(goal) > HYSTERESIS * FUNNEL
        self._searches = {
            Stage.APPROACH: (None, goal, clear),
            Stage.DELIVER: (Route(atlas, held) if atlas else None, held, settings),
            Stage.RELEASE: (None, goal, clear),
            Stage.LEAVE: (None, goal, direct),
        }
        self.stage = Stage.APPROACH
        self._search = make_search(*self._searches[self.stage])

    def decide(self, history: History, step: float) -> Decision:
        state = history.states[-1]
        if (stage := self._stage(state)) is not self.stage:
            self.stage, self._search = stage, self._make_search(*self._searches[stage])
        if stage in (Stage.APPROACH, Stage.RELEASE):
            self._search.goal = self._grasp.ready(state)
        return self._search.decide(history, step)

    def _stage(self, state: Array) -> Stage:
        error = np.linalg.norm((state - self._goal)[self._grasp.is_object])
        if error < self._tolerance * (HYSTERESIS if self.stage in (Stage.RELEASE, Stage.LEAVE) else 1):
            is_close = np.linalg.norm(self._grasp.holding(state) - state) < LOOSE
            return Stage.RELEASE if self._lets_go and is_close and self.stage is not Stage.LEAVE else Stage.LEAVE
        if self._grasp.gap(state) < FUNNEL * (HYSTERESIS if self.stage is Stage.DELIVER else 1):
            return Stage.DELIVER
        return Stage.APPROACH

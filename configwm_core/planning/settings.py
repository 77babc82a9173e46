"""The settings of an agent."""

from typing import Literal

from pydantic import Field, PositiveFloat

from configwm_core.planning.auto import SearchSettings
from configwm_core.planning.monitor import ArrivalSettings
from configwm_core.planning.published import PublishedSettings
from configwm_core.settings import Settings


class ArmSettings(Settings):
    search: bool = True  # false plays the skill's steps as they are
    tolerance: float = Field(0.3, gt=0, le=2)  # of an object's width
    attempts: int = Field(6, ge=1, le=100)  # moves of one object, before giving up


class PushSettings(Settings):
    tolerance: float = Field(0.25, gt=0, le=2)  # of an object's radius of gyration, or radians of its turn


class AgentSettings(Settings):
    planner: Literal["auto", "cem", "rank", "ap_cem", "ap_rank", "direct", "random", "still"] = "auto"
    timeout_s: PositiveFloat = 60.0
    covered_s: float = Field(1.0, ge=0, le=1)  # how long the prediction may stand in for an object that is covered
    search: SearchSettings = SearchSettings()
    arrival: ArrivalSettings = ArrivalSettings()
    published: PublishedSettings = PublishedSettings()
    arm: ArmSettings = ArmSettings()
    push: PushSettings = PushSettings()

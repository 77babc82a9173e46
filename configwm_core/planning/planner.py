"""What every planner is given and what it returns."""

from dataclasses import dataclass
from typing import Protocol

from configwm_core.arrays import Array
from configwm_core.model.manifest import Manifest
from configwm_core.model.world_model import History


class Dynamics(Protocol):
    """All that a planner sees of a model."""

    manifest: Manifest

    def predict(self, history: History, actions: Array) -> Array: ...


@dataclass(frozen=True)
class Decision:
    actions: Array  # (T, A), within the limits
    target: Array  # (D,) the state aimed at: the goal, or an anchor on the way
    path: Array  # (any, D) predicted states
    commit: int = 0  # steps to play before deciding again; 0 decides on every frame
    remaining: float | None = None  # steps to the goal along a known route


class Planner(Protocol):
    """Made anew for each goal."""

    def decide(self, history: History, step: float) -> Decision:
        """`step` counts the steps since the task began."""
        ...

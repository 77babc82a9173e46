"""What the datasets with one row a frame share: LeRobot's and stable-worldmodel's. Row t's action follows frame t."""

from pathlib import Path
from typing import Any

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import Array
from configwm_core.data.sources.take import ImportSettings, spec_of
from configwm_core.errors import InputError

USUAL_STEP_S = 0.1


def whole_step_s(fps: float) -> float:
    """The whole number of frames that is nearest to the usual step."""
    return float(max(1, round(USUAL_STEP_S * fps)) / fps)


def table_spec(actions: Array, names: list[str], kind: Any, step_s: float, settings: ImportSettings) -> ActionSpec:
    """The robot file's actions, or else channels with these `names`, of this `kind`, that fit `actions` (N, A)."""
    size = actions.shape[1]
    if robot := settings.stepped_robot:
        if robot.action.size != size:
            raise InputError(f"the data's actions have {size} channels, but the robot file has {robot.action.size}")
        return robot.action
    names = names if len(names) == size else [f"action_{i}" for i in range(size)]
    channels = [Channel(name=name, kind=settings.kind or kind) for name in names]
    return spec_of(actions, channels, settings.step_s or step_s)


def unreadable(path: Path, what: str, error: Exception) -> Exception:
    return error if isinstance(error, InputError) else InputError(f"{path} is not {what}: {error!r}")

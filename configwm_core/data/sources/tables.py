"""What the datasets with one row a frame share: LeRobot's and stable-worldmodel's. Row t's action follows frame t."""

import numpy as np

from configwm_core.actions import ActionSpec, Channel
from configwm_core.arrays import Array
from configwm_core.data.account import Account
from configwm_core.data.sources.columns import named_kind
from configwm_core.data.sources.kinds import Evidence, choose_kinds
from configwm_core.data.sources.motors import Motors
from configwm_core.data.sources.take import ImportSettings, spec_of
from configwm_core.errors import InputError

USUAL_STEP_S = 0.1


def whole_step_s(fps: float) -> float:
    """The whole number of frames that is nearest to the usual step."""
    return float(max(1, round(USUAL_STEP_S * fps)) / fps)


def fitted_spec(evidence: Evidence, usual: str, settings: ImportSettings, source: str, account: Account) -> ActionSpec:
    """Without a robot file: a channel for each column, with the limits that it reaches. `usual` is the default kind."""
    commands = evidence.commands
    if not np.isfinite(commands.values).all(1).any():
        raise InputError(f"{source} holds no row with a number in each column of {commands.feature}")
    kinds = choose_kinds(evidence, settings.kind, usual, source, account)
    channels = [Channel(name=name, kind=kind) for name, kind in zip(commands.labels, kinds, strict=True)]
    return spec_of(commands.values, channels, settings.step_s or whole_step_s(evidence.fps))


def robot_actions(evidence: Evidence, motors: Motors, source: str, account: Account) -> Array:
    """With a robot file: the actions (N, A) in its order and units. Its kinds must be those that the data shows."""
    commands, axes = evidence.commands, motors.robot.axes
    if (size := commands.values.shape[1]) != len(axes):
        raise InputError(f"the actions of {source} have {size} channels, but the robot file has {len(axes)}")
    columns = [commands.find(axis.joint, axis.name, kind=axis.kind) for axis in axes]
    if set(columns) == {None} and commands.is_numbered and not motors.robot.arm:
        columns = list(range(size))
        account.note(source, "its actions name no joint of the robot file, and are taken in their own order")
    converted = []
    for axis, column in zip(axes, columns, strict=True):
        if column is None or columns.count(column) > 1:
            raise commands.lacks(axis.joint or axis.name)
        label = commands.labels[column]
        problem = evidence.contradiction(column, axis.kind)
        named = named_kind(label) or axis.kind
        if named not in (axis.kind, "grip") and not (axis.is_held and named == "position"):
            problem = problem or f"{label} is a {named} by its name, and not a {axis.kind}"
        if problem:
            raise InputError(f"in {source}, {problem}: correct the 'kind' of {axis.name} in the robot file")
        converted.append(motors.convert(commands, column, axis))
    return np.column_stack(converted)


def row_spans(times: Array) -> Array:
    """(N, 2): when each row's action is in force."""
    return np.c_[times, np.r_[times[1:], np.inf]]

"""LeRobot's motor values in the robot file's order and units.

A motor's calibration gives the encoder counts at the two ends of its travel. LeRobot measures degrees from the middle
of that travel, or else spreads -100 to 100 over it. Either way it spreads 0 to 100 over a gripper's.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from configwm_core.arrays import Array
from configwm_core.data.sources.take import Units
from configwm_core.errors import InputError
from configwm_core.robot.channels import Axis
from configwm_core.robot.description import Robot
from configwm_core.settings import read_yaml

COUNTS_PER_TURN = 4095  # as LeRobot reckons for the 12-bit encoders of the SO-100 and SO-101
MAX_PERCENT = 101  # with room for rounding
MAX_OUTSIDE = 0.05  # the share of values that may lie far outside a channel's limits
STATE_UNITS = (
    "say what the data's positions are: --units degrees if it was recorded with use_degrees, --units percent "
    "--calibration FILE for -100 to 100, or --units radians if all are in the robot file's units already"
)


class MotorCalibration(BaseModel):
    """One entry of LeRobot's calibration file. Its other keys do not matter here."""

    drive_mode: bool  # the percentages are reversed
    range_min: float
    range_max: float


@dataclass(frozen=True)
class Columns:
    """One feature of a dataset, such as `action`."""

    feature: str
    names: list[str]  # such as shoulder_pan.pos; none if the dataset gives none
    values: Array  # (N, columns)

    def find(self, *wanted: str | None) -> int | None:
        """The column of a channel or joint, which has its name with or without `.pos` and `_joint`."""
        for name in filter(None, wanted):
            for spelling in (name, f"{name}.pos", name.removesuffix("_joint"), f"{name.removesuffix('_joint')}.pos"):
                if spelling in self.names:
                    return self.names.index(spelling)
        return None

    def lacks(self, name: str) -> InputError:
        found = ", ".join(self.names) or "without names"
        return InputError(f"the data's {self.feature} has no column for {name}: its columns are {found}")


class Motors:
    def __init__(self, robot: Robot, units: Units | None, calibration: Path | None) -> None:
        """`calibration` is the follower's file, which `percent` needs."""
        if robot.arm and not robot.arm.urdf:
            raise InputError(
                "LeRobot data holds no URDF and no poses: give the robot file's 'arm' a 'urdf' file and a 'tool_frame'"
            )
        in_radians = bool(robot.arm) or any(axis.is_held and axis.unit == "rad" for axis in robot.axes)
        if in_radians and not units:
            raise InputError(STATE_UNITS)
        if not in_radians and units in ("degrees", "percent"):
            raise InputError("--units converts to radians: give the robot file's positions the 'unit' rad")
        self._robot, self._units, self._path = robot, units, calibration
        self._kinematics = robot.arm.kinematics() if robot.arm else None
        self._calibration = read_yaml(calibration) if calibration else {}

    def actions(self, commands: Columns) -> Array:
        """(N, A). Columns go in their own order only if none has a name that the robot knows, and never for an arm."""
        axes = self._robot.axes
        found = [commands.find(axis.joint, axis.name) for axis in axes]
        if not self._robot.arm and set(found) == {None}:
            found = list(range(len(axes)))
        converted = []
        for axis, column in zip(axes, found, strict=True):
            if column is None:
                raise commands.lacks(axis.joint or axis.name)
            converted.append(self._convert(commands, column, axis) if axis.is_held else commands.values[:, column])
        return np.column_stack(converted)

    def joints(self, state: Columns | None) -> Array | None:
        """(N, J). Only an arm cannot do without them."""
        state = state or Columns("observation.state", [], np.zeros(0))
        converted = []
        for joint in self._robot.joints:
            axis = next((axis for axis in self._robot.axes if axis.joint == joint and axis.is_held), None)
            if (column := state.find(joint, axis.name if axis else None)) is not None:
                converted.append(self._convert(state, column, axis, joint))
            elif self._robot.arm:
                raise state.lacks(joint)
            else:
                return None
        return np.column_stack(converted) if converted else None

    def _convert(self, columns: Columns, column: int, axis: Axis | None, joint: str = "") -> Array:
        values = columns.values[:, column]
        name = columns.names[column] if columns.names else f"column {column}"
        is_grip = bool(axis and (axis.kind == "grip" or name.endswith("gripper.pos")))
        unit = axis.unit if axis else self._kinematics.unit(joint) if self._kinematics else "rad"
        if self._units in ("degrees", "percent"):
            if (is_grip or self._units == "percent") and (np.abs(values) > MAX_PERCENT).any():
                raise InputError(
                    f"{name} reaches {np.nanmax(np.abs(values)):.4g}, so it is no percentage: check --units"
                )
            if axis and is_grip:
                return axis.low + values / 100 * (axis.high - axis.low)
            if unit != "rad":
                raise InputError(f"{name} is in {unit} in the robot file, and --units converts only to rad")
            values = np.radians(values) if self._units == "degrees" else values / 100 * self._half_travel(name)
        if axis and self._units:
            _check_limits(values, axis, name, self._units)
        return values

    def _half_travel(self, name: str) -> float:
        """In radians, and negative for a motor whose percentages LeRobot has reversed."""
        motor = name.removesuffix(".pos")
        try:
            entry = MotorCalibration.model_validate(self._calibration.get(motor))
        except ValidationError:
            entry = None
        if not entry or not 0 < (counts := entry.range_max - entry.range_min) <= COUNTS_PER_TURN:
            raise InputError(
                f"{self._path} needs a 'drive_mode' of 0 or 1 and a 'range_min' below 'range_max', from 0 to "
                f"{COUNTS_PER_TURN}, for {motor}: give the file that lerobot-calibrate wrote for the follower"
            )
        return (-1 if entry.drive_mode else 1) * np.pi * counts / COUNTS_PER_TURN


def _check_limits(values: Array, axis: Axis, name: str, units: Units) -> None:
    """The units are the user's to state, but values that the joint cannot have show a wrong statement."""
    margin = max(axis.high - axis.low, 2 * np.pi if axis.unit == "rad" else 0)
    if ((values < axis.low - margin) | (values > axis.high + margin)).mean() > MAX_OUTSIDE:
        raise InputError(
            f"with --units {units}, {name} goes from {np.nanmin(values):.3g} to {np.nanmax(values):.3g} {axis.unit}, "
            f"far outside its limits of {axis.low:g} to {axis.high:g}: check --units"
        )

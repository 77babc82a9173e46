"""LeRobot's motor values in the robot file's order and units.

A motor's calibration gives the encoder counts at the two ends of its travel. LeRobot measures degrees from the middle
of that travel, or else spreads -100 to 100 over it. Either way it spreads 0 to 100 over a gripper's.
"""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from configwm_core.arrays import Array
from configwm_core.data.sources.columns import Columns, named_kind, named_units
from configwm_core.data.sources.take import Units
from configwm_core.errors import InputError
from configwm_core.robot.channels import Axis
from configwm_core.robot.description import Robot
from configwm_core.settings import read_yaml

COUNTS_PER_TURN = 4095  # as LeRobot reckons for the 12-bit encoders of the SO-100 and SO-101
MAX_PERCENT = 101  # with room for rounding
ANGULAR = ("rad", "rad/s")
STATE_UNITS = (
    "say what the data's positions are: --units degrees if it was recorded with use_degrees, --units percent "
    "--calibration FILE for -100 to 100, or --units radians if all are in the robot file's units already"
)


class MotorCalibration(BaseModel):
    """One entry of LeRobot's calibration file. Its other keys do not matter here."""

    drive_mode: bool  # the percentages are reversed
    range_min: float
    range_max: float


class Motors:
    def __init__(self, robot: Robot, units: Units | None, calibration: Path | None) -> None:
        """`calibration` is the follower's file, which `percent` needs."""
        if robot.arm and not robot.arm.urdf:
            raise InputError(
                "LeRobot data holds no URDF and no poses: give the robot file's 'arm' a 'urdf' file and a 'tool_frame'"
            )
        if units in ("degrees", "percent") and not (robot.arm or any(axis.unit in ANGULAR for axis in robot.axes)):
            raise InputError("--units converts to radians: give the robot file's positions the 'unit' rad")
        self.robot, self._units, self._path = robot, units, calibration
        self._kinematics = robot.arm.kinematics() if robot.arm else None
        self._calibration = read_yaml(calibration) if calibration else {}

    def joints(self, state: Columns | None) -> Array | None:
        """(N, J). Only an arm cannot do without them."""
        state = state or Columns("observation.state", [], np.zeros(0))
        converted = []
        for joint in self.robot.joints:
            axis = next((axis for axis in self.robot.axes if axis.joint == joint and axis.is_held), None)
            column = state.find(joint, axis.name if axis else None)
            is_position = column is not None and named_kind(state.names[column]) not in ("velocity", "torque")
            if column is not None and is_position and (axis or self._units or self.robot.arm):
                converted.append(self.convert(state, column, axis, joint))
            elif self.robot.arm:
                raise state.lacks(joint)
            else:
                return None
        return np.column_stack(converted) if converted else None

    def convert(self, columns: Columns, column: int, axis: Axis | None, joint: str = "") -> Array:
        """(N,): one column in the unit of its `axis`, or else of its `joint`. A name may state the column's own."""
        values = columns.values[:, column]
        name = columns.names[column] if columns.names else f"column {column}"
        units = named_units(name) or self._units
        is_grip = bool(axis and axis.is_held and (axis.kind == "grip" or named_kind(name) == "grip"))
        unit = axis.unit if axis else self._kinematics.unit(joint) if self._kinematics else "rad"
        if not units and (unit == "rad" or (self.robot.arm and (not axis or axis.is_held))):
            raise InputError(STATE_UNITS)
        if units not in ("degrees", "percent"):
            return values
        if axis and not axis.is_held and unit != "rad/s":
            return values
        is_percentage = units == "percent" or (is_grip and not named_units(name))
        if is_percentage and unit != "rad/s" and (np.abs(values) > MAX_PERCENT).any():
            raise InputError(f"{name} reaches {np.nanmax(np.abs(values)):.4g}, so it is no percentage: check --units")
        if axis and is_grip and is_percentage:
            return axis.low + values / 100 * (axis.high - axis.low)
        if unit not in ANGULAR:
            if self._units in ("degrees", "percent"):
                raise InputError(f"{name} is in {unit} in the robot file, and --units converts only to rad")
            return values
        return np.radians(values) if units == "degrees" else values / 100 * self._half_travel(name)

    def _half_travel(self, name: str) -> float:
        """In radians, and negative for a motor whose percentages LeRobot has reversed."""
        motor = name.removesuffix(".pos").removeprefix("main_")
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

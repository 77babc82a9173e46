"""Which arms the limits on the hand can cover. Any other is refused when its robot file is read."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from configwm_core.errors import InputError
from configwm_core.robot.arm import Arm
from configwm_core.robot.channels import Command

if TYPE_CHECKING:
    from configwm_core.robot.kinematics import Kinematics

TWIST_UNITS = {"linear": "m/s", "angular": "rad/s"}


def check_channels(arm: Arm, commands: Sequence[Command]) -> None:
    """An arm moves by joint positions or by one twist, in SI units."""
    moving = [axis for command in commands for axis in command.channels if axis.kind != "grip"]
    twists = [command for command in commands if command.type.startswith("Twist")]
    for axis in moving:
        if axis.kind != "position" and not axis.field:
            raise InputError(
                f"the guard cannot limit the hand of an 'arm' through the {axis.kind} of {axis.name}: "
                "use joint positions or a twist"
            )
        units = [TWIST_UNITS[axis.field.partition(".")[0]]] if axis.field else ["rad", "m"]
        if axis.unit not in units:
            raise InputError(f"an 'arm' needs {axis.name} in {' or '.join(units)}, and its 'unit' is {axis.unit}")
    joints = [axis.joint for axis in moving if axis.kind == "position"]
    if len(twists) + bool(joints) != 1:
        raise InputError("an 'arm' moves either by joint positions or by one twist")
    if len(set(joints)) < len(joints):
        raise InputError("each position of an 'arm' needs a 'joint' of its own")
    if joints and arm.uses_pose:
        raise InputError("a 'pose_topic' does not tell where joint positions put the hand: give 'tool_frame' instead")


def check_urdf(kinematics: "Kinematics", commands: Sequence[Command]) -> None:
    """The channels must mean what the URDF means."""
    axes = [axis for command in commands for axis in command.channels]
    chain = ", ".join(kinematics.joints)
    for axis in axes:
        unit = kinematics.unit(axis.joint or "")
        if axis.kind == "position" and not unit:
            raise InputError(f"the URDF has no moving joint '{axis.joint}': those that move the hand are {chain}")
        if axis.kind == "position" and axis.unit != unit:
            raise InputError(f"the URDF has {axis.joint} in {unit}, and the 'unit' of {axis.name} is {axis.unit}")
        if axis.kind == "grip" and axis.joint in kinematics.joints:
            raise InputError(f"the 'tool_frame' moves with {axis.joint}: choose a link that the grip does not move")
    positions = {axis.joint for axis in axes if axis.kind == "position"}
    if positions and positions.isdisjoint(kinematics.joints):
        raise InputError(f"no channel moves the 'tool_frame': the joints that do are {chain}")
    for command in commands:
        if command.type == "TwistStamped" and not kinematics.has_root_axes(command.frame_id):
            raise InputError(
                f"the 'frame_id' of {command.topic} must be the URDF's root, or a fixed link with the same axes, "
                f"and it is '{command.frame_id}'"
            )

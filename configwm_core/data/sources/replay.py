"""A bag's commands as actions. N counts the frames, J the robot's joints and A the channels of its action."""

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.recording import absolute
from configwm_core.data.sources.bag import Bag, parse
from configwm_core.errors import InputError
from configwm_core.robot.commands import MESSAGE_TYPES, CommandLog, read_command
from configwm_core.robot.description import Command, Robot

STILL_JOINT, STILL_POSE = 0.02, 0.005  # radians, and metres or a quaternion's components


def replay(bag: Bag, robot: Robot, times: Array, joints: Array | None, poses: Array | None) -> Array:
    """The mean action from each frame to the next, (N - 1, A), and nan where it is not known.

    Args:
        bag: holds messages for each command but a gripper's action.
        robot: says what the messages mean.
        times: (N,) of the frames.
        joints: (N, J) at each frame, if they were measured.
        poses: (N, 7) likewise.
    """
    actions, start = _logged(bag, robot, times), 0
    for command in robot.commands:
        columns = slice(start, start := start + len(command.channels))
        early = times[:-1] < _known_from(bag, command, times) - 0.1 * robot.step_s
        if early.any():
            actions[early, columns] = _before_first(robot, command, joints, poses, early)[early]
    return actions


def _logged(bag: Bag, robot: Robot, times: Array) -> Array:
    """The commands as the planner would log them."""
    events = []
    for index, command in enumerate(robot.commands):
        for message in bag.commands.get(topic := absolute(command.obeyed), ()):
            if message.type != MESSAGE_TYPES[command.type]:
                kind = message.type.rpartition("/")[2]
                raise InputError(f"{topic} in {bag.path} carries {kind}, but the robot has {command.type}")
            events.append((message.received, index, read_command(command, parse(message))))
    events.sort(key=lambda event: event[0])
    events.reverse()  # taken from the end; of two that share a time, the later message must win
    log, actions = CommandLog(robot), np.full((len(times) - 1, robot.action.size), np.nan)
    for frame in np.argsort(times[1:]):
        while events and events[-1][0] < times[frame + 1]:
            at, index, values = events.pop()
            log.add(index, values, at)
        actions[frame] = log.mean(times[frame], times[frame + 1])
    return actions


def _known_from(bag: Bag, command: Command, times: Array) -> float:
    """Before the first message, the robot may have been obeying one that was sent before the recording began."""
    messages = bag.commands.get(absolute(command.obeyed))
    first = messages[0].received if messages else np.inf
    if command.driver_timeout_s and not any(axis.is_held for axis in command.channels):
        return min(first, times[0] + command.driver_timeout_s)
    return first


def _before_first(robot: Robot, command: Command, joints: Array | None, poses: Array | None, early: Array) -> Array:
    """What stands in for `command` in the `early` steps: (N - 1, its channels), and nan where nothing can.

    A gripper's action was told to go where it went. An arm that holds still was told to stay where it is.
    """
    names = robot.joints
    values = np.full((len(early), len(command.channels)), np.nan)
    for column, axis in enumerate(command.channels):
        if axis.kind == "velocity":
            values[:, column] = 0
        elif axis.is_held and axis.joint and joints is not None:
            values[:, column] = np.clip(joints[1:, names.index(axis.joint)], axis.low, axis.high)
    if not command.is_action:
        values[~_holds_still(robot, command, joints, poses, early)] = np.nan
    return values


def _holds_still(robot: Robot, command: Command, joints: Array | None, poses: Array | None, early: Array) -> Array:
    """(N - 1,): the steps in which what `command` moves is where it was last seen before its first message."""
    own = {axis.joint for axis in command.channels if axis.joint}
    grips = {axis.joint for axis in robot.axes if axis.kind == "grip"}
    watched = [index for index, name in enumerate(robot.joints) if (name in own if own else name not in grips)]
    if robot.arm and watched and joints is not None:
        state = joints[:, watched] / STILL_JOINT
    elif poses is not None:
        state = np.c_[poses[:, :3], np.abs(poses[:, 3:])] / STILL_POSE
    else:
        return np.zeros_like(early)
    if not len(seen := state[:-1][early & np.isfinite(state[:-1]).all(1)]):
        return np.zeros_like(early)
    return (np.abs(state[:-1] - seen[-1]) < 1).all(1)

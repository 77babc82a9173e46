"""A bag's commands as actions. N counts the frames, J the robot's joints and A the channels of its action."""

from collections import Counter
from collections.abc import Iterator
from heapq import merge

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.recording import absolute
from configwm_core.data.sources.bag import Bag, parse
from configwm_core.data.sources.take import Damaged
from configwm_core.data.sources.trajectories import Trajectory
from configwm_core.errors import InputError
from configwm_core.robot.commands import MESSAGE_TYPES, CommandLog, read_command
from configwm_core.robot.description import Command, Robot

STILL_JOINT, STILL_POSE = 0.02, 0.005  # radians, and metres or a quaternion's components

Order = tuple[float, Array | Trajectory | None]  # when a message came, and what it says, if that can be told


class Replay:
    """The commands of `robot` in a bag that has messages for each of them, except perhaps a gripper's action."""

    def __init__(self, bag: Bag, robot: Robot) -> None:
        self.rejected: Counter[str] = Counter()  # the messages that give no action, by reason
        self._bag, self._robot = bag, robot
        self._orders = [self._read(command) for command in robot.commands]

    @property
    def spans(self) -> Array:
        """(M, 2): from when until when each of the other messages was in force."""
        spans = []
        for command, orders in zip(self._robot.commands, self._orders, strict=True):
            lapse_s = _lapse_s(command) or np.inf
            spans += [(at, min(end, at + lapse_s)) for (at, order), end in _until_next(orders) if order is not None]
        return np.array(spans).reshape(-1, 2)

    def actions(self, times: Array, joints: Array | None, poses: Array | None) -> Array:
        """The mean action from each frame to the next, (N - 1, A), and nan where it is not known.

        Args:
            times: (N,) of the frames.
            joints: (N, J) at each frame, if they were measured.
            poses: (N, 7) likewise.
        """
        robot, times = self._robot, np.maximum.accumulate(times)
        actions = self._logged(times, joints)
        for command, orders, columns in zip(robot.commands, self._orders, robot.columns, strict=True):
            early = times[:-1] < _known_from(command, orders, times) - 0.1 * robot.step_s
            if early.any():
                actions[early, columns] = _before_first(robot, command, joints, poses, early)[early]
        return actions

    def _read(self, command: Command) -> list[Order]:
        orders: list[Order] = []
        path, topic = self._bag.path, absolute(command.obeyed)
        for message in self._bag.commands.get(topic, ()):
            if message.type != MESSAGE_TYPES[command.type]:
                kind = message.type.rpartition("/")[2]
                raise InputError(f"{topic} in {path} carries {kind}, but the robot has {command.type}")
            try:
                content = parse(message)
                if command.type != "JointTrajectory":
                    orders.append((message.received, read_command(command, content)))
                elif content.points:
                    names = [str(axis.joint) for axis in command.channels]
                    orders.append(
                        (message.received, Trajectory.read(content, names, message.received, message.shift_s))
                    )
                else:
                    self.rejected["they are empty trajectories, which the controller ignores"] += 1
            except InputError:
                self.rejected[f"they lack one finite value for each channel of {topic}"] += 1
                orders.append((message.received, None))
        if not command.is_action and all(order is None for _, order in orders):
            wanted = ", ".join(axis.joint or axis.name for axis in command.channels)
            raise Damaged(path, f"every message on {topic} is empty, or lacks one finite value for each of {wanted}")
        return sorted(orders, key=lambda order: order[0])

    def _logged(self, times: Array, joints: Array | None) -> Array:
        """The commands as the planner would log them. Of two that share a time, the later message wins."""
        streams = [self._values(index, times, joints) for index in range(len(self._orders))]
        events = merge(*streams, key=lambda event: event[0])
        log, actions = CommandLog(self._robot), np.full((len(times) - 1, self._robot.action.size), np.nan)
        event = next(events, None)
        for frame in range(len(actions)):
            while event and event[0] < times[frame + 1]:
                at, index, values = event
                log.add(index, values, at)
                event = next(events, None)
            actions[frame] = log.mean(times[frame], times[frame + 1])
        return actions

    def _values(self, index: int, times: Array, joints: Array | None) -> Iterator[tuple[float, int, Array]]:
        """When one command's values change, and to what. A trajectory takes over from where the last one has got to."""
        command, last = self._robot.commands[index], None
        for (at, order), end in _until_next(self._orders[index]):
            if isinstance(order, Trajectory):
                state = last.state(at) if last else None
                if state is None or not np.isfinite(state).all():
                    state = self._at_rest(command, at, times, joints)
                last = order.starting_from(state, at)
                yield from ((time, index, values) for time, values in last.samples(at, min(end, times[-1])))
            else:
                last = None
                yield at, index, np.full(len(command.channels), np.nan) if order is None else order

    def _at_rest(self, command: Command, time: float, times: Array, joints: Array | None) -> Array:
        """(3, its channels): the measured positions with no velocity or acceleration, or nan if none are measured."""
        state = np.zeros((3, len(command.channels)))
        columns = [self._robot.joints.index(str(axis.joint)) for axis in command.channels]
        state[0] = np.nan if joints is None else [np.interp(time, times, joints[:, column]) for column in columns]
        return state


def _until_next(orders: list[Order]) -> Iterator[tuple[Order, float]]:
    return zip(orders, [*(at for at, _ in orders[1:]), np.inf], strict=False)


def _lapse_s(command: Command) -> float | None:
    """How long a message holds, if not for ever."""
    return None if any(axis.is_held for axis in command.channels) else command.driver_timeout_s


def _known_from(command: Command, orders: list[Order], times: Array) -> float:
    """Before the first message, the robot may have been obeying one that was sent before the recording began."""
    first = orders[0][0] if orders else np.inf
    return float(min(first, times[0] + (_lapse_s(command) or np.inf)))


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

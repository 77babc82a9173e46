"""What an arm's own measurements show: when it moved, and whether it followed its commands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.dataset import Motion
from configwm_core.errors import InputError
from configwm_core.robot.channels import Axis
from configwm_core.robot.description import Robot

LINEAR = ("linear.x", "linear.y", "linear.z")
MAX_LAG_S = 0.6  # from a command to the motion that it causes
MIN_SPREAD = 0.02  # of a channel's range: a command that varies less says nothing about its joint
MIN_CORRELATION = {"position": 0.9, "grip": 0.5, "velocity": 0.5}  # a grip stops at what it holds
MAX_ERROR = {"rad": 0.15, "m": 0.03}  # of a position, typically; a hobby servo under load is off by 0.04 rad


@dataclass(frozen=True)
class Following:
    """How one channel's measurement agrees with its command, at the lag at which it does so best."""

    correlation: float
    error: float  # the median distance between the two, in the channel's unit


def hand_path(robot: Robot, motion: Motion) -> Array:
    """(T + 1, 3): where the tool frame was, in metres."""
    assert robot.arm
    if motion.poses is not None:
        return motion.poses[:, :3]
    if motion.joints is None or robot.arm.uses_pose:
        raise InputError("it has no joint states or poses")
    kinematics, names = robot.arm.kinematics(), robot.joints
    chain = motion.joints[:, [names.index(name) for name in kinematics.joints]]
    return np.array([kinematics.pose(angles)[:3, 3] for angles in chain])


def responses(robot: Robot, motion: Motion, path: Array) -> Array:
    """(T, A): what each channel asks for, as it was measured after each step; nan where nothing measures it."""
    measured, names = np.full(motion.actions.shape, np.nan), robot.joints
    for column, axis in enumerate(robot.axes):
        if axis.is_held and axis.joint and motion.joints is not None:
            measured[:, column] = motion.joints[1:, names.index(axis.joint)]
        elif axis.field in LINEAR:
            measured[:, column] = np.diff(path[:, LINEAR.index(axis.field)]) / robot.step_s
    return measured


def following(robot: Robot, actions: Sequence[Array], measured: Sequence[Array]) -> dict[str, Following]:
    """For each channel that is measured and in use. Both lists have a (T, A) array an episode."""
    fits: dict[str, list[Following]] = {}
    for lag in range(min(round(MAX_LAG_S / robot.step_s) + 1, max(map(len, actions)))):
        asked = np.concatenate([episode[: -lag or None] for episode in actions])
        done = np.concatenate([episode[lag:] for episode in measured])
        for axis, command, response in zip(robot.axes, asked.T, done.T, strict=True):
            if np.isfinite(response).all() and command.std() > MIN_SPREAD * (axis.high - axis.low):
                correlation = np.corrcoef(command, response)[0, 1] if response.std() > 1e-6 else 0
                fit = Following(float(correlation), float(np.median(np.abs(command - response))))
                fits.setdefault(axis.name, []).append(fit)
    return {name: max(by_lag, key=lambda fit: abs(fit.correlation)) for name, by_lag in fits.items()}


def following_problem(axis: Axis, fit: Following) -> str:
    """What is wrong with this channel and how to mend it, or nothing."""
    subject = axis.joint or f"the hand's {axis.name}"
    if fit.correlation < -MIN_CORRELATION[axis.kind]:
        return f"{subject} moves against its command: check its sign in the driver, and a twist's 'frame_id'"
    if fit.correlation < MIN_CORRELATION[axis.kind]:
        return (
            f"{subject} does not follow its command: check that the channels are in the controller's order, that the "
            "commands are those that the arm obeyed, and that the joint states are its own"
        )
    if axis.kind == "position" and fit.error > MAX_ERROR[axis.unit]:
        return (
            f"{subject} is typically {fit.error:.2g} {axis.unit} from its command: check that both have the same "
            "zero and unit, and that nothing holds the joint back"
        )
    return ""

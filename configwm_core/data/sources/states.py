"""A bag's joint states and poses, at the times of its frames. N counts the frames and J the robot's joints."""

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.recording import absolute, needed_joints
from configwm_core.data.signals import conflict, find_spikes, interpolate_joint, interpolate_poses
from configwm_core.data.sources.bag import Bag, Series
from configwm_core.errors import InputError
from configwm_core.robot.description import Robot

MAX_GAP_S = 0.25  # between two samples; at least two steps
MAX_LATENCY_S = 0.1  # of the quickest message
MAX_AGE_S = 0.5  # a stamp that is older on arrival is of another clock


def joints_in(bag: Bag, robot: Robot) -> set[str]:
    return {name for topic, names in bag.joint_states if topic == absolute(robot.joint_states) for name in names}


def measured_state(bag: Bag, robot: Robot, times: Array) -> tuple[Array | None, Array | None]:
    """The joints and the poses. A robot that can do without joint states gets them only if they are sound."""
    pose_topic = robot.arm.pose_topic if robot.arm else None
    poses = poses_at(bag.poses[absolute(pose_topic)], robot, times) if pose_topic else None
    try:
        return joints_at(bag, robot, times) if robot.joints else None, poses
    except InputError:
        if needed_joints(robot):
            raise
        return None, poses


def joints_at(bag: Bag, robot: Robot, times: Array) -> Array:
    """(N, J), and nan where a joint was not measured. Each joint may come in messages of its own."""
    samples: dict[str, list[Array]] = {name: [] for name in robot.joints}
    for (topic, names), series in bag.joint_states.items():
        if topic == absolute(robot.joint_states):
            measured_at = _times(series)
            for name, positions in zip(names, series.rows().T, strict=True):
                if name in samples and (finite := np.isfinite(positions)).any():
                    samples[name].append(np.c_[measured_at, positions][finite])
    joints = np.full((len(times), len(samples)), np.nan)
    for column, (name, parts) in enumerate(samples.items()):
        if parts:
            merged = np.concatenate(parts)
            measured_at, positions = merged[np.argsort(merged[:, 0], kind="stable")].T
            if problem := conflict(name, measured_at, positions):
                raise InputError(f"in {bag.path}, {problem}, and record again")
            spikes = find_spikes(measured_at, positions)
            measured_at, positions = np.delete(measured_at, spikes), np.delete(positions, spikes)
            joints[:, column] = interpolate_joint(measured_at, positions, times, _max_gap_s(robot))
    return joints


def poses_at(series: Series, robot: Robot, times: Array) -> Array:
    """(N, 7), and nan where the pose was not measured."""
    measured_at, poses = _times(series), series.rows()
    order = np.argsort(measured_at, kind="stable")
    is_pose = np.isfinite(poses).all(1) & (np.linalg.norm(poses[:, 3:], axis=1) > 0.5)
    if not (kept := order[is_pose[order]]).size:
        return np.full((len(times), 7), np.nan)
    return interpolate_poses(measured_at[kept], poses[kept], times, _max_gap_s(robot))


def _times(series: Series) -> Array:
    """Stamps, or where most are of another clock, arrivals. No state is slow to come, so a lasting age is an offset."""
    received, stamps = np.array(series.received), np.array(series.stamps_ns) * 1e-9
    sane = (stamps > 0) & (received - stamps > -0.01) & (received - stamps < MAX_AGE_S)
    if sane.mean() <= 0.5:
        return received
    least_age_s = (received - stamps)[sane].min()
    return np.where(sane, stamps + (least_age_s if least_age_s > MAX_LATENCY_S else 0), received)


def _max_gap_s(robot: Robot) -> float:
    return max(MAX_GAP_S, 2 * robot.step_s)

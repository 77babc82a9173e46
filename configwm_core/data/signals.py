"""Joint positions and poses as they were measured, and their values at other times."""

import numpy as np

from configwm_core.arrays import Array

EDGE_S = 0.02  # how long before the first sample and after the last a value still holds
MIN_SPIKE = 0.05  # radians or metres
MAX_JOINT_SPEED = 10.0  # radians a second
MIN_VARIATION = 1e-4  # as a share of a signal's size; less is rounding
CONFLICT_SPIKES, CONFLICT_S = 5, 10.0  # so many spikes within that time are a second publisher's


def interpolate_joint(times: Array, positions: Array, at: Array, max_gap_s: float) -> Array:
    """One joint's position at each of the times `at`: (N,), and nan where its samples are over `max_gap_s` apart."""
    before, after, share = _neighbours(times, at, max_gap_s)
    return positions[before] + share * _unwrapped(positions[after] - positions[before])


def interpolate_poses(times: Array, poses: Array, at: Array, max_gap_s: float) -> Array:
    """Likewise for poses: (N, 7), each a position and a unit quaternion."""
    before, after, share = _neighbours(times, at, max_gap_s)
    start, end = poses[before], poses[after]
    opposite = (start[:, 3:] * end[:, 3:]).sum(1) < 0  # a quaternion and its negative are one rotation
    end[opposite, 3:] *= -1
    blend = start + share[:, None] * (end - start)
    blend[:, 3:] /= np.linalg.norm(blend[:, 3:], axis=1, keepdims=True)
    return blend


def find_spikes(times: Array, positions: Array) -> Array:
    """The indices of samples that lie far from both neighbours, where no joint could have gone and come back."""
    changes, intervals = _unwrapped(np.diff(positions)), np.diff(times)
    out, back = changes[:-1], changes[1:]
    height = np.minimum(np.abs(out), np.abs(back))
    reachable = MIN_SPIKE + MAX_JOINT_SPEED * np.minimum(intervals[:-1], intervals[1:])
    return np.flatnonzero((out * back < 0) & (height > reachable)) + 1


def conflict(joint: str, times: Array, positions: Array) -> str:
    """What shows that two publishers give this joint different positions, if anything does."""
    spikes = find_spikes(times, positions)
    spans = times[spikes[CONFLICT_SPIKES - 1 :]] - times[spikes[: 1 - CONFLICT_SPIKES]]
    if not (spans < CONFLICT_S).any():
        return ""
    return (
        f"{joint} keeps jumping between two positions, such as {positions[spikes[0] - 1]:.3g} and "
        f"{positions[spikes[0]]:.3g}, so two nodes publish it: stop the one that does not measure it, "
        "which is often joint_state_publisher"
    )


def correlation(first: Array, second: Array) -> float:
    """Pearson's, over the pairs that are finite, and 0 if either does not vary."""
    pairs = np.array([first, second], float)
    pairs = pairs[:, np.isfinite(pairs).all(0)]
    if not pairs.size or (np.ptp(pairs, axis=1) <= MIN_VARIATION * np.abs(pairs).max(1)).any():
        return 0.0
    return float(np.corrcoef(pairs)[0, 1])


def _neighbours(times: Array, at: Array, max_gap_s: float) -> tuple[Array, Array, Array]:
    """The samples before and after each time, and how far it is from one to the other: 0 to 1, or nan in a gap."""
    following = np.searchsorted(times, at)
    before, after = np.maximum(following - 1, 0), np.minimum(following, len(times) - 1)
    interval = times[after] - times[before]
    share = np.clip((at - times[before]) / np.maximum(interval, 1e-9), 0, 1)
    is_bridged = (before < after) & (interval <= max_gap_s)
    is_near = np.minimum(np.abs(at - times[before]), np.abs(times[after] - at)) <= EDGE_S
    return before, after, np.where(is_bridged, share, np.where(is_near, share.round(), np.nan))


def _unwrapped(changes: Array) -> Array:
    """A change of nearly a whole turn is a continuous joint passing from pi to -pi."""
    is_wrap = np.abs(np.abs(changes) - 2 * np.pi) < 0.5
    return changes - is_wrap * np.sign(changes) * 2 * np.pi

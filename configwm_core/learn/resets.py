"""The moments in which somebody other than the robot moves an object, found from an episode's masks alone.

An object gains speed only from something that touches it and moves. Left alone a ball rolls on, but never faster.
Lengths are in sides of the object, which is the root of its usual area.
"""

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.dataset import Labels
from configwm_core.data.trails import Trails

SHOWN = 0.6  # of an object's usual area: with less in view, its centre says little
REACH = 0.25  # within which two masks touch
KICK = 2.5  # times the speed of what hit it, at which an object may leave
ROLLS = 0.25  # the share of pushes after which an object must go on by itself, to count as one that rolls
JITTER = 0.04  # of a resting object's centre, in a step
MOVED = 0.5  # the least travel that nothing accounts for
SAME_PLACE = 0.6  # the overlap of two masks, as a share of the smaller
PAUSE_S, MARGIN_S = 0.5, 1.0  # within one reset, or the length of a fall; and for the hand to come and go

Journey = tuple[int, int]  # its first and last frame


def find_resets(labels: Labels, step_s: float) -> Array:
    """(T + 1,) bool: the frames to leave out of the dynamics. Without a mask of the robot there are none."""
    is_reset = np.zeros(len(labels.masks), bool)
    if not labels.robot_parts:
        return is_reset
    robot, objects = np.split(labels.masks, [labels.robot_parts], 1)
    objects = objects.reshape(len(objects), len(labels.objects), labels.parts_per_object, *objects.shape[2:]).max(2)
    things, margin = _Things(np.concatenate([robot, objects], 1), labels.robot_parts), round(MARGIN_S / step_s)
    for index in range(labels.robot_parts, labels.robot_parts + len(labels.objects)):
        for first, last in things.unexplained(index, round(PAUSE_S / step_s)):
            is_reset[max(0, first - margin) : last + margin + 1] = True
    return is_reset


def undisturbed(is_reset: Array, min_steps: int) -> list[range]:
    """The stretches of frames between resets that have at least that many steps."""
    edges = np.flatnonzero(np.diff(np.r_[True, is_reset, True])).reshape(-1, 2)
    return [range(start, stop) for start, stop in edges if stop - start > min_steps]


class _Things:
    """The robot's parts and then the objects, from their masks (T + 1, P, height, width)."""

    def __init__(self, masks: Array, robot_parts: int) -> None:
        trails, (height, width) = Trails.of(masks), masks.shape[2:]
        self._masks, self._areas = masks, trails.areas * height * width
        self._places = trails.centres @ [width - 1, 1j * (height - 1)]  # complex, in pixels
        self._velocities = np.nan_to_num(np.diff(self._places, axis=0))
        self._is_robot_seen = self._areas[:, :robot_parts].any(1)

    def unexplained(self, index: int, pause: int) -> list[Journey]:
        """The journeys of an object that neither a push nor its own rolling explains."""
        areas = self._areas[:, index]
        if not areas.any():
            return []
        usual = np.median(areas[areas > 0])
        seen, side = np.flatnonzero(areas > SHOWN * usual), np.sqrt(usual)
        steps, distances = np.diff(seen), np.abs(np.diff(self._places[seen, index]))
        pushes = np.zeros(len(steps))
        for link in np.flatnonzero(distances > JITTER * side):
            pushes[link] = self._push(index, seen[link], seen[link + 1], side)

        def beyond(speeds: Array) -> list[Journey]:
            journeys = _journeys(seen, (distances - steps * speeds) / side - JITTER, pause)
            moves = [journey for journey in journeys if self._overlap(index, *journey) < SAME_PLACE]
            return [journey for journey in moves if not self._falls(index, *journey, side, pause)]

        unpushed, unexplained = beyond(pushes), beyond(np.maximum(pushes, _coasting(distances / steps, pushes)))
        push_count = np.count_nonzero(np.diff(pushes > 0, prepend=False)) / 2
        rolls = len(unpushed) - len(unexplained) >= ROLLS * push_count
        return unexplained if rolls else unpushed

    def _push(self, index: int, before: int, after: int, side: float) -> float:
        """The speed that other things may have given an object between two sightings of it."""
        is_step = after == before + 1
        if is_step and not self._is_robot_seen[[before, after]].all():
            return np.inf
        heading = np.angle(self._places[after, index] - self._places[before, index])
        speeds = (self._velocities[max(0, before - 1) : after] * np.exp(-1j * heading)).real
        speeds = speeds.max(0) if is_step else speeds.mean(0)
        leaving = self._touching(index, before, [before, before + 1], side)
        arriving = self._touching(index, after, [after - 1, after], side)
        # Whatever takes an object along out of sight is at both ends of its way.
        return float(KICK * speeds[leaving | arriving if is_step else leaving & arriving].max(initial=0))

    def _touching(self, index: int, frame: int, moments: list[int], side: float) -> Array:
        """(P,) the other things that are, at one of those moments, where an object is in `frame`."""
        kernel = np.ones((2 * round(REACH * side + 1) + 1,) * 2, np.uint8)
        near = cv2.dilate(self._masks[frame, index], kernel) > 127
        return (self._masks[moments][:, :, near] > 127).any((0, 2)) & (np.arange(self._masks.shape[1]) != index)

    def _falls(self, index: int, first: int, last: int, side: float, pause: int) -> bool:
        """Whether it drops down the picture, briefly, from something that held it."""
        way = self._places[last, index] - self._places[first, index]
        is_let_go = self._touching(index, max(0, first - 1), [max(0, first - 1)], side).any()
        return bool(is_let_go and last - first <= pause and way.imag > abs(way.real))

    def _overlap(self, index: int, first: int, last: int) -> float:
        """A mask that is merely covered in part lies within the whole one."""
        both = self._masks[[first, last], index]
        return float(both.min(0).sum() / both.sum((1, 2)).min())


def _coasting(speeds: Array, pushes: Array) -> Array:
    """The speed at which an object may still be rolling in each step. It may be rolling as the episode starts."""
    coasting = np.full(len(speeds), np.inf)
    for step in range(1, len(speeds)):
        coasting[step] = min(speeds[step - 1], max(coasting[step - 1], pushes[step - 1]))
    return coasting


def _journeys(seen: Array, excess: Array, pause: int) -> list[Journey]:
    """Those that add up to a move, given the travel that nothing accounts for between each two frames of `seen`."""
    links = np.flatnonzero(excess > 0)
    runs = np.split(links, np.flatnonzero(seen[links[1:]] - seen[links[:-1] + 1] > pause) + 1)
    return [(seen[run[0]], seen[run[-1] + 1]) for run in runs if excess[run].sum() > MOVED]

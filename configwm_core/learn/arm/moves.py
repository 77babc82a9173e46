"""Cutting play into moves: the fingers close, one object goes from one resting place to another, and they open."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.signal import find_peaks

from configwm_core.arrays import Array
from configwm_core.learn.arm.play import Outlines, Play
from configwm_core.robot.hand import Tool

PROMINENCE, PLATEAU = 0.12, 0.06  # of the gripper's travel in the recording
MIN_HOLD_S = 0.4
SAME_PLACE = 0.2  # of an object's side
CARRIED = 0.8  # the same: a shorter way is no move


@dataclass(frozen=True)
class Rest:
    """An object stands in one place. It is in full view in the first and the last frame."""

    first: int
    last: int
    centre: Array  # (2,) in the picture


@dataclass(frozen=True)
class RecordedMove:
    object: int
    grasp: int  # the first frame with the fingers closed
    release: int  # and the last
    rests: dict[str, tuple[Rest, Rest]]  # before and after, in each camera that shows both


@dataclass(frozen=True)
class Moves:
    moves: list[RecordedMove]
    closing: int  # 1 if the gripper's joint rises as it closes, else -1
    holds: list[range]  # the frames with the fingers closed, on something or not
    rests: dict[str, list[list[Rest]]]  # by camera and object
    ambiguous: list[list[RecordedMove]]  # for each hold during which several objects changed places, those moves
    left_out: int = 0  # moves that the hand was not at


def find_moves(play: Play, tool: Tool, closings: Sequence[int] = (1, -1)) -> Moves:
    """By the fingers and the masks alone. Nothing says which way a gripper closes, so each of `closings` is tried."""
    return max((_find(play, tool, closing) for closing in closings), key=lambda found: len(found.moves))


def _find(play: Play, tool: Tool, closing: int) -> Moves:
    closure = closing * play.joints[:, tool.grip_joint]
    travel = np.ptp(np.quantile(closure, [0.01, 0.99]))
    moves, ambiguous, holds = [], [], []
    rests: dict[str, list[list[Rest]]] = {name: [[] for _ in play.objects] for name in play.outlines}
    for _, _, frames in play.episodes:
        spans = [span for span in _holds(closure, frames, travel) if len(span) * play.robot.step_s >= MIN_HOLD_S]
        is_free = np.ones(len(frames), bool)
        for span in spans:
            is_free[span.start - frames.start : span.stop - frames.start] = False
        carried: dict[tuple[range, int], dict[str, tuple[Rest, Rest]]] = {}
        for name, outlines in play.outlines.items():
            for index in range(len(play.objects)):
                own = _rests(outlines, index, np.array(frames)[is_free])
                rests[name][index] += own
                for before, after in pairwise(own):
                    between = [span for span in spans if before.last < span.start and span.stop <= after.first]
                    side = np.sqrt(outlines.areas[before.last, index])
                    if len(between) == 1 and np.linalg.norm(after.centre - before.centre) > CARRIED * side:
                        carried.setdefault((between[0], index), {})[name] = before, after
        for span in spans:
            indices = [index for held, index in carried if held == span]
            rivals = [RecordedMove(index, span.start, span.stop - 1, carried[span, index]) for index in indices]
            if len(rivals) == 1:
                moves += rivals
            elif rivals:
                ambiguous.append(rivals)
        holds += spans
    return Moves(moves, closing, holds, rests, ambiguous)


def _holds(closure: Array, frames: range, travel: float) -> list[range]:
    """The stretches in which the fingers are closed further than before and after."""
    own, spans = closure[frames], []
    for peak in find_peaks(own, prominence=max(PROMINENCE * travel, 1e-9))[0]:
        lower = np.flatnonzero(own < own[peak] - PLATEAU * travel)
        spans.append(range(frames.start + lower[lower < peak][-1] + 1, frames.start + lower[lower > peak][0]))
    return list(dict.fromkeys(spans))


def _rests(outlines: Outlines, index: int, frames: Array) -> list[Rest]:
    centres, areas = outlines.centres[:, index], outlines.areas[:, index]
    runs: list[list[int]] = []
    for frame in frames[outlines.at_rest[frames, index]]:
        if runs and np.linalg.norm(centres[frame] - centres[runs[-1][-1]]) < SAME_PLACE * np.sqrt(areas[frame]):
            runs[-1].append(frame)
        else:
            runs.append([frame])
    fullest = [np.array(run)[areas[run] >= np.median(areas[run])] for run in runs]
    return [Rest(run[0], run[-1], np.median(centres[best], 0)) for run, best in zip(runs, fullest, strict=True)]

"""Which of the apparent moves the arm made itself: its hand was where the object left, and where it arrived."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from configwm_core.arrays import Array
from configwm_core.learn.arm.calibration import Calibration, Calibrator
from configwm_core.learn.arm.moves import Moves, RecordedMove, find_moves
from configwm_core.learn.arm.play import Play
from configwm_core.learn.arm.report import LEAST_MOVES
from configwm_core.perception.pinhole import Pinhole
from configwm_core.robot.hand import Tool

REACH = 1.0  # sides of an object, between it and a hand that takes or leaves it
NEIGHBOURS, STANDS_OUT = 5, 4  # moves, and times their median miss


def find_robot_moves(play: Play, tool: Tool) -> Moves:
    """The moves, without those that somebody else had a hand in.

    A person who puts each object back makes as many moves with the fingers open as the arm does with them closed, so
    the fingers close in the direction for which the hand is at more of the objects.
    """
    options = [_checked(play, tool, find_moves(play, tool, [closing])) for closing in (1, -1)]
    return max(options, key=lambda option: (option[0], len(option[1].moves)))[1]


def _checked(play: Play, tool: Tool, found: Moves) -> tuple[int, Moves]:
    """How many moves have the hand at both ends, and the moves to learn from."""
    if any(sum(camera in move.rests for move in found.moves) < LEAST_MOVES for camera in play.outlines):
        return 0, found
    calibrator = Calibrator(play, tool, found.moves)
    calibration = calibrator.start()
    cameras = calibrator.pinholes(calibration)

    def misses_of(moves: list[RecordedMove]) -> Array:
        return np.array([_miss(play, tool, move, calibration, cameras) for move in moves])

    # A wrong joint or a camera that moved spoils move after move. Those stay, so that the fault is found and named.
    misses = misses_of(found.moves)
    is_own = misses < np.maximum(REACH, STANDS_OUT * median_filter(misses, NEIGHBOURS, mode="reflect"))
    own = [move for move, keep in zip(found.moves, is_own, strict=True) if keep]
    for rivals in found.ambiguous:
        if len(near := np.flatnonzero(misses_of(rivals) < REACH)) == 1:
            own.append(rivals[near[0]])
    own.sort(key=lambda move: move.grasp)
    return int(np.sum(misses < REACH)), replace(found, moves=own, ambiguous=[], left_out=int(np.sum(~is_own)))


def _miss(play: Play, tool: Tool, move: RecordedMove, calibration: Calibration, cameras: dict[str, Pinhole]) -> float:
    """How far beside the hand the object rests, at the worse end of its move, in the camera that agrees best.

    An object may fall from the hand, so any height between that and the table counts.
    """
    misses = np.zeros((len(move.rests), 2))
    for end, (frame, point) in enumerate([(move.grasp, calibration.waiting), (move.release, calibration.point)]):
        hand = (tool.pose(play.joints[frame], play.poses[frame], calibration.offsets) @ [*point, 1])[:3]
        for row, (name, rests) in enumerate(move.rests.items()):
            places = cameras[name].at_height(rests[end].centre, np.linspace(calibration.table, hand[2], 8))
            area = play.outlines[name].areas[rests[end].last, move.object] * cameras[name].metres(hand).prod()
            misses[row, end] = np.linalg.norm(places[:, :2] - hand[:2], axis=1).min() / np.sqrt(area)
    return float(misses.max(1).min())

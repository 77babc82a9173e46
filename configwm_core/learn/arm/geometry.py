"""The calibration in full: the objects' sizes with it, how far it can be trusted, and what went wrong if it cannot."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from configwm_core.arrays import Array
from configwm_core.learn.arm.calibration import CARRY, RELEASE, Calibration, Calibrator
from configwm_core.learn.arm.moves import Moves, RecordedMove
from configwm_core.learn.arm.play import Play
from configwm_core.perception.pinhole import Pinhole
from configwm_core.robot.hand import Tool

MAX_OFFSET = np.radians(7)
BETTER = 0.8  # of the cost: a change of one joint that fits so much better is the truth
MAX_SHIFT_M = 0.006  # of the misses, from the earlier moves to the later
LEAST_RUN = 6  # sightings on each side of such a shift


@dataclass(frozen=True)
class Geometry:
    calibration: Calibration
    cameras: dict[str, Pinhole]
    widths: Array  # (K,)
    heights: Array  # (K,)


def calibrate(play: Play, tool: Tool, found: Moves, moves: list[RecordedMove]) -> Geometry:
    calibrator = Calibrator(play, tool, moves)
    calibration = calibrator.start()
    widths, heights = _sizes(play, found, calibrator.pinholes(calibration), calibration.table)
    table = calibration.table - np.median(heights[calibrator.objects]) / 2
    calibration = replace(calibration, table=table, heights=heights)
    for _ in range(3):  # each time with better knowledge of what stood on what
        calibration = calibrator.refine(calibration, heights)
    return Geometry(calibration, calibrator.pinholes(calibration), widths, calibration.heights)


def error_m(play: Play, tool: Tool, moves: list[RecordedMove], geometry: Geometry) -> float:
    """The median distance between where the hand left an object and where the cameras then put it."""
    calibrator = Calibrator(play, tool, moves)
    misses = calibrator.misses(geometry.calibration)[calibrator.kinds == RELEASE]
    return float(np.median(np.linalg.norm(misses, axis=1)))


def diagnose(play: Play, tool: Tool, moves: list[RecordedMove], geometry: Geometry, is_poor: bool) -> str:
    """A wrong joint or a camera that moved, with its remedy. Only the joint is wrong in both halves of the play."""
    zero, moved = _wrong_zero(tool, geometry.calibration), _moved_camera(play, tool, moves, geometry)
    parts = [moves, moves[: len(moves) // 2], moves[len(moves) // 2 :]] if moved else [moves]
    joints = [_wrong_joint(play, tool, part, seek_zeros=is_poor or bool(zero)) for part in parts]
    if all(joints):
        return f"{joints[0]}: calibrate the arm to agree with the URDF, and record again"
    if moved:
        return f"{moved}: delete the episodes up to that one, and fix the camera firmly"
    return zero and f"{zero}, unless labels.png shows wrong masks: calibrate the arm, and record again"


def _wrong_joint(play: Play, tool: Tool, moves: list[RecordedMove], seek_zeros: bool) -> str:
    """A joint whose sign is not the URDF's, or whose zero is some quarter turns out, if the moves show one."""
    changes = [(-1, 0), *((1, turn) for turn in (90, -90, 180) if seek_zeros)]
    fault, least = "", BETTER * Calibrator(play, tool, moves).start().cost
    for (name, column), (sign, turn) in product(zip(tool.chain, tool.chain_joints, strict=True), changes):
        joints = play.joints.copy()
        joints[:, column] = sign * joints[:, column] + np.radians(turn)
        changed = Calibrator(replace(play, joints=joints), tool, moves).start()
        if changed.cost < least and not _wrong_zero(tool, changed):
            fault = f"{name} has its zero about {abs(turn)} degrees out" if turn else f"{name} has the wrong sign"
            least = changed.cost
    return fault


def _wrong_zero(tool: Tool, calibration: Calibration) -> str:
    """A joint that needs a larger offset than a calibrated arm has."""
    offsets = np.abs(calibration.offsets)
    if offsets.max(initial=0) < MAX_OFFSET:
        return ""
    return f"{tool.chain[offsets.argmax()]} has its zero about {np.degrees(offsets.max()):.0f} degrees out"


def _moved_camera(play: Play, tool: Tool, moves: list[RecordedMove], geometry: Geometry) -> str:
    """The camera and the time at which the misses shift, if they do."""
    calibrator = Calibrator(play, tool, moves)
    all_misses = calibrator.misses(geometry.calibration)
    for index, name in enumerate(play.outlines):
        own = (calibrator.cameras == index) & (calibrator.kinds != CARRY)
        misses, frames = all_misses[own], calibrator.frames[own]
        noise = np.median(np.linalg.norm(np.diff(misses, axis=0), axis=1))
        excess = {}
        for cut in range(LEAST_RUN, len(misses) - LEAST_RUN + 1):
            for run in (2 * LEAST_RUN, len(misses)):
                before, after = misses[max(0, cut - run) : cut], misses[cut : cut + run]
                shift = np.linalg.norm(np.median(before, 0) - np.median(after, 0))
                excess[shift - MAX_SHIFT_M - 2 * noise / np.sqrt(min(len(before), len(after)))] = frames[cut]
        if excess and max(excess) > 0:
            return f"the camera '{name}' moved at about {play.name_of(excess[max(excess)])}"
    return ""


def _sizes(play: Play, found: Moves, cameras: dict[str, Pinhole], level: float) -> tuple[Array, Array]:
    """Widths and heights (K,) of upright cylinders with the objects' outlines."""
    sizes = []
    for index in range(len(play.objects)):
        widths, heights = [], []
        for name, camera in cameras.items():
            outlines = play.outlines[name]
            for rest in found.rests[name][index]:
                fullest = rest.first + outlines.shown[rest.first : rest.last + 1, index].clip(0, 1).argmax()
                point = camera.at_height(rest.centre, level)
                extents = outlines.extents[fullest, index] * camera.metres(point)
                upright = np.abs(camera.projection[:2, 2] - rest.centre * camera.projection[2, 2]).argmax()
                sine = (camera.centre - point)[2] / np.linalg.norm(camera.centre - point)
                widths.append(extents[1 - upright])
                heights.append((extents[upright] - widths[-1] * sine) / max(np.sqrt(1 - sine**2), 0.3))
        width = max(np.quantile(widths, 0.2), 0.005) if widths else np.nan
        sizes.append((width, np.clip(np.median(heights), 0.3 * width, 5 * width) if widths else np.nan))
    return np.array(sizes)[:, 0], np.array(sizes)[:, 1]

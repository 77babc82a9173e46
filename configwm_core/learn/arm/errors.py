"""An arm model's errors on held-out frames and moves, to compare it with the one that it went on from."""

from collections.abc import Sequence

import numpy as np

from configwm_core.arrays import Array
from configwm_core.learn.arm.crops import Example
from configwm_core.learn.arm.moves import RecordedMove
from configwm_core.learn.arm.play import CLEAR, Play
from configwm_core.model.arm_fit import ArmFit
from configwm_core.model.world_model import WorldModel
from configwm_core.perception.detector import FOUND
from configwm_core.perception.pinhole import Pinhole
from configwm_core.robot.hand import Hand

LOST = 0.03  # of the picture: a larger miss, or a wrong presence, counts as this much
GUESS = 0.01  # of the picture: a place that only the old encoder gave is known no better
DROPPED_MM = 15  # a larger miss counts as this much


def encoder_errors(model: WorldModel, examples: Sequence[Example], rows: Sequence[int]) -> Array:
    """In pixels, for each of these objects wherever it is in full view or known to be hidden."""
    side, errors = model.manifest.image_size, []
    for example in examples:
        places, _, presences, _ = model.graphs["encoder"](image=example.pixels)
        for row in rows:
            if example.is_exact[row] and example.shown[row] > CLEAR:
                miss = np.linalg.norm((places[row] + 1) / 2 - example.centres[row] / side)
                miss -= 0 if example.is_labelled[row] else GUESS
                errors.append(np.clip(miss, 0, LOST) if presences[row] > FOUND else LOST)
            elif example.is_labelled[row] and not example.shown[row]:
                errors.append(LOST * (presences[row] > FOUND))
    return side * np.array(errors)


def release_errors(fit: ArmFit, play: Play, moves: Sequence[RecordedMove]) -> Array:
    """In millimetres, between where the hand left each object and where each camera then puts it."""
    hand, errors = Hand(play.robot, fit.hand), []
    for move in moves:
        point = hand.measure(play.joints[move.release], play.poses[move.release]).pose[:3]
        on_table = fit.table + fit.shapes[play.objects[move.object]].height / 2
        is_stacked = point[2] - on_table > on_table - fit.table
        for camera, (_, after) in move.rests.items():
            seen = Pinhole(fit.cameras[camera]).at_height(after.centre, point[2] if is_stacked else on_table)
            errors.append(1e3 * np.linalg.norm(seen[:2] - point[:2]))
    return np.array(errors).clip(max=DROPPED_MM)

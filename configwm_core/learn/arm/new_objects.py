"""The size of an object that was only shown to the cameras, by the calibration that the model has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from configwm_core.errors import InputError
from configwm_core.learn.arm.geometry import _sizes
from configwm_core.learn.arm.recordings import Recording
from configwm_core.model.arm_fit import ArmFit, Shape
from configwm_core.perception.pinhole import Pinhole

LEAST_REST_S = 1.0  # a shorter one may be a pause of the hand that carries it
MOVABLE = 2  # times the usual width of the objects that the arm moves


def with_all_objects(fit: ArmFit, old: ArmFit, objects: Sequence[str], recordings: Sequence[Recording]) -> ArmFit:
    """An object that the `fit` lacks keeps its `old` shape, or is measured in the recording that has its masks."""
    usual = np.median([shape.width for shape in old.shapes.values() if shape.movable])
    known, shapes = old.shapes | fit.shapes, {}
    for name in objects:
        shape = known.get(name) or measure(name, next(it for it in recordings if name in it.play.objects), fit)
        fits_the_hand = old.shapes[name].movable if name in old.shapes else shape.width < MOVABLE * usual
        shapes[name] = shape.model_copy(update={"movable": bool(shape.movable or fits_the_hand)})
    return fit.model_copy(update={"shapes": shapes})


def measure(name: str, recording: Recording, fit: ArmFit) -> Shape:
    play, index = recording.play, recording.play.objects.index(name)
    least = LEAST_REST_S / play.robot.step_s
    rests = {
        camera: [[rest for rest in own if rest.last - rest.first >= least] for own in by_object]
        for camera, by_object in recording.found.rests.items()
    }
    if not any(by_object[index] for by_object in rests.values()):
        raise InputError(f"the {name} never shows at rest: check labels.png, and let go of it in each place")
    cameras, height = {camera: Pinhole(projection) for camera, projection in fit.cameras.items()}, 0.0
    for _ in range(2):
        widths, heights = _sizes(play, replace(recording.found, rests=rests), cameras, fit.table + height / 2)
        height = heights[index]
    return Shape(width=widths[index], height=height, movable=False)

"""The size of an object that was only shown to the cameras, by the calibration that the model has."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.optimize import least_squares

from configwm_core.arrays import Array
from configwm_core.errors import InputError
from configwm_core.learn.arm.recordings import Recording
from configwm_core.model.arm_fit import ArmFit, Shape
from configwm_core.model.push_fit import to_pairs
from configwm_core.perception.pinhole import Pinhole

LEAST_REST_S = 1.0  # a shorter one may be a pause of the hand that carries it
MOVABLE = 2  # times the usual width of the objects that the arm moves
NARROW = 0.2  # the quantile of its widths from all sides that counts, as for the objects that were moved
FINER = 4  # than a mask's own pixels
ACROSS = to_pairs(np.exp(1j * np.pi * np.arange(12) / 12))  # the directions in which a mask is measured
YAWS = np.exp(1j * np.pi * np.arange(60) / 60)
AROUND = np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24)
CORNERS = np.sign(AROUND.real) + 1j * np.sign(AROUND.imag)

Silhouette = tuple[Pinhole, Array, Array]  # a camera, the mask's centre (2,), and its extents along `ACROSS`


def with_all_objects(fit: ArmFit, old: ArmFit, objects: Sequence[str], recordings: Sequence[Recording]) -> ArmFit:
    """The `fit` knows best what the arm has moved, and the old obstacles. New objects are otherwise measured."""
    usual = np.median([shape.width for shape in old.shapes.values() if shape.movable])
    moved = {it.play.objects[move.object] for it in recordings for move in it.found.moves}
    shapes = {}
    for name in objects:
        is_obstacle = name in old.shapes and not old.shapes[name].movable
        if name in fit.shapes and (name in moved or is_obstacle):
            shapes[name] = fit.shapes[name]
        elif name in old.shapes:
            shapes[name] = old.shapes[name]
        else:
            width, height = fit_prism(_require_silhouettes(name, recordings, fit), fit.table)
            shapes[name] = Shape(width=width, height=height, movable=bool(width < MOVABLE * usual))
    return fit.model_copy(update={"shapes": shapes})


def fit_prism(silhouettes: Sequence[Silhouette], table: float) -> tuple[float, float]:
    """The width and height of the upright prism that has these silhouettes, each at a yaw of its own.

    Its base is anything between a rectangle and an ellipse, and its width is that seen from a narrow side.
    """

    def misses(values: Array) -> Array:
        height, rim = values[0], _bases(*values[1:])
        corners = np.concatenate([np.insert(rim, 2, side * height / 2, 2) for side in (-1, 1)], 1)
        rows = []
        for camera, centre, extents in silhouettes:
            point = camera.at_height(centre, table + height / 2)
            gaps = np.ptp(camera.project(point + corners) @ ACROSS.T, axis=1) - extents
            rows.append(gaps[np.square(gaps).sum(1).argmin()] / extents.mean())
        return np.concatenate(rows)

    size = np.median([it.min() * camera.metres(camera.at_height(at, table)).mean() for camera, at, it in silhouettes])
    bounds = [0.2 * size] * 3 + [0], [10 * size] * 3 + [1]
    fits = [
        least_squares(
            misses, [size, size, length * size, 0.5], bounds=bounds, loss="soft_l1", f_scale=0.03, x_scale="jac"
        )
        for length in (1.1, 2)
    ]
    height, *base = min(fits, key=lambda it: it.cost).x
    return float(np.quantile(np.ptp(_bases(*base)[..., 0], axis=1), NARROW)), float(height)


def _bases(width: float, length: float, roundness: float) -> Array:
    """(yaws, points, 2): the rim of a base at each of `YAWS`."""
    rim = CORNERS + roundness * (AROUND - CORNERS)
    return to_pairs(YAWS[:, None] * (width * rim.real + 1j * length * rim.imag) / 2)


def _require_silhouettes(name: str, recordings: Sequence[Recording], fit: ArmFit) -> list[Silhouette]:
    if silhouettes := [it for own in recordings if name in own.play.objects for it in _silhouettes(name, own, fit)]:
        return silhouettes
    raise InputError(f"the {name} never shows at rest: check labels.png, and let go of it in each place")


def _silhouettes(name: str, recording: Recording, fit: ArmFit) -> Iterator[Silhouette]:
    """One for each place in which it rested, from the frames in which most of it shows."""
    play, index = recording.play, recording.play.objects.index(name)
    for camera, by_object in recording.found.rests.items():
        rests = [rest for rest in by_object[index] if (rest.last - rest.first) * play.robot.step_s >= LEAST_REST_S]
        for dataset, number, frames in play.episodes:
            if not (own := [rest for rest in rests if rest.first in frames]):
                continue
            labels = dataset.by_camera()[camera].labels(number)
            for rest in own:
                fuller = rest.first + np.argsort(play.outlines[camera].areas[rest.first : rest.last + 1, index])
                mask = labels.masks[fuller[len(fuller) * 3 // 4] - frames.start, labels.robot_parts + index]
                fine = cv2.resize(mask, None, fx=FINER, fy=FINER)
                places = np.argwhere(fine > fine.max() // 2)[:, ::-1] * 2 / fine.shape[::-1]
                yield Pinhole(fit.cameras[camera]), rest.centre, np.ptp(places @ ACROSS.T, axis=0) + 1 / len(fine)

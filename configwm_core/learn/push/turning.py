"""More poses from a short recording: a frame, turned and shifted in the table's plane, with its state."""

from dataclasses import replace

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.compositor import Scene
from configwm_core.learn.push.outline import from_pixels
from configwm_core.model.push_fit import PushFit, to_pairs, to_plane

MOST_TURN = 0.6  # any more, and an object's sides would show where they never do
SHIFT = 0.7  # radii of gyration, as a deviation
IN_VIEW = 0.95


def turned(scene: Scene, state: Array, fit: PushFit, rng: np.random.Generator) -> tuple[Scene, Array]:
    """About the object, whose `state` (6,) follows the robot's place. Both stay in the picture."""
    plane, shape, side = np.array(fit.plane), fit.shapes[fit.objects[scene.name]], len(scene.frame)
    turn, pivot = np.exp(1j * rng.uniform(-MOST_TURN, MOST_TURN)), to_plane(plane, state[2:4])
    shift = pivot * (1 - turn) + complex(*rng.normal(0, SHIFT * shape.radius, 2))
    motion = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])
    places = to_plane(np.linalg.solve(plane, motion @ plane), state[:4].reshape(2, 2))
    moved = to_pairs(np.append(places, complex(*state[4:]) * turn**shape.symmetry)).ravel()
    if np.abs(moved).max() > IN_VIEW:
        return scene, state
    to_table = from_pixels(plane, side)
    warp = np.linalg.solve(to_table, motion @ to_table)
    frame = cv2.warpPerspective(scene.frame, warp, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    robot, target = (cv2.warpPerspective(mask, warp, (side, side)) for mask in (scene.robot, scene.target))
    return replace(scene, frame=frame, robot=robot, target=target), moved.astype(np.float32)

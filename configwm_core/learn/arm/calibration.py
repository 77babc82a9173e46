"""Cameras, joint offsets, and the table's and objects' heights, from where the hand took and left each object."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares

from configwm_core.arrays import Array
from configwm_core.learn.arm.moves import RecordedMove
from configwm_core.learn.arm.play import Play
from configwm_core.perception.pinhole import Pinhole
from configwm_core.robot.hand import Tool

GRASP, RELEASE, CARRY = range(3)
STD_M = np.array([0.004, 0.003, 0.012])  # for each of those; a carried object is partly hidden by the fingers
HEIGHT_STD_M = 0.004  # of a person's grasps on the table
OUTLIER = 3  # deviations, past which a sighting counts less and less
OFFSET_STD = np.radians(2)
POINT_STD_M = 0.05
OUTLINE_STD = 0.25  # of a height that an outline gives
FOCAL_LENGTHS = (0.5, 0.9, 1.5, 3.0)  # to start from, in widths of the picture
ANY_LENS = np.array([0, 0, 0, 0, 0, 5.0, 0])
SAMPLES, SAMPLE_SIZE = 20, 10  # for each focal length; some sample is then free of wrong masks
CARRY_SAMPLES, CARRY_SHOWN = 3, 0.5


class Sighting(NamedTuple):
    camera: int
    kind: int
    object: int
    frame: int  # of the hand's pose
    x: float
    y: float


@dataclass(frozen=True)
class Calibration:
    lenses: Array  # (cameras, 7): rotation vector, translation, and the focal length's logarithm
    offsets: Array  # (C,)
    point: Array  # (3,) a held object's centre, in the tool frame
    waiting: Array  # (3,) its centre just before the fingers close, in the tool frame
    table: float
    heights: Array  # (K,) of the objects; empty at first
    cost: float = np.inf


class Calibrator:
    def __init__(self, play: Play, tool: Tool, moves: list[RecordedMove]) -> None:
        self._play, self._tool = play, tool
        columns = np.array([sighting for move in moves for sighting in _sightings(play, move)]).T
        self.cameras, self.kinds, self.objects, self.frames = columns[:4].astype(int)
        self.places = columns[4:].T
        self._poses = lru_cache(maxsize=16)(self._tool_poses)

    def pinholes(self, calibration: Calibration) -> dict[str, Pinhole]:
        names = self._play.outlines
        return {
            name: Pinhole(self._projection(name, lens)) for name, lens in zip(names, calibration.lenses, strict=True)
        }

    def points(self, calibration: Calibration) -> Array:
        """(S, 3): where the hand says that each sighted object is."""
        poses = self._poses(tuple(calibration.offsets))
        in_tool = np.where((self.kinds == GRASP)[:, None], calibration.waiting, calibration.point)
        return np.einsum("sij,sj->si", poses[:, :3, :3], in_tool) + poses[:, :3, 3]

    def supports(self, calibration: Calibration) -> tuple[Array, Array]:
        """Which sightings (S,) are of an object on the table or on one other, by the hand's height.

        And for those, the shares (any, K) of the objects' heights that lie between the table and its centre.
        """
        heights, moved = calibration.heights, np.unique(self.objects)
        if not len(heights):
            return np.zeros(len(self.kinds), bool), np.zeros((0, 0))
        own, bases = np.eye(len(heights))[self.objects] / 2, np.eye(len(heights) + 1, len(heights))[[-1, *moved]]
        bottoms = self.points(calibration)[:, 2] - calibration.table - own @ heights
        gaps = np.where(own @ bases.T > 0, np.inf, np.abs(bottoms[:, None] - bases @ heights))
        rests = (self.kinds != CARRY) & (gaps.min(1) < 0.45 * heights[moved].min())
        return rests, (own + bases[gaps.argmin(1)])[rests]

    def misses(self, calibration: Calibration) -> Array:
        """(S, 2): where the cameras put each object less where the hand does, seen from above."""
        points, (rests, shares) = self.points(calibration), self.supports(calibration)
        points[rests, 2] = calibration.table + shares @ calibration.heights
        for index, camera in enumerate(self.pinholes(calibration).values()):
            own = self.cameras == index
            points[own] = camera.at_height(self.places[own], points[own, 2]) - points[own]
        return points[:, :2]

    def start(self) -> Calibration:
        """A first calibration, which knows no heights. Its `table` is the level of the lowest grasps."""
        guess = Calibration(np.zeros(0), np.zeros(len(self._tool.chain)), np.zeros(3), np.zeros(3), 0.0, np.zeros(0))
        points = self.points(guess)
        lenses = [self._resect(name, points, self.cameras == index) for index, name in enumerate(self._play.outlines)]
        rough = self.refine(replace(guess, lenses=np.array(lenses)), guess.heights)
        return replace(rough, table=float(np.quantile(self.points(rough)[self.kinds != CARRY, 2], 0.3)))

    def refine(self, start: Calibration, outlined: Array) -> Calibration:
        """An object at rest is held to the level of its support. `outlined` (K,) are the heights that outlines give."""
        rests, shares = self.supports(start)
        bounds = np.cumsum([start.lenses.size, len(start.offsets), 3, 3, 1])

        def unpack(values: Array) -> Calibration:
            lenses, offsets, point, waiting, (table,), logs = np.split(values, bounds)
            return Calibration(lenses.reshape(-1, 7), offsets, point, waiting, float(table), outlined * np.exp(logs))

        def residuals(values: Array) -> Array:
            guess = unpack(values)
            points = self.points(guess)
            above = points[rests, 2] - guess.table - shares @ guess.heights
            points[rests, 2] -= above
            misses = np.zeros((len(points), 2))
            for index, camera in enumerate(self.pinholes(guess).values()):
                own = self.cameras == index
                misses[own] = (camera.project(points[own]) - self.places[own]) * camera.metres(points[own])
            errors = np.append(misses / STD_M[self.kinds, None], above / HEIGHT_STD_M)
            priors = guess.offsets / OFFSET_STD, guess.point / POINT_STD_M, (guess.waiting - guess.point) / 0.01
            sizes = np.log(guess.heights / outlined) / OUTLINE_STD
            return np.concatenate([OUTLIER * np.arcsinh(errors / OUTLIER), *priors, sizes, guess.lenses[:, 6]])

        values = np.r_[start.lenses.ravel(), start.offsets, start.point, start.waiting, start.table]
        values = np.append(values, np.log(start.heights / outlined))
        result = least_squares(residuals, values, loss="soft_l1", x_scale="jac", ftol=1e-4, max_nfev=40)
        return replace(unpack(result.x), cost=result.cost)

    def _tool_poses(self, offsets: tuple[float, ...]) -> Array:
        play = self._play
        return np.array([self._tool.pose(play.joints[at], play.poses[at], np.array(offsets)) for at in self.frames])

    def _intrinsics(self, camera: str, focal: float) -> Array:
        """Square pixels, and the lens's axis in the middle of the picture before its crop."""
        width, height = self._play.sizes[camera]
        left, top, right, bottom = self._play.robot.cameras[camera].crop
        whole = np.array([[focal, 0, 0.5], [0, focal * width / height, 0.5], [0, 0, 1]])
        cropped = np.array([[2, 0, -left - right], [0, 2, -top - bottom], [0, 0, 1]])
        return np.diag([1 / (right - left), 1 / (bottom - top), 1]) @ cropped @ whole

    def _projection(self, camera: str, lens: Array) -> Array:
        return self._intrinsics(camera, np.exp(lens[6])) @ np.c_[cv2.Rodrigues(lens[:3])[0], lens[3:6]]

    def _resect(self, camera: str, points: Array, own: Array) -> Array:
        """The lens (7,) that fits most sightings best, of some usual focal lengths and some small samples."""
        points, places, rng = points[own], self.places[own], np.random.default_rng(0)
        lenses = [ANY_LENS]
        for focal in FOCAL_LENGTHS * SAMPLES:
            matrix, sample = self._intrinsics(camera, focal), rng.permutation(len(points))[:SAMPLE_SIZE]
            with suppress(cv2.error):  # a sample that lies in one place
                solved, turn, shift = cv2.solvePnP(
                    points[sample], places[sample], matrix, None, flags=cv2.SOLVEPNP_SQPNP
                )
                lenses += [np.r_[turn.ravel(), shift.ravel(), np.log(focal)]] if solved else []

        def miss(lens: Array) -> float:
            projected = Pinhole(self._projection(camera, lens)).project(points)
            return float(np.median(np.linalg.norm(projected - places, axis=1)))

        return min(lenses, key=miss)


def _sightings(play: Play, move: RecordedMove) -> list[Sighting]:
    sightings = []
    for camera, (name, outlines) in enumerate(play.outlines.items()):
        if name in move.rests:
            before, after = move.rests[name]
            sightings.append(Sighting(camera, GRASP, move.object, move.grasp, *before.centre))
            sightings.append(Sighting(camera, RELEASE, move.object, move.release, *after.centre))
        for frames in np.array_split(np.arange(move.grasp, move.release + 1), CARRY_SAMPLES + 2)[1:-1]:
            shown = outlines.shown[frames, move.object]
            if len(frames) and shown.max() > CARRY_SHOWN:
                frame = frames[shown.argmax()]
                sightings.append(Sighting(camera, CARRY, move.object, frame, *outlines.centres[frame, move.object]))
    return sightings

"""Each frame as the camera of the recording would have shown it: from the same place, and in the same light."""

import math

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.model.view import View
from configwm_core.perception.landmarks import REACH, Landmarks, matrices, move, sample
from configwm_core.perception.light import Relighting, measure_gain, overexposure
from configwm_core.perception.rail import SAME_DIRECTION, rail_turn
from configwm_core.pixels import shrink
from configwm_core.scene import Frame

SAME_LIGHT = 0.05  # of a gain's logarithm
DOUBTFUL = 0.5  # of a good match
JOLT = 0.2  # a camera that is bumped loses this much of its match at once; a robot hides landmarks little by little
BETTER, CONVINCING = 0.12, 0.3  # by how much another motion must match better, and how well
SEARCH_EVERY_S, RELIGHT_EVERY_S, MEASURE_EVERY_S = 1.0, 0.5, 0.5
CHANGE, STIRRED = 12, 0.15  # grey levels, and the share of watched pixels that must change by them
MAX_SHIFT = 1.2 * REACH[0]


class Registration:
    """One camera's motion and gain. Frames pass untouched while neither has changed."""

    def __init__(self, view: View, side: int) -> None:
        self._view, self._side = view, side
        self._landmarks = Landmarks(view) if len(view.landmarks) else None
        self._known = sample(view.background, view.steady[None])[0]
        self._convincing = max(CONVINCING, float(view.least_match), float(view.false_match or 0))
        self._match, self._is_confirmed = 1.0, False  # whether it has been convincing since the last gap
        self._searched_s = self._relit_s = self._measured_s = math.inf  # ago
        self._watched: Array = np.zeros(0, int)  # pixels, by their numbers
        self._watched_colours: Array = np.zeros((0, 3), np.uint8)  # as they were when last measured
        self._was_careful = False
        self._relighting: Relighting | None = None
        self.motion = np.zeros(4)
        self.unknown_s = 0.0  # how long the landmarks have not shown

    def correct(self, image: Image, elapsed_s: float = math.inf, careful: bool = True) -> Frame:
        """Measure motion and gain, and undo them. A `careful` look also finds a camera that has crept."""
        pixels = shrink(image, self._side)
        self._searched_s += elapsed_s
        self._relit_s += elapsed_s
        self._measured_s += elapsed_s
        self._is_confirmed &= math.isfinite(elapsed_s)
        is_fresh_look, self._was_careful = careful and not self._was_careful, careful
        if is_fresh_look or self.unknown_s or self._measured_s >= MEASURE_EVERY_S or self._has_stirred(pixels):
            self._measure(pixels, careful)
        is_too_far = max(abs(self.motion[0]), abs(self.motion[1])) > MAX_SHIFT
        self.unknown_s = self.unknown_s + elapsed_s if is_too_far or self._match < self._view.least_match else 0
        is_doubtful = bool(self._match < DOUBTFUL * self._view.good_match)
        frame = self.apply(image) if self._relighting or self.motion.any() else Frame(image, pixels)
        return Frame(frame.image, frame.pixels, is_doubtful, self._relighting.gain if self._relighting else None)

    def apply(self, image: Image) -> Frame:
        """Undo the motion and gain that were last measured."""
        relighting, motion = self._relighting, self.motion
        if relighting or motion.any():
            image = shrink(image, 2 * self._side)
        if relighting:
            image = relighting(image)
        if motion.any():
            image = self._warp(image, motion)
        return Frame(image, shrink(image, self._side))

    def _has_stirred(self, pixels: Image) -> bool:
        """A quick test: whether the landmarks or the steady places have changed since they were measured."""
        changes = cv2.absdiff(pixels.reshape(-1, 3).take(self._watched, 0), self._watched_colours)
        return bool(np.count_nonzero(changes > CHANGE) > STIRRED * changes.size)

    def _measure(self, pixels: Image, careful: bool) -> None:
        before = self.motion
        self._meter(pixels)
        if self._landmarks:
            self._align(self._landmarks, self._landmarks.prepare(pixels), careful)
        elif careful and self._view.rail is not None:
            turn = rail_turn(pixels, float(self._view.aspect), float(self._view.rail))
            if turn is not None and abs(turn - self.motion[2]) >= SAME_DIRECTION:
                self.motion = np.array([0, 0, turn, 0])
        has_moved = (self.motion != before).any()
        if has_moved:
            self._meter(pixels)
        if has_moved or not len(self._watched):
            view = self._view
            places = move(np.vstack([view.steady, *view.landmarks]), self.motion[None], float(view.aspect))[0]
            self._watched = ((places + 1) * self._side / 2).astype(int).clip(0, self._side - 1) @ [1, self._side]
        self._watched_colours, self._measured_s = pixels.reshape(-1, 3).take(self._watched, 0), 0

    def _meter(self, pixels: Image) -> None:
        view, present = self._view, self._relighting.gain if self._relighting else np.ones(3)
        places = move(view.steady, self.motion[None], float(view.aspect)) if self.motion.any() else view.steady[None]
        gain, is_clipped = measure_gain(sample(pixels, places)[0], self._known)
        if is_clipped.any():
            if self._relit_s < RELIGHT_EVERY_S:
                return
            gain, self._relit_s = overexposure(pixels, view.colours, gain, is_clipped), 0
        if np.abs(np.log(gain / present)).max() > SAME_LIGHT:
            is_usual = np.abs(np.log(gain)).max() < SAME_LIGHT
            self._relighting = None if is_usual else Relighting(gain, view.colours)
            if self._landmarks:
                self._landmarks.relight(np.ones(3) if is_usual else gain)

    def _align(self, landmarks: Landmarks, soft: Array, careful: bool) -> None:
        before, (match, unmoved) = self._match, landmarks.match(soft, np.array([self.motion, np.zeros(4)]))
        if unmoved > max(match, CONVINCING):
            self.motion, match = np.zeros(4), unmoved
        is_due = (careful or self.unknown_s or not self._is_confirmed) and self._searched_s >= SEARCH_EVERY_S
        is_wanted = match < self._view.good_match and (is_due or match < before - JOLT)
        # Landmarks that are close together are often half hidden at once, and then the rest still fit best as they are.
        if is_wanted and not (self._view.is_bare and match > CONVINCING and landmarks.is_peak(soft, self.motion)):
            motion, self._searched_s = landmarks.search(soft), 0
            found = landmarks.match(soft, motion[None])[0]
            if found > max(match + BETTER, self._convincing):
                self.motion, match = motion, found
        self._match = match
        self._is_confirmed |= bool(match > self._convincing)

    def _warp(self, image: Image, motion: Array) -> Image:
        """What the camera no longer sees is filled in with the background."""
        half, affine = len(image) / 2, matrices(motion[None], float(self._view.aspect))[0]
        affine[:, 2] = (affine[:, 2] + 1) * half - 0.5 + affine[:, :2].sum(1) * (0.5 - half)
        canvas = cv2.resize(self._view.background, image.shape[:2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, affine, image.shape[:2], canvas, flags, cv2.BORDER_TRANSPARENT)

"""When a fixed camera was shifted, and how far: the background's corners all lie elsewhere, and agree on where."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.camera_motion import detail, textured

BLOCK = 5  # keyframes, whose median is a background without most of what moves
CORNERS, LEAST_CORNERS = 120, 8
LEAST_CONTRAST = 3  # grey levels round a corner
MATCH = 0.8  # the correlation of a corner with itself
NEAR, STILL, AGREE = 3, 1.5, 2.0  # pixels of a keyframe: the first search, no shift, and one shift
FAR = 0.2  # of the picture's width: the second search
SPREAD = 0.1  # of the picture's area, which shifted corners must span; fewer may be one object
PARALLAX = 0.25  # the share of a shift by which near and far things may disagree
RICH = 0.75  # the textured share of a picture that shows more than a plain table and what is on it
TOGETHER = 0.4  # the share of a plain picture's corners that must shift; fewer may be objects that look alike
FOREIGN = 0.1  # the share of a rich background's corners that another view may have in place


@dataclass(frozen=True)
class Shift:
    episode: int
    frame: int  # the first keyframe after it: 0 if it came before the episode
    pixels: float | None  # of the dataset's frames; none if the two views have nothing in common


class ShiftFinder:
    """A background is compared with the first since the last shift, so that a slow drift adds up.

    On a plain table only the objects have corners, so there it is compared with the one before.
    """

    def __init__(self) -> None:
        self.shifts: list[Shift] = []
        self._reference: _Background | None = None
        self._recent: list[tuple[int, int, Array]] = []  # the episode, the frame and its picture
        self._are_rich: list[bool] = []

    @property
    def is_bare(self) -> bool:
        """Whether the background shows so little that a shift may pass unseen."""
        return 2 * sum(self._are_rich) <= len(self._are_rich)

    def add(self, episode: int, keyframes: dict[int, Array], scale: float) -> None:
        """`keyframes` are by frame, and a frame is `scale` times as wide as they are."""
        frames, is_foreign = list(keyframes), True
        for block in np.array_split(frames, max(1, len(frames) // BLOCK)):
            self._recent = self._recent[-BLOCK:] + [(episode, int(at), keyframes[at]) for at in block]
            background = _Background([keyframes[at] for at in block])
            reference = self._reference or background
            still, pixels = reference.find_in(background.picture)
            if pixels:
                self.shifts.append(Shift(*self._moment(reference, background), round(scale * pixels, 1)))
            is_foreign &= reference.is_rich and background.is_rich and still <= FOREIGN and not pixels
            self._reference = background if pixels or not reference.is_rich else reference
            self._are_rich.append(background.is_rich)
        if is_foreign:  # any briefer, and somebody may just have stood in the way
            self.shifts.append(Shift(episode, 0, None))
            self._reference = background

    def _moment(self, old: "_Background", new: "_Background") -> tuple[int, int]:
        """The recent keyframe from which on the pictures are most like the new background."""
        before, after = detail(old.picture), detail(new.picture)
        likeness = [np.sum(detail(picture) * (after - before)) for _, _, picture in self._recent]
        return self._recent[np.cumsum(np.sign(likeness)[::-1])[::-1].argmax()][:2]


class _Background:
    def __init__(self, keyframes: Sequence[Array]) -> None:
        self.picture = np.median(keyframes, 0).astype(np.uint8)
        self._radius = radius = max(5, max(self.picture.shape) // 40)
        inside = np.zeros_like(self.picture)
        inside[radius + NEAR : -radius - NEAR, radius + NEAR : -radius - NEAR] = 1
        found = cv2.goodFeaturesToTrack(self.picture, CORNERS, 0.005, 2 * radius, mask=inside, blockSize=5)
        corners = np.reshape([] if found is None else found, (-1, 2)).astype(int)
        self._corners = corners[[_window(self.picture, at, radius).std() > LEAST_CONTRAST for at in corners]]
        self.is_rich = len(self._corners) >= 3 * LEAST_CORNERS and textured(self.picture) > RICH

    def find_in(self, picture: Array) -> tuple[float, float]:
        """The share of its corners that are in place in another picture, and how far it is shifted there, or 0."""
        if picture.shape != self.picture.shape or len(self._corners) < LEAST_CORNERS:
            return 0.0, 0.0
        is_still = np.linalg.norm(self._moves(picture, self._corners, NEAR), axis=1) < STILL
        least = max(LEAST_CORNERS, 2 * is_still.sum(), 0 if self.is_rich else TOGETHER * len(is_still))
        return float(is_still.mean()), self._shift(picture, self._corners[~is_still], least)

    def _shift(self, picture: Array, corners: Array, least: float) -> float:
        """How far those corners went, if at least so many from all over the picture went together; or 0."""
        if len(corners) < least:
            return 0.0
        moves = self._moves(picture, corners, round(FAR * picture.shape[1]))
        is_found = np.isfinite(moves[:, 0])
        if is_found.sum() < least:
            return 0.0
        starts, moves = corners[is_found].astype(np.float32), moves[is_found]
        slack = max(AGREE, self.is_rich * PARALLAX * np.linalg.norm(np.median(moves, 0)))
        agree = cv2.estimateAffinePartial2D(starts, starts + moves, ransacReprojThreshold=slack)[1].ravel() > 0
        if agree.sum() < least or cv2.contourArea(cv2.convexHull(starts[agree])) < SPREAD * picture.size:
            return 0.0
        return float(np.linalg.norm(moves[agree], axis=1).mean())

    def _moves(self, picture: Array, corners: Array, reach: int) -> Array:
        """(N, 2): where each corner fits best within that reach, from where it was; nan if it fits nowhere."""
        moves = np.full((len(corners), 2), np.nan, np.float32)
        for row, corner in enumerate(corners):
            patch, window = _window(self.picture, corner, self._radius), _window(picture, corner, self._radius + reach)
            _, best, _, place = cv2.minMaxLoc(cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED))
            if best > MATCH:
                moves[row] = place - np.minimum(corner - self._radius, reach)
        return moves


def _window(picture: Array, centre: Array, radius: int) -> Array:
    (left, top), (right, bottom) = np.maximum(centre - radius, 0), centre + radius + 1
    return picture[top:bottom, left:right]

"""A run's frames with the goal, what the model expected and what came of it drawn on them."""

import textwrap
import unicodedata
from collections.abc import Sequence

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.trace.attempts import Attempt
from configwm_core.trace.format import Doing, Step, Target, Thing
from configwm_core.trace.reading import Trace

Colour = tuple[int, int, int]
WIDTH, LINE, MARGIN = 320, 17, 6  # of a panel, and of its text
FONT, SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45
PAPER, INK, EDGE, ALARM = (24, 24, 24), (255, 255, 255), (0, 0, 0), (255, 110, 110)
GOAL, EXPECTED, OUTCOME, UNSEEN = (0, 230, 140), (255, 160, 0), (255, 255, 255), (255, 80, 255)
LEGEND = {"goal": GOAL, "predicted": EXPECTED, "observed": OUTCOME, "not seen": UNSEEN}
SHIFT = 4  # binary places of a pixel


def panel(trace: Trace, jpeg: bytes) -> Image:
    image = trace.picture(jpeg)
    height = int(np.clip(round(WIDTH * image.shape[0] / image.shape[1]), WIDTH // 4, 2 * WIDTH))
    return cv2.resize(
        image, (WIDTH, height), interpolation=cv2.INTER_AREA if image.shape[1] > WIDTH else cv2.INTER_CUBIC
    )


class Canvas:
    """The frame of one step."""

    def __init__(self, trace: Trace, index: int) -> None:
        self._step, self._layout = trace.steps[index], trace.header.layout
        assert self._step.picture
        self._picture, self.image = self._step.picture, panel(trace, trace.frames[index])

    def draw_step(self) -> None:
        """The goal, the task's objects as they were perceived, and the model's present expectation."""
        step = self._step
        self.draw_goals()
        for path in self._picture.paths if not step.doing or step.doing.action == "push" else ():
            self._line(np.reshape(path, (-1, 2)), EXPECTED, 1)
        if step.doing:
            self._outline(step.doing.name, step.doing, EXPECTED)
        for name, thing in step.objects.items():
            is_asked = name in step.targets and not step.targets[name].stays
            if is_asked or (step.doing and step.doing.name == name):
                self._outline(name, thing, OUTCOME if thing.seen or thing.held else UNSEEN)

    def draw_attempt(self, attempt: Attempt) -> None:
        """Where it was to leave the object, and where that was found afterwards."""
        self.draw_goals()
        if self._layout:
            self._line(self._layout.project(np.array([attempt.before.pose, attempt.doing.pose])), EXPECTED, 1)
        self._outline(attempt.name, attempt.doing, EXPECTED)
        self._outline(attempt.name, attempt.after, OUTCOME if attempt.is_seen else UNSEEN)

    def draw_earlier(self, earlier: Step) -> None:
        """For a model that knows no table: the paths that it had predicted then."""
        self.draw_goals()
        for path in earlier.picture.paths if earlier.picture else ():
            self._line(np.reshape(path, (-1, 2)), EXPECTED, 2)

    def draw_goals(self) -> None:
        for name, target in self._step.targets.items():
            if not target.stays:
                self._outline(name, target, GOAL, grow=1.15)
        for place in self._pixels(np.reshape(self._picture.goals, (-1, 2))) >> SHIFT:
            for colour, thickness in ((EDGE, 4), (GOAL, 2)):
                cv2.drawMarker(self.image, place.tolist(), colour, cv2.MARKER_TILTED_CROSS, 8, thickness, cv2.LINE_AA)

    def _outline(self, name: str, posed: Thing | Target | Doing, colour: Colour, grow: float = 1.0) -> None:
        """A grown outline stays visible behind another at the same place."""
        if self._layout and name in self._layout.outlines and len(posed.pose) == 3:
            centre = np.array(posed.pose)
            corners = centre + grow * self._layout.outline(name, np.zeros(3), posed.yaw)
            self._line(self._layout.project(np.vstack([corners, corners[:1]])), colour, 2)

    def _line(self, places: Array, colour: Colour, thickness: int) -> None:
        for ink, width in ((EDGE, thickness + 1), (colour, thickness)):
            cv2.polylines(self.image, [self._pixels(places)], False, ink, width, cv2.LINE_AA, SHIFT)

    def _pixels(self, places: Array) -> Array:
        """(N, 2) for places from -1 to 1 in the picture of the recording's camera."""
        motion = np.array(self._picture.motion)
        moved = np.nan_to_num(places @ motion[:, :2].T + motion[:, 2]).clip(-3, 3)
        pixels = (moved + 1) / 2 * self.image.shape[1::-1] - 0.5
        return np.ascontiguousarray(pixels * 2**SHIFT, np.int32)


def text(words: str, width: int, lines: int | None = None, colour: Colour = INK) -> Image:
    """A strip of wrapped text, of that many lines or as many as it takes. The font has only ASCII."""
    plain = unicodedata.normalize("NFKD", words[:600]).encode("ascii", "ignore").decode()
    for letters in range(width // 6, 10, -2):
        rows = textwrap.wrap(plain, letters, max_lines=lines, placeholder=" ...")
        if all(_width(row) <= width - 2 * MARGIN for row in rows):
            break
    strip = _paper((lines or len(rows)) * LINE + MARGIN, width)
    for number, row in enumerate(rows, 1):
        cv2.putText(strip, row, (MARGIN, number * LINE - 2), FONT, SCALE, colour, 1, cv2.LINE_AA)
    return strip


def legend(width: int) -> Image:
    strip, left = _paper(LINE + MARGIN, width), MARGIN
    for words, colour in LEGEND.items():
        cv2.putText(strip, words, (left, LINE - 2), FONT, SCALE, colour, 1, cv2.LINE_AA)
        left += _width(words) + 3 * MARGIN
    return strip


def grid(panels: Sequence[Image], columns: int) -> Image:
    height = max(len(it) for it in panels)
    sheet = _paper(-(-len(panels) // columns) * height, columns * (WIDTH + MARGIN) + MARGIN)
    for number, image in enumerate(panels):
        top, left = number // columns * height, number % columns * (WIDTH + MARGIN) + MARGIN
        sheet[top : top + len(image), left : left + WIDTH] = image
    return sheet


def _width(words: str) -> int:
    return int(cv2.getTextSize(words, FONT, SCALE, 1)[0][0])


def _paper(height: int, width: int) -> Image:
    return np.full((height, width, 3), PAPER, np.uint8)

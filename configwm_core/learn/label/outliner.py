"""From a click or a box to the mask that the user meant."""

from collections.abc import Sequence

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn.label.background import Background
from configwm_core.learn.label.marks import ROBOT, Mark
from configwm_core.learn.label.sam import Sam, box_of

MAX_AREA = 0.3  # of the frame; more is the table or the wall
SAME_THING = 0.7  # intersection over union of two masks


class Outliner:
    def __init__(self, dataset: Dataset, segmenter: str) -> None:
        self.sam, self._folder = Sam(segmenter), dataset.folder
        self._backgrounds: dict[str, Background] = {}

    def background(self, camera: str) -> Background:
        if camera not in self._backgrounds:
            self._backgrounds[camera] = Background.of(Dataset(self._folder, camera))
        return self._backgrounds[camera]

    def masks(self, marks: Sequence[Mark]) -> dict[Mark, Array]:
        """A bool mask (height, width) for each of these marks that has a place. They are all on one frame."""
        if not (placed := [mark for mark in marks if mark.at]):
            return {}
        camera, episode, index = placed[0].moment
        frame = Dataset(self._folder, camera).episode(episode).frames[index]
        boxes: list[Array] = []
        for _ in ("the whole frame", "a closer look"):
            self.sam.look(frame, boxes)
            boxes = [self._box(frame, mark, placed) for mark in placed]
        masks = dict(zip(placed, self.sam.in_boxes(boxes), strict=True))
        for mark, mask in masks.items():
            if not 0 < mask.mean() < MAX_AREA:
                raise _missed(mark)
            for other in placed[: placed.index(mark)]:
                if mark.says == other.says == "here" and overlap(mask, masks[other]) > SAME_THING:
                    both = f"the {mark.name} and the {other.name}"
                    raise InputError(f"{both} are marked on one thing in {mark.where}: move one mark")
        return masks

    def _box(self, frame: Image, mark: Mark, placed: Sequence[Mark]) -> Array:
        """Of the things that a click can mean, take the largest likely one that holds no other mark.

        SAM may favour one face of a block, so whatever differs from the empty scene throughout is likely too.
        A click on a robot means the part that touches things, and not all that moves.
        """
        if len(mark.at) == 4:
            return np.sort(np.reshape(mark.at, (2, 2)), 0).ravel()
        masks, scores = self.sam.at_point(np.array(mark.at))
        masks = np.array([_piece_at(mask, mark.at) for mask in masks])
        others = [np.reshape(it.at, (-1, 2)).mean(0).astype(int) for it in placed if it.name != mark.name]
        areas = masks.mean((1, 2))
        is_possible = (areas > 0) & (areas < MAX_AREA)
        if not is_possible.any():
            raise _missed(mark)
        is_alone = is_possible & [not any(mask[y, x] for x, y in others) for mask in masks]
        is_possible = is_alone if is_alone.any() else areas == areas[is_possible].min()
        is_likely = scores >= 0.6 * scores[is_possible].max()
        if mark.name != ROBOT:
            is_likely |= (masks & self.background(mark.camera).foreground(frame)).mean((1, 2)) > 0.9 * areas
        return box_of(masks[np.argmax(areas * is_possible * is_likely)])


def overlap(first: Array, second: Array) -> float:
    """Intersection over union."""
    return float((first & second).sum() / max((first | second).sum(), 1))


def _piece_at(mask: Array, point: Sequence[float]) -> Array:
    """`mask` without far specks, which would stretch its box: only the piece nearest to `point`."""
    _, pieces = cv2.connectedComponents(mask.astype(np.uint8))
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return mask
    nearest = np.argmin(np.hypot(columns - point[0], rows - point[1]))
    return pieces == pieces[rows[nearest], columns[nearest]]


def _missed(mark: Mark) -> InputError:
    return InputError(f"found no {mark.name} at its mark in {mark.where}: aim at its middle, or give a box round it")

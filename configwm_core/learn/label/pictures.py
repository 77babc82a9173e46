"""A contact sheet of a dataset's masks."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from configwm_core.arrays import Array
from configwm_core.data.dataset import Dataset
from configwm_core.files import write_png
from configwm_core.learn.label.doubts import Doubt
from configwm_core.learn.label.window import corners_round

ROWS, COLUMNS = 6, 4
WIDTH = 480  # pixels of each frame
FINER = 4  # than a mask's own pixels, for smooth outlines
OUTLINES = ("cyan", "magenta", "yellow", "lime", "orange", "red", "blue", "black", "white", "purple")


def contact_sheet(dataset: Dataset, parts: Sequence[str], doubts: Sequence[Doubt]) -> Path:
    """Outlines on frames from all over the dataset, after one frame of each of the first doubtful episodes."""
    rng, numbers = np.random.default_rng(0), dataset.numbers()
    doubtful = {doubt.episode: doubt.frame for doubt in doubts if doubt.camera == dataset.view}
    picks = [(number, frame, " doubtful") for number, frame in list(doubtful.items())[: 2 * COLUMNS]]
    for at in np.linspace(0, len(numbers), ROWS * COLUMNS - len(picks), endpoint=False):
        picks.append((numbers[int(at)], int(rng.integers(len(dataset.actions(numbers[int(at)])) + 1)), ""))
    path = dataset.folder / (f"labels.{dataset.view}.png" if dataset.view else "labels.png")
    draw_sheet(dataset, parts, picks, path)
    return path


def draw_sheet(dataset: Dataset, parts: Sequence[str], picks: Sequence[tuple[int, int, str]], path: Path) -> None:
    """Each of `picks` is an episode, a frame, and a remark for its title."""
    frames, masks = {}, {}
    for number in sorted({number for number, _, _ in picks}):
        episode, labels = dataset.with_labels(number)
        for index in (index for own, index, _ in picks if own == number):
            frames[number, index], masks[number, index] = episode.frames[index].copy(), labels.masks[index].copy()
    size = np.array(episode.frames.shape[2:0:-1])
    covered = cv2.resize(np.max([it.max(0) for it in masks.values()], 0), size) > 0
    (left, top), (right, bottom) = view = corners_round(covered)
    inches = WIDTH / 100 * (view[1] - view[0]) / (view[1] - view[0]).max()
    figure = Figure((inches[0] * COLUMNS, (inches[1] + 0.25) * ROWS + 0.6), layout="constrained")
    colours = [OUTLINES[part % len(OUTLINES)] for part in range(len(parts))]
    cells = figure.subplots(ROWS, COLUMNS, subplot_kw={"xticks": [], "yticks": []})
    for axes, (number, index, remark) in zip(cells.flat, picks, strict=False):
        axes.imshow(frames[number, index])
        for mask, colour in zip(masks[number, index], colours, strict=True):
            axes.add_collection(LineCollection(_outlines(mask, size), color=colour, linewidth=1))
        axes.set(title=f"{number}:{index}{remark}", xlim=(left, right - 1), ylim=(bottom - 1, top))
    patches = [Patch(color=colour) for colour in colours]
    for text in figure.legend(patches, parts, loc="outside lower center", ncols=5, facecolor="0.8").get_texts():
        text.set_parse_math(False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        write_png(path, figure)


def _outlines(mask: Array, size: Array) -> list[Array]:
    """Closed lines round a stored mask, in the pixels of a frame of this width and height."""
    is_inside = cv2.resize(mask, None, fx=FINER, fy=FINER) > 127
    contours, _ = cv2.findContours(is_inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [(np.vstack([it[:, 0], it[0]]) + 0.5) * size / is_inside.shape[::-1] - 0.5 for it in contours]

"""Pictures for labelling: a frame to point at, and a contact sheet of the masks that came of it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from configwm_core.arrays import Image
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError

ROWS, COLUMNS = 4, 6
OUTLINES = ("cyan", "magenta", "yellow", "lime", "orange", "red", "blue", "black")


def point_at(frame: Image, name: str, picture: Path) -> tuple[float, ...]:
    """Ask for a click or a dragged box in a window. Without a display, save the frame and say how to go on."""
    figure, axes = pyplot.subplots(figsize=(9, 9), layout="constrained")
    axes.imshow(frame)
    if not figure.canvas.required_interactive_framework:
        axes.locator_params(nbins=20)
        axes.grid(alpha=0.3)
        figure.savefig(picture)
        raise InputError(f"there is no display: read X,Y of the {name} off {picture}, and give it as an argument")
    axes.set_title(f"Click the {name}, or drag a box round it", parse_math=False)
    corners: list[tuple[float, float]] = []

    def note(event: Any) -> None:
        if event.inaxes and not figure.canvas.widgetlock.locked():
            corners.append((max(event.xdata, 0), max(event.ydata, 0)))
            if event.name == "button_release_event":
                pyplot.close(figure)

    figure.canvas.mpl_connect("button_press_event", note)
    figure.canvas.mpl_connect("button_release_event", note)
    pyplot.show()
    if len(corners) < 2:
        raise InputError(f"the window was closed before the {name} was marked")
    start, end = corners[-2:]
    return start + end if np.abs(np.subtract(end, start)).min() > 2 else end


def contact_sheet(dataset: Dataset, parts: Sequence[str], doubtful: Mapping[int, int]) -> Path:
    """Outlines on frames from all over the dataset, after the given frame of each doubtful episode."""
    rng, numbers = np.random.default_rng(0), dataset.numbers()
    spread = [(numbers[int(at)], None) for at in np.linspace(0, len(numbers), ROWS * COLUMNS, endpoint=False)]
    picks = [*list(doubtful.items())[: 2 * COLUMNS], *spread]
    figure = Figure((2.6 * COLUMNS, 2.8 * ROWS), layout="constrained")
    colours = [OUTLINES[part % len(OUTLINES)] for part in range(len(parts))]
    for axes, (number, suspect) in zip(figure.subplots(ROWS, COLUMNS).flat, picks, strict=False):
        frames = dataset.episode(number).frames
        index = rng.integers(len(frames)) if suspect is None else suspect
        axes.imshow(frames[index], extent=(0, 1, 1, 0))
        for mask, colour in zip(dataset.labels(number).masks[index], colours, strict=True):
            axes.contour(mask, [127], colors=colour, linewidths=1, origin="lower", extent=(0, 1, 0, 1))
        axes.set_title(f"{number}:{index}" if suspect is None else f"{number}:{index} doubtful")
        axes.set_axis_off()
    patches = [Patch(color=colour) for colour in colours]
    for text in figure.legend(patches, parts, loc="outside lower center", ncols=COLUMNS).get_texts():
        text.set_parse_math(False)
    figure.savefig(path := dataset.folder / (f"labels.{dataset.view}.png" if dataset.view else "labels.png"))
    return path

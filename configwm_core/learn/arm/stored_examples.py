"""examples.npz: a sample of what an arm's encoder learned from, so that it can learn more without its dataset."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np

from configwm_core.arrays import load_arrays, save_arrays
from configwm_core.data.jpegs import Jpegs, encode, from_arrays, to_arrays
from configwm_core.learn.arm.crops import Example

STORED, LEAST_FRESH = 400, 100  # examples
COLUMNS = [field.name for field in fields(Example) if field.name != "pixels"]


def write_examples(path: Path, fresh: Sequence[Example], earlier: Sequence[Example] = ()) -> None:
    """The `earlier` ones were stored before, and keep most of the room."""
    examples = _evenly([*earlier, *_evenly(fresh, max(STORED - len(earlier), LEAST_FRESH))], STORED)
    columns = {name: np.array([getattr(it, name) for it in examples]) for name in COLUMNS}
    save_arrays(path, **columns, **to_arrays(Jpegs(encode(it.pixels) for it in examples), ""))


def read_stored_examples(path: Path) -> list[Example]:
    stored = load_arrays(path)
    return [
        Example(pixels=pixels, **{name: stored[name][row] for name in COLUMNS})
        for row, pixels in enumerate(from_arrays(stored, ""))
    ]


def _evenly(examples: Sequence[Example], count: int) -> list[Example]:
    return [examples[int(at)] for at in np.linspace(0, len(examples) - 1, min(count, len(examples)))]

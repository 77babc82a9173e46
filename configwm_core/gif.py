"""Frames as a GIF."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image

from configwm_core.arrays import Image
from configwm_core.files import whole_file


def write_gif(frames: Sequence[Image], path: Path, frame_s: float) -> None:
    """One palette for all frames, so that only what moves is stored again."""
    sample = PIL.Image.fromarray(np.vstack(frames[:: len(frames) // 8 + 1]))
    palette = sample.quantize(128, PIL.Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        PIL.Image.fromarray(frame).quantize(palette=palette, dither=PIL.Image.Dither.NONE) for frame in frames
    )
    with whole_file(path) as partial:
        first.save(partial, "GIF", save_all=True, append_images=rest, duration=round(frame_s * 1e3), loop=0)

"""view.npz: how each camera's picture looked in the recording. Places run from -1 to 1 across the cropped picture."""

from dataclasses import dataclass, fields
from pathlib import Path

from configwm_core.arrays import Array, load_arrays, save_arrays
from configwm_core.model.manifest import Manifest

VIEW = "view.npz"
OTHER = -1  # the owner of a colour that no object has


@dataclass(frozen=True)
class View:
    background: Array  # uint8 RGB square: the scene without what moves in it
    aspect: Array  # () the picture's width over its height, before it was squeezed
    steady: Array  # (M, 2) places that usually show the background
    landmarks: Array  # (N, 2, 2) pairs of such places that differ in colour; none in a featureless scene
    least_match: Array  # () the share of landmarks below which this is not the recording's view
    good_match: Array  # () and above which no other is searched for
    colours: Array  # (C, 3) of everything in the recording
    owners: Array  # (C,) the object that each belongs to, or OTHER
    outlines: Array  # (K, 2, 2) the least and most area and sprawl of each object; nan if colour does not identify it
    relief: Array | None = None  # (K,) the least by which each object's brightness varies; 0 if it may look flat
    false_match: Array | None = None  # () the best match of a wrong motion, as when the arm resembles its base
    rail: Array | None = None  # () without landmarks: the direction that the longest straight edge always has

    @property
    def is_bare(self) -> bool:
        """Whether the landmarks are too few or too close together to show every motion of the camera."""
        return not self.least_match


def write_views(folder: Path, views: list[View]) -> None:
    arrays = {f"{name}_{index}": array for index, view in enumerate(views) for name, array in vars(view).items()}
    save_arrays(folder / VIEW, **{name: array for name, array in arrays.items() if array is not None})


def read_views(folder: Path, manifest: Manifest) -> list[View]:
    """One for each camera that the model uses; or none, for a model that was trained without them."""
    if VIEW not in manifest.files:
        return []
    stored, names = load_arrays(folder / VIEW), [field.name for field in fields(View)]
    count = sum(key.startswith("background_") for key in stored)
    return [View(**{name: stored[key] for name in names if (key := f"{name}_{n}") in stored}) for n in range(count)]

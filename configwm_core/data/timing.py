"""What resampling hides, kept beside an imported episode for `inspect`."""

from dataclasses import dataclass

from configwm_core.arrays import Array, load_arrays, save_arrays
from configwm_core.data.dataset import Dataset


@dataclass(frozen=True)
class Timing:
    times: Array  # seconds at which the camera took each of its frames, used or not
    gap_s: float  # lost since the episode before, if that is of the same recording

    def save(self, dataset: Dataset, number: int) -> None:
        (dataset.folder / "timing").mkdir(exist_ok=True)
        save_arrays(dataset.folder / f"timing/{number:06d}.npz", **vars(self))

    @classmethod
    def load(cls, dataset: Dataset, number: int) -> "Timing | None":
        if not (path := dataset.folder / f"timing/{number:06d}.npz").exists():
            return None
        stored = load_arrays(path, "times", "gap_s")
        return cls(stored["times"], float(stored["gap_s"]))

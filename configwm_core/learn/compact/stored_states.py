"""states.npz: how a compact model's states follow from masks. Its networks are of no use under another definition."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.arrays import load_arrays, save_arrays
from configwm_core.learn.compact.lift import Lift
from configwm_core.learn.compact.targets import Describer, Descriptor

Definition = tuple[dict[str, int], Sequence[Describer]]  # the number of each object's shape, and each shape's describer


def write_states(path: Path, shapes: Mapping[str, int], describers: Sequence[Describer]) -> None:
    arrays: dict[str, Any] = {"objects": list(shapes), "shapes": list(shapes.values())}
    for shape, describer in enumerate(describers):
        for part, descriptor in enumerate(describer.descriptors):
            arrays |= {f"{name}_{shape}_{part}": value for name, value in vars(descriptor).items()}
    if lift := describers[0].lift:
        arrays |= {"lift_offset": lift.offset, "lift_table": lift.table}
    save_arrays(path, **{name: np.asarray(value) for name, value in arrays.items()})


def read_states(path: Path, parts: int) -> Definition:
    stored = load_arrays(path)

    def descriptor(key: str) -> Descriptor:
        arrays = (stored[f"{name}_{key}"] for name in ("mean", "components", "offset"))
        return Descriptor(float(stored[f"radius_{key}"]), *arrays)

    lift = Lift(stored["lift_offset"], stored["lift_table"]) if "lift_table" in stored else None
    describers = [
        Describer([descriptor(f"{shape}_{part}") for part in range(parts)], lift)
        for shape in range(stored["shapes"].max() + 1)
    ]
    return dict(zip(stored["objects"].tolist(), stored["shapes"].tolist(), strict=True)), describers

"""Whether a new model is worse than the one that it went on from, by their errors on the same held-out samples."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from configwm_core.arrays import Array

EQUAL = 0.05  # of the old error: so much more is no loss
CHANCE = 2  # standard errors of the difference
RESOLUTION = {"px": 0.05, "mm": 0.5, "radii": 0.01}  # by unit: masks do not tell errors apart more finely

Errors = Mapping[str, Array]  # (samples,) by the name of a figure, which ends in its unit


def compare(old: Errors, new: Errors) -> dict[str, Any]:
    """For the report: both means of each figure that both models have, and the figures that got `worse`."""
    pairs = {name: (old[name], new[name]) for name in old if len(new.get(name, ())) > 1}
    compared = {
        name: {"old": round(float(before.mean()), 3), "new": round(float(after.mean()), 3), "samples": len(after)}
        for name, (before, after) in pairs.items()
    }
    return {"compared": compared, "worse": [name for name, pair in pairs.items() if _is_worse(name, *pair)]}


def _is_worse(name: str, old: Array, new: Array) -> bool:
    losses = new - old
    equal = max(EQUAL * old.mean(), RESOLUTION[name.rpartition("_")[2]])
    return bool(losses.mean() > equal + CHANCE * losses.std(ddof=1) / np.sqrt(len(losses)))

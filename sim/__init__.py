"""Gymnasium worlds in MuJoCo. Importing this package registers them."""

import os
import sys
from importlib import import_module
from typing import Any

import gymnasium

from configwm_core.errors import InputError

if sys.platform == "linux":
    os.environ.setdefault("MUJOCO_GL", "egl")  # needs no display
    os.environ.setdefault("LP_NUM_THREADS", "0")  # frames this small render faster on one thread

WORLDS = {
    "push_t": "PushT",
    "push_t_table": "PushTTable",
    "two_room": "TwoRoom",
    "cube": "Cube",
    "reacher": "Reacher",
    "so101": "SO101",
}
for _module, _class in WORLDS.items():
    gymnasium.register(f"configwm/{_class}-v0", f"{__name__}.{_module}:{_class}")


def make(world: str, distractors: int = 0, size: tuple[int, int] | None = None) -> Any:
    """The bare environment for a world's name, or for `gym:ID`. `size` is the height and width of its images.

    `so101` takes the names of its cameras after a colon, as in `so101:shoulder+side`.
    """
    if world.startswith("gym:"):
        return import_module(f"{__name__}.foreign").make(world.removeprefix("gym:"), distractors, size)
    options: dict[str, Any] = {"distractors": distractors, "size": size}
    if world.startswith("so101:"):
        world, options["cameras"] = "so101", world.removeprefix("so101:").split("+")
    if world not in WORLDS:
        raise InputError(f"no world '{world}': choose from {', '.join(WORLDS)} or gym:ID")
    return gymnasium.make(f"configwm/{WORLDS[world]}-v0", **options).unwrapped


def default_tasks(world: str) -> tuple[str, ...]:
    """All the tasks of a world that has free goals only, and none for the others."""
    return import_module(f"{__name__}.so101").SO101.tasks if world.partition(":")[0] == "so101" else ()

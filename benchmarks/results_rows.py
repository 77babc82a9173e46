"""The rows of docs/results.md, and the published figures that stand beside them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from configwm_core.evaluation.episode import Trial
from configwm_sim import make

WORLDS = {"two_room": "Two-Room", "push_t": "Push-T", "cube": "Cube", "reacher": "Reacher"}
LONG = {world: make(world).long_offset for world in WORLDS}
BETWEEN = (50, 75)
ABLATED = ("two_room", "cube")
FEWER = 15  # episodes for each seed, for the published planners

# Each name has its planner, its settings, and Anchored Planning's figures in the order of WORLDS.
Variant = tuple[str, dict[str, Any], tuple[float, ...] | None]
PLANNERS: dict[str, Variant] = {
    "`cem`": ("cem", {}, (17.2, 7.0, 15.6, 66.4)),
    "`cem`, 5 steps": ("cem", {"horizon": 5, "spread": 1 / 3}, (1.6, 2.3, 7.0, 25.8)),
    "`rank`": ("rank", {}, (89.1, 25.8, 62.5, 90.6)),
    "`ap_cem`": ("ap_cem", {}, (46.9, 69.5, 46.9, 75.8)),
    "`ap_rank`": ("ap_rank", {}, (98.4, 66.4, 73.4, 96.9)),
    "`direct`": ("direct", {}, (99.2, 51.6, 82.0, 99.2)),
    "`ap_rank`, whitened key": ("ap_rank", {"whiten": True}, None),
    "`ap_rank`, not told": ("ap_rank", {"offset": None}, None),
}
ABLATIONS: dict[str, Variant] = {
    "`ap_cem`, 1 iteration": ("ap_cem", {"iterations": 1}, (7.0, 3.1, 10.9, 59.4)),
    "`ap_cem`, 2 iterations": ("ap_cem", {"iterations": 2}, (19.5, 8.6, 26.6, 64.8)),
    "`ap_cem`, 5 iterations": ("ap_cem", {"iterations": 5}, (37.5, 43.8, 36.7, 78.9)),
    "`ap_cem`, 10 iterations": ("ap_cem", {"iterations": 10}, (43.0, 69.5, 44.5, 85.9)),
    "`ap_cem`, target offset 1": ("ap_cem", {"target_offset": 1}, (43.8, 34.4, 43.8, 50.0)),
    "`ap_cem`, target offset 3": ("ap_cem", {"target_offset": 3}, (57.8, 68.8, 61.7, 91.4)),
    "`ap_cem`, target offset 10": ("ap_cem", {"target_offset": 10}, (50.8, 58.6, 19.5, 87.5)),
    "`ap_cem`, transported target": ("ap_cem", {"target": "transported"}, (34.4, 61.7, 37.5, 81.3)),
    "`ap_cem`, learned target": ("ap_cem", {"target": "learned"}, (53.1, 52.3, 62.5, 54.7)),
    "`ap_cem`, retrieved start": ("ap_cem", {"retrieved_start": True}, None),
    "`ap_rank`, learned target": ("ap_rank", {"target": "learned"}, (96.9, 54.7, 91.4, 95.3)),
    "`ap_rank`, 10% of the memory": ("ap_rank", {"memory_share": 0.1}, (99.2, 53.1, 63.3, 94.5)),
    "`ap_rank`, 50% of the memory": ("ap_rank", {"memory_share": 0.5}, (99.2, 61.7, 73.4, 93.8)),
    "`ap_rank`, span held fixed": ("ap_rank", {"shrink_span": False}, (21.1, 0.0, 4.7, 12.5)),
}
CONFIGWM = {
    "d0": (97.3, 49.3, 83.3),
    "d8": (94.0, 36.0, 68.0),
    "mean of d0 to d8": (96.8, 40.4, 69.3),
    "random actions": (30.0, 4.0, 53.3),
}
LEWM = (46.9, 13.7, 52.0)  # mean of d0 to d8, as the ConfigWM paper measured it
BEST_LONG = (99.2, 69.5, 91.4, 99.2)  # the best row of Anchored Planning's main table in each world


def _rows(world: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Part, name and trial of each row."""
    long = {"offset": LONG[world]}
    yield "free", "free", {"task": "move", "distractors": 8}
    yield "free", "free random", {"task": "move", "distractors": 8, "planner": "random"}
    for level in range(9):
        yield "short", f"d{level}", {"distractors": level}
    for level in (0, 8):
        yield "long", f"long d{level}", long | {"distractors": level}
    for offset in BETWEEN:
        yield "long", f"offset {offset}", {"offset": offset, "distractors": 8, "episodes": FEWER}
    for planner in ("random", "still"):
        yield "short", planner, {"planner": planner, "distractors": 8}
        yield "long", f"long {planner}", long | {"planner": planner, "distractors": 8}
    yield "robust", "perturbed", {"distractors": 8, "perturb": True}
    yield "robust", "long perturbed", long | {"distractors": 8, "perturb": True}
    yield "robust", "wrong query", {"distractors": 8, "wrong_query": True}
    yield "absent", "absent", {"distractors": 7}
    if world == "push_t":
        for task in ("move", "tidy"):
            yield "free", f"table {task}", {"world": "push_t_table", "task": task}
    for part, variants in (("published", PLANNERS), ("ablations", ABLATIONS if world in ABLATED else {})):
        for name, (planner, published, _) in variants.items():
            settings = {"published": published, "arrival": {"patience_s": 1000}}  # only the budget ends a failure
            told = "offset" not in published
            yield part, name, long | {"planner": planner, "settings": settings, "told_offset": told, "episodes": FEWER}


def trials(models: Path | None, episodes: int | None) -> dict[tuple[str, str, str], Trial]:
    """Every trial, by its part, world and name."""
    fewer = {"episodes": episodes} if episodes else {}
    return {
        (part, world, name): Trial(**{"model": str(models / world) if models else world, "world": world} | row | fewer)
        for world in WORLDS
        for part, name, row in _rows(world)
    }

"""The analyses as a table and as pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from configwm_core.agent import Agent
from configwm_core.arrays import Array, Image
from configwm_core.evaluation.analysis import features_without_query
from configwm_core.evaluation.report import Row, markdown
from configwm_core.files import write_png

RETRIEVAL = {"top1": "Top 1", "top5": "Top 5", "mrr": "MRR"}


def table(rows: Sequence[Row]) -> str:
    """A column for each number of distractors."""
    columns = [_figures(row) for row in rows]
    names = dict.fromkeys(name for column in sorted(columns, key=len, reverse=True) for name in column)
    lines = [[name, *(f"{column[name]:.3f}" if name in column else "" for column in columns)] for name in names]
    return markdown(["", *(f"d{row['distractors']}" for row in rows)], lines)


def plot_scores(rows: Sequence[Row], path: Path) -> None:
    """Each figure of the table against the number of distractors."""
    figure, rows = Figure((12, 3.6), layout="constrained"), sorted(rows, key=lambda row: row["distractors"])
    curves: dict[str, list[tuple[int, float]]] = {}
    for row in rows:
        for name, value in _figures(row).items():
            curves.setdefault(name, []).append((row["distractors"], value))
    for axes, topic in zip(figure.subplots(1, 3), ("Probe r", "Retrieval", "Patch AP"), strict=True):
        axes.set(title=topic, xlabel="Distractors", xticks=[row["distractors"] for row in rows], ylim=(-0.03, 1.03))
        for name in (name for name in curves if name.startswith(topic)):
            axes.plot(*zip(*curves[name], strict=True), marker="o", label=name.partition(", ")[2].replace("$", r"\$"))
            axes.legend(fontsize="x-small")
    write_png(path, figure, dpi=80)


def plot_queries(
    agent: Agent, image: Image, names: Sequence[str], decode: Callable[[Array], Array], path: Path
) -> None:
    """One frame under each query: what its state decodes to, and its features beside those without a query."""
    sights = [agent.see(image, f"the {name}") for name in names]
    maps = _as_colours(np.array([features_without_query(agent, image), *(sight.features for sight in sights)]))
    pictures = [image, *decode(np.array([sight.state for sight in sights]))]
    figure = Figure((1.3 * len(pictures), 3.1), layout="constrained")
    titles = ["frame", *names, "features, no query", *["features"] * len(names)]
    for axes, picture, title in zip(figure.subplots(2, len(pictures)).flat, [*pictures, *maps], titles, strict=True):
        axes.imshow(picture)
        axes.set_title(title, fontsize="small", parse_math=False)
        axes.set(xticks=[], yticks=[])
    write_png(path, figure, dpi=80)


def _as_colours(maps: Array) -> Array:
    """Feature maps (N, C, rows, columns) as images of their first three principal components."""
    patches = (maps - maps.mean((2, 3), keepdims=True)).transpose(0, 2, 3, 1)
    flat = patches.reshape(-1, maps.shape[1])
    colours = patches @ np.linalg.eigh(flat.T @ flat)[1][:, -3:]
    return np.clip(0.5 + colours / (2 * np.percentile(np.abs(colours), 99.5) + 1e-12), 0, 1)


def _figures(row: Row) -> dict[str, Any]:
    figures = {"Probe r, mean": row["probe_r"]} if row["probes"] else {}
    figures |= {f"Probe r, {name}": value for name, value in row["probes"].items()}
    for prefix, metric in (("retrieval", "cosine"), ("euclidean", "Euclidean")):
        figures |= {f"Retrieval, {metric} {title}": row[f"{prefix}_{key}"] for key, title in RETRIEVAL.items()}
    for region, scores in row["patch_ap"].items():
        figures |= {f"Patch AP, {region}, {kind.replace('_', ' ')}": value for kind, value in (scores or {}).items()}
    return figures

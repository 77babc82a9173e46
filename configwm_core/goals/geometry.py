"""Directions and regions on a table, as the first camera's picture shows it."""

import cv2
import numpy as np

from configwm_core.arrays import Array
from configwm_core.goals.table import Table

GRID = 60  # candidate places across the workspace
HEADINGS = {"left": (-1, 0), "right": (1, 0), "front": (0, 1), "back": (0, -1)}  # to the right, and to the front


def size(table: Table) -> float:
    """The longest distance in the workspace."""
    return float(np.linalg.norm(table.outline - table.outline[:, None], axis=2).max())


def middle(table: Table) -> Array:
    return np.array(cv2.minAreaRect(table.outline.astype(np.float32))[0])


def corner(table: Table, name: str) -> Array:
    """As in "front_left"."""
    diagonal = np.sum([HEADINGS[word] for word in name.split("_")], 0) @ axes(table, middle(table))
    reach = table.outline @ diagonal
    return table.outline[reach > reach.max() - 0.01 * size(table)].mean(0)


def axes(table: Table, place: Array) -> Array:
    """(2, 2): the unit steps from `place` that the picture shows as going right, and as going down."""
    here, *beside = table.project(place + 1e-3 * size(table) * np.array([[0, 0], [1, 0], [0, 1]]))
    steps = np.linalg.inv(np.array(beside) - here)
    return steps / np.linalg.norm(steps, axis=1, keepdims=True)


def depth(table: Table, places: Array) -> Array:
    """(N,): how far inside the workspace each of `places` lies."""
    edges = np.roll(table.outline, -1, axis=0) - table.outline
    is_real = np.linalg.norm(edges, axis=1) > 1e-6 * size(table)
    starts, edges = table.outline[is_real], edges[is_real]
    normals = edges[:, ::-1] * [1, -1] / np.linalg.norm(edges, axis=1, keepdims=True)
    normals *= np.sign(((starts.mean(0) - starts) * normals).sum(1, keepdims=True))
    return (places @ normals.T - (starts * normals).sum(1)).min(1)


def grid(table: Table, origin: Array) -> Array:
    """Places (N, 2) all over the workspace and clear of its rim. One row and one column go through `origin`."""
    steps = size(table) / GRID * axes(table, origin)
    corners = (table.outline - origin) @ np.linalg.inv(steps)
    rows, columns = (np.arange(np.floor(ends.min()), ends.max()) for ends in corners.T)
    places = origin + np.stack(np.meshgrid(rows, columns), -1).reshape(-1, 2) @ steps
    return places[depth(table, places) >= table.room / 2]

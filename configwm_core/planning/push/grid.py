"""The table as a grid, for looking up clearances and for routes round objects."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from configwm_core.arrays import Array
from configwm_core.model.push_fit import NORMALS, PushFit
from configwm_core.planning.push.body import Body, Pose, grid_cells

SIDE = 64
MARGIN = 0.2  # radii of gyration, that are kept from other things
GIRTH, CROWDED = 1.6, 5  # the same round an object's centre, and the price of each that is missing
BLOCKED = 200  # times the time, for a way through something

Placed = tuple[Body, Pose]


class Grid:
    """Values on it are flat arrays, one for each of `places`."""

    def __init__(self, fit: PushFit) -> None:
        right, top, left, bottom = fit.bounds[::2]
        self.cell = 1.1 * max(right + left, top + bottom) / SIDE
        self._speed = fit.speed
        self._corner = complex(right - left, top - bottom) / 2 - self.cell * (SIDE - 1) / 2 * (1 + 1j)
        rows, columns = np.indices((SIDE, SIDE)).reshape(2, -1)
        self.places = self._corner + self.cell * (columns + 1j * rows)
        self.to_bounds, self.to_reach = within(fit.bounds, self.places), within(fit.reach, self.places)
        steps = np.round(NORMALS * 1.2)
        neighbours = self.cells(self.places[:, None] + self.cell * steps).ravel()
        lengths = np.tile(self.cell * np.abs(steps), SIDE**2)
        self._edges = lengths, neighbours.astype("i4"), np.arange(0, len(neighbours) + 1, len(steps), dtype="i4")

    def cells(self, places: Array) -> Array:
        return grid_cells((places - self._corner) / self.cell, SIDE)

    def gaps(self, objects: Iterable[Placed]) -> Array:
        """To the nearest outline."""
        return gaps(objects, self.places)

    def travel(self, robot: complex, gaps: Array, body: Body) -> tuple[Array, Array]:
        """The steps of the robot's cheapest way to each cell, and the cell before each.

        It keeps a wide berth of outlines that are `gaps` away, in the measure of `body`, and stays within its reach.
        """
        room = (gaps - body.contact.standoff) / body.radius
        berth = (1 - room / (2 * MARGIN)).clip(0, 1) ** 2
        prices = 1 + 2 * berth + BLOCKED * ((-room).clip(0) + (self.to_reach < -self.cell / 2))
        return self._spread(robot, prices / self._speed)

    def detours(self, goal: complex, gaps: Array, body: Body) -> Array:
        """By how much an object's way from each cell to `goal` is longer for the outlines that are `gaps` away."""
        room = np.minimum(gaps, self.to_bounds) / body.radius
        costs, _ = self._spread(goal, 1 + CROWDED * (GIRTH - room).clip(0))
        return (costs - 1.1 * np.abs(self.places - goal) - self.cell).clip(0)  # steps on a grid are a little longer

    def route(self, previous: Array, end: complex) -> Array:
        """The places on that way to `end`, without the first."""
        cells = [int(self.cells(np.array(end)))]
        while previous[cells[-1]] >= 0:
            cells.append(previous[cells[-1]])
        return np.append(self.places[cells[-2:0:-1]], end)

    def _spread(self, source: complex, prices: Array) -> tuple[Array, Array]:
        """The cost of the cheapest way to each cell, given that of a unit of length in each; and the cell before."""
        lengths, neighbours, firsts = self._edges
        graph = csr_array((lengths * prices.take(neighbours), neighbours, firsts), (SIDE**2,) * 2)
        costs, previous = dijkstra(graph, indices=int(self.cells(np.array(source))), return_predecessors=True)
        return costs, previous


def gaps(objects: Iterable[Placed], places: Array) -> Array:
    nearest = np.full(np.shape(places), np.inf, np.float32)
    for body, pose in objects:
        nearest = np.minimum(nearest, body.gaps(pose, places))
    return nearest


def within(region: tuple[float, ...], places: Array) -> Array:
    """How far inside a region each place is."""
    return (region - (np.asarray(places)[..., None] * NORMALS.conj()).real).min(-1)

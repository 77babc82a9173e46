"""Which object to push next, and where. It is asked again after every move, so what was shoved is simply put back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from configwm_core.planning.push.body import Pose
from configwm_core.planning.push.grid import Grid, Placed
from configwm_core.planning.push.table import Posed, PushTable, StaysPosed, pose_of
from configwm_core.scene import Scene

FREE, ROOMY = 0.05, 1.0  # radii of gyration between a goal and the nearest object
ASIDE = 3  # the tolerance of a move out of the way, in those of a goal


def blockers(term: Posed, others: Mapping[str, Placed], gap: float = FREE) -> list[str]:
    """Those of the bodies at their poses that lie in the term's place."""
    gaps = {name: term.body.gap_to(term.target, *it) for name, it in others.items() if name != term.name}
    return [name for name in gaps if gaps[name] < gap * term.body.radius]


class Sequencer:
    def __init__(self, table: PushTable, grid: Grid) -> None:
        self._table, self._grid = table, grid

    def next_move(self, terms: Sequence[Posed], scene: Scene, robot: complex, tired_of: str) -> Posed | None:
        """One of the `terms`, or a place out of their way; None once all are met. `tired_of` is chosen last."""
        if not (waiting := [term for term in terms if term.error(scene) >= 1]):
            return None
        placed = {name: (self._table.bodies[name], pose_of(it)) for name, it in scene.objects.items()}
        loose = {term.name: placed[term.name] for term in waiting}

        def merit(term: Posed) -> float:
            """Room to work in, and little way to go. What was shoved waits until the task has passed it."""
            gaps = [term.body.gap_to(term.target, *it) for name, it in loose.items() if name != term.name]
            room = min([ROOMY, *np.divide(gaps, term.body.radius)])
            way = abs(complex(placed[term.name][1].place) - robot) / term.body.radius
            return room - 0.02 * way - 2 * isinstance(term, StaysPosed) - 4 * (term.name == tired_of)

        if ready := [term for term in waiting if not blockers(term, loose)]:
            return max(ready, key=merit)
        name = blockers(max(waiting, key=merit), loose)[0]
        others = [it for other, it in placed.items() if other != name]
        return self._aside(name, placed[name][1], others + [(it.body, it.target) for it in terms if it.name != name])

    def _aside(self, name: str, pose: Pose, taken: list[Placed]) -> Posed:
        """To a place with room all round, out of the way of every goal and not far."""
        grid, body = self._grid, self._table.bodies[name]
        places, headings = np.meshgrid(grid.places[::3], pose.heading * np.exp(0.25j * np.pi * np.arange(8)))
        poses = Pose(places.ravel(), headings.ravel())
        room = np.minimum(grid.gaps(taken), grid.to_bounds)[grid.cells(poses[:, None].to_world(body.rim))].min(1)
        merits = np.minimum(room, ROOMY * body.radius) - 0.12 * body.distance(pose, poses)
        term = self._table.posed(name, poses[merits.argmax()])
        return replace(term, scale=term.scale / ASIDE)

"""What it takes to draw a model's scenes without the model: its camera, its scale and the outlines of its objects."""

import numpy as np

from configwm_core.agent import Agent
from configwm_core.arrays import Array
from configwm_core.model.arm_fit import Row, read_fit
from configwm_core.model.manifest import PUSH_FIT
from configwm_core.model.push_fit import Pair, read_push_fit, to_pairs
from configwm_core.settings import Settings

CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16)


class Layout(Settings):
    projection: tuple[Row, Row, Row]  # from the scene into the first camera's cropped picture, -1 to 1
    metres: float | None  # in one unit of the scene
    outlines: dict[str, tuple[Pair, ...]]  # seen from above, in each object's own frame
    fixed: tuple[str, ...] = ()  # the objects that are never moved

    def project(self, points: Array) -> Array:
        """(..., 3) to (..., 2)."""
        projection = np.array(self.projection)
        scaled = points @ projection[:, :3].T + projection[:, 3]
        return scaled[..., :2] / scaled[..., 2:]

    def outline(self, name: str, pose: Array, yaw: float) -> Array:
        """(N, 3) round an object at `pose` (3,)."""
        corners = np.array(self.outlines[name]) @ [1, 1j] * np.exp(1j * yaw)
        return np.c_[to_pairs(corners), np.zeros(len(corners))] + pose


def layout_of(agent: Agent) -> Layout | None:
    """None if the agent plans without a table."""
    model = agent.model
    if model.manifest.family == "arm":
        arm = read_fit(model.folder)
        return Layout(
            projection=next(iter(arm.cameras.values())),
            metres=1.0,
            outlines={name: to_pairs(CIRCLE * shape.width / 2).round(5).tolist() for name, shape in arm.shapes.items()},
            fixed=tuple(name for name, shape in arm.shapes.items() if not shape.movable),
        )
    if PUSH_FIT in model.manifest.files and agent.settings.planner == "auto":
        push = read_push_fit(model.folder)
        return Layout(
            projection=np.insert(np.linalg.inv(push.plane), 2, 0, axis=1).tolist(),
            metres=push.metres,
            outlines={name: push.shapes[shape].outline for name, shape in push.objects.items()},
        )
    return None

"""A person's hand that reaches into a MuJoCo scene and moves an object. It is drawn over the masks, and hides them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import mujoco
import numpy as np

from configwm_core.arrays import Array
from configwm_core.pixels import shrink

SIZE, SIDE = (192, 256), 96  # of the rendering, and of the masks
REACH_STEPS = 6  # in which the hand comes, and goes


@dataclass(frozen=True)
class Visit:
    body: str
    place: Array  # (2,) where the object goes
    lift_m: float
    steps: int  # of the carry
    cover: float  # the palm's radius, in radii of the object: the fingertips, or a hand that hides it
    shoulder: Array  # (2,) a pixel outside the picture


class Person:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, camera: str, bodies: Sequence[str]) -> None:
        self._model, self._data, self._camera, self._bodies = model, data, camera, list(bodies)
        self._renderer = mujoco.Renderer(model, *SIZE)
        self._renderer.enable_segmentation_rendering()
        self._visit: Visit | None = None
        self._step, self._start, self._palm, self._radius = 0, np.zeros(7), np.zeros(2), 0.0
        self.visits = 0

    @property
    def is_busy(self) -> bool:
        return self._visit is not None

    @property
    def is_carrying(self) -> bool:
        return self._visit is not None and 0 < self._step - REACH_STEPS <= self._visit.steps

    def reach_for(self, body: str, place: Array, rng: np.random.Generator) -> None:
        angle = rng.uniform(0, 2 * np.pi)
        shoulder = np.array(SIZE[::-1]) * (0.5 + np.array([np.cos(angle), np.sin(angle)]))
        self._visit = Visit(body, place, 0.05, int(rng.integers(8, 20)), rng.uniform(0.4, 1.5), shoulder)
        self._step, self.visits = 0, self.visits + 1

    def leave(self) -> None:
        self._visit = None

    def step(self, advance: Callable[[], None]) -> None:
        """One step of the world. A carried object is held high above it meanwhile, so that it hits nothing."""
        if not (visit := self._visit):
            return advance()
        joint = self._data.joint(self._model.body(visit.body).jntadr[0])
        self._step += 1
        if not self.is_carrying:
            advance()
            self._start = joint.qpos.copy()
        else:
            joint.qpos[2] = 1
            advance()
            phase = (self._step - REACH_STEPS) / visit.steps
            share = 10 * phase**3 - 15 * phase**4 + 6 * phase**5  # a minimum-jerk reach
            joint.qpos, joint.qvel = self._start, 0
            joint.qpos[:2] += share * (visit.place - self._start[:2])
            joint.qpos[2] += visit.lift_m * np.sin(np.pi * share)
            mujoco.mj_forward(self._model, self._data)
        if self._step >= visit.steps + 2 * REACH_STEPS:
            self.leave()

    def masks(self) -> Array:
        """(P, SIDE, SIDE) of the bodies, as far as they show."""
        self._renderer.update_scene(self._data, self._camera)
        geoms = self._renderer.render()[..., 0]
        owners = np.where(geoms >= 0, self._model.geom_bodyid[geoms], -1).astype(np.int16)
        if visit := self._visit:
            rows, columns = np.nonzero(owners == self._model.body(visit.body).id)
            if len(rows):
                self._palm, self._radius = np.array([columns.mean(), rows.mean()]), np.sqrt(len(rows) / np.pi)
            out = min(self._step, visit.steps + 2 * REACH_STEPS - self._step, REACH_STEPS) / REACH_STEPS
            palm = visit.shoulder + out * (self._palm - visit.shoulder)
            ends = visit.shoulder.astype(int).tolist(), palm.astype(int).tolist()
            cv2.line(owners, *ends, (-1,), max(1, round(2 * visit.cover * self._radius)))
        shown = [owners == self._model.body(name).id for name in self._bodies]
        return np.array([shrink(mask.astype(np.uint8) * 255, SIDE) for mask in shown])

    def close(self) -> None:
        self._renderer.close()

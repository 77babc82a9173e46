"""A MuJoCo scene that stands in for a robot, its camera, the person who drives it and the judge of a trial."""

import copy
import weakref
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_sim.push_t import TOLERANCE_M, TOLERANCE_RAD
from configwm_sim.world import World, heading, wrap

import mujoco  # isort: skip  (configwm_sim has chosen its GL library by now)

HEIGHT, WIDTH = 480, 640
FRAME_S, JITTER_S, DELAY_S = 1 / 17, 0.008, 0.08
SPEED = 0.3  # m/s
STEP_S, LIMIT_S = 0.1, 90.0
ROOM_M = 0.045  # between two objects of a trial, for the robot


class Scene:
    def __init__(self, name: str, seed: Sequence[int], cluttered: bool = False) -> None:
        self.rng = np.random.default_rng(seed)
        self.model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name(f"{name}.xml")))
        self.data = mujoco.MjData(self.model)
        self.names = [self.model.body(body).name for body in self.model.jnt_bodyid[2:]]
        self.bodies = ["robot", *self.names]
        self.time_s, self.cluttered, self.asked = 0.0, cluttered, 0
        self.goal = np.zeros((len(self.names), 3))
        self._grain()
        self._light = self.model.light_dir[0].copy(), self.model.light_diffuse[0].copy()
        self._paths = self.rng.uniform(0, 1, (2, self.model.nmocap, 3))
        self._noise = self.rng.normal(0, 4, (2 * HEIGHT, WIDTH, 3)).astype(np.int8)
        self.renderer = mujoco.Renderer(self.model, HEIGHT, WIDTH)
        weakref.finalize(self, self.renderer.close)
        self.scatter()

    def advance(self, velocity: Array, seconds: float) -> None:
        self.data.ctrl = np.clip(velocity, -SPEED, SPEED)
        before, tick = self.time_s, self.model.opt.timestep
        self.time_s += seconds
        mujoco.mj_step(self.model, self.data, round(self.time_s / tick) - round(before / tick))

    def photograph(self) -> bytes:
        """A noisy JPEG."""
        self._stage(self.cluttered)
        image: Image = cv2.GaussianBlur(self.renderer.render(), (3, 3), 0)
        image = cv2.add(image, self._noise[self.rng.integers(HEIGHT) :][:HEIGHT], dtype=cv2.CV_8U)
        return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

    def pixel(self, name: str) -> Array:
        """Where a person would click for a body, as fractions of the image's width and height."""
        camera = self.data.camera("camera")
        point = self.data.geom_xpos[self.model.body(name).geomadr[0]]
        x, y, z = (point - camera.xpos) @ camera.xmat.reshape(3, 3)
        focal = 0.5 / np.tan(np.radians(self.model.cam_fovy[0]) / 2)
        return 0.5 + focal / z * np.array([-x * HEIGHT / WIDTH, y])

    def scatter(self) -> None:
        """Put everything somewhere new, as a person does between episodes."""
        while True:
            mujoco.mj_resetData(self.model, self.data)
            self.data.qpos[:2] = self.rng.uniform(-0.2, 0.2, 2)
            for pose in self.data.qpos[2:].reshape(-1, 7):
                pose[:2], pose[[3, 6]] = self.rng.uniform(-0.15, 0.15, 2), heading(self.rng.uniform(0, np.pi))
            mujoco.mj_forward(self.model, self.data)
            if (self.data.contact.dist > -1e-4).all():
                return

    def draw_trial(self) -> tuple[str, bytes]:
        """Go to the start of a free `move`. Returns its query and a photograph of its goal."""
        self.asked = int(self.rng.integers(len(self.names)))
        while True:
            self.scatter()
            start, self.goal, has_room = copy.copy(self.data), self.poses(), self._has_room()
            self.scatter()
            others = np.arange(len(self.names)) != self.asked
            self.data.qpos[2:].reshape(-1, 7)[others] = start.qpos[2:].reshape(-1, 7)[others]
            mujoco.mj_forward(self.model, self.data)
            is_clear = (self.data.contact.dist > -1e-4).all()
            if has_room and is_clear and self._has_room() and self.error() >= World.min_move:
                break
        self.goal, whole = self.poses(), self._visible(cluttered=False)
        while self._visible(self.cluttered) < whole / 2:
            self.time_s += 1
        picture, self.data = self.photograph(), start
        return f"the {self.names[self.asked]}", picture

    def poses(self) -> Array:
        """x, y and angle of each object."""
        x, y, _, w, _, _, z = self.data.qpos[2:].reshape(-1, 7).T
        return np.stack([x, y, 2 * np.arctan2(z, w)], 1)

    def pose(self) -> Array:
        return self.poses()[self.asked]

    def error(self) -> float:
        """The largest distance of an object from its place in the goal, in tolerances."""
        x, y, turn = (self.poses() - self.goal).T
        return float(np.max([np.hypot(x, y) / TOLERANCE_M, np.abs(wrap(turn)) / TOLERANCE_RAD]))

    def operator(self) -> Iterator[Array]:
        """A joystick, read every step: drive round an object, push it for a moment, and keep it off the fence."""
        rng = self.rng
        while True:
            if rng.random() < 0.15:
                self.asked = int(rng.integers(len(self.names)))
            x, y, _ = self.pose()
            if (far := max(abs(x), abs(y)) > 0.13) or rng.random() < 0.35:
                side = np.arctan2(y, x) + rng.normal(0, 0.5) if far else rng.uniform(-np.pi, np.pi)
                for _ in range(20):
                    centre = self.pose()[:2]
                    bearing = np.arctan2(*(self.data.qpos[:2] - centre)[::-1])
                    if abs(turn := wrap(side - bearing)) < 0.3:
                        break
                    yield self._steer(centre + 0.1 * heading(bearing + np.clip(turn, -0.5, 0.5)), SPEED)
            aim, speed = self.pose()[:2] + rng.normal(0, 0.035, 2), rng.uniform(0.15, 0.7) * SPEED
            for _ in range(rng.integers(4, 11)):
                yield self._steer(aim, speed)
            if rng.random() < 0.1:
                yield from np.zeros((3, 2))

    def _has_room(self) -> bool:
        one, other = (np.flatnonzero(self.model.geom_bodyid == self.model.body(name).id) for name in self.names)
        return all(
            mujoco.mj_geomDistance(self.model, self.data, *pair, 1, None) > ROOM_M for pair in product(one, other)
        )

    def _stage(self, cluttered: bool) -> None:
        """The light wanders in direction, strength and colour, and the clutter moves."""
        drift = np.sin(self.time_s / np.array([23, 37, 13, 51]))
        self.model.light_dir[0] = self._light[0] + 0.2 * np.array([*drift[:2], 0])
        self.model.light_diffuse[0] = self._light[1] * (1 + 0.25 * drift[2] + drift[3] * np.array([0.08, 0, -0.08]))
        phases = 2 * np.pi * self._paths[0] + (0.15 + 0.3 * self._paths[1]) * self.time_s
        self.data.mocap_pos[:, :2] = 0.21 * np.sin(phases[:, :2])
        self.data.mocap_pos[:, 2] = 0.016 if cluttered else -9
        self.data.mocap_quat[:, [0, 3]] = heading(phases[:, 2]).T
        mujoco.mj_forward(self.model, self.data)
        self.renderer.update_scene(self.data, "camera")

    def _visible(self, cluttered: bool) -> int:
        self._stage(cluttered)
        self.renderer.enable_segmentation_rendering()
        geoms = self.renderer.render()[..., 0]
        self.renderer.disable_segmentation_rendering()
        return int((self.model.geom_bodyid[geoms[geoms >= 0]] == self.model.body(self.names[self.asked]).id).sum())

    def _steer(self, point: Array, speed: float) -> Array:
        way = (np.clip(point, -0.23, 0.23) - self.data.qpos[:2]) / (1.5 * STEP_S)
        return np.clip(way * speed / max(speed, np.hypot(*way)) + self.rng.normal(0, 0.02, 2), -SPEED, SPEED)

    def _grain(self) -> None:
        """Streaks and blotches on the table, the same in every run."""
        rng, texture = np.random.default_rng(0), self.model.tex_data.reshape(512, 512, 3)
        layers = [cv2.resize(rng.normal(size=shape), (512, 512)) for shape in ((160, 8), (14, 14), (256, 128))]
        texture[:] = np.clip(texture * (1 + np.tensordot([0.13, 0.08, 0.06], layers, 1)[..., None]), 0, 255)

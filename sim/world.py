"""What all worlds share: physics steps, distractors, and the start and goal pairs of both protocols."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import mujoco
import numpy as np

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError
from configwm_sim.camera import Camera, Ghost

SCENES = Path(__file__).parent / "scenes"
COLOURS = {
    "red": (230, 20, 20),
    "blue": (0, 92, 255),
    "green": (25, 190, 70),
    "orange": (255, 135, 0),
    "purple": (155, 60, 235),
    "cyan": (22, 198, 216),
    "yellow": (255, 220, 35),
    "pink": (255, 105, 190),
    "brown": (140, 84, 45),
}
TRAINING, EVALUATION, DONORS = range(3)  # separate random streams: no seed gives a training episode to evaluation
DONOR_COUNT, DONOR_STEPS = 64, 200
MAX_OFFSET, MAX_DRAWS = 1000, 2000


class World(gymnasium.Env[Image, Array], ABC):
    """A subclass gives the scene, where things start, the data policy and the success rule."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    model_name: ClassVar[str]  # also names its files in scenes/
    noun: ClassVar[str]
    action_spec: ClassVar[ActionSpec]
    long_offset: ClassVar[int]
    robot_bodies: ClassVar[tuple[tuple[str, ...], ...]] = ()  # the bodies of each part
    object_bodies: ClassVar[tuple[tuple[str, ...], ...]]  # for each physical object, one body a part
    fixed_colours: ClassVar[tuple[str, ...]] = ()
    min_move: ClassVar[float] = 1.5  # tolerances that the object must move for a pair to count
    tasks: ClassVar[tuple[str, ...]] = ("move",)  # that it draws free goals for
    time_limit_s: ClassVar[float] = 30.0  # for those
    layer_m: ClassVar[float]  # distractors are drawn up to this far above or below the object

    def __init__(
        self, distractors: int = 0, size: tuple[int, int] | None = None, render_mode: str = "rgb_array"
    ) -> None:
        if not 0 <= distractors <= (most := len(COLOURS) - len(self.object_bodies)):
            raise InputError(f"this world takes 0 to {most} distractors, not {distractors}")
        self.distractors, self.size, self.render_mode = distractors, size or (192, 192), render_mode
        self.names = tuple(f"{colour} {self.noun}" for colour in COLOURS)
        self.model = self._scene().compile()
        self.data = mujoco.MjData(self.model)
        self.observation_space = gymnasium.spaces.Box(0, 255, (*self.size, 3), np.uint8)
        self.action_space = gymnasium.spaces.Box(self.action_spec.low, self.action_spec.high)
        self._robot_parts = [self._geoms(*bodies) for bodies in self.robot_bodies]
        self._object_parts = [[self._geoms(body) for body in bodies] for bodies in self.object_bodies]
        self._goal: mujoco.MjData | None = None
        self._task: str | None = None
        self._asked, self._clock_s = 0, 0.0

    def _scene(self) -> mujoco.MjSpec:
        return mujoco.MjSpec.from_file(str(SCENES / f"{self.model_name}.xml"))

    @abstractmethod
    def _place(self) -> None:
        """Draw the start of an episode."""

    @abstractmethod
    def _policy(self) -> Iterator[Array]:
        """The data policy's actions, for ever. It may read the true state."""

    @abstractmethod
    def _state(self) -> dict[str, Array]:
        """The true quantities that the task is about."""

    @abstractmethod
    def _pose(self, data: mujoco.MjData) -> Array:
        """The queried object's pose, in tolerances."""

    def _moved(self, start: mujoco.MjData, end: mujoco.MjData) -> float:
        """How far the queried object is from one scene to the other, in tolerances."""
        return float(np.linalg.norm(self._pose(end) - self._pose(start)))

    def _error(self, goal: mujoco.MjData) -> float:
        return self._moved(self.data, goal)

    def _accepts(self, start: mujoco.MjData, offset: int) -> bool:
        return self._moved(start, self.data) >= self.min_move

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Image, dict[str, Any]]:
        """Start an episode.

        Options: `task` draws a free goal, and `offset` one that is that many steps along the data policy; `object`
        names the one to ask for; `perturb` plays five actions of another episode first.
        """
        super().reset(seed=seed)
        options = options or {}
        offset, task = options.get("offset"), options.get("task")
        if task not in (None, *self.tasks) or (task and offset is not None):
            raise InputError(f"give either an 'offset' or a 'task' from {', '.join(self.tasks)}")
        self._task, is_play = task, offset is None and task is None
        self.rng = np.random.default_rng([TRAINING if is_play else EVALUATION, int(self.np_random.integers(2**63))])
        self._paint(options.get("object"))
        self._goal, extra = None, {}
        if task:
            self._draw_free_pair(options)
            extra["goal_image"] = self._goal_image(self.long_offset)
        elif offset is None:
            self._begin()
            self._draw_distractors()
        else:
            self._draw_pair(offset, options.get("all_objects", False))
            donor_actions = _donor(type(self), int(self.rng.integers(DONOR_COUNT)))[1]
            prefix = donor_actions[self.rng.integers(DONOR_STEPS - 5) :][:5]
            extra["goal_image"] = self._goal_image(offset)
            for action in prefix if options.get("perturb") else ():
                self.advance(action)
        self._start, self._clock_s = copy.copy(self.data), 0.0
        return self.render(), self.info() | extra

    def step(self, action: Array, seconds: float | None = None) -> tuple[Image, float, bool, bool, dict[str, Any]]:
        self.advance(action, seconds)
        info = self.info()
        return self.render(), float(info["success"]), False, False, info

    def advance(self, action: Array, seconds: float | None = None) -> None:
        """Apply `action` for one step, or for `seconds`, without rendering."""
        self.data.ctrl = np.clip(action, -1, 1)
        before, tick = self._clock_s, self.model.opt.timestep
        self._clock_s += self.action_spec.step_s if seconds is None else seconds
        mujoco.mj_step(self.model, self.data, round(self._clock_s / tick) - round(before / tick))
        mujoco.mj_kinematics(self.model, self.data)

    def info(self) -> dict[str, Any]:
        error = np.inf if self._goal is None else self._error(self._goal)
        return {
            "query": f"the {self.objects[self._asked]}",
            "object": self.objects[self._asked],
            "objects": self._cast[: len(self.objects) + self.distractors],
            "success": bool(error < 1),
            "error": error,
            "state": self._state(),
            "positions": {
                name: self.data.body(bodies[-1]).xpos.copy()
                for name, bodies in zip(self.objects, self.object_bodies, strict=True)
            },
            "pose": self._pose(self.data),
        }

    def ask(self, name: str) -> None:
        """Score another of the physical objects."""
        if name not in self.objects:
            raise InputError(f"'{name}' cannot be moved here: choose from {', '.join(self.objects)}")
        self._asked = self.objects.index(name)

    def expert(self) -> Array:
        return np.clip(next(self._actions), -1, 1).astype(np.float32)

    def joint_state(self) -> tuple[list[str], Array, Array]:
        names = [channel.name for channel in self.action_spec.channels]
        return names, self.data.qpos[: len(names)].copy(), self.data.qvel[: len(names)].copy()

    def render(self) -> Any:
        return self._camera.picture(self.data, self._ghosts(self._clock_s))

    def clean_image(self) -> Image:
        return self._camera.picture(self.data)

    def labels(self) -> Array:
        """Masks (P, height, width) of the clean image: the robot's parts, then those of each of `objects`."""
        return self._camera.masks(self.data, self._robot_parts + [p for parts in self._object_parts for p in parts])

    def distractor_mask(self) -> Array:
        return self._camera.masks(self.data, [np.array([-1])], self._ghosts(self._clock_s))[0]

    def close(self) -> None:
        if camera := vars(self).pop("_camera", None):
            camera.close()

    @cached_property
    def _camera(self) -> Camera:
        return Camera(self.model, self.size)

    def _geoms(self, *bodies: str) -> Array:
        return np.flatnonzero(np.isin(self.model.geom_bodyid, [self.model.body(body).id for body in bodies]))

    def _paint(self, wanted: str | None) -> None:
        others = self.rng.permutation([colour for colour in COLOURS if colour not in self.fixed_colours])
        colours = [*self.fixed_colours, *sorted(others, key=lambda colour: f"{colour} {self.noun}" != wanted)]
        self._cast = tuple(f"{colour} {self.noun}" for colour in colours)
        self._rgba = np.array([(*COLOURS[colour], 255) for colour in colours], np.float32) / 255
        self.objects = self._cast[: len(self.object_bodies)]
        self._asked = int(self.rng.integers(len(self.objects)))
        if wanted:
            self.ask(wanted)
        for parts, rgba in zip(self._object_parts, self._rgba, strict=False):
            self.model.geom_rgba[np.concatenate(parts)] = rgba

    def _begin(self) -> None:
        for _ in range(MAX_DRAWS):
            mujoco.mj_resetData(self.model, self.data)
            self._place()
            mujoco.mj_forward(self.model, self.data)
            if (self.data.contact.dist > -1e-4).all():
                break
        self._actions, self._clock_s = self._policy(), 0.0

    def _play(self, steps: int) -> None:
        for _ in range(steps):
            self.advance(self.expert())

    def _draw_free_pair(self, options: dict[str, Any]) -> None:
        """Two starts of an episode, of which one becomes the goal."""
        self._begin()
        self._goal = copy.copy(self.data)
        while self._moved(self.data, self._goal) < self.min_move:
            self._begin()

    def _draw_pair(self, offset: int, all_objects: bool) -> None:
        if not 1 <= offset <= MAX_OFFSET:
            raise InputError(f"the offset must be from 1 to {MAX_OFFSET} steps, not {offset}")
        asked = self._asked
        movers = range(len(self.objects)) if all_objects else [asked]
        for _ in range(MAX_DRAWS):
            self._begin()
            self._play(int(self.rng.integers(50)))
            start, accepted = copy.copy(self.data), True
            for self._asked in movers:
                self._play(offset)
            for self._asked in movers:
                accepted &= self._accepts(start, offset)
            self._asked = asked
            if accepted:
                self._goal, self.data = self.data, start
                return
        raise InputError(f"the object never moves far enough in {offset} steps: choose a larger offset")

    def _draw_distractors(self) -> None:
        """All eight are always drawn, so that each level is the one below plus one more."""
        self._donors = self.rng.choice(DONOR_COUNT, 8, replace=False)
        self._phases = self.rng.integers(2 * DONOR_STEPS, size=8)
        self._layers = self.layer_m * self.rng.uniform(0.3, 1, 8) * self.rng.choice([-1, 1], 8)

    def _goal_image(self, offset: int) -> Image:
        """The goal among the distractors of its moment, drawn again while they hide most of the object."""
        assert self._goal is not None
        target = [np.concatenate(self._object_parts[self._asked])]
        whole = self._camera.masks(self._goal, target).sum()
        while True:
            self._draw_distractors()
            ghosts = self._ghosts(offset * self.action_spec.step_s)
            if self._camera.masks(self._goal, target, ghosts).sum() >= whole / 2:
                return self._camera.picture(self._goal, ghosts)

    def _ghosts(self, time_s: float) -> list[Ghost]:
        geoms, ghosts = np.concatenate(self._object_parts[0]), []
        for i in range(self.distractors):
            turn = (round(time_s / self.action_spec.step_s) + self._phases[i]) % (2 * DONOR_STEPS)
            poses = _donor(type(self), int(self._donors[i]))[0][min(turn, 2 * DONOR_STEPS - 1 - turn)].copy()
            poses[:, 2] += self._layers[i]
            ghosts.append(Ghost(geoms, poses, self._rgba[len(self.objects) + i]))
        return ghosts


@cache
def _donor(kind: type[World], number: int) -> tuple[Array, Array]:
    """Another episode: its object's geom poses (T, G, 12), which a distractor plays to and fro, and its actions."""
    world = kind()
    world.rng = np.random.default_rng([DONORS, number])
    world._begin()
    geoms, poses, actions = np.concatenate(world._object_parts[0]), [], []
    for _ in range(DONOR_STEPS):
        actions.append(world.expert())
        world.advance(actions[-1])
        poses.append(np.hstack([world.data.geom_xpos[geoms], world.data.geom_xmat[geoms]]))
    return np.array(poses), np.array(actions)


def wrap(angle: Array | float, period: float = 2 * np.pi) -> Any:
    """`angle` brought within half a period of zero."""
    return (angle + period / 2) % period - period / 2


def heading(angle: float) -> Array:
    return np.array([np.cos(angle), np.sin(angle)])

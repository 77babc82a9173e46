"""The SO-101 as a Gymnasium environment: joint positions in, pictures and encoder readings out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import gymnasium
import mujoco
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError
from configwm_core.robot.description import Camera, Robot, load_robot
from configwm_sim.so101.cameras import VIEWPOINTS, Cameras, Viewpoint, add_cameras
from configwm_sim.so101.leader import Leader
from configwm_sim.so101.play import Play
from configwm_sim.so101.scene import BOWL, CUBES, WORKSPACE_M, Block, furnish, turn_about_z
from configwm_sim.so101.servos import JOINTS, Servos, add_backlash
from configwm_sim.so101.tasks import TASKS, TOLERANCE_M, Layout, draw_goal, draw_start
from configwm_sim.world import EVALUATION, SCENES, TRAINING

Pictures: TypeAlias = Image | dict[str, Image]

RAISED = np.array([[-0.7, -1.0, -0.3, 1.0, -1.8, 0.1], [0.7, -0.6, 0.1, 1.5, -0.8, 0.6]])  # the range of start poses
PARKED = np.array([1.75, 0.2, -0.2, 1.2, -1.3, 0.3])  # turned aside, to clear the view of the workspace
SETTLE_S = 0.3


class SO101(gymnasium.Env[Pictures, Array]):
    """With several `cameras`, observations and goal images are dicts by camera name. `size` is height and width."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    model_name = "so101"
    tasks = TASKS
    time_limit_s = 90.0
    workspace_m = WORKSPACE_M
    blocks: ClassVar[tuple[Block, ...]] = CUBES
    untouched: ClassVar[tuple[Block, ...]] = ()  # those of them that play leaves alone
    viewpoints: ClassVar[Mapping[str, Viewpoint]] = VIEWPOINTS
    offsets: ClassVar[Array] = np.radians([1.4, -1.7, 2.0, -1.1, 1.6, -0.8])  # of the calibration, in every episode

    def __init__(
        self,
        cameras: str | Sequence[str] = "front",
        size: tuple[int, int] | None = None,
        distractors: int = 0,
        render_mode: str = "rgb_array",
    ) -> None:
        self.cameras = (cameras,) if isinstance(cameras, str) else tuple(cameras)
        if not self.cameras or len(set(self.cameras) & set(self.viewpoints)) < len(self.cameras):
            raise InputError(f"no cameras '{'+'.join(self.cameras)}': name each once, of {', '.join(self.viewpoints)}")
        if distractors:
            raise InputError(f"this world takes no distractors, not {distractors}")
        self.size, self.render_mode = size or (192, 256), render_mode
        self.objects = self.names = (*(block.name for block in self.blocks), BOWL)
        self.robot = self._robot()
        self.action_spec = self.robot.action
        self.model = self._scene().compile()
        self.data = mujoco.MjData(self.model)
        self.servos = Servos(self.model, self.data, self.offsets)
        self._cameras = Cameras(self.model, self.size)
        spaces: dict[str, Any] = {
            name: gymnasium.spaces.Box(0, 255, (*self.size, 3), np.uint8) for name in self.cameras
        }
        self.observation_space: gymnasium.Space[Any] = (
            gymnasium.spaces.Dict(spaces) if len(spaces) > 1 else spaces[self.cameras[0]]
        )
        self.action_space = gymnasium.spaces.Box(self.action_spec.low, self.action_spec.high)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Pictures, dict[str, Any]]:
        """Start an episode.

        Options: `task` draws a goal, and without one the episode is play; `parked` starts the arm out of the view.
        """
        super().reset(seed=seed)
        options = options or {}
        task = options.get("task")
        if task not in (None, *TASKS) or options.get("offset") is not None:
            raise InputError(f"this world has free goals only: choose a task from {', '.join(TASKS)}")
        self.rng = np.random.default_rng([EVALUATION if task else TRAINING, int(self.np_random.integers(2**63))])
        asked = int(self.rng.integers(len(self.blocks)))
        self._query = f"the {self.objects[asked]}" if task == "move" else "everything"
        start, goal = self._draw(task, asked)
        self._goals, extra = {}, {}
        if goal:
            self._arrange(goal, PARKED)
            self._goals, extra = self._positions(), {"goal_image": self.observe()}
        raised = self.rng.uniform(*RAISED)
        self._arrange(start, PARKED if options.get("parked") else raised)
        self.advance(self.servos.commanded(), SETTLE_S)
        leader = Leader(self.data, self.servos.commanded(), self.rng, self.action_spec.step_s)
        self.play = Play(self.data, self.blocks, leader, PARKED, self.rng, self.untouched)
        self._actions: Iterator[Array] = self.play.actions()
        return self.observe(), self.info() | extra

    def step(self, action: Array, seconds: float | None = None) -> tuple[Pictures, float, bool, bool, dict[str, Any]]:
        self.advance(action, seconds)
        info = self.info()
        return self.observe(), float(info["success"]), False, False, info

    def advance(self, action: Array, seconds: float | None = None) -> None:
        """Command the joint positions (6,) for one step, or for `seconds`, without rendering."""
        if np.shape(action) != (len(JOINTS),) or not np.isfinite(action).all():
            raise InputError(f"an action is {len(JOINTS)} finite joint positions in radians, not {action}")
        self.servos.command(np.clip(action, self.action_space.low, self.action_space.high))  # type: ignore[attr-defined]
        self._clock_s += self.action_spec.step_s if seconds is None else seconds
        mujoco.mj_step(self.model, self.data, round((self._clock_s - self.data.time) / self.model.opt.timestep))
        mujoco.mj_kinematics(self.model, self.data)

    def info(self) -> dict[str, Any]:
        """`joints` is what the encoders report. The rest states the task or scores it; errors are in tolerances."""
        positions = self._positions()
        errors = {name: float(np.linalg.norm(positions[name] - at) / TOLERANCE_M) for name, at in self._goals.items()}
        error = max(errors.values(), default=np.inf)
        return {
            "joints": self.servos.positions(),
            "query": self._query,
            "objects": self.objects,
            "positions": positions,
            "goals": {name: goal.copy() for name, goal in self._goals.items()},
            "pose": np.concatenate(list(positions.values())) / TOLERANCE_M,
            "errors": errors,
            "error": error,
            "success": bool(error < 1),
        }

    def expert(self) -> Array:
        """The next action of a person's play."""
        return np.clip(next(self._actions), self.action_spec.low, self.action_spec.high).astype(np.float32)

    def joint_state(self) -> tuple[list[str], Array, Array]:
        return list(JOINTS), self.servos.positions(), self.servos.velocities()

    def pictures(self) -> dict[str, Image]:
        return {name: self._cameras.picture(self.data, name) for name in self.cameras}

    def observe(self) -> Pictures:
        return self.pictures() if len(self.cameras) > 1 else self.render()

    def render(self) -> Any:
        """The first camera's picture."""
        return self._cameras.picture(self.data, self.cameras[0])

    def clicks(self, camera: str | None = None) -> dict[str, tuple[float, float]]:
        """Where a person would click each object that can be seen now: x and y as fractions of the picture."""
        camera = camera or self.cameras[0]
        points = {name: self._cameras.visible_points(self.data, camera, name) for name in self.objects}
        return {name: self._cameras.project(self.data, camera, seen[0]) for name, seen in points.items() if seen}

    def close(self) -> None:
        self._cameras.close()

    def _arm(self) -> mujoco.MjSpec:
        """A model of the arm alone, with a site `tool` at its tool frame."""
        return mujoco.MjSpec.from_file(str(SCENES / "so101.xml"))

    def _scene(self) -> mujoco.MjSpec:
        spec = self._arm()
        add_backlash(spec)
        furnish(spec, self.blocks)
        add_cameras(spec, self.viewpoints, self.size)
        return spec

    def _robot(self) -> Robot:
        first, *others = self.cameras
        cameras = {first: Camera(topic="image")} | {name: Camera(topic=f"{name}/image") for name in others}
        return load_robot(SCENES / "so101.robot.yaml").model_copy(update={"cameras": cameras})

    def _draw(self, task: str | None, asked: int) -> tuple[Layout, Layout | None]:
        while True:
            start = draw_start(self.rng, self.blocks)
            if not self._is_in_view(start):
                continue
            if not task:
                return start, None
            goal = draw_goal(self.rng, self.blocks, start, task, asked)
            if goal and self._is_in_view(goal):
                return start, goal

    def _is_in_view(self, layout: Layout) -> bool:
        """Every viewpoint counts, in use or not, so that a seed gives the same episode with any cameras."""
        self._arrange(layout, PARKED)
        hidden = (self._cameras.is_behind_object(self.data, v, name) for v in self.viewpoints for name in self.objects)
        return not any(hidden)

    def _arrange(self, layout: Layout, joints: Array) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self._clock_s = 0.0
        self.servos.place(joints)
        for block, centre, yaw in zip(self.blocks, layout.blocks, layout.yaws, strict=True):
            self.data.joint(block.name).qpos = [*centre, *turn_about_z(yaw)]
        self.data.mocap_pos[0, :2] = layout.bowl
        mujoco.mj_forward(self.model, self.data)

    def _positions(self) -> dict[str, Array]:
        return {name: self.data.body(name).xpos.copy() for name in self.objects}

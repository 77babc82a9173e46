"""Task and observation in, plan and status out: the one object that ROS, evaluation and Python users drive."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError
from configwm_core.goals.clause import Clause, Point, needs_point, with_point
from configwm_core.goals.request import Chooser, Refusal, Request, picture_name
from configwm_core.goals.terms import Goal
from configwm_core.model.language import Language
from configwm_core.model.manifest import PUSH_FIT
from configwm_core.model.world_model import Sight, WorldModel
from configwm_core.perception.cameras import Cameras
from configwm_core.perception.visibility import MAX_GAP_S
from configwm_core.planning.arm_family import ArmFamily
from configwm_core.planning.monitor import Monitor
from configwm_core.planning.push.family import Pushing
from configwm_core.planning.settings import AgentSettings
from configwm_core.planning.steering import Steering
from configwm_core.planning.task import Family, Task
from configwm_core.robot.description import Robot
from configwm_core.robot.sensors import Images, Sensors
from configwm_core.scene import Frame, Intent, Observation, Overlay, Scene
from configwm_core.settings import override, validate
from configwm_core.status import Status

OBJECT_ONLY = {"arrival": {"robot_tolerance": None}, "search": {"robot_weight": 0}}  # the robot may end anywhere


@dataclass(frozen=True)
class Plan:
    actions: Array  # (T, A), one step apart and never empty; at rest unless the status is `moving`
    status: Status
    reason: str
    searched: bool = False
    distance: float = np.nan  # to the goal; 1 is the threshold of arrival
    resting: bool = True  # the actions only hold still
    scene: Scene | None = None
    overlay: Callable[[], Overlay] | None = None  # valid until the next step
    move: tuple[int, int] = (0, 0)  # which move of an object is under way, or 0 before the first; and of how many
    goal: Goal | None = None  # of the task's present stage
    intent: Intent | None = None


class Agent:
    def __init__(
        self, model: WorldModel, language: Language, settings: AgentSettings, seed: int = 0, robot: Robot | None = None
    ) -> None:
        self.model, self.language, self.settings = model, language, settings
        self.status, self.reason = Status.IDLE, "no task"
        manifest = model.manifest
        self._spec, self._sensors = manifest.action, Sensors(manifest, robot)
        self._cameras, self._still_cameras = self._new_cameras(), self._new_cameras()
        self._family: Family
        if manifest.family == "arm":
            self._family = ArmFamily(model, language, settings, robot)
        elif PUSH_FIT in manifest.files and settings.planner == "auto":
            self._family = Pushing(model, language, settings)
        else:
            self._family = Steering(model, language, settings)
        self._running: tuple[Task, Monitor] | None = None
        self._task: Task | None = None  # the last one, also after it has ended
        self._last_action: Array | None = None
        self._image: Images  # of the last step
        self._is_new_task = False
        self.reseed(seed)

    @classmethod
    def load(
        cls,
        model: str | Path,
        *,
        device: str = "auto",
        seed: int = 0,
        aliases: Mapping[str, str] | None = None,
        robot: Robot | None = None,
        goals: Mapping[str, Images] | None = None,
        **settings: Any,
    ) -> "Agent":
        """`model` is a folder or a shipped name. `settings` are `AgentSettings`, laid over the model's own.

        `robot`, from `choose_robot`, brings other limits than those of the recording. `goals` are saved goal images by
        name; the mapping may change, and an image is read only when a task needs it.
        """
        loaded = WorldModel(model, device)
        chosen = validate(AgentSettings, override(loaded.manifest.agent, settings), "agent settings")
        return cls(loaded, Language(loaded.folder, aliases, goals), chosen, seed, robot)

    @property
    def knows_table(self) -> bool:
        """Whether its scenes hold objects on a table, as an arm's and a pusher's do."""
        return not isinstance(self._family, Steering)

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def encode(self, image: Image, query: str) -> Array:
        """The state (D,) of `image` under `query`. For an arm, x, y and z of each object that it names."""
        return self._family.encode(self._still(image), query)

    def see(self, image: Image, query: str) -> Sight:
        if isinstance(self._family, ArmFamily):
            raise InputError("this model has no learned state to analyse: it gives places on the table")
        return self.model.encode(self._still(image).pixels, self.language.resolve(query))

    def look(self, image: Images) -> Scene:
        """The objects on the table in one frame, apart from any task. It is empty if the model knows no table."""
        return self._family.look(self._still_cameras.frames(self._sensors.images(image, need_all=False)))

    def pixels(self, image: Images) -> Image:
        """The first camera's picture as the model sees it."""
        return self._cameras.pixels(self._sensors.first(image))

    def camera_motion(self) -> Array:
        """(2, 3): from the places of an `Overlay` to those in the first camera's present cropped picture."""
        return self._cameras.motion(self._sensors.cameras[0])

    def understand(self, query: str | Sequence[Clause]) -> tuple[Clause, ...]:
        """What a query asks for, with the model's own names, or else `InputError`. Any thread may call this.

        `needs_image`, `needs_point` and `takes_point` in `goals.clause` tell what else `set_task` must be given.
        """
        return tuple(map(self._with_camera, self.language.understand(query)))

    def set_task(
        self,
        query: str | Sequence[Clause],
        goal_image: Images | None = None,
        *,
        at: tuple[float, float] | Point | None = None,
    ) -> None:
        """Replace the task. The old one ends even if the new one is refused.

        `at` is where one object goes: a `Point`, or x and y in the pixels of the first camera's frames as `step` gets
        them. A query that is not understood raises `InputError`; one that cannot be done sets the status.
        """
        self._running, self.status, self.reason = None, Status.IDLE, "no task"
        clauses = self.understand(query)
        if at is not None:
            point = at if isinstance(at, Point) else validate(Point, {"pixel": np.ravel(at).tolist()}, "'at'")
            clauses = self.understand(with_point(clauses, point))
        if needs_point(clauses):
            raise InputError("this task needs a point: give one as 'at', or say where the object goes")
        try:
            goals = dict.fromkeys(clause.goal for clause in clauses if clause.relation == "shown")
            pictures = {goal: self._picture(goal, goal_image) for goal in goals}
            self._begin(Request(clauses, pictures, self._to_frame, query if isinstance(query, str) else ""))
        except Refusal as refusal:
            self.status, self.reason = refusal.status, str(refusal)

    def set_own_task(self, choose: Chooser) -> None:
        """Replace the task with one whose goal is chosen once the robot has looked, such as by `Practice.choose`."""
        self._running, self.status, self.reason = None, Status.IDLE, "no task"
        if not self.knows_table:
            raise InputError("only an arm, or a pusher with the planner 'auto', can set itself goals")
        self._begin(Request((), {}, self._to_frame, choose=choose))

    def cancel(self) -> None:
        self._running, self.status, self.reason = None, Status.CANCELLED, "cancelled on request"

    def warm_up(self) -> float:
        """Seconds that one frame takes to encode and search. The task is left alone."""
        start = time.perf_counter()
        self._family.warm_up()
        return time.perf_counter() - start

    def step(
        self,
        image: Images,
        applied: Array | None = None,
        *,
        joints: Array | Mapping[str, float] | None = None,
        pose: Array | None = None,
        elapsed_s: float | None = None,
        delay_s: float = 0.0,
        meanwhile: Array | None = None,
    ) -> Plan:
        """Plan from a frame, or from a frame of each fixed camera by its name.

        An arm gives its newest `joints`, by name or in the order of `Robot.joints`, and the `pose` (7,) from its pose
        topic if it has one. `applied` (A,) is the action that the robot obeyed since the last frame, if not the one
        planned, and `elapsed_s` the time between the two frames, if not one step. The plan starts `delay_s` after the
        frame was taken; `meanwhile` (any, A) are the actions obeyed in that time, if `applied` did not simply go on.
        """
        images = self._sensors.images(image, need_all=True)
        joints, pose = self._sensors.joints(joints), self._sensors.pose(pose)
        if applied is None:
            applied = self._sensors.assumed(
                self._last_action, joints, self.status is Status.MOVING and not self._is_new_task
            )
        applied = self._sensors.actions("applied", applied)[-1]
        meanwhile = applied[None] if meanwhile is None else self._sensors.actions("meanwhile", meanwhile)
        elapsed_s = self._spec.step_s if elapsed_s is None else elapsed_s
        if not (0 <= elapsed_s < np.inf and 0 <= delay_s <= MAX_GAP_S):
            raise InputError(f"elapsed_s must be finite and not negative, and delay_s from 0 to {MAX_GAP_S}")
        rest = self._spec.rest(meanwhile[-1])[None]
        if self._running and self.status in (Status.MOVING, Status.TARGET_LOST):
            task, monitor = self._running
            unwatched_s = np.inf if self._is_new_task else elapsed_s
            frames, self._image = self._cameras.frames(images, unwatched_s, self._is_new_task or monitor.resting), image
            observation = Observation(frames, joints, pose, elapsed_s, applied, delay_s, meanwhile)
            try:
                plan = self._plan(task, monitor, observation, rest)
            except Refusal as refusal:
                self._running, self.status, self.reason = None, refusal.status, str(refusal)
                plan = Plan(rest, self.status, self.reason, distance=monitor.distance, move=task.move)
        elif self._running:
            plan = Plan(rest, self.status, self.reason, distance=self._running[1].distance, move=self._running[0].move)
        else:
            plan = Plan(rest, self.status, self.reason)
        self._last_action, self._is_new_task = plan.actions[0], False
        return plan

    def _begin(self, request: Request) -> None:
        if self._task:
            self._task.close()
        task = self._task = self._family.begin(request, self._rng)
        monitor = Monitor(task, request, self.settings.arrival, self.settings.timeout_s)
        self._running, self.status, self.reason = (task, monitor), Status.MOVING, monitor.activity
        self._is_new_task = True

    def _plan(self, task: Task, monitor: Monitor, observation: Observation, rest: Array) -> Plan:
        scene = task.observe(observation)
        if moved := self._cameras.moved(0 if monitor.resting else self.settings.covered_s):
            scene = replace(scene, lost=f"the picture is not of the scene that the model learned: {moved}")
        self.status, self.reason = monitor.judge(scene, observation.elapsed_s)
        actions, searched = None, False
        if self.status is Status.MOVING and not monitor.resting:
            actions, searched = task.act(scene)
            self.reason = monitor.activity
        else:
            task.pause()
        actions, resting = (rest, True) if actions is None else (actions, False)
        plan = Plan(actions, self.status, self.reason, searched, monitor.distance, resting, scene, task.overlay)
        return replace(plan, move=task.move, goal=task.goal, intent=task.intent)

    def _new_cameras(self) -> Cameras:
        return Cameras(dict(zip(self._sensors.cameras, self.model.views, strict=False)), self.model.manifest.image_size)

    def _still(self, image: Image) -> Frame:
        """A picture that is no part of the task."""
        return next(iter(self._still_cameras.frames(self._sensors.images(image, need_all=False)).values()))

    def _picture(self, goal: str, goal_image: Images | None) -> dict[str, Frame]:
        """A saved goal, or the goal image. Where its camera stood is measured anew."""
        images = self.language.goals.get(goal) if goal else goal_image
        if images is None:
            raise InputError(f"this task needs {picture_name(goal)}: give it, or say where the objects go")
        cameras = self._new_cameras()
        frames = cameras.frames(self._sensors.images(images, need_all=False))
        if moved := cameras.moved():
            reason = f"{picture_name(goal)} does not show the scene that the model learned: {moved}"
            raise Refusal(Status.TARGET_LOST, reason)
        return frames

    def _with_camera(self, clause: Clause) -> Clause:
        return clause.model_copy(update={"camera": self._sensors.camera(clause.camera)}) if clause.pixel else clause

    def _to_frame(self, pixel: tuple[float, float], camera: str) -> Array:
        point = self._sensors.in_crop(pixel, camera, self._image)
        if np.abs(point).max() > 1:
            raise Refusal(Status.STALLED, f"the pixel ({pixel[0]:g}, {pixel[1]:g}) is outside what the model sees")
        return self._cameras.correct(point, camera)

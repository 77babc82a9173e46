"""Task and observation in, plan and status out: the one object that ROS, evaluation and Python users drive."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.errors import InputError
from configwm_core.model.language import Language
from configwm_core.model.world_model import Sight, WorldModel
from configwm_core.perception.registration import Registration
from configwm_core.perception.visibility import MAX_GAP_S
from configwm_core.pixels import shrink
from configwm_core.planning.arm_family import ArmFamily
from configwm_core.planning.monitor import Monitor
from configwm_core.planning.settings import AgentSettings
from configwm_core.planning.steering import Steering
from configwm_core.planning.task import Family, Refusal, Task
from configwm_core.robot.description import Robot
from configwm_core.robot.sensors import Images, Sensors
from configwm_core.scene import Frame, Observation, Overlay, Scene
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


class Agent:
    def __init__(
        self, model: WorldModel, language: Language, settings: AgentSettings, seed: int = 0, robot: Robot | None = None
    ) -> None:
        self.model, self.language, self.settings = model, language, settings
        self.status, self.reason = Status.IDLE, "no task"
        manifest = model.manifest
        self._spec, self._sensors = manifest.action, Sensors(manifest, robot)
        self._views = dict(zip(self._sensors.cameras, model.views, strict=False))
        self._registrations = self._new_registrations()
        self._family: Family = (
            ArmFamily(model, language, settings, robot)
            if manifest.family == "arm"
            else Steering(model, language, settings)
        )
        self._running: tuple[Task, Monitor] | None = None
        self._last_action: Array | None = None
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
        **settings: Any,
    ) -> "Agent":
        """`model` is a folder or a shipped name. `settings` are `AgentSettings`, laid over the model's own.

        `robot`, from `choose_robot`, brings other limits than those of the recording.
        """
        loaded = WorldModel(model, device)
        chosen = validate(AgentSettings, override(loaded.manifest.agent, settings), "agent settings")
        return cls(loaded, Language(loaded.folder, aliases), chosen, seed, robot)

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def encode(self, image: Image, query: str) -> Array:
        """The state (D,) of `image` under `query`. For an arm, x, y and z of each object that it names."""
        return self._family.encode(next(iter(self._stills(image)[0].values())), query)

    def see(self, image: Image, query: str) -> Sight:
        if not isinstance(self._family, Steering):
            raise InputError("an arm's model has no learned state to analyse: it gives places in metres")
        return self._family.see(self._sensors.first(image), self.language.resolve(query))

    def pixels(self, image: Images) -> Image:
        """The first camera's picture as the model sees it."""
        first, registration = self._sensors.first(image), next(iter(self._registrations.values()), None)
        pixels = registration.apply(first).pixels if registration else shrink(first, self.model.manifest.image_size)
        return np.ascontiguousarray(pixels)

    def set_task(self, query: str, goal_image: Images) -> None:
        """Replace the task. The old one ends even if the new one is refused."""
        self._running, self.status, self.reason = None, Status.IDLE, "no task"
        goal, moved = self._stills(goal_image)
        try:
            if moved:
                self.language.select(query)  # a query that is not understood is said first
                raise Refusal(
                    Status.TARGET_LOST, f"the goal image does not show the scene that the model learned: {moved}"
                )
            task = self._family.begin(query, goal, self._rng)
        except Refusal as refusal:
            self.status, self.reason = refusal.status, str(refusal)
            return
        self._running = task, Monitor(task, self.settings.arrival, self.settings.timeout_s)
        self.status, self.reason = Status.MOVING, task.activity
        self._is_new_task = True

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
        if self._running and self.status in (Status.MOVING, Status.TARGET_LOST):
            task, monitor = self._running
            unwatched_s = np.inf if self._is_new_task else elapsed_s
            frames = self._frames(images, self._registrations, unwatched_s, self._is_new_task or monitor.resting)
            plan = self._plan(task, monitor, Observation(frames, joints, pose, elapsed_s, applied, delay_s, meanwhile))
        else:
            distance = self._running[1].distance if self._running else np.nan
            plan = Plan(self._spec.rest(meanwhile[-1])[None], self.status, self.reason, distance=distance)
        self._last_action, self._is_new_task = plan.actions[0], False
        return plan

    def _new_registrations(self) -> dict[str, Registration]:
        return {name: Registration(view, self.model.manifest.image_size) for name, view in self._views.items()}

    def _stills(self, images: Images) -> tuple[dict[str, Frame], str]:
        """Pictures from another time, and why they cannot be used if so."""
        registrations = self._new_registrations()
        frames = self._frames(self._sensors.images(images, need_all=False), registrations, np.inf, careful=True)
        return frames, _moved(registrations, 0)

    def _frames(
        self, images: dict[str, Image], registrations: dict[str, Registration], elapsed_s: float, careful: bool
    ) -> dict[str, Frame]:
        if not registrations:
            return {name: Frame(image, shrink(image, self.model.manifest.image_size)) for name, image in images.items()}
        return {name: registrations[name].correct(image, elapsed_s, careful) for name, image in images.items()}

    def _plan(self, task: Task, monitor: Monitor, observation: Observation) -> Plan:
        scene = task.observe(observation)
        if moved := _moved(self._registrations, 0 if monitor.resting else self.settings.covered_s):
            scene = replace(scene, lost=f"the picture is not of the scene that the model learned: {moved}")
        self.status, self.reason = monitor.judge(scene, observation.elapsed_s)
        actions, searched = None, False
        if self.status is Status.MOVING and not monitor.resting:
            actions, searched = task.act(scene)
        else:
            task.pause()
        resting = actions is None
        actions = self._spec.rest(observation.meanwhile[-1])[None] if actions is None else actions
        return Plan(actions, self.status, self.reason, searched, monitor.distance, resting, scene, task.overlay)


def _moved(registrations: dict[str, Registration], grace_s: float) -> str:
    """Which camera has not shown its landmarks for longer than that, in words."""
    names = [name for name, registration in registrations.items() if registration.unknown_s > grace_s + 1e-6]
    which = f" '{names[0]}'" if names and len(registrations) > 1 else ""
    return f"the camera{which} has moved, or is covered" if names else ""

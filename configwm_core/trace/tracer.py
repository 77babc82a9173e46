"""Writing runs. No call here waits for the disk or raises because of it: a run that cannot be written says why."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np

from configwm_core.agent import Agent, Plan
from configwm_core.arrays import WHOLE, Array, Image
from configwm_core.data.recording import (
    COMPRESSED,
    JOINT_STATE,
    METADATA,
    POSE,
    STRING,
    About,
    absolute,
    stored_topic,
)
from configwm_core.errors import InputError
from configwm_core.goals.clause import Clause
from configwm_core.goals.sentence import sentence
from configwm_core.robot.choice import simulated_robot
from configwm_core.robot.commands import MESSAGE_TYPES
from configwm_core.robot.description import Robot
from configwm_core.robot.sensors import Images
from configwm_core.scene import Overlay
from configwm_core.status import Status
from configwm_core.trace import messages
from configwm_core.trace.backlog import Backlog
from configwm_core.trace.folder import default_folder, run_name
from configwm_core.trace.format import (
    FORMAT_VERSION,
    GOAL_IMAGE,
    HEADER,
    STEP_TOPIC,
    STEPS,
    Header,
    Outcome,
    to_picture,
    to_step,
)
from configwm_core.trace.layout import layout_of
from configwm_core.trace.run_file import RunFile, TraceSettings

MAX_AGE_S = 5.0  # the most that a robot file may give; a simulator that waits in lockstep has more
MAX_TEXT = 2000  # characters of a query or a reason
TOO_SLOW = "the disk does not keep up"


class Tracer:
    """Writes the runs of one agent, one after another. Use it from one thread, and close it."""

    def __init__(self, agent: Agent, settings: TraceSettings | None = None, robot: Robot | None = None) -> None:
        """`robot` is by default that of the model's recording, or else of its simulated world."""
        manifest = agent.model.manifest
        robot = robot or manifest.robot or simulated_robot(manifest.action)
        stored = {"cameras": robot.fixed_cameras, "max_age_s": min(robot.max_age_s, MAX_AGE_S)}
        self.agent, self.settings, self.robot = agent, settings or TraceSettings(), robot.model_copy(update=stored)
        self.folder = Path(self.settings.folder).expanduser() if self.settings.folder else default_folder()
        self.layout, self.joints, self.backlog = layout_of(agent), robot.joints, Backlog()
        self._run: Run | None = None
        if self.settings.enabled:  # or the first run would load the message types while the robot moves
            messages.frame(b"", "", 0)

    def begin(
        self, query: str | Sequence[Clause], goal_image: Images | None = None, keep_in: Path | None = None
    ) -> "Run":
        """After `Agent.set_task`. With `keep_in`, the run is written there whatever the settings, and never deleted."""
        if self._run:
            self._run.end(Status.CANCELLED, "a newer request replaced it")
        self._run = Run(self, query if isinstance(query, str) else sentence(query), goal_image, keep_in)
        return self._run

    def close(self, timeout_s: float | None = None) -> None:
        """Wait until all is written."""
        if self._run:
            self._run.end()
        self.backlog.close(timeout_s)

    def __enter__(self) -> "Tracer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass
class Pace:
    """Picks the frames that are nearest to being one step apart."""

    step_s: float
    due_s: float = 0.0
    last_s: float = -math.inf

    def takes(self, time_s: float) -> bool:
        interval_s, self.last_s = time_s - self.last_s, time_s
        if time_s + interval_s / 2 < self.due_s and interval_s < 0.7 * self.step_s:
            return False
        self.due_s = time_s + self.step_s + min(max(self.due_s - time_s, -self.step_s / 4), self.step_s / 4)
        return True


class Run:
    """A loop that steps a world calls `step`. A live robot calls `add_plan` and `add_message`, with its own times.

    The file begins with the first plan, so a task that is cancelled before that leaves none.
    """

    def __init__(self, tracer: Tracer, query: str, goal_image: Images | None, keep_in: Path | None) -> None:
        self._tracer, self._robot, self._backlog = tracer, tracer.robot, tracer.backlog
        self._query, self._began, self._is_kept = query[:MAX_TEXT], datetime.now().astimezone(), keep_in is not None
        self.path = Path(keep_in or tracer.folder).expanduser() / run_name(self._began)
        self.failure = ""  # why it is missing or incomplete, once that is known
        self.dropped = 0  # messages that found no room in the backlog
        self.has_begun = False
        self._is_over = not (tracer.settings.enabled or self._is_kept)
        self._goal = {} if goal_image is None else self._by_camera(goal_image)
        self._pace, self._first_ns, self._now_ns = Pace(self._robot.step_s), 0, time.time_ns()
        self._last: Plan | None = None
        self._file: RunFile | None = None  # only the backlog's thread touches it

    def step(
        self,
        image: Images,
        plan: Plan,
        applied: Array | None = None,
        *,
        joints: Array | Mapping[str, float] | None = None,
        pose: Array | None = None,
    ) -> None:
        """After each `Agent.step`, with its plan and the same arguments. Calls are one model step apart."""
        robot, names = self._robot, self._tracer.joints
        if self._last:
            action = np.array(self._last.actions[0] if applied is None else applied, float)
            for command, columns in zip(robot.commands, robot.columns, strict=True):
                serialise = partial(messages.command, command, action[columns])
                self.add_message(command.obeyed, MESSAGE_TYPES[command.type], self._now_ns, serialise)
            self._now_ns += round(robot.step_s * 1e9)
        now_ns = self._now_ns
        self.add_plan({name: np.array(frame) for name, frame in self._by_camera(image).items()}, plan, now_ns)
        if joints is not None and names:
            positions = np.array([joints[name] for name in names] if isinstance(joints, Mapping) else joints, float)
            serialise = partial(messages.joint_state, names, positions, now_ns)
            self.add_message(robot.joint_states, JOINT_STATE, now_ns, serialise)
        if pose is not None and robot.arm and robot.arm.pose_topic:
            self.add_message(robot.arm.pose_topic, POSE, now_ns, partial(messages.pose, np.array(pose, float), now_ns))

    def add_plan(
        self, images: Mapping[str, Image], plan: Plan, taken_ns: int, others_ns: Mapping[str, int] | None = None
    ) -> None:
        """Before the agent's next step. `images` must not change afterwards, and one a model step is stored.

        `taken_ns` is when the first camera took its frame, and `others_ns` when any other did, if at another time.
        """
        if not self.has_begun:
            self._first_ns = taken_ns
            self._open()
        time_s, last, self._last = (taken_ns - self._first_ns) * 1e-9, self._last, plan
        if self._is_over or self.failure:
            return
        view = None
        if self._pace.takes(time_s) or (last and last.status is not plan.status):
            times = dict.fromkeys(images, taken_ns) | dict(others_ns or {})
            if self._offer(partial(self._write_frames, images, times), sum(it.nbytes for it in images.values())):
                view = plan.overlay() if plan.overlay else None, self._tracer.agent.camera_motion()
        self._offer(partial(self._write_step, plan, time_s, taken_ns, view))

    def add_message(self, topic: str, kind: str, received_ns: int, serialise: Callable[[], bytes]) -> None:
        """A command that the robot obeyed, or a state that it measured. `serialise` runs on another thread."""
        if self.has_begun and not self._is_over and not self.failure:
            self._offer(lambda file: file.add(absolute(topic), kind, received_ns, serialise()))

    def end(self, status: Status | None = None, reason: str = "") -> None:
        """By default with the agent's status. Only the first call counts."""
        agent = self._tracer.agent
        if status is None:
            is_cut = agent.status is Status.MOVING
            status, reason = (Status.CANCELLED, "it was still under way") if is_cut else (agent.status, agent.reason)
        if not self.has_begun and status is not Status.CANCELLED:
            self._open()
        if self.has_begun and not self._is_over:
            self._backlog.add(partial(self._finish, status, reason[:MAX_TEXT]))
        self._is_over, self._last = True, None

    def _by_camera(self, image: Images) -> dict[str, Image]:
        names = list(self._robot.cameras)
        given = image if isinstance(image, Mapping) else {names[0]: image}
        if names[0] not in given:
            raise InputError(f"there is no image of the camera '{names[0]}': give the tracer the agent's robot")
        return {name: given[name] for name in names if name in given}

    def _open(self) -> None:
        size = sum(image.nbytes for image in self._goal.values())
        if not self._is_over and not self._backlog.has_room(size):
            self._is_over, self.failure = True, TOO_SLOW
        if not self._is_over:
            self.has_begun = True
            self._backlog.add(partial(self._guarded, self._create), size)

    def _offer(self, write: Callable[[RunFile], None], frame_bytes: int = 0) -> bool:
        if has_room := self._backlog.has_room(frame_bytes):
            self._backlog.add(partial(self._guarded, lambda: write(self._file) if self._file else None), frame_bytes)
        self.dropped += not has_room
        return has_room

    # The rest runs on the backlog's thread.

    def _guarded(self, write: Callable[[], None]) -> None:
        if not self.failure:
            try:
                write()
            except Exception as error:  # whatever goes wrong here, the task and the next run go on
                self.failure = _in_words(error)

    def _create(self) -> None:
        model = self._tracer.agent.model
        crop = model.manifest.robot.camera.crop if model.manifest.robot else WHOLE
        began = self._began.isoformat(timespec="seconds")
        header = Header(query=self._query, model=str(model.folder), began=began, crop=crop, layout=self._tracer.layout)
        metadata = {
            HEADER: {"format_version": str(FORMAT_VERSION), "run": header.model_dump_json()},
            METADATA: About(task=self._query, robot=self._robot).stored(),
        }
        self._file = RunFile(self.path, metadata, self._tracer.settings, self._is_kept)
        for camera, image in self._goal.items():
            self._file.attach(GOAL_IMAGE.format(camera), self._jpeg(image))

    def _write_frames(self, images: Mapping[str, Image], times: Mapping[str, int], file: RunFile) -> None:
        for name, image in images.items():
            camera, data = self._robot.cameras[name], messages.frame(self._jpeg(image), name, times[name])
            file.add(stored_topic(camera), COMPRESSED, times[name] + round(camera.delay_s * 1e9), data)

    def _write_step(
        self, plan: Plan, time_s: float, taken_ns: int, view: tuple[Overlay | None, Array] | None, file: RunFile
    ) -> None:
        step = to_step(plan, time_s, to_picture(*view) if view else None)
        file.add(STEP_TOPIC, STRING, taken_ns, messages.text(STEPS.dump_json(step).decode()))

    def _finish(self, status: Status, reason: str) -> None:
        file, self._file, self._goal = self._file, None, {}
        try:
            if file:
                file.finish(Outcome(status=status, reason=reason, cut=self.failure), self.dropped)
        except Exception as error:
            self.failure = self.failure or _in_words(error)

    def _jpeg(self, image: Image) -> bytes:
        return messages.jpeg(image, self._tracer.settings.max_side, self._tracer.settings.jpeg_quality)


def _in_words(error: Exception) -> str:
    return (error.strerror or str(error)) if isinstance(error, OSError) else repr(error)

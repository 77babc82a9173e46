"""The control loop: newest frame in, plan out. Only `_load` and `_work` touch the agent, and they run on the worker."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from configwm_core.agent import Agent, Plan
from configwm_core.arrays import Image
from configwm_core.errors import InputError, UnknownQuery
from configwm_core.planning.lookout import MAX_GAP_S
from configwm_core.robot.camera import decode
from configwm_core.robot.description import Robot
from configwm_core.robot.freeze import FreezeWatch
from configwm_core.status import Status
from configwm_ros.nodes.planner.obeyed import Obeyed
from configwm_ros.nodes.planner.view import Views
from configwm_ros.nodes.planner.worker import Worker
from configwm_ros.wiring.feed import CameraFeed, Frame
from configwm_ros.wiring.link import GuardLink
from configwm_ros.wiring.node import Node

LOST_S = 5.0  # an object out of sight for this long ends the task, so that the robot never sets off much later
WAIT_S = 30.0  # nor does a query wait longer for its goal
GLANCE_S = 1.0  # with no task and no viewer, a frame this often is enough to report frames that cannot be read


@dataclass(eq=False)
class Task:
    query: str
    goal: Image | None  # none while the query waits for one
    token: str
    on_status: Callable[[Status, float], None] = lambda *_: None  # with the distance to the goal
    on_end: Callable[[Status, str], None] = lambda *_: None
    began: float = field(default_factory=time.monotonic)
    frame_at: float = -math.inf  # capture of the last frame planned on
    sent_at: float = math.inf  # of its first plan
    seen_at: float = field(default_factory=time.monotonic)


@dataclass
class Step:
    """One frame's trip through the worker. Without a task it is only decoded."""

    frame: Frame
    task: Task | None = None
    timing: dict[str, Any] = field(default_factory=dict)  # for `Agent.step`
    began: float = field(default_factory=time.monotonic)
    image: Image | None = None
    unreadable: str = ""  # why there is no image
    plan: Plan | None = None


class Pilot:
    def __init__(
        self, node: Node[Any], agent: Agent, robot: Robot, link: GuardLink, say: Callable[[Status, str], None]
    ) -> None:
        self._agent, self._robot, self._link, self._say = agent, robot, link, say
        self._lockstep: bool = node.params.lockstep
        self.task: Task | None = None
        self.frame: Frame | None = None
        self.dropped, self.skipped, self.distance = 0, 0, math.nan
        self.latencies_s: deque[float] = deque([0.0], maxlen=50)
        self._loaded: Task | None = None
        self._decoded: Frame | None = None
        self._unreadable = ""
        self._obeyed = Obeyed(node, robot)
        self._holds = any(axis.is_held for axis in robot.axes)
        self._freeze = FreezeWatch(robot, self._obeyed)
        self.views = Views(node, agent.model.manifest)
        self.feed = CameraFeed(node, robot.camera, self._on_frame)
        self.worker = Worker(node, self._advance, lambda error: self.end(Status.FAULT, f"the model failed: {error!r}"))
        node.every(0.1, self._watch)

    def begin(self, task: Task) -> None:
        """Replace the task. The plan in flight is dropped."""
        self._drop()
        self.task = task
        self._advance()

    def end(self, status: Status, reason: str) -> None:
        task = self._drop()
        self._say(status, reason)
        if task:
            task.on_end(status, reason)

    def camera_problem(self) -> str:
        if silent := self.feed.problem(self._robot.max_age_s):  # in lockstep, no frame comes until the plan has
            return silent
        if self._unreadable:
            return f"camera frames are dropped: {self._unreadable}"
        if self._freeze.is_frozen:
            return "the camera is frozen: its picture stayed the same while the robot was driven"
        if self.frame and (age_s := self.frame.arrived - self.frame.captured) >= self._robot.max_age_s:
            return (
                f"camera frames arrive {age_s:.2f} s old and 'max_age_s' is {self._robot.max_age_s:g}: "
                "if their stamps are wrong, set the camera's 'use_stamps: false' and its 'delay_s'"
            )
        return ""

    def stutter(self) -> str:
        """A warning if plans would expire before the next one comes."""
        if not self.frame or not self.feed.rate_hz:
            return ""
        needed_s = self.frame.arrived - self.frame.captured + 1 / self.feed.rate_hz + np.median(self.latencies_s)
        if needed_s < self._robot.max_age_s:
            return ""
        return f"the robot will stop between frames: raise the camera's rate, or 'max_age_s' above {needed_s:.2f}"

    def _drop(self) -> Task | None:
        task, self.task, self.distance = self.task, None, math.nan
        if task:
            self._link.stop(task.token)
        return task

    def _on_frame(self, frame: Frame) -> None:
        self.skipped += self.task is not None and self.frame is not self._decoded
        self.frame = frame
        self._freeze.see(frame.message.data, frame.captured)
        self._advance()

    def _watch(self) -> None:
        if not (task := self.task):
            return
        robot, now = self._robot, time.monotonic()
        silent = self._obeyed.silent_since(task.began)
        if task.goal is None:
            if now > task.began + WAIT_S:
                self.end(Status.TIMED_OUT, f"no goal image came within {WAIT_S:g} s of the query")
        elif now > max(task.began, task.frame_at) + robot.max_age_s + robot.resume_within_s:
            self.end(Status.FAULT, self.camera_problem() or "the model gave no plan in time")
        elif silent and not self._link.is_dry_run and now > task.sent_at + robot.max_age_s + robot.camera.frozen_s:
            self.end(Status.FAULT, f"no command comes back on {silent[0]}: check 'obeyed_topic' and its type")

    def _advance(self) -> None:
        """Give the worker its next job, if it is free and there is one."""
        task, frame = self.task, self.frame
        if task and task.goal is not None and self._freeze.is_frozen:
            self.end(Status.FAULT, self.camera_problem())
        elif self.worker.is_busy:
            return
        elif task and task is not self._loaded:
            self._loaded = task
            self.worker.submit(partial(self._load, task), partial(self._on_loaded, task))
        elif frame and (step := self._next_step(task, frame)):
            self._decoded = frame
            self.worker.submit(partial(self._work, step), self._on_step)

    def _next_step(self, task: Task | None, frame: Frame) -> Step | None:
        now, is_new = time.monotonic(), frame is not self._decoded
        if task and task.goal is not None and frame.captured > max(task.frame_at, now - self._robot.max_age_s):
            return Step(frame, task, self._timing(task, frame)) if is_new or not self._unreadable else None
        is_due = not self._decoded or now > self._decoded.arrived + GLANCE_S
        return Step(frame) if is_new and (is_due or self.views.wanted) else None

    def _timing(self, task: Task, frame: Frame) -> dict[str, Any]:
        """What the robot obeyed since the last frame, and what it obeys before the plan can reach it."""
        if self._lockstep:
            return {}
        then = frame.captured
        elapsed_s = then - task.frame_at if task.frame_at > -math.inf else self._robot.step_s
        delay_s = min(time.monotonic() - then + float(np.median(self.latencies_s)), MAX_GAP_S)
        return {
            "elapsed_s": elapsed_s,
            "applied": self._obeyed.during(then - elapsed_s, then),
            "delay_s": delay_s,
            "meanwhile": self._obeyed.in_half_steps(then, then + delay_s),
        }

    def _load(self, task: Task) -> tuple[Status, str]:
        try:
            if task.goal is None:
                return Status.IDLE, f"waiting for a goal image for the {self._agent.language.resolve(task.query).name}"
            self._agent.set_task(task.query, task.goal)
        except InputError as error:
            return Status.UNKNOWN_QUERY if isinstance(error, UnknownQuery) else Status.FAULT, str(error)
        return self._agent.status, self._agent.reason

    def _on_loaded(self, task: Task, outcome: tuple[Status, str]) -> None:
        if task is self.task and outcome[0] is Status.IDLE:
            self._say(*outcome)
        elif task is self.task and outcome[0] is not Status.MOVING:
            self.end(*outcome)

    def _work(self, step: Step) -> Step:
        try:
            step.image = decode(step.frame.message)
        except InputError as error:
            step.unreadable = str(error)
        else:
            step.plan = self._agent.step(step.image, **step.timing) if step.task else None
        return step

    def _on_step(self, step: Step) -> None:
        task, image, plan, self._unreadable = step.task, step.image, step.plan, step.unreadable
        if image is None:
            self.dropped += 1
            return
        if plan and task and task is self.task:
            if task.goal is not None and not _same_shape(image, task.goal):
                sizes = f"the goal is {_size(task.goal)} and the camera {_size(image)}"
                self.end(Status.FAULT, f"{sizes}: use an uncropped frame of it")
            else:
                self._follow(task, plan, step.frame.captured, step.timing.get("delay_s", 0.0))
                if plan.searched:
                    self.latencies_s.append(time.monotonic() - step.began)
        self.views.show(image, step.frame.message.header, plan)

    def _follow(self, task: Task, plan: Plan, captured: float, delay_s: float) -> None:
        now = time.monotonic()
        task.frame_at = now if self._lockstep else captured
        self.distance = plan.distance
        if plan.status is Status.MOVING and not plan.decision and self._holds:
            self._link.stop(task.token)  # the agent rests at the last commanded pose, which the robot may have left
        elif plan.status is Status.MOVING:
            self._link.send(task.token, plan.actions[:1] if self._lockstep else plan.actions, captured, delay_s)
            task.seen_at, task.sent_at = now, min(task.sent_at, now)
        elif plan.status is Status.TARGET_LOST and now < task.seen_at + LOST_S:
            self._link.stop(task.token)
        else:
            self.end(plan.status, plan.reason)
            return
        self._say(plan.status, plan.reason)
        task.on_status(plan.status, plan.distance)


def _size(image: Image) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"


def _same_shape(image: Image, other: Image) -> bool:
    """Frames are squeezed whole, so a picture of other proportions would put the goal somewhere else."""
    return math.isclose(image.shape[0] * other.shape[1], other.shape[0] * image.shape[1], rel_tol=0.02)

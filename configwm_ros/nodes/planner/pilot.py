"""The control loop: newest frame in, plan out. Only `_load` and `_step` touch the agent, and they run on the worker."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from configwm_core.agent import MAX_GAP_S, Agent, Plan
from configwm_core.arrays import Image
from configwm_core.errors import InputError, UnknownQuery
from configwm_core.robot.camera import decode
from configwm_core.robot.commands import CommandLog, read_command
from configwm_core.robot.description import Robot
from configwm_core.robot.freeze import FreezeWatch
from configwm_core.status import Status
from configwm_ros.nodes.planner.view import Views
from configwm_ros.nodes.planner.worker import Worker
from configwm_ros.wiring.feed import CameraFeed, Frame
from configwm_ros.wiring.link import GuardLink
from configwm_ros.wiring.messages import FROM_ANY, message_type
from configwm_ros.wiring.node import Node

LOST_S = 5.0  # an object out of sight for this long ends the task, so that the robot never sets off much later
WAIT_S = 30.0  # nor does a query wait longer for its goal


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


class Pilot:
    def __init__(
        self, node: Node[Any], agent: Agent, robot: Robot, link: GuardLink, say: Callable[[Status, str], None]
    ) -> None:
        self._node, self._agent, self._robot, self._link, self._say = node, agent, robot, link, say
        self._lockstep: bool = node.params.lockstep
        self.task: Task | None = None
        self.frame: Frame | None = None
        self.dropped, self.skipped, self.distance = 0, 0, math.nan
        self.latencies_s: deque[float] = deque([0.0], maxlen=50)
        self._loaded: Task | None = None
        self._decoded: Frame | None = None
        self._unreadable = ""
        self._obeyed, self._heard_at = CommandLog(robot), [-math.inf] * len(robot.commands)
        self._holds = any(axis.is_held for axis in robot.axes)
        self._freeze = FreezeWatch(robot, self._obeyed)
        self.views = Views(node, agent.model.manifest)
        for index, command in enumerate(robot.commands):
            node.create_subscription(message_type(command), command.obeyed, partial(self._on_obeyed, index), FROM_ANY)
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
        if silent := self.feed.problem():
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

    def _on_obeyed(self, index: int, message: Any) -> None:
        try:
            self._obeyed.add(index, read_command(self._robot.commands[index], message), time.monotonic())
            self._heard_at[index] = time.monotonic()
        except InputError as error:
            self._node.get_logger().warning(str(error), throttle_duration_sec=10)

    def _on_frame(self, frame: Frame) -> None:
        self.skipped += self.task is not None and self.frame is not self._decoded
        self.frame = frame
        self._freeze.see(frame.message.data, frame.captured)
        self._advance()

    def _watch(self) -> None:
        if not (task := self.task):
            return
        robot, now = self._robot, time.monotonic()
        silent = [command.obeyed for command, at in zip(robot.commands, self._heard_at, strict=True) if at < task.began]
        if task.goal is None:
            if now > task.began + WAIT_S:
                self.end(Status.TIMED_OUT, f"no goal image came within {WAIT_S:g} s of the query")
        elif now > max(task.began, task.frame_at) + robot.max_age_s + robot.resume_within_s:
            self.end(Status.FAULT, self.camera_problem() or "the model gave no plan in time")
        elif silent and not self._link.is_dry_run and now > task.sent_at + robot.max_age_s + robot.camera.frozen_s:
            # Tracking and the frozen-camera stop both rest on knowing what the robot obeys.
            self.end(Status.FAULT, f"no command comes back on {silent[0]}: check 'obeyed_topic' and its type")

    def _advance(self) -> None:
        task, frame, now = self.task, self.frame, time.monotonic()
        if task and task.goal is not None and self._freeze.is_frozen:
            self.end(Status.FAULT, self.camera_problem())
        elif self.worker.is_busy:
            return
        elif task and task is not self._loaded:
            self._loaded = task
            self.worker.submit(partial(self._load, task), partial(self._on_loaded, task))
        elif not frame:
            return
        elif task and task.goal is not None and frame.captured > max(task.frame_at, now - self._robot.max_age_s):
            if frame is not self._decoded or not self._unreadable:
                self._decoded = frame
                self.worker.submit(
                    partial(self._step, frame, self._timing(task, frame)), partial(self._on_plan, task, frame, now)
                )
        elif frame is not self._decoded and (self.views.wanted or not self._decoded or now > self._decoded.arrived + 1):
            self._decoded = frame  # with no task, one a second is enough to report frames that cannot be read
            self.worker.submit(partial(self._step, frame, None), partial(self._on_plan, None, frame, now))

    def _timing(self, task: Task, frame: Frame) -> dict[str, Any]:
        """What the robot obeyed since the last frame, and what it obeys before the plan can reach it."""
        if self._lockstep:
            return {}
        step_s, then = self._robot.step_s, frame.captured
        delay_s = min(time.monotonic() - then + float(np.median(self.latencies_s)), MAX_GAP_S)
        elapsed_s = then - task.frame_at if task.frame_at > -math.inf else step_s
        times = then + np.linspace(0, delay_s, 1 + math.ceil(2 * delay_s / step_s))
        spans = [(then - elapsed_s, then), *pairwise(times)]
        obeyed = np.array([self._obeyed.mean(start, end) for start, end in spans])
        obeyed = np.where(np.isnan(obeyed), self._robot.action.middle, obeyed)
        return {"elapsed_s": elapsed_s, "delay_s": delay_s, "applied": obeyed[0], "meanwhile": obeyed[1:]}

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

    def _step(self, frame: Frame, timing: dict[str, Any] | None) -> tuple[Image, Plan | None, float] | str:
        try:
            image = decode(frame.message)
        except InputError as error:
            return str(error)
        return image, None if timing is None else self._agent.step(image, **timing), (timing or {}).get("delay_s", 0.0)

    def _on_plan(
        self, task: Task | None, frame: Frame, submitted: float, result: tuple[Image, Plan | None, float] | str
    ) -> None:
        self._unreadable = result if isinstance(result, str) else ""
        if isinstance(result, str):
            self.dropped += 1
            return
        image, plan, delay_s = result
        if task and task is self.task and task.goal is not None and not _same_shape(image, task.goal):
            sizes = [f"{picture.shape[1]}x{picture.shape[0]}" for picture in (task.goal, image)]
            self.end(Status.FAULT, "the goal is {} and the camera {}: use an uncropped frame of it".format(*sizes))
        elif task and plan and task is self.task:
            self._follow(task, plan, frame.captured, delay_s)
            if plan.searched:
                self.latencies_s.append(time.monotonic() - submitted)
        self.views.show(image, frame.message.header, plan)

    def _follow(self, task: Task, plan: Plan, captured: float, delay_s: float) -> None:
        now = time.monotonic()
        task.frame_at, self.distance = now if self._lockstep else captured, plan.distance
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


def _same_shape(image: Image, other: Image) -> bool:
    """Frames are squeezed whole, so a picture of other proportions would put the goal somewhere else."""
    return math.isclose(image.shape[0] * other.shape[1], other.shape[0] * image.shape[1], rel_tol=0.02)

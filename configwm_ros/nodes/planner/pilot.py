"""The control loop: newest frames in, plan out. Only `_load` and `_work`, on the worker, drive the agent."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from configwm_core.agent import Agent, Plan
from configwm_core.errors import InputError
from configwm_core.goals.terms import Goal
from configwm_core.perception.visibility import MAX_GAP_S
from configwm_core.robot.description import Robot
from configwm_core.status import Status
from configwm_ros.nodes.planner.cameras import Cameras, Frames, oldest
from configwm_ros.nodes.planner.command_history import CommandHistory
from configwm_ros.nodes.planner.markers import TABLE_FRAME, Markers
from configwm_ros.nodes.planner.measured_state import MeasuredState
from configwm_ros.nodes.planner.task import Outcome, Step, Task, status_of
from configwm_ros.nodes.planner.traces import Traces
from configwm_ros.nodes.planner.view import Views
from configwm_ros.nodes.planner.worker import Worker
from configwm_ros.wiring.feed import Frame
from configwm_ros.wiring.link import GuardLink
from configwm_ros.wiring.node import Node

LOST_S = 5.0  # an object out of sight for this long ends the task, so that the robot never sets off much later
WAIT_S = 30.0  # nor does a query wait longer for its goal
GLANCE_S = 1.0  # with no task and no viewer, a frame this often is enough to report frames that cannot be read
SAME_MOMENT_S = 0.005  # in lockstep, between the stamps of a frame and of its joint state


class Pilot:
    def __init__(
        self, node: Node[Any], agent: Agent, robot: Robot, link: GuardLink, say: Callable[[Status, str], None]
    ) -> None:
        self._agent, self._robot, self._link, self._say = agent, robot, link, say
        self._lockstep: bool = node.params.lockstep
        self.task: Task | None = None
        self.dropped, self.skipped, self.distance = 0, 0, math.nan
        self.endings = 0  # how often it was told to stop, with or without a task
        self.latencies_s: deque[float] = deque([0.0], maxlen=50)
        self._loaded: Task | None = None
        self._decoded: Frame | None = None  # of the first camera, as is `_previous`
        self._previous: Frame | None = None
        self._unreadable = ""
        self._holds = any(axis.is_held for axis in robot.axes)
        recorded = agent.model.manifest.robot
        self.traces = Traces(node, agent, robot, node.params.trace)
        self.state = MeasuredState(node, robot, bool(recorded and recorded.arm), self._on_state, self.traces.add_state)
        self._history = CommandHistory(node, robot, self.state, self.traces.add_message)
        self.cameras = Cameras(node, robot, self._history, self.state, self._on_frame)
        self.views = Views(node, agent, self.cameras.first)
        is_arm = agent.model.manifest.family == "arm"
        self._markers = Markers(
            node, self.traces.tracer.layout, lambda: self.state.base_frame if is_arm else TABLE_FRAME
        )
        self._looked_at = -math.inf
        self.worker = Worker(node, self._advance)
        node.every(0.1, self._watch)

    def begin(self, task: Task) -> None:
        """Replace the task. The plan in flight is dropped."""
        self._drop(Status.CANCELLED, "it began again with a new goal image")
        self.task, self._markers.goal = task, Goal(())
        self._advance()

    def end(self, status: Status, reason: str) -> None:
        task, outcome = self.task, self._drop(status, reason)
        self._say(status, reason)
        if task:
            task.on_end(outcome)

    def give_way(self) -> None:
        """End the task for a newer one, which alone speaks on the status topic."""
        if task := self.task:
            task.on_end(self._drop(Status.CANCELLED, "a newer request replaced it"))

    def close(self) -> None:
        self.worker.close()
        self.traces.close()

    def problem(self) -> str:
        """Why there is nothing to plan on."""
        return self.cameras.problem() or self._unreadable or self.state.problem()

    def stutter(self) -> str:
        """A warning if plans would expire before the next one comes."""
        needed_s = self.cameras.needed_age_s() + np.median(self.latencies_s)
        if needed_s < self._robot.max_age_s:
            return ""
        return f"the robot will stop between frames: raise the camera's rate, or 'max_age_s' above {needed_s:.2f}"

    def _drop(self, status: Status, reason: str) -> Outcome:
        """Stop the task without a word."""
        task, self.task, self.distance = self.task, None, math.nan
        self.endings += 1
        if task:
            self._link.stop(task.token)
        return Outcome(status, reason, task.scene if task else None, self.traces.end(status, reason))

    def _on_frame(self, camera: str) -> None:
        if camera == self.cameras.first:
            self.skipped += self.task is not None and self._previous is not self._decoded
            self._previous = self.cameras.newest
        self._advance()

    def _on_state(self) -> None:
        if self._lockstep:  # no later frame would come to try again
            self._advance()

    def _watch(self) -> None:
        if not (task := self.task):
            return
        robot, now = self._robot, time.monotonic()
        silent = self._history.silent_since(task.began)
        if task.is_waiting:
            if now > task.began + WAIT_S:
                self.end(Status.TIMED_OUT, f"no goal image came within {WAIT_S:g} s of the query")
        elif now > max(task.began, task.frame_at) + robot.max_age_s + robot.resume_within_s:
            self.end(Status.FAULT, self.problem() or "the model gave no plan in time")
        elif silent and not self._link.is_dry_run and now > task.sent_at + robot.max_age_s + robot.camera.frozen_s:
            self.end(Status.FAULT, f"no command comes back on {silent[0]}: check 'obeyed_topic' and its type")

    def _advance(self) -> None:
        """Give the worker its next job, if it is free and there is one."""
        task, on_error = self.task, partial(self._on_error, self.task)
        if task and not task.is_waiting and self.cameras.is_frozen:
            self.end(Status.FAULT, self.problem())
        elif self.worker.is_busy:
            return
        elif task and task is not self._loaded:
            self._loaded = task
            self.worker.submit(partial(self._load, task), partial(self._on_loaded, task), on_error)
        elif (frames := self.cameras.frames()) and (step := self._next_step(task, frames)):
            self._decoded = self.cameras.newest
            self.worker.submit(partial(self._work, step), self._on_step, on_error)

    def _next_step(self, task: Task | None, frames: Frames) -> Step | None:
        first = frames[self.cameras.first]
        is_new = first is not self._decoded
        if task and not task.is_waiting and self._can_plan(task, frames):
            if self._unreadable and not is_new:
                return None
            return Step(frames, task, self._timing(task, first.captured) | self.state.for_agent())
        is_due = not self._decoded or time.monotonic() > self._decoded.arrived + GLANCE_S
        if is_new and self._markers.wanted and time.monotonic() > self._looked_at + GLANCE_S:
            self._looked_at = time.monotonic()
            return Step(frames, looks=True)
        return Step(frames) if is_new and (is_due or self.views.wanted) else None

    def _can_plan(self, task: Task, frames: Frames) -> bool:
        captured = frames[self.cameras.first].captured
        if captured <= task.frame_at or self.state.problem():
            return False
        if self._lockstep:  # everything must be from after the simulator's last step
            is_measured = self.state.measured_at > captured - SAME_MOMENT_S
            return is_measured and self.cameras.are_usable(frames, task.frame_at)
        return self.cameras.are_usable(frames, time.monotonic() - self._robot.max_age_s)

    def _timing(self, task: Task, then: float) -> dict[str, Any]:
        """What the robot obeyed since the last frame, and what it obeys before the plan can reach it."""
        if self._lockstep:
            return {"applied": self._history.during(then, then)} if self._holds else {}
        elapsed_s = then - task.frame_at if task.frame_at > -math.inf else self._robot.step_s
        delay_s = min(time.monotonic() - then + float(np.median(self.latencies_s)), MAX_GAP_S)
        return {
            "elapsed_s": elapsed_s,
            "applied": self._history.during(then - elapsed_s, then),
            "delay_s": delay_s,
            "meanwhile": self._history.in_half_steps(then, then + delay_s),
        }

    def _load(self, task: Task) -> tuple[Status, str]:
        if task.is_waiting:
            shown = [clause.objects for clause in task.clauses if clause.needs_image]
            names = [f"the {name}" for objects in shown for name in objects] if all(shown) else ["everything"]
            return Status.IDLE, f"waiting for a goal image for {', '.join(names)}"
        if callable(task.query):
            self._agent.set_own_task(task.query)
        else:
            self._agent.set_task(task.query, task.goal, at=task.point)
        task.saved = [self._agent.language.goals[name] for name in {clause.goal for clause in task.clauses} if name]
        return self._agent.status, self._agent.reason

    def _on_loaded(self, task: Task, outcome: tuple[Status, str]) -> None:
        if task is self.task and outcome[0] is Status.IDLE:
            self._say(*outcome)
        elif task is self.task:
            self.traces.begin(task)
            if outcome[0] is not Status.MOVING:
                self.end(*outcome)

    def _work(self, step: Step) -> Step:
        try:
            images = self.cameras.decode(step.frames)
            if not step.task:
                self._agent.pixels(images)  # refuses frames that do not fit an arm's calibration
                step.scene = self._agent.look(images) if step.looks else None
        except InputError as error:
            step.unreadable = str(error)
            return step
        step.images = images
        step.plan = self._agent.step(images, **step.inputs) if step.task else None
        return step

    def _on_error(self, task: Task | None, error: Exception) -> None:
        """`task` was the present one when the job began."""
        if task is self.task:
            self.end(status_of(error), str(error) if isinstance(error, InputError) else f"the model failed: {error!r}")

    def _on_step(self, step: Step) -> None:
        task, images, plan, self._unreadable = step.task, step.images, step.plan, step.unreadable
        if images is None:
            self.dropped += 1
            return
        self._markers.scene = step.scene or self._markers.scene
        if plan and task and task is self.task:
            if misfit := task.misfit(images):
                self.end(Status.FAULT, misfit)
            else:
                self._follow(task, plan, step)
                if plan.searched:
                    self.latencies_s.append(time.monotonic() - step.began)
        first = self.cameras.first
        self.views.show(images[first], step.frames[first].message.header, plan)

    def _follow(self, task: Task, plan: Plan, step: Step) -> None:
        now, captured = time.monotonic(), step.frames[self.cameras.first].captured
        task.frame_at = now if self._lockstep else captured
        self.distance = plan.distance
        if plan.status is Status.MOVING:
            task.seen_at = now
            self._send(task, plan, oldest(step.frames), captured + step.inputs.get("delay_s", 0.0))
        else:
            self._link.stop(task.token)
        self.traces.add_plan(step, plan)
        if plan.scene and plan.goal:
            task.scene, self._markers.scene, self._markers.goal = plan.scene, plan.scene, plan.goal
        if plan.status is Status.MOVING or (plan.status is Status.TARGET_LOST and now < task.seen_at + LOST_S):
            self._say(plan.status, plan.reason)
            task.on_plan(plan)
        else:
            self.end(plan.status, plan.reason)

    def _send(self, task: Task, plan: Plan, captured: float, start: float) -> None:
        """A plan expires with the oldest frame behind it."""
        if plan.resting and self._holds and not (self._lockstep and task.sent_at < math.inf):
            self._link.stop(task.token)  # the guard knows best how to hold a pose, and sends no grip that is a guess
            return
        actions = plan.actions[:1] if self._lockstep else plan.actions
        self._link.send(task.token, actions, captured, start - captured)
        task.sent_at = min(task.sent_at, time.monotonic())

"""Feeds each task to a run: the frames that were planned on, the plans, and what the robot obeyed and measured."""

import math
import time
from pathlib import Path
from typing import Any

from configwm_core.agent import Agent, Plan
from configwm_core.robot.description import Robot
from configwm_core.status import Status
from configwm_core.trace.run_file import TraceSettings
from configwm_core.trace.tracer import Run, Tracer
from configwm_ros.nodes.planner.task import Step, Task
from configwm_ros.wiring.node import Node

MIN_INTERVAL_S = 0.008  # between two stored messages about the same joints, as in the recorder
CLOSE_S = 2.0


class Traces:
    def __init__(self, node: Node[Any], agent: Agent, robot: Robot, settings: TraceSettings) -> None:
        self.tracer = Tracer(agent, settings, robot)
        self.last: Run | None = None  # of the present task, or else of the one before
        self._run: Run | None = None
        self._node, self._lockstep = node, node.params.lockstep
        self._kept_at: dict[object, float] = {}
        if settings.enabled:
            node.get_logger().info(
                f"the last runs, with their pictures, are kept in {self.tracer.folder} (up to {settings.max_mb:g} MB)"
            )

    @property
    def problem(self) -> str:
        """Why the last run is missing or incomplete."""
        run = self.last
        return f"cannot write the run in {run.path.parent}: {run.failure}" if run and run.failure else ""

    def begin(self, task: Task) -> None:
        if self.tracer.settings.enabled or task.keep_in:
            goal = task.goal or next(iter(task.saved), None)
            self._run = self.last = self.tracer.begin(task.text, goal, task.keep_in)

    def add_plan(self, step: Step, plan: Plan) -> None:
        """In lockstep the simulator's time counts, which is one step a plan."""
        if not self._run or not step.images:
            return
        if self._lockstep:
            self._run.step(step.images, plan, **step.inputs)
            return
        offset_ns = self._now_ns() - time.monotonic_ns()
        times = {name: max(round(frame.captured * 1e9) + offset_ns, 0) for name, frame in step.frames.items()}
        self._run.add_plan(step.images, plan, next(iter(times.values())), times)

    def add_message(self, topic: str, kind: str, data: bytes) -> None:
        if self._run and not self._lockstep:
            self._run.add_message(topic, kind, self._now_ns(), lambda: data)

    def add_state(self, topic: str, kind: str, data: bytes, subject: object) -> None:
        """Each set of joints is thinned by itself, so that a slow gripper is not lost among a fast arm's messages."""
        now = time.monotonic()
        if self._run and now > self._kept_at.get(subject, -math.inf) + MIN_INTERVAL_S:
            self._kept_at[subject] = now
            self.add_message(topic, kind, data)

    def end(self, status: Status, reason: str) -> Path | None:
        """Returns the file, if there is to be one."""
        run, self._run = self._run, None
        self._kept_at.clear()
        if not run:
            return None
        run.end(status, reason)
        if not run.has_begun or run.failure:
            return None
        if status not in (Status.REACHED, Status.CANCELLED):
            self._node.get_logger().info(f"to see why, run: configwm replay {run.path}")
        return run.path

    def close(self) -> None:
        self.tracer.close(CLOSE_S)

    def _now_ns(self) -> int:
        return int(self._node.get_clock().now().nanoseconds)

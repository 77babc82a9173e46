"""How the guard and whatever plans for it know of each other: heartbeats both ways, and plans one way."""

import secrets
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field, ValidationError
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from configwm_core.arrays import Array
from configwm_core.robot.description import Robot
from configwm_core.robot.guard import TimedPlan
from configwm_core.settings import Settings
from configwm_ros.wiring.messages import NEWEST, plan_message
from configwm_ros.wiring.node import Node

BEAT_S = 0.1


class Heartbeat(Settings):
    sender: str = ""
    robot: str = ""  # the fingerprint of its robot file
    armed: bool = False
    dry_run: bool = False
    token: str = ""  # the guard's, while it would play a plan; from a planner, the one that it has taken up
    reason: str = ""  # why the guard last stopped or will not move; why a planner is not ready
    grips: dict[int, float] = Field({})  # the guard's `unmeasured_grips`, for a planner that started later


class Peer:
    """The other end. It counts only while it is alive, alone, and of the same robot."""

    def __init__(self, node: Node[Any], robot: Robot, own: str, other: str, on_heard: Callable[[], None]) -> None:
        self._sender, self._robot = secrets.token_hex(8), robot.fingerprint
        self._own, self._other, self._on_heard = own, other, on_heard
        self._timeout_s = float(np.clip(robot.max_age_s + robot.resume_within_s, 1, 5))
        self._heard: dict[str, float] = {}
        self.last = Heartbeat()
        self._publisher = node.create_publisher(String, f"{own}/heartbeat", NEWEST)
        node.create_subscription(String, f"{other}/heartbeat", self._hear, NEWEST)

    @property
    def count(self) -> int:
        self._heard = {sender: at for sender, at in self._heard.items() if time.monotonic() - at < self._timeout_s}
        return len(self._heard)

    @property
    def problem(self) -> str:
        if not self.count:
            return f"the {self._own} hears nothing from a {self._other}"
        if self.count > 1:
            return f"more than one {self._other} is running: stop the others"
        if self.last.robot != self._robot:
            return "the planner and the guard have different robots: give both the same 'robot' and 'model'"
        return ""

    def beat(self, **fields: Any) -> None:
        beat = Heartbeat(sender=self._sender, robot=self._robot, **fields)
        self._publisher.publish(String(data=beat.model_dump_json()))

    def _hear(self, message: String) -> None:
        try:
            self.last = Heartbeat.model_validate_json(message.data)
        except ValidationError:
            return
        self._heard[self.last.sender] = time.monotonic()
        self._on_heard()


class GuardLink:
    """A planner's end. Take `token` when motion is asked for, and end that task once `token` is another."""

    def __init__(self, node: Node[Any], robot: Robot, on_change: Callable[[], None] = lambda: None) -> None:
        self.token = ""
        self.unfit = ""  # set this to keep the guard from arming
        self._step_s, self._on_change, self._last_seen = robot.step_s, on_change, ("", "")
        self._guard = Peer(node, robot, "planner", "guard", self._follow)
        self._plans = node.create_publisher(JointTrajectory, "plan", NEWEST)
        node.every(BEAT_S, self._beat)

    @property
    def problem(self) -> str:
        """Why there is no token, or why the last one was replaced."""
        return self.unfit or self._guard.problem or self._guard.last.reason or "the guard is still arming"

    @property
    def is_disarmed(self) -> bool:
        return not self._guard.problem and not self._guard.last.armed

    @property
    def is_dry_run(self) -> bool:
        return self._guard.last.dry_run

    def send(self, token: str, actions: Array, captured: float, delay_s: float = 0.0) -> None:
        """`captured` is the `time.monotonic()` of what the actions (T, A) are based on; they start `delay_s` later."""
        self._plans.publish(plan_message(TimedPlan(token, actions, captured, captured + delay_s), self._step_s))

    def stop(self, token: str) -> None:
        self.send(token, np.zeros((0, 0)), time.monotonic())

    def _follow(self, may_begin: bool = False) -> None:
        offered = "" if self._guard.problem else self._guard.last.token
        if offered != self.token:
            after_fault = self.token and self._guard.last.reason
            self.token = offered if may_begin or after_fault else ""
        if (seen := (self.token, self.problem)) != self._last_seen:
            self._last_seen = seen
            self._on_change()

    def _beat(self) -> None:
        # Arming takes effect here, a turn of the executor after the news, so requests that were queued get no token.
        self._follow(may_begin=True)
        self._guard.beat(token=self.token, reason=self.unfit or self._guard.problem)

"""The guard node: the only publisher of commands. It loads no model library."""

import time
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from configwm_core.robot.choice import choose_robot
from configwm_core.robot.commands import MESSAGE_TYPES
from configwm_core.robot.guard import Guard
from configwm_core.settings import Settings
from configwm_core.status import Status
from configwm_ros.graph import DEFAULT_MODEL
from configwm_ros.wiring.dds import uses_shared_memory
from configwm_ros.wiring.link import BEAT_S, Peer
from configwm_ros.wiring.messages import (
    FROM_ANY,
    LATCHED,
    NEWEST,
    age_s,
    command_message,
    message_type,
    read_plan,
    status_message,
)
from configwm_ros.wiring.node import Node, run


class Parameters(Settings):
    model: str = ""
    robot: str = ""
    dry_run: bool = False
    lockstep: bool = False


class GuardNode(Node[Parameters]):
    def __init__(self) -> None:
        super().__init__("guard", Parameters)
        params = self.params
        model = params.model if params.model or params.robot else DEFAULT_MODEL
        self.robot = choose_robot(params.robot, model, params.lockstep)
        self.guard = Guard(self.robot)
        self._topics = [
            f"preview/command_{index}" if params.dry_run else command.topic
            for index, command in enumerate(self.robot.commands)
        ]
        self._outputs = [
            self.create_publisher(message_type(command), topic, NEWEST)
            for command, topic in zip(self.robot.commands, self._topics, strict=True)
        ]
        # It arms itself only where no hardware can be listening.
        remapped = any(self.resolve_topic_name(t) != self.resolve_topic_name(t, only_expand=True) for t in self._topics)
        self._arms_itself = (params.dry_run or not params.robot) and not remapped
        if not self._arms_itself:
            self.guard.disarm(self._how_to_arm)
        self._problem, self._announced, self._closing = "", "", False
        self._arming: list[Future] = []  # calls of `enable` that wait for their answer
        self._last_word: Any = None  # the publisher of a dead planner's status

        self.create_subscription(JointTrajectory, "plan", self._on_plan, NEWEST)
        self._planner = Peer(self, self.robot, "guard", "planner", self._supervise)
        if any(axis.needs_joint_state for axis in self.robot.axes):
            self.create_subscription(JointState, self.robot.joint_states, self._on_joints, FROM_ANY)
        self.create_service(SetBool, "enable", self._enable, callback_group=ReentrantCallbackGroup())
        self._ticker = self.every(1 / self.robot.rate_hz, self._tick)
        self._expiry = self.every(1.0, self._expire)
        self.every(BEAT_S, self._beat)
        self.every(1.0, self._report)
        self._supervise()
        if uses_shared_memory():
            self.get_logger().warning(
                "your DDS set-up gives the guard shared memory, where a subscriber that dies can delay a stop by "
                "seconds: start it with a UDP-only profile (docs/robot.md)"
            )

    def close(self) -> None:
        self._closing, self._arms_itself = True, False
        self.guard.disarm("the guard was shut down")
        self._tick()
        while not self.guard.is_quiet:
            self.executor.spin_once(timeout_sec=0.05)  # braking needs joint states
        for output in self._outputs:
            output.wait_for_all_acked(Duration(seconds=0.2))

    @property
    def _how_to_arm(self) -> str:
        return f"disarmed: call {self.resolve_service_name('enable')} with data: true, then ask"

    def _tick(self) -> None:
        values = self.guard.command(time.monotonic())
        if values is not None:
            stamp, period_s = self.get_clock().now().to_msg(), 1 / self.robot.rate_hz
            for output, command, columns in zip(self._outputs, self.robot.commands, self.robot.columns, strict=True):
                output.publish(command_message(command, values[columns], stamp, period_s))
        if self.guard.token != self._announced:
            self._beat()

    def _on_plan(self, message: JointTrajectory) -> None:
        """A new plan is played at once, and the stop goes out at the very moment that it expires."""
        before = self.guard.deadline
        self.guard.accept(read_plan(message), time.monotonic())
        if self.guard.deadline != before:
            self._tick()
            self._ticker.reset()
            if (left_s := self.guard.deadline - time.monotonic()) > 0:
                self._expiry.timer_period_ns = int(left_s * 1e9) + 100_000
                self._expiry.reset()

    def _expire(self) -> None:
        self._expiry.cancel()
        self._tick()

    def _on_joints(self, state: JointState) -> None:
        measured = time.monotonic() - age_s(self, state.header.stamp)
        self.guard.observe(state.name, state.position, state.velocity, measured)

    async def _enable(self, request: Any, response: Any) -> Any:
        if not request.data:
            self._arms_itself = False
            self.guard.disarm(self._how_to_arm)
            self._tick()
            response.success, response.message = True, "disarmed"
        elif refusal := self._arm():
            response.message = f"cannot arm: {refusal}"
        else:
            self._arming.append(known := Future())
            self._beat()
            await known  # so that a request sent right after this answer is obeyed
            response.success = bool(self.guard.token)
            response.message = f"armed{self._unheard()}" if response.success else f"cannot arm: {self.guard.reason}"
        self.get_logger().info(response.message)
        return response

    def _arm(self) -> str:
        """Arm, or say why not."""
        now = time.monotonic()
        if not (refusal := self._refusal(now)):
            self.guard.arm(now)
        return refusal

    def _refusal(self, now: float) -> str:
        if self._closing:
            return "the guard is shutting down"
        return self.guard.refusal(now) or self._wrong_subscriber() or self._problem

    def _wrong_subscriber(self) -> str:
        for command, topic in zip(self.robot.commands, self._topics, strict=True):
            for info in self.get_subscriptions_info_by_topic(topic):
                if info.topic_type != MESSAGE_TYPES[command.type]:
                    return (
                        f"{info.node_namespace.rstrip('/')}/{info.node_name} expects {info.topic_type} on {topic}, "
                        f"but the robot file says {command.type}: change its 'type'"
                    )
        return ""

    def _unheard(self) -> str:
        """A remark on command topics that only our own nodes read, as a misspelt one is."""
        topics = [
            self.resolve_topic_name(topic)
            for topic in self._topics
            if {info.node_name for info in self.get_subscriptions_info_by_topic(topic)} <= {"planner", "recorder"}
        ]
        return f", but no controller subscribes to {', '.join(topics)}" if topics else ""

    def _supervise(self) -> None:
        """End the task when the planner fails, and answer `enable` once the planner has the token or cannot get it."""
        problem = self._planner.problem or self._planner.last.reason
        if problem and not self._problem:
            self.guard.fault(problem)
        self._problem = problem
        if problem and self._arming:
            self.guard.disarm(self._how_to_arm)
        if self._arming and self.guard.token in ("", self._planner.last.token):
            while self._arming:
                self._arming.pop().set_result(None)
            self.executor.wake()

    def _beat(self) -> None:
        self._supervise()
        if self._arms_itself and not self.guard.token:
            self.guard.reason = self._arm()
        self._announced = self.guard.token
        token = "" if self._problem else self.guard.token
        reason = self._problem or self.guard.reason
        self._planner.beat(armed=bool(self.guard.token), dry_run=self.params.dry_run, token=token, reason=reason)
        self._speak_for_planner()

    def _speak_for_planner(self) -> None:
        """A dead planner's last status may be `moving`. The correction is latched only until a planner is back."""
        gone = bool(self._planner.last.sender) and not self._planner.count
        if gone and not self._last_word:
            self._last_word = self.create_publisher(String, "status", LATCHED)
            self._last_word.publish(status_message(Status.FAULT, self._problem))
            self.get_logger().warning(self._problem)
        elif self._last_word and not gone:
            self.destroy_publisher(self._last_word)
            self._last_word = None

    def _report(self) -> None:
        state = {"armed": bool(self.guard.token), "publishing": not self.guard.is_quiet, "dry run": self.params.dry_run}
        summary = "armed" if self.guard.token else "disarmed"
        self.diagnose(self._refusal(time.monotonic()), summary, {**state, "last stop": self.guard.reason})


def main() -> None:
    run(GuardNode, shared_memory=False)

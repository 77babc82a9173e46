"""The guard node: the only publisher of commands. It loads no model library."""

import time
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from configwm_core.errors import InputError
from configwm_core.robot.choice import choose_robot, model_refusal
from configwm_core.robot.guard import Guard
from configwm_core.settings import Settings
from configwm_core.status import Status
from configwm_ros.graph import DEFAULT_MODEL
from configwm_ros.wiring.dds import uses_shared_memory
from configwm_ros.wiring.inputs import Inputs
from configwm_ros.wiring.link import BEAT_S, Peer
from configwm_ros.wiring.messages import LATCHED, NEWEST, read_plan, status_message
from configwm_ros.wiring.node import Node, run
from configwm_ros.wiring.outputs import Outputs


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
        self._unfit, self._bad_urdf = model_refusal(model), ""
        self._outputs = Outputs(self, self.robot, params.dry_run, lambda reason: self.guard.fault(reason))
        self._is_dry = params.dry_run and self._outputs.are_private
        self.guard: Guard = Guard(self.robot, self._is_dry, params.lockstep)
        self._inputs = Inputs(self, self.guard, self._outputs.clock if self._outputs.needs_clock else None)
        self._arms_itself = (params.dry_run or not params.robot) and self._outputs.are_private
        if not self._arms_itself:
            self.guard.disarm(self._how_to_arm)
        self._problem, self._announced, self._closing = "", "", False
        self._arming: list[Future] = []  # calls of `enable` that wait for their answer
        self._last_word: Any = None  # the publisher of a dead planner's status

        self.create_subscription(JointTrajectory, "plan", self._on_plan, NEWEST)
        self._planner = Peer(self, self.robot, "guard", "planner", self._supervise)
        if self.robot.arm and self.robot.arm.tool_frame and not self.robot.arm.urdf:
            self.create_subscription(String, self.robot.arm.description_topic, self._on_description, LATCHED)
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
        self._outputs.flush()

    @property
    def _how_to_arm(self) -> str:
        return f"disarmed: call {self.resolve_service_name('enable')} with data: true, then ask"

    def _tick(self) -> None:
        self._outputs.publish(self.guard.command(time.monotonic()))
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

    def _on_description(self, message: String) -> None:
        """The URDF, where neither the robot file nor a model gave one. The first that fits is kept."""
        if self.guard.robot.arm and self.guard.robot.arm.urdf:
            return
        try:
            guard = Guard(self.robot.with_urdf(message.data), self._is_dry)
        except InputError as error:
            self._bad_urdf = str(error)
        else:
            guard.disarm(self.guard.reason)
            self.guard = self._inputs.guard = guard
            self._bad_urdf = ""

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
            armed = f"armed{self._outputs.unheard()}"
            response.message = armed if response.success else f"cannot arm: {self.guard.reason}"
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
        known = self._unfit or self._bad_urdf or self._inputs.problem
        return known or self._inputs.refusal(now) or self._outputs.wrong_subscriber() or self._trouble()

    def _trouble(self) -> str:
        """What ends a task, of all that the guard itself cannot see."""
        robot = self._unfit or self._inputs.problem or self._outputs.problem
        return robot or self._planner.problem or self._planner.last.reason

    def _supervise(self) -> None:
        """End the task on trouble, and answer `enable` once the planner has the token or cannot get it."""
        problem = self._trouble()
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
        armed, grips = bool(self.guard.token), self.guard.unmeasured_grips
        self._planner.beat(armed=armed, dry_run=self.params.dry_run, token=token, reason=reason, grips=grips)
        self._speak_for_planner()

    def _speak_for_planner(self) -> None:
        """A dead planner's last status may be `moving`. The correction is latched only until a planner is back."""
        gone = bool(self._planner.last.sender) and not self._planner.count
        if gone and not self._last_word:
            self._last_word = self.create_publisher(String, "status", LATCHED)
            self._last_word.publish(status_message(Status.FAULT, self._planner.problem))
            self.get_logger().warning(self._planner.problem)
        elif self._last_word and not gone:
            self.destroy_publisher(self._last_word)
            self._last_word = None

    def _report(self) -> None:
        state = {"armed": bool(self.guard.token), "publishing": not self.guard.is_quiet, "dry run": self.params.dry_run}
        summary = "armed" if self.guard.token else "disarmed"
        self.diagnose(self._refusal(time.monotonic()), summary, {**state, "last stop": self.guard.reason})


def main() -> None:
    run(GuardNode, shared_memory=False)

"""The planner's SetGoal service and ReachGoal action, which need the package configwm_interfaces."""

import time
from typing import TYPE_CHECKING, Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.task import Future

from configwm_core.errors import InputError
from configwm_core.robot.camera import decode
from configwm_core.status import Status
from configwm_ros.nodes.planner.cameras import Images

if TYPE_CHECKING:
    from configwm_ros.nodes.planner.node import PlannerNode

NO_GOAL = "there is no goal yet: give an image, a file or a name, or call capture_goal"
FEEDBACK_S, RESULT_KEPT_S = 0.1, 30


class GoalServer:
    def __init__(self, planner: "PlannerNode") -> None:
        try:
            from configwm_interfaces.action import ReachGoal
            from configwm_interfaces.srv import SetGoal
        except ImportError:
            planner.get_logger().info(
                "goals come by goal_image and capture_goal only: for set_goal and reach_goal, "
                "build the interfaces/ folder too (colcon build --base-paths CLONE CLONE/interfaces, or make setup)"
            )
            return
        self._planner, self._action = planner, ReachGoal
        self._outcomes: dict[bytes, Future] = {}
        planner.create_service(SetGoal, "set_goal", self._on_set_goal)
        self._server = ActionServer(
            planner,
            ReachGoal,
            "reach_goal",
            self._conclude,
            handle_accepted_callback=self._on_reach_goal,
            cancel_callback=self._on_cancel,
            result_timeout=RESULT_KEPT_S,
        )

    def _goal(self, request: Any) -> Images:
        goals, cameras = self._planner.goals, self._planner.pilot.cameras
        has_image = bool(request.image.width or len(request.image.data))
        if has_image + bool(request.file) + bool(request.name) > 1:
            raise InputError("give only one of image, file and name; to keep a goal under a name, use save_as")
        if has_image:
            return {cameras.first: decode(request.image)}
        if request.file:
            return {cameras.first: goals.read(request.file)}
        if request.name:
            return {cameras.first: goals.load(request.name)} | goals.load_others(request.name, cameras.others)
        if self._planner.goal is None:
            raise InputError(NO_GOAL)
        return self._planner.goal

    def _on_set_goal(self, request: Any, response: Any) -> Any:
        """A refused request changes nothing."""
        planner = self._planner
        try:
            goal = self._goal(request)
            if request.query:
                planner.agent.language.select(request.query)
            if request.save_as:
                others = dict(goal)
                first = others.pop(planner.pilot.cameras.first)
                planner.goals.save(request.save_as, first, request.overwrite, others)
        except InputError as error:
            response.message = str(error)
            return response
        planner.set_goal(goal)
        if request.query:
            refusal = planner.ask(request.query)
        else:
            refusal = ""
            planner.retarget()
        response.success = not refusal
        response.message = f"the goal is set, but nothing moves: {refusal}" if refusal else "the goal is set"
        return response

    def _on_reach_goal(self, handle: Any) -> None:
        self._outcomes[_key(handle)] = outcome = Future()
        began = reported = time.monotonic()

        def on_status(status: Status, distance: float) -> None:
            nonlocal reported
            if (now := time.monotonic()) >= reported:
                reported = now + FEEDBACK_S
                progress = {"status": str(status), "distance": float(distance), "elapsed_s": now - began}
                handle.publish_feedback(self._action.Feedback(**progress))

        def on_end(status: Status, reason: str) -> None:
            outcome.set_result((status, reason))
            self._planner.executor.wake()

        handle.execute()
        try:
            self._planner.set_goal(self._goal(handle.request))
        except InputError as error:
            on_end(Status.FAULT, str(error))
        else:
            self._planner.ask(handle.request.query, on_status=on_status, on_end=on_end)

    def _on_cancel(self, handle: Any) -> Any:
        if (outcome := self._outcomes.get(_key(handle))) is not None and not outcome.done():
            self._planner.pilot.end(Status.CANCELLED, "on request")
            return CancelResponse.ACCEPT
        return CancelResponse.REJECT

    async def _conclude(self, handle: Any) -> Any:
        status, reason = await self._outcomes[_key(handle)]
        del self._outcomes[_key(handle)]
        if handle.is_cancel_requested:
            handle.canceled()
        elif status is Status.REACHED:
            handle.succeed()
        else:
            handle.abort()
        return self._action.Result(success=status is Status.REACHED, status=str(status), reason=reason)


def _key(handle: Any) -> bytes:
    return bytes(handle.goal_id.uuid)

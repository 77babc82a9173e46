"""The planner's SetGoal service and ReachGoal action, which need the package configwm_interfaces."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.task import Future

from configwm_core.agent import Plan
from configwm_core.errors import InputError, UnknownQuery
from configwm_core.goals.clause import MAX_CLAUSES, Clause, needs_image
from configwm_core.robot.camera import decode
from configwm_core.settings import validate
from configwm_core.status import Status
from configwm_ros.nodes.planner.cameras import Images
from configwm_ros.nodes.planner.task import Outcome, Query

if TYPE_CHECKING:
    from configwm_ros.nodes.planner.node import PlannerNode

NO_GOAL = "there is no goal yet: give an image, a file or a name, or call capture_goal"
FEEDBACK_S, RESULT_KEPT_S = 0.1, 30


class GoalServer:
    def __init__(self, planner: "PlannerNode") -> None:
        try:
            from configwm_interfaces.action import ReachGoal
            from configwm_interfaces.msg import Clause as _  # noqa: F401 - an older build has none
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

    def _goal(self, request: Any) -> Images | None:
        """The goal image that a request brings."""
        planner, first = self._planner, self._planner.pilot.cameras.first
        has_image = bool(request.image.width or len(request.image.data))
        if has_image + bool(request.file) + bool(request.name) > 1:
            raise InputError("give only one of image, file and name; to keep a goal under a name, use save_as")
        if has_image:
            return {first: decode(request.image)}
        if request.file:
            return {first: planner.goals.read(request.file)}
        return planner.saved.load(request.name) if request.name else None

    def _check(self, query: Query, goal: Images | None) -> None:
        """Unlike a query on the topic, a request does not wait for its goal."""
        planner = self._planner
        clauses = planner.agent.understand(query)
        if needs_image(clauses) and not (goal or planner.goal or planner.point.serves(clauses)):
            raise InputError(NO_GOAL)

    def _on_set_goal(self, request: Any, response: Any) -> Any:
        """A refused request changes nothing."""
        planner = self._planner
        try:
            goal = self._goal(request)
            others = dict(goal or planner.goal or {})
            if not others and (request.save_as or not request.query):
                raise InputError(NO_GOAL)
            if request.query:
                self._check(request.query, goal)
            if request.save_as:
                first = others.pop(planner.pilot.cameras.first)
                planner.goals.save(request.save_as, first, request.overwrite, others)
        except InputError as error:
            response.message = str(error)
            return response
        if goal:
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

        def on_plan(plan: Plan) -> None:
            nonlocal reported
            if (now := time.monotonic()) >= reported:
                reported = now + FEEDBACK_S
                feedback = self._action.Feedback(status=str(plan.status), reason=plan.reason, elapsed_s=now - began)
                feedback.distance, (feedback.move, feedback.moves) = float(plan.distance), map(int, plan.move)
                handle.publish_feedback(feedback)

        def on_end(ending: Outcome) -> None:
            outcome.set_result((ending.status, ending.reason))
            self._planner.executor.wake()

        handle.execute()
        try:
            query, goal = _query(handle.request), self._goal(handle.request)
            with suppress(UnknownQuery):  # `ask` answers that, as for the topic
                self._check(query, goal)
        except InputError as error:
            on_end(Outcome(Status.FAULT, str(error)))
            return
        if goal:
            self._planner.set_goal(goal)
        self._planner.ask(query, on_plan, on_end)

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


def _query(request: Any) -> Query:
    if not request.clauses:
        return request.query
    if request.query:
        raise InputError("give either a query or clauses, not both")
    if len(request.clauses) > MAX_CLAUSES:
        raise InputError(f"a task has at most {MAX_CLAUSES} clauses, not {len(request.clauses)}")
    return [_clause(message, number) for number, message in enumerate(request.clauses, 1)]


def _clause(message: Any, number: int) -> Clause:
    """A message cannot leave a field out, so one that is empty or zero is not given."""
    given = {name: value for name in Clause.model_fields if (value := getattr(message, name))}
    return validate(Clause, given, f"clause {number}")


def _key(handle: Any) -> bytes:
    return bytes(handle.goal_id.uuid)

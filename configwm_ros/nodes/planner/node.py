"""The planner node: turns queries and goals into the pilot's tasks, and reports on them."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, NonNegativeInt
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import String
from std_srvs.srv import Trigger

from configwm_core.agent import OBJECT_ONLY, Agent, AgentSettings, Plan
from configwm_core.errors import InputError
from configwm_core.goals.clause import needs_image, with_point
from configwm_core.goals.request import Chooser
from configwm_core.model.graph import Device
from configwm_core.robot.camera import decode
from configwm_core.robot.choice import choose_robot
from configwm_core.settings import Settings, override, validate
from configwm_core.status import Status
from configwm_core.trace.run_file import TraceSettings
from configwm_ros.graph import DEFAULT_MODEL
from configwm_ros.nodes.planner.cameras import Images
from configwm_ros.nodes.planner.clicks import Clicks
from configwm_ros.nodes.planner.goal_point import Click, GoalPoint
from configwm_ros.nodes.planner.goal_server import GoalServer
from configwm_ros.nodes.planner.goals import Goals, SavedGoals
from configwm_ros.nodes.planner.pilot import Pilot
from configwm_ros.nodes.planner.practice import PracticeService
from configwm_ros.nodes.planner.reporter import Reporter
from configwm_ros.nodes.planner.task import Outcome, Query, Task, status_of
from configwm_ros.wiring.link import GuardLink
from configwm_ros.wiring.messages import LATCHED, NEWEST
from configwm_ros.wiring.node import Node, run

OPEN_AFTER_S = 5.0  # from then on, even a request that cannot be served gets an answer
READY = "ready for a query"


class Parameters(Settings):
    model: str = DEFAULT_MODEL
    robot: str = ""
    device: Device = "auto"
    goals: str = ""  # the goals folder; by default configwm/goals in ROS_HOME
    seed: NonNegativeInt = 0
    lockstep: bool = False
    object_only: bool = False  # where the goal image shows the robot does not count
    aliases: dict[str, str] = Field({})
    agent: dict[str, Any] = Field({})
    practice_s: float = Field(0.0, ge=0, le=4 * 3600)  # for which the `practice` service sets goals
    out: str = ""  # the folder for their runs
    trace: TraceSettings = TraceSettings()


class PlannerNode(Node[Parameters]):
    def __init__(self) -> None:
        super().__init__("planner", Parameters)
        params = self.params
        self.robot = choose_robot(params.robot, params.model, params.lockstep)
        settings = override(override(self.robot.agent, OBJECT_ONLY if params.object_only else {}), params.agent)
        validate(AgentSettings, settings, "agent")  # or a key such as `seed` would collide with those below
        self.goals = Goals(params.goals)
        self.saved = SavedGoals(self.goals, list(self.robot.fixed_cameras))
        self.agent = Agent.load(
            params.model,
            robot=self.robot,
            device=params.device,
            seed=params.seed,
            aliases=params.aliases,
            goals=self.saved,
            **settings,
        )
        unfit = self._too_slow()
        self._check_cameras()
        self.goal: Images | None = None
        self.point, self._note = GoalPoint(), ""  # and what was last said of it
        self._was_lost = self._was_disarmed = False
        self._queries: Any = None
        self._reporter = Reporter(self)
        self.link = GuardLink(self, self.robot, self._on_guard)
        self.link.unfit = unfit
        self.pilot = Pilot(self, self.agent, self.robot, self.link, self._reporter.say)
        for qos in (NEWEST, LATCHED):  # one hears senders that do not latch, the other what was latched earlier
            self.create_subscription(ImageMessage, "goal_image", self._on_goal_image, qos)
        self._opening, self._started = self.every(0.05, self._open), time.monotonic()
        self.every(0.05, self._refresh)
        self.every(1.0, self._report)

    def close(self) -> None:
        if self.pilot.task:
            self.pilot.end(Status.CANCELLED, "the planner was shut down")
        self.pilot.close()
        for _ in range(5):  # lets an action deliver its outcome
            self.executor.spin_once(timeout_sec=0.01)

    def ask(
        self,
        query: Query | Chooser,
        on_plan: Callable[[Plan], None] = lambda *_: None,
        on_end: Callable[[Outcome], None] = lambda *_: None,
        keep_in: Path | None = None,
    ) -> str:
        """Start a task, with the point or the goal image if it needs one. Returns why not, if that is known at once.

        `on_end` is called once, and must not start a task itself: see `soon`. The run is kept for good in `keep_in`.
        """
        self.pilot.give_way()
        self._reporter.expect_answer()
        if not self.link.token:
            refusal = Status.IDLE if self.link.is_disarmed else Status.FAULT, self.link.problem
        else:
            try:
                clauses = () if callable(query) else self.agent.understand(query)
                if point := self.point.take(clauses, time.monotonic()):
                    clauses = with_point(clauses, point)
            except InputError as error:
                refusal = status_of(error), str(error)
            else:
                goal = self.goal if needs_image(clauses) else None
                self.pilot.begin(Task(query, clauses, point, goal, self.link.token, on_plan, on_end, keep_in))
                return ""
        self._reporter.say(*refusal)
        on_end(Outcome(*refusal))
        return refusal[1]

    def soon(self, callback: Callable[[], object]) -> None:
        """Call it once the present callback has returned."""
        self.executor.create_task(callback)

    def set_goal(self, goal: Images) -> None:
        self.goal = goal
        self.point.set(None)
        self.pilot.views.set_goal(goal[self.pilot.cameras.first])

    def retarget(self) -> None:
        """A new goal image serves the task that waits for one or runs on one. By itself it moves nothing."""
        if (task := self.pilot.task) and task.needs_image and task.goal is not self.goal:
            self.pilot.begin(task.anew(self.goal))

    def _check_cameras(self) -> None:
        """An arm's model has a calibration for each camera of its recording."""
        manifest, given = self.agent.model.manifest, list(self.robot.fixed_cameras)
        if manifest.family == "arm" and manifest.robot and given != (known := list(manifest.robot.fixed_cameras)):
            raise InputError(
                f"the model knows the fixed cameras {', '.join(known)}, but the robot file has {', '.join(given)}: "
                "use the names and the order of its recording"
            )

    def _too_slow(self) -> str:
        """Each plan has to last until the next one arrives."""
        delay_s = max(camera.delay_s for camera in self.robot.fixed_cameras.values())
        budget_s = (self.robot.max_age_s - delay_s) / 2
        for _ in range(3):
            if (latency_s := self.agent.warm_up()) < budget_s:
                return ""
        return (
            f"the model takes {latency_s * 1e3:.0f} ms a plan, and 'max_age_s' leaves it {budget_s * 1e3:.0f} ms: "
            + ("use a faster device or model" if self.params.robot else "let the simulator wait, with lockstep:=true")
        )

    def _open(self) -> None:
        """Senders wait for a subscriber, so none exists until a request could be served."""
        awaits_arming = self.params.robot and self.link.is_disarmed
        if self.link.token or awaits_arming or time.monotonic() > self._started + OPEN_AFTER_S:
            self._opening.cancel()
            # Made before the subscription to queries, so that a click that comes together with one is served first.
            self._clicks = Clicks(self, self.pilot, self._on_click)
            self._listen()
            self.create_service(Trigger, "capture_goal", self._on_capture)
            self.create_service(Trigger, "cancel", self._on_cancel)
            self._goal_server, self._practice = GoalServer(self), PracticeService(self)

    def _listen(self) -> None:
        """A volatile subscription never gets a query from before it was made, latched or not."""
        if self._queries:
            self.destroy_subscription(self._queries)
        self._queries = self.create_subscription(String, "/task_query", self._on_query, NEWEST)

    def _on_query(self, message: String) -> None:
        task = self.pilot.task
        if not task or task.query != message.data or (task.is_waiting and self.point.serves(task.clauses)):
            self.ask(message.data)

    def _on_goal_image(self, message: ImageMessage) -> None:
        self.point.set(None)
        try:
            goal = decode(message)
        except InputError as error:
            self.goal = None  # the next query must not go to a goal that the sender meant to replace
            is_needed = self.pilot.task and self.pilot.task.needs_image
            (self.pilot.end if is_needed else self._remark)(Status.FAULT, f"cannot read the goal image: {error}")
            return
        first = self.pilot.cameras.first
        if self.goal is None or not np.array_equal(goal, self.goal[first]):
            self.set_goal({first: goal})
            self.retarget()

    def _on_click(self, click: Click) -> None:
        self.point.set(click)
        self._note = self.point.note(click.at)
        self._remark(Status.IDLE if click.point else Status.FAULT, self._note)

    def _refresh(self) -> None:
        """Keep the view up to date, and the status if it still speaks of a click."""
        now, task, views = time.monotonic(), self.pilot.task, self.pilot.views
        views.point, note = self.point.offered(now), self.point.note(now)
        views.uses_goal = task.needs_image if task else not note
        if note != self._note and not task and self._note and self._reporter.reason == self._note:
            self._reporter.say(Status.IDLE, note or (READY if self.link.token else self.link.problem))
        self._note, views.caption = note, self._reporter.text

    def _on_capture(self, _: Any, response: Any) -> Any:
        cameras = self.pilot.cameras
        try:
            if problem := cameras.problem():
                raise InputError(problem)
            self.set_goal(cameras.decode(cameras.frames()))
        except InputError as error:
            response.message = str(error)
            return response
        self.retarget()
        response.success, response.message = True, "the present frame is the goal"
        return response

    def _on_cancel(self, _: Any, response: Any) -> Any:
        self.pilot.end(Status.CANCELLED, "on request")
        response.success = True
        return response

    def _on_guard(self) -> None:
        """The token changed, or the reason why there is none."""
        link, task = self.link, self.pilot.task
        is_lost = not link.token and not link.is_disarmed
        if is_lost and self._queries and not self._was_lost:
            self._listen()  # drops queries sent while this node was away, which DDS would still deliver
        if task and task.token != link.token:
            cause = self.pilot.problem() if link.token else ""
            self.pilot.end(Status.CANCELLED if link.is_disarmed else Status.FAULT, cause or link.problem)
        elif not task and (self._reporter.status is Status.IDLE or (link.token and self._was_disarmed)):
            self._reporter.say(Status.IDLE, READY if link.token else link.problem)
        elif self._was_lost and not is_lost:
            self._reporter.repeat()  # the guard may have spoken for us meanwhile
        self._was_lost = is_lost
        if not is_lost:
            self._was_disarmed = link.is_disarmed

    def _remark(self, status: Status, reason: str) -> None:
        """Answer a message that is no request. `status` counts only while there is no task."""
        if self.pilot.task:
            self._reporter.remark(reason)
        else:
            self._reporter.expect_answer()
            self._reporter.say(status, reason)

    def _report(self) -> None:
        pilot, cameras, frame = self.pilot, self.pilot.cameras, self.pilot.cameras.newest
        problem = pilot.problem() or pilot.stutter()
        if problem and time.monotonic() > self._started + OPEN_AFTER_S:
            self.get_logger().warning(problem, throttle_duration_sec=10)
        if pilot.traces.problem:
            self.get_logger().warning(pilot.traces.problem, throttle_duration_sec=60)
        run = pilot.traces.last
        values: dict[str, object] = {
            "status": self._reporter.status,
            "query": pilot.task.text[:200] if pilot.task else "",
            "frame rate (Hz)": round(cameras.feeds[cameras.first].rate_hz, 1),
            **{f"frame rate of {name} (Hz)": round(cameras.feeds[name].rate_hz, 1) for name in cameras.others},
            "frame age (ms)": round((frame.arrived - frame.captured) * 1e3, 1) if frame else "",
            "latency (ms)": round(float(np.median(pilot.latencies_s)) * 1e3, 1),
            "dropped frames": pilot.dropped,
            "skipped frames": pilot.skipped,
            "distance to goal": round(float(pilot.distance), 2),
            "provider": self.agent.model.provider,
            "run": pilot.traces.problem or (run.path if run and run.has_begun else ""),
        }
        self.diagnose(self.link.unfit or problem, self._reporter.text or "starting", values)


def main() -> None:
    run(PlannerNode)

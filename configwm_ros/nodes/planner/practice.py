"""The `practice` service: one goal of the robot's own after another, each kept as a run."""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from std_srvs.srv import Trigger

from configwm_core.practice import Practice
from configwm_core.status import Status
from configwm_ros.nodes.planner.task import Outcome

if TYPE_CHECKING:
    from configwm_ros.nodes.planner.node import PlannerNode


class PracticeService:
    def __init__(self, node: "PlannerNode") -> None:
        self._node, self._pilot = node, node.pilot
        self._token, self._ends_at = "", -math.inf
        node.create_service(Trigger, "practice", self._on_request)

    def _on_request(self, _: Any, response: Any) -> Any:
        node, seconds = self._node, self._node.params.practice_s
        if refusal := self._refusal():
            response.message = refusal
            return response
        self._token, self._ends_at = node.link.token, time.monotonic() + seconds
        self._begin(Practice())
        response.success, response.message = True, f"practising for {seconds:g} s, into {node.params.out}"
        return response

    def _refusal(self) -> str:
        node = self._node
        if not (node.params.practice_s and node.params.out):
            return "say for how long and where to record: launch with practice_s:=SECONDS out:=DIR"
        if not node.agent.knows_table:
            return "only an arm, or a pusher with the planner 'auto', can practise"
        if not node.link.token:
            return node.link.problem
        if node.link.is_dry_run:
            return "a dry run moves nothing, so there is nothing to practise"
        return "a task is running: cancel it first" if self._pilot.task else self._pilot.problem()

    def _begin(self, practice: Practice) -> None:
        folder = Path(self._node.params.out).expanduser()
        self._node.ask(practice.choose, on_end=lambda outcome: self._on_end(practice, outcome), keep_in=folder)

    def _on_end(self, practice: Practice, outcome: Outcome) -> None:
        practice.note(outcome.status, outcome.reason)
        endings = self._pilot.endings
        self._node.soon(lambda: self._go_on(practice, outcome.status, endings))

    def _go_on(self, practice: Practice, status: Status, endings: int) -> None:
        """`endings` were counted when the last goal ended. A cancel or a request since then adds to them."""
        node = self._node
        if self._pilot.task:
            node.get_logger().info(f"practice ended for a newer request ({practice.summary})")
        elif status in (Status.CANCELLED, Status.FAULT):
            self._end(practice, status, practice.obstacle)
        elif endings != self._pilot.endings or node.link.token != self._token:
            self._end(practice, Status.CANCELLED, node.link.problem or "on request")
        elif obstacle := practice.obstacle or self._pilot.traces.problem:
            self._end(practice, Status.STALLED, obstacle)
        elif time.monotonic() > self._ends_at:
            self._end(practice, Status.IDLE, "the time is up")
        else:
            self._begin(practice)

    def _end(self, practice: Practice, status: Status, reason: str) -> None:
        self._pilot.end(status, f"practice ended: {reason} ({practice.summary})")

"""A user's side of running nodes, for the demo, the tests and the benchmarks."""

import json
import time
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from configwm_core.status import Status
from configwm_ros.graph import NAMESPACE
from configwm_ros.wiring.messages import NEWEST


class Client:
    def __init__(self) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("client", namespace=NAMESPACE, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.statuses: list[str] = []
        self.truth: dict[str, Any] = {}  # the simulator's, for scoring only
        every_status = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.node.create_subscription(
            String, "status", lambda message: self.statuses.append(message.data), every_status
        )
        self.node.create_subscription(String, "sim/truth", lambda it: self.truth.update(json.loads(it.data)), NEWEST)
        self.queries = self.node.create_publisher(String, "/task_query", NEWEST)

    @property
    def status(self) -> str:
        return self.statuses[-1].partition(" ")[0] if self.statuses else ""

    def until(self, condition: Callable[[], object], timeout_s: float = 60.0) -> None:
        end = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > end:
                raise TimeoutError(
                    f"the nodes did not answer in {timeout_s:g} s; their last words: {self.statuses[-3:]}"
                )
            self._executor.spin_once(timeout_sec=0.02)

    def listen(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, seconds + 60)

    def ask(self, query: str) -> None:
        """Publish a query, and wait for the planner's first word on it."""
        self.until(self.queries.get_subscription_count)
        heard, message = len(self.statuses), String(data=query)
        self.queries.publish(message)
        again = self.node.create_timer(2.0, lambda: self.queries.publish(message))  # the subscriber may be a dead one
        self.until(lambda: any("ready for a query" not in said for said in self.statuses[heard:]))
        self.node.destroy_timer(again)

    def outcome(self, timeout_s: float = 120.0) -> str:
        self.until(lambda: self.status != Status.MOVING, timeout_s)
        return self.status

    def call(self, kind: Any, name: str, /, **fields: Any) -> Any:
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        answers = [client.call_async(request := kind.Request(**fields))]
        again = self.node.create_timer(5.0, lambda: answers.append(client.call_async(request)))  # as in `ask`
        self.until(lambda: any(answer.done() for answer in answers))
        self.node.destroy_timer(again)
        self.node.destroy_client(client)
        return next(answer.result() for answer in answers if answer.done())

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        rclpy.try_shutdown(context=self._context)

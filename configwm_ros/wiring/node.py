"""What all nodes share: validated parameters, timers that ignore /clock, diagnostics, and an orderly exit."""

import os
import signal
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

import rclpy
import rclpy.node
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from configwm_core.errors import InputError
from configwm_core.settings import Settings, nested, override, validate
from configwm_ros.graph import NAMESPACE, SUPERVISED
from configwm_ros.wiring.dds import our_profile

P = TypeVar("P", bound=Settings)
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


class Node(rclpy.node.Node, Generic[P]):
    live_parameters: tuple[str, ...] = ()  # those that can be set while it runs

    def __init__(self, name: str, parameters: type[P]) -> None:
        super().__init__(name, namespace=NAMESPACE, automatically_declare_parameters_from_overrides=True)
        given: dict[str, Any] = {}
        for key, parameter in self.get_parameters_by_prefix("").items():
            if not key.startswith(ROS_OWN):
                given = override(given, nested(key, parameter.value))
        self.params = validate(parameters, given, "parameters")
        for key, value in self.params:
            if isinstance(value, str | int | float) and not self.has_parameter(key):
                self.declare_parameter(key, value, ParameterDescriptor(dynamic_typing=True))
        self.add_on_set_parameters_callback(self._set_live)
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)

    def every(self, seconds: float, callback: Callable[[], object]) -> Any:
        return self.create_timer(seconds, callback, clock=self._steady)

    def diagnose(self, problem: str, summary: str, values: dict[str, object]) -> None:
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if problem else DiagnosticStatus.OK,
            name=f"configwm: {self.get_name()}",
            message=problem or summary,
            hardware_id=self.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    def close(self) -> None:
        """Runs before the node is destroyed, while it can still publish."""

    @cached_property
    def _diagnostics(self) -> Any:
        return self.create_publisher(DiagnosticArray, "/diagnostics", 1)

    def _set_live(self, parameters: list[Any]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            if fixed := set(changes) - set(self.live_parameters):
                raise InputError(f"{', '.join(fixed)} is read at start-up: restart the node to change it")
            self.params = validate(type(self.params), dict(self.params) | changes, "parameters")
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def run(kind: Callable[[], Node[Any]], shared_memory: bool = True) -> None:
    """Spin a node until a signal comes. rclpy's own handlers would close the context before a stop could be sent."""
    signals: list[int] = []
    parent = os.getppid() if SUPERVISED.keys() <= os.environ.keys() else None
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        with our_profile(shared_memory):
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = kind()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not signals and parent in (None, os.getppid()):
                # With the same timeout each time, the executor serves all that is ready in turn: no flood starves it.
                executor.spin_once(timeout_sec=0.05)
        finally:
            node.close()
            node.destroy_node()
    finally:
        rclpy.try_shutdown()

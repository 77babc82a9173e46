"""A launch description from a function of graph.py: its arguments become the launch arguments."""

import inspect
import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from configwm_core.errors import InputError
from configwm_ros.graph import SUPERVISED, NodeSpec


def describe(graph: Callable[..., list[NodeSpec]]) -> LaunchDescription:
    defaults = {name: parameter.default for name, parameter in inspect.signature(graph).parameters.items()}
    descriptions = dict(re.findall(r"^\s*(\w+): (.+)$", graph.__doc__ or "", re.MULTILINE))

    def start(context: Any) -> list[Any]:
        for name in context.launch_configurations.keys() - defaults.keys():  # others may be an including file's
            if near := get_close_matches(name, defaults, n=1, cutoff=0.8):
                raise InputError(f"unknown argument '{name}': did you mean '{near[0]}'?")
        specs = graph(**{name: _parse(name, context.launch_configurations[name], it) for name, it in defaults.items()})
        nodes = [_node(spec) for spec in specs]
        if not any(spec.executable == "sim" for spec in specs):
            return nodes
        return [_check(then=nodes)]

    arguments = [
        DeclareLaunchArgument(name, default_value=str(default).lower(), description=descriptions.get(name))
        for name, default in defaults.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def _node(spec: NodeSpec) -> Node:
    return Node(
        package="configwm_ros",
        executable=spec.executable,
        ros_arguments=spec.ros_arguments,
        additional_env=SUPERVISED,
        output="screen",
        on_exit=lambda event, _: [Shutdown(reason="bad input")] if event.returncode == 2 else [],
    )


def _check(then: list[Any]) -> ExecuteProcess:
    """Listen for a robot's guard, and end the launch if there may be one."""

    def on_exit(event: Any, context: Any) -> list[Any]:
        if context.is_shutdown:
            return []
        return then if event.returncode == 0 else [Shutdown(reason="the check for a running guard failed")]

    command = ["python3", "-m", "configwm_ros.wiring.alone"]
    return ExecuteProcess(cmd=command, name="check", output="screen", on_exit=on_exit)


def _parse(name: str, text: str, default: Any) -> Any:
    try:
        return {"true": True, "false": False}[text.lower()] if isinstance(default, bool) else type(default)(text)
    except (KeyError, ValueError):
        raise InputError(f"{name}:={text} must be a value like {str(default).lower()}") from None

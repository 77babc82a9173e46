"""A launch description from a function of graph.py: its arguments become the launch arguments."""

import inspect
import re
import traceback
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node

from configwm_core.errors import InputError
from configwm_ros.graph import SUPERVISED, NodeSpec

SHARED = {"use_sim_time", "dry_run"}  # an including file that has these means them for us too


def describe(graph: Callable[..., list[NodeSpec]]) -> LaunchDescription:
    defaults = {name: parameter.default for name, parameter in inspect.signature(graph).parameters.items()}
    descriptions = dict(re.findall(r"^\s*(\w+): (.+)$", graph.__doc__ or "", re.MULTILINE))

    def start(context: Any) -> list[Any]:
        given = _given(context)
        for name in given.keys() - defaults.keys():
            if near := get_close_matches(name, defaults, n=1, cutoff=0.8):
                raise InputError(f"unknown argument '{name}': did you mean '{near[0]}'?")
        specs = graph(**{name: _parse(name, given[name], defaults[name]) for name in given.keys() & defaults.keys()})
        nodes = [_node(spec) for spec in specs]
        if any(spec.executable == "sim" for spec in specs):
            nodes = [_check(then=nodes)]
        inherited = sorted((context.launch_configurations.keys() - given.keys()) & defaults.keys())
        notes = [
            LogInfo(msg=f"configwm leaves '{name}' to the including file: pass it to use it") for name in inherited
        ]
        return [*notes, *nodes]

    arguments = [
        DeclareLaunchArgument(name, default_value=str(default).lower(), description=descriptions.get(name))
        for name, default in defaults.items()
    ]
    # The group keeps our defaults from becoming those of an including file.
    return LaunchDescription([GroupAction(arguments), OpaqueFunction(function=start)])


def _given(context: Any) -> dict[str, str]:
    """The arguments that are meant for us: those of the command line, or of the action that includes this file.

    launch keeps every file's arguments in one table, where a bringup's `world` or `device` looks like ours.
    """
    everything = dict(context.launch_configurations)
    if (include := _including_action()) is None:
        return everything
    passed = {
        perform_substitutions(context, normalize_to_list_of_substitutions(name)) for name, _ in include.launch_arguments
    }
    return {name: value for name, value in everything.items() if name in passed | SHARED}


def _including_action() -> Any:
    """launch does not tell a file what included it. But it visits actions recursively, so that one is on the stack."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if isinstance(entity := frame.f_locals.get("entity"), IncludeLaunchDescription):
            return entity
    return None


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

    command = ["python3", "-m", "configwm_ros.wiring.guard_check"]
    return ExecuteProcess(cmd=command, name="check", output="screen", on_exit=on_exit)


def _parse(name: str, text: str, default: Any) -> Any:
    try:
        return {"true": True, "false": False}[text.lower()] if isinstance(default, bool) else type(default)(text)
    except (KeyError, ValueError):
        raise InputError(f"{name}:={text} must be a value like {str(default).lower()}") from None

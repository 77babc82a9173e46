"""Which nodes run together, as plain data. The launch files, the demo and the tests all start these.

Only the standard library is used here, since `ros2 launch` may run outside the nodes' virtual environment.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from configwm_core.errors import InputError

NAMESPACE = "configwm"
SUPERVISED = {"CONFIGWM_SUPERVISED": "1"}  # a node with this in its environment ends when its parent does
MODELS = {"push_t_table": "push_t", **{world: world for world in ("push_t", "two_room", "cube", "reacher", "so101")}}
DEFAULT_WORLD, DEFAULT_MODEL = "push_t_table", "push_t"


@dataclass(frozen=True)
class NodeSpec:
    executable: str
    parameters: dict[str, Any] = field(default_factory=dict)
    parameter_file: str = ""  # `parameters` override it

    @property
    def ros_arguments(self) -> list[str]:
        files = ["--params-file", str(Path(self.parameter_file).expanduser())] if self.parameter_file else []
        pairs = (f"{key}:={json.dumps(value, ensure_ascii=False)}" for key, value in self.parameters.items())
        return [*files, *(word for pair in pairs for word in ("-p", pair))]


def plan_graph(
    model: str = "",
    robot: str = "",
    world: str = "",
    distractors: int = 0,
    seed: int = 0,
    device: str = "",
    dry_run: bool = False,
    lockstep: bool = False,
    use_sim_time: bool = False,
    params: str = "",
    planner: str = "",
    trace: bool = True,
    practice_s: float = 0.0,
    out: str = "",
) -> list[NodeSpec]:
    """The planner and the guard, and the simulator unless there is a robot file.

    model: a model folder or a shipped name; by default the world's own
    robot: the robot file; without one, the simulator runs
    world: push_t_table, push_t, two_room, cube, reacher or so101; by default the model's own
    distractors: look-alikes in the simulator, 0 to 8
    seed: of the simulator's first scene
    device: auto, cpu, cuda or tensorrt
    dry_run: publish commands on preview topics only
    lockstep: the simulator waits for each plan, for slow models
    use_sim_time: read stamps by /clock
    params: a ROS parameter file, such as config/params.yaml
    planner: auto, cem, rank, ap_cem, ap_rank, direct, random or still; by default auto
    trace: keep the last runs, with their pictures, in configwm/runs in ROS_HOME
    practice_s: lets /configwm/practice set the robot goals of its own for this many seconds
    out: the folder for the recordings of that practice, new or existing
    """
    if robot and (world or not model):
        raise InputError("robot:=YAML needs model:=DIR, and no world")
    if bool(practice_s) != bool(out):
        raise InputError("practice needs both practice_s:=SECONDS and out:=DIR")
    if world and world not in MODELS:
        raise InputError(f"no world '{world}': choose from {', '.join(MODELS)}")
    if not model:
        world = world or DEFAULT_WORLD
        model = MODELS[world]
    shared = {"model": model, "robot": robot, "lockstep": lockstep, "use_sim_time": use_sim_time}
    nodes = {
        "planner": shared | {"device": device, "agent.planner": planner, "object_only": world == "push_t_table"},
        "guard": shared | {"dry_run": dry_run},
    }
    nodes["planner"] |= {"practice_s": practice_s, "out": out}
    if not robot:
        nodes["sim"] = {"model": model, "world": world, "distractors": distractors, "seed": seed, "lockstep": lockstep}
    given = {name: {key: value for key, value in values.items() if value} for name, values in nodes.items()}
    if not trace:
        given["planner"]["trace.enabled"] = False
    return [NodeSpec(name, parameters, params) for name, parameters in given.items()]


def record_graph(
    robot: str = "",
    out: str = "",
    task: str = "",
    explore_s: float = 0.0,
    workspace: str = "",
    use_sim_time: bool = False,
    params: str = "",
) -> list[NodeSpec]:
    """The recorder, and the guard if the robot is to explore.

    robot: the robot file
    out: the folder for the episodes, new or existing
    task: text stored with each episode, until /task_query brings another
    explore_s: lets /configwm/recorder/explore drive the robot at random for this many seconds
    workspace: where a base may explore, as x_min,x_max,y_min,y_max in its odometry's frame
    use_sim_time: read stamps by /clock
    params: a ROS parameter file
    """
    if not (robot and out):
        raise InputError("recording needs robot:=YAML and out:=DIR")
    shared = {"robot": robot, "use_sim_time": use_sim_time}
    own = {"out": out, "task": task, "explore_s": explore_s, "workspace": workspace}
    recorder = NodeSpec("recorder", {key: value for key, value in (shared | own).items() if value}, params)
    return [recorder, NodeSpec("guard", shared, params)] if explore_s else [recorder]


class Running:
    """Nodes as child processes, for the length of a `with` block."""

    def __init__(self, specs: Iterable[NodeSpec], log_level: str = "info", **popen: Any) -> None:
        self._specs, self._popen = {spec.executable: spec for spec in specs}, popen
        self._ros_arguments = ["--ros-args", "--log-level", log_level]
        self.processes: dict[str, subprocess.Popen[Any]] = {}

    def start(self, name: str) -> None:
        command = [sys.executable, str(Path(__file__).parent / "bin" / name), *self._ros_arguments]
        self.processes[name] = subprocess.Popen(
            command + self._specs[name].ros_arguments, env=os.environ | SUPERVISED, **self._popen
        )

    def __enter__(self) -> "Running":
        for name in self._specs:
            self.start(name)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGCONT)
            process.terminate()
        for process in self.processes.values():
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

"""Real nodes as processes, and a client that records what they command. Shared by the tests and the benchmarks."""

import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from configwm_ros.client import Client
from configwm_ros.graph import NodeSpec, Running, plan_graph

ROBOTS = Path(__file__).parents[1] / "config" / "robots"


class Rig(Client):
    def __init__(self, nodes, kind=TwistStamped, topic="command"):
        super().__init__()
        self.nodes, self.commands = nodes, []
        self.node.create_subscription(kind, topic, lambda it: self.commands.append((time.monotonic(), it)), 1000)

    @property
    def speed(self):
        linear = self.commands[-1][1].twist.linear if self.commands else None
        return float(np.hypot(linear.x, linear.y)) if linear else 0.0

    def arm(self):
        self.until(lambda: self.statuses or "planner" not in self.nodes.processes)
        self.until(lambda: self.call(SetBool, "enable", data=True).success or self.listen(0.1))

    def set_sim(self, **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        assert all(
            it.successful for it in self.call(SetParameters, "sim/set_parameters", parameters=parameters).results
        )

    def new_scene(self):
        """Returns the query for it."""
        self.until(lambda: self.truth)
        seed, query = self.truth["seed"], self.call(Trigger, "sim/reset").message
        self.until(lambda: self.truth["seed"] > seed)
        self.listen(0.3)
        return query

    def drive(self, query="the red block"):
        self.until_quiet()
        self.commands.clear()
        self.ask(query)
        self.until(lambda: self.status == "moving" and self.speed > 0.05, 20)

    def until_quiet(self, seconds=0.4):
        """Wait until no command has come for that long."""
        began = time.monotonic()
        self.until(lambda: time.monotonic() - max(began, self.commands[-1][0] if self.commands else 0) > seconds)

    def signal(self, name, number):
        self.nodes.processes[name].send_signal(number)

    def restart(self, name):
        self.nodes.processes[name].kill()
        self.nodes.processes[name].wait()
        self.nodes.start(name)


def robot_file(folder, name="simulator.yaml", **changes):
    (path := folder / "robot.yaml").write_text(yaml.safe_dump(yaml.safe_load((ROBOTS / name).read_text()) | changes))
    return str(path)


def as_hardware(robot, **sim):
    """The simulator behind a robot file, so that the guard treats it as a real robot."""
    return with_parameters([*plan_graph("push_t", robot), NodeSpec("sim", sim)], planner={"object_only": True})


def with_parameters(specs, **by_node):
    return [replace(spec, parameters=spec.parameters | by_node.get(spec.executable, {})) for spec in specs]


@contextmanager
def running(specs, *watched, quiet=False):
    with Running(specs, stderr=subprocess.DEVNULL if quiet else None) as nodes, Rig(nodes, *watched) as rig:
        yield rig

"""Each example robot file, through a real guard process, to a subscriber of its controller's type."""

import os
import subprocess
import time

import numpy as np
import psutil
import pytest
import yaml

pytest.importorskip("rclpy")

from geometry_msgs.msg import Twist, TwistStamped
from rig import ROBOTS, robot_file, running
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from configwm_core.robot.description import load_robot
from configwm_ros.graph import NodeSpec, Running
from configwm_ros.wiring.link import GuardLink

READ = {
    Twist: lambda it: [it.linear.x, it.angular.z],
    TwistStamped: lambda it: [it.twist.linear.x, it.twist.angular.z],
    Float64MultiArray: lambda it: list(it.data),
    JointTrajectory: lambda it: list(it.points[0].positions),
}
ANGLE = 0.01
# The subscriber's type, the action asked for, what must arrive, and what must arrive last.
EXAMPLES = {
    "base_twist.yaml": (Twist, [9, -0.5], [0.2, -0.5], [0, 0]),
    "base_twist_stamped.yaml": (TwistStamped, [0.1, 9], [0.1, 1], [0, 0]),
    "simulator.yaml": (TwistStamped, [0.3, 0], [0.3, 0], [0, 0]),
    "servo.yaml": (TwistStamped, [0.05, 0, 0, 0.2, 0.03], [0.05, 0.2], [0, 0]),
    "joint_trajectory.yaml": (JointTrajectory, [0.1, 0.2, 0, 0.03], [0.1, 0.2, 0, 0.03], [ANGLE] * 3 + [0.03]),
    "forward_velocity.yaml": (Float64MultiArray, [0.3, -0.2], [0.3, -0.2], [0, 0]),
    "forward_effort.yaml": (Float64MultiArray, [9, 0.2], [2, 0.2], [0, 0]),
}


def with_timeouts(folder, name):
    commands = yaml.safe_load((ROBOTS / name).read_text())["commands"]
    return robot_file(folder, name, commands=[{"driver_timeout_s": 0.5} | it for it in commands], max_age_s=0.6)


def plan_for(rig, path, action):
    """Stand in the planner's place, with one action for ever, and in the driver's, with joint states."""
    robot, task = load_robot(path), {"token": ""}
    rig.node.every = rig.node.create_timer
    link = GuardLink(rig.node, robot)
    rig.node.create_timer(0.05, lambda: link.send(task["token"], np.array([action], float), time.monotonic()))
    joints, names = rig.node.create_publisher(JointState, "/joint_states", 1), [a.joint for a in robot.axes if a.joint]
    state = JointState(name=names[::-1], position=[ANGLE] * len(names), velocity=[0.0] * len(names))
    rig.node.create_timer(0.02, lambda: joints.publish(state))
    return link, task, state


def test_every_example_is_tried():
    assert set(EXAMPLES) == {path.name for path in ROBOTS.glob("*.yaml")}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_drives_and_stops(ros_domain, tmp_path, name):
    (kind, action, driven, stop), path = EXAMPLES[name], with_timeouts(tmp_path, name)
    with running([NodeSpec("guard", {"robot": path})], kind, load_robot(path).commands[0].topic) as rig:
        grips = []
        rig.node.create_subscription(Float64MultiArray, "/gripper_controller/commands", grips.append, 100)
        link, task, state = plan_for(rig, path, action)
        rig.arm()
        task["token"] = link.token
        rig.until(lambda: rig.commands and READ[kind](rig.commands[-1][1]) == pytest.approx(driven), 20)
        if name == "forward_effort.yaml":
            state.velocity = [1.0, -1.0]
        task["token"] = ""
        if name == "forward_effort.yaml":
            rig.until(lambda: READ[kind](rig.commands[-1][1]) == pytest.approx([0.5, -0.2]), 20)
            state.velocity = [0.0, 0.0]
        rig.until_quiet(0.8)
        assert READ[kind](rig.commands[-1][1]) == pytest.approx(stop)
        if kind is TwistStamped:
            stamps = [(it.header.stamp.sec, it.header.stamp.nanosec) for _, it in rig.commands]
            assert stamps == sorted(set(stamps)) and abs(stamps[-1][0] - time.time()) < 60
        if name == "servo.yaml":
            assert {tuple(grip.data) for grip in grips} == {(0.03,)}


@pytest.mark.parametrize(
    ("name", "topic", "reason"),
    [
        ("forward_velocity.yaml", "unused", "driver_timeout_s"),
        (
            "base_twist_stamped.yaml",
            "/diff_drive_controller/cmd_vel",
            "/configwm/client expects geometry_msgs/msg/Twist",
        ),
        ("base_twist_stamped.yaml", "unused", "hears nothing from a planner"),
    ],
)
def test_arming_is_refused_with_the_reason(ros_domain, name, topic, reason):
    with running([NodeSpec("guard", {"robot": str(ROBOTS / name)})], Twist, topic) as rig:
        rig.until(lambda: reason in rig.call(SetBool, "enable", data=True).message, 30)
        assert not rig.call(SetBool, "enable", data=True).success


def test_a_dry_run_publishes_previews_only(ros_domain, tmp_path):
    path = with_timeouts(tmp_path, "base_twist.yaml")
    with running([NodeSpec("guard", {"robot": path, "dry_run": True})], Twist, "preview/command_0") as rig:
        link, task, _ = plan_for(rig, path, [0.1, 0])
        rig.until(lambda: link.token)
        task["token"] = link.token
        rig.until(lambda: rig.commands)
        assert not rig.node.count_publishers("/cmd_vel")


@pytest.mark.skipif(os.environ.get("ROS_DISTRO") == "humble", reason="ROS_LOCALHOST_ONLY forces shared memory")
def test_the_guard_shares_no_memory_that_a_dying_subscriber_could_lock(ros_domain):
    with running([NodeSpec("guard")]) as rig:
        rig.call(SetBool, "enable", data=False)
        guard = psutil.Process(rig.nodes.processes["guard"].pid)
        assert not [region.path for region in guard.memory_maps() if region.path.startswith("/dev/shm/fast")]
        assert {socket.laddr.ip for socket in guard.net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (NodeSpec("guard", {"dry_rn": True}), "did you mean 'dry_run'"),
        (NodeSpec("guard", {"model": "push_t", "robot": str(ROBOTS / "servo.yaml")}), "the model learned"),
        (NodeSpec("planner", {"model": "nowhere"}), "no model at 'nowhere'"),
        (NodeSpec("planner", {"agent.timeout": 3}), "did you mean 'timeout_s'"),
    ],
)
def test_bad_input_gets_one_message(ros_domain, spec, message):
    with Running([spec], stderr=subprocess.PIPE, text=True) as nodes:
        said = (process := nodes.processes[spec.executable]).communicate(timeout=60)[1]
    assert process.returncode == 2 and message in said and "Traceback" not in said

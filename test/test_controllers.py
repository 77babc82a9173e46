"""Each example robot file, through a real guard process, to a subscriber of its controller's type."""

import os
import signal
import subprocess

import numpy as np
import psutil
import pytest
import yaml

pytest.importorskip("rclpy")

from controllers import Driver, Planner, TrajectoryController, TwistController
from geometry_msgs.msg import Twist, TwistStamped
from rig import ROBOTS, robot_file, running
from servos import Servos
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from configwm_core.robot.clock import RobotClock
from configwm_core.robot.description import load_robot
from configwm_ros.graph import NodeSpec, Running
from configwm_ros.wiring.messages import command_message

READ = {
    Twist: lambda it: [it.linear.x, it.angular.z],
    TwistStamped: lambda it: [it.twist.linear.x, it.twist.angular.z],
    Float64MultiArray: lambda it: list(it.data),
    JointTrajectory: lambda it: list(it.points[-1].positions),
}
ANGLE = 0.01
# The subscriber's type, the action asked for, what must arrive, and what must arrive last.
EXAMPLES = {
    "base_twist.yaml": (Twist, [9, -0.5], [0.2, -0.5], [0, 0]),
    "base_twist_stamped.yaml": (TwistStamped, [0.1, 9], [0.1, 1], [0, 0]),
    "simulator.yaml": (TwistStamped, [0.3, 0], [0.3, 0], [0, 0]),
    "servo.yaml": (TwistStamped, [0.05, 0, 0, 0.2, 0.03], [0.05, 0.2], [0, 0]),
    "joint_trajectory.yaml": (JointTrajectory, [0.1, 0.2, 0, 0.03], [0.1, 0.2, 0, 0.03], [0.1, 0.2, 0, 0.03]),
    "forward_velocity.yaml": (Float64MultiArray, [0.3, -0.2], [0.3, -0.2], [0, 0]),
    "forward_effort.yaml": (Float64MultiArray, [9, 0.2], [2, 0.2], [0, 0]),
}
ARMS = {"so101_legalaspro.yaml", "so101_nimicurtis.yaml", "so101_ros_physical_ai.yaml", "ur_servo.yaml"}


def with_timeouts(folder, name):
    commands = yaml.safe_load((ROBOTS / name).read_text())["commands"]
    return robot_file(folder, name, commands=[{"driver_timeout_s": 0.5} | it for it in commands], max_age_s=0.6)


def test_every_example_is_tried():
    """The arms are tried in test_guarded_arms.py."""
    assert set(EXAMPLES) | ARMS == {path.name for path in ROBOTS.glob("*.yaml")}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_drives_and_stops(ros_domain, tmp_path, name):
    (kind, action, driven, stop), path = EXAMPLES[name], with_timeouts(tmp_path, name)
    with running([NodeSpec("guard", {"robot": path})], kind, load_robot(path).commands[0].topic) as rig:
        driver = Driver(rig, robot := load_robot(path), [ANGLE] * len(action))
        (planner := Planner(rig, robot)).start(action)
        rig.until(lambda: rig.commands and READ[kind](rig.commands[-1][1]) == pytest.approx(driven), 20)
        if name == "forward_effort.yaml":
            driver.speeds[:] = -1.0, 1.0
        planner.token = ""
        if name == "forward_effort.yaml":
            rig.until(lambda: READ[kind](rig.commands[-1][1]) == pytest.approx([0.5, -0.2]), 20)
            driver.speeds[:] = 0
        rig.until_quiet(0.8)
        assert READ[kind](rig.commands[-1][1]) == pytest.approx(stop)
        if name == "servo.yaml":
            assert driver.command[4] == 0.03


@pytest.mark.parametrize(
    ("name", "skew_s"), [("base_twist_stamped.yaml", -30), ("servo.yaml", 30), ("servo.yaml", -30)]
)
def test_a_controller_with_another_clock_obeys_and_stops_when_the_guard_is_killed(ros_domain, tmp_path, name, skew_s):
    twist = yaml.safe_load((ROBOTS / name).read_text())["commands"][0]
    robot = load_robot(path := robot_file(tmp_path, name, commands=[twist], max_age_s=0.6))
    is_base = name != "servo.yaml"
    controllers = [TwistController(skew, 0.5, is_base) for skew in ([skew_s, -skew_s] if is_base else [skew_s])]
    with running([NodeSpec("guard", {"robot": path})]) as rig:
        for controller in controllers:
            rig.node.create_subscription(TwistStamped, twist["topic"], controller.receive, 1)
        planner = Planner(rig, robot)
        if not is_base:
            rig.until(lambda: "shows that clock" in rig.call(SetBool, "enable", data=True).message, 30)
            Driver(rig, robot, [0] * 4, skew_s)
        planner.start([0.05] * len(robot.axes))
        rig.until(lambda: all(controller.speed for controller in controllers), 10)
        rig.signal("guard", signal.SIGKILL)
        rig.until(lambda: not any(controller.speed for controller in controllers), 2)


def test_the_robots_clock_ignores_one_false_stamp_and_does_not_overtake_a_paused_one():
    clock = RobotClock(max_age_s=0.25)
    for now, stamp in ((0.0, 100.0), (0.02, 100.02), (0.04, 9999.0)):
        clock.observe(stamp, now)
    assert clock.is_known(0.05) and clock.stamp_s(0.05) == pytest.approx(100.05)
    assert not clock.is_known(60) and clock.stamp_s(60) == pytest.approx(100.29)


@pytest.mark.parametrize("update_hz", [25, 50, 100, 500])
@pytest.mark.parametrize("distribution", ["humble", "jazzy"])
def test_a_trajectory_controller_follows_and_does_not_sink(distribution, update_hz):
    """The messages move the first joint at 0.5 rad/s for a second, and hold the others against their sag."""
    robot = load_robot(ROBOTS / "joint_trajectory.yaml")
    controller, servos = TrajectoryController(distribution, 1 / update_hz), Servos(robot, [0] * 4, sag=0.01)
    last, sent = np.zeros(4), [np.zeros(4)]
    for millisecond in range(3000):
        if millisecond % 20 == 0:
            values = np.array([min(millisecond / 2000, 0.5), 0, 0, 0])
            controller.receive(command_message(robot.commands[0], values, None, 0.02, last))
            last = values
        if millisecond % (1000 // update_hz) == 0:
            sent.append(controller.update(millisecond / 1000, servos.angles))
            servos.command = sent[-1]
        servos.advance(0.001)
    assert servos.angles == pytest.approx([0.49, -0.01, -0.01, -0.01], abs=1e-3)
    assert np.abs(np.diff(sent, axis=0)).max() <= 0.5 / update_hz + 1e-9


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
        planner = Planner(rig, load_robot(path))
        rig.until(lambda: planner.link.token)
        planner.token, planner.action = planner.link.token, [0.1, 0]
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

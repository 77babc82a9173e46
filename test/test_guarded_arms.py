"""The example arms through a real guard process: false joint states, blocked joints, the box, a gripper's action."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")

from controllers import Driver, Planner
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy import create_node
from rclpy.action import ActionServer, GoalResponse
from rig import ROBOTS, robot_file, running
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import SetBool

from configwm_core.model.manifest import locate
from configwm_core.robot.commands import read_command
from configwm_core.robot.description import load_robot
from configwm_ros.graph import NodeSpec
from configwm_ros.wiring.messages import LATCHED, command_message, message_type

URDF = (Path(__file__).parents[1] / "sim" / "scenes" / "so101.urdf").read_text()
BOX = {"low": [0.1, -0.2, 0.05], "high": [0.35, 0.2, 0.3]}
START = np.array([0.3, -0.2, 0.3, 1.3, -1.0, 0.8])


@contextmanager
def so101(folder, name):
    """An example with a box, whose URDF comes from its topic. Yields the rig, the driver and the planner."""
    arm = yaml.safe_load((ROBOTS / name).read_text())["arm"] | {"workspace": BOX}
    robot = load_robot(path := robot_file(folder, name, arm=arm, max_age_s=0.6))
    with running([NodeSpec("guard", {"robot": path})], message_type(robot.commands[0]), robot.commands[0].topic) as rig:
        rig.node.create_publisher(String, arm["description_topic"], LATCHED).publish(String(data=urdf_of(robot)))
        yield rig, Driver(rig, robot, START), Planner(rig, robot)


def urdf_of(robot):
    urdf = URDF
    for axis in robot.axes:
        urdf = urdf.replace(f'<joint name="{axis.name}"', f'<joint name="{axis.joint}"')
    return urdf


def until_refused(rig, reason):
    rig.until(lambda: reason in rig.call(SetBool, "enable", data=True).message or rig.listen(0.1), 30)


class Gripper:
    """A real action server, which moves the driver's last joint."""

    def __init__(self, node, topic, driver):
        action = pytest.importorskip("control_msgs.action").GripperCommand
        self.goals, self.accepts, self._driver, self._result = [], True, driver, action.Result
        self.server = ActionServer(node, action, topic, self._execute, goal_callback=self._judge)

    def _judge(self, _):
        return GoalResponse.ACCEPT if self.accepts else GoalResponse.REJECT

    def _execute(self, handle):
        self.goals.append(handle.request.command)
        self._driver.command[-1] = handle.request.command.position
        handle.succeed()
        return self._result()


@pytest.mark.parametrize("name", ["joint_state_publisher", "another_node"])
def test_zeros_from_a_second_publisher_end_the_task_and_refuse_arming(ros_domain, tmp_path, name):
    with so101(tmp_path, "so101_legalaspro.yaml") as (rig, driver, planner):
        wheels = rig.node.create_publisher(JointState, "/follower/joint_states", 1)
        rig.node.create_timer(0.1, lambda: wheels.publish(JointState(name=["wheel"], position=[0.0])))
        planner.start(START)
        rig.until(lambda: rig.commands)
        other = create_node(name, context=rig.node.context)
        zeros = other.create_publisher(JointState, "/follower/joint_states", 1)
        rig.node.create_timer(0.1, lambda: zeros.publish(JointState(name=driver.names, position=[0.0] * 6)))
        rig.until(lambda: "publisher" in planner.link.problem, 10)
        rig.until_quiet()
        rig.call(SetBool, "enable", data=False)
        answer = rig.call(SetBool, "enable", data=True)
        other.destroy_node()
    assert not answer.success and f"/{name}" in answer.message
    assert all(list(command.data) == pytest.approx(START) for _, command in rig.commands)


@pytest.mark.parametrize("kind", ["Float64MultiArray", "JointTrajectory"])
def test_a_leader_arm_that_still_commands_ends_the_task_and_refuses_arming(ros_domain, tmp_path, kind):
    command = yaml.safe_load((ROBOTS / "joint_trajectory.yaml").read_text())["commands"][0] | {"type": kind}
    robot = load_robot(path := robot_file(tmp_path, "joint_trajectory.yaml", commands=[command], max_age_s=0.6))
    with running([NodeSpec("guard", {"robot": path})], message_type(robot.commands[0]), command["topic"]) as rig:
        start = np.full(len(robot.axes), 0.02)
        Driver(rig, robot, start)
        leader = rig.node.create_publisher(message_type(robot.commands[0]), command["topic"], 1)
        (planner := Planner(rig, robot)).start(start + 0.01)
        rig.until(lambda: len(rig.commands) > 20, 10)
        assert planner.link.token == planner.token  # neither a silent publisher nor the guard's own commands count

        message = command_message(robot.commands[0], start, None, 0.02)
        timer = rig.node.create_timer(0.02, lambda: leader.publish(message))
        rig.until(lambda: "another node sends positions" in planner.link.problem, 10)
        rig.call(SetBool, "enable", data=False)
        until_refused(rig, f"another node sends positions on {command['topic']}")
        timer.cancel()
        rig.arm()
        rig.until_quiet()


def test_the_hand_stops_at_the_floor_and_a_blocked_joint_is_a_fault(ros_domain, tmp_path):
    robot = load_robot(ROBOTS / "so101_ros_physical_ai.yaml")
    kinematics = robot.with_urdf(urdf_of(robot)).arm.kinematics()
    with so101(tmp_path, "so101_ros_physical_ai.yaml") as (rig, driver, planner):
        planner.start(START + np.array([0, 0.6, 0, 0, 0, 0]))
        rig.until(lambda: kinematics.pose(driver.angles[:5])[2, 3] < 0.051, 10)
        driver.walls[1, 4] = -0.9
        planner.action[4] = 2
        rig.until(lambda: "wrist_roll_joint does not follow" in planner.link.problem, 10)
    commands = np.array([command.data for _, command in rig.commands])
    assert min(kinematics.pose(command[:5])[2, 3] for command in commands) > 0.05 - 1e-5
    assert commands[:, 4].max() < -0.9 + 0.25 + 1e-6


def test_a_gripper_behind_an_action(ros_domain, tmp_path):
    command = load_robot(ROBOTS / "so101_nimicurtis.yaml").commands[1]
    with so101(tmp_path, "so101_nimicurtis.yaml") as (rig, driver, planner):
        heard = []
        rig.node.create_subscription(Float64MultiArray, command.obeyed, heard.append, 1)
        until_refused(rig, f"no GripperCommand action is served on {command.topic}")
        gripper = Gripper(rig.node, command.topic, driver)
        driver.walls[0, 5] = 0.3
        planner.start([0.4, *START[1:5], -0.1])
        rig.until(lambda: driver.angles[5] == 0.3, 10)
        rig.listen(0.3)
        rig.until(lambda: 0.16 < driver.command[5] < 0.21, 10)  # eased to the squeeze
        rig.listen(0.2)
        count = len(gripper.goals)
        rig.listen(0.5)
        assert len(gripper.goals) == count < 15 and gripper.goals[0].position > 0.6
        assert read_command(command, heard[-1]) == pytest.approx(driver.command[5], abs=0.005)
        assert gripper.goals[-1].max_effort == 10 and driver.command[0] == pytest.approx(0.4)

        gripper.accepts, planner.action[5] = False, 1.0
        rig.until(lambda: "rejected a goal" in planner.link.problem, 10)

        gripper.server.destroy()
        deaf = create_node("deaf", context=rig.node.context)  # never spun
        silent = Gripper(deaf, command.topic, driver)
        rig.until_quiet()
        planner.start([0.3, *START[1:5], 1.0])
        rig.until(lambda: "did not answer" in planner.link.problem, 10)
        assert driver.command[0] == pytest.approx(0.3)
        silent.server.destroy()
        deaf.destroy_node()


def test_a_twist_stays_in_the_box_of_a_pose_topic_and_stops_without_it(ros_domain, tmp_path):
    arm = {"pose_topic": "/pose", "workspace": BOX}
    robot = load_robot(path := robot_file(tmp_path, "ur_servo.yaml", arm=arm, max_age_s=0.6))
    with running([NodeSpec("guard", {"robot": path})], TwistStamped, robot.commands[0].topic) as rig:
        Gripper(rig.node, robot.commands[1].topic, Driver(rig, robot, [0] * 5))
        pose, poses, planner = PoseStamped(), rig.node.create_publisher(PoseStamped, "/pose", 1), Planner(rig, robot)
        pose.header.frame_id, pose.pose.position.x, pose.pose.position.z = "camera", 0.2, 0.05
        timer = rig.node.create_timer(0.02, lambda: poses.publish(pose))
        until_refused(rig, "pose is in 'camera'")
        pose.header.frame_id = "base_link"
        planner.start([0.05, 0, -0.1, 0, 0])
        rig.until(lambda: rig.speed == pytest.approx(0.05), 10)
        assert abs(rig.commands[-1][1].header.stamp.sec - time.time()) < 5
        timer.cancel()
        rig.until(lambda: not rig.speed and "/pose" in planner.link.problem, 10)
    assert not any(command.twist.linear.z for _, command in rig.commands)


def test_the_ur_example_takes_a_urdf():
    load_robot(ROBOTS / "ur_servo.yaml").with_urdf(URDF.replace("gripper_frame_link", "tcp"))


def test_an_unfit_model_never_arms(ros_domain, tmp_path):
    (model := tmp_path / "model").mkdir()
    manifest = json.loads(Path(shutil.copy(locate("push_t") / "manifest.json", model)).read_text())
    (model / "manifest.json").write_text(json.dumps(manifest | {"verdict": "unfit", "problems": ["no grasp"]}))
    with running([NodeSpec("guard", {"model": str(model)})]) as rig:
        planner = Planner(rig, load_robot(ROBOTS / "simulator.yaml"))
        until_refused(rig, "unfit to drive a robot: no grasp")
        assert not planner.link.token


def test_a_missing_control_msgs_is_named(ros_domain):
    code = "import sys; sys.modules['control_msgs'] = None; from configwm_ros.nodes.guard import main; main()"
    arguments = ["--ros-args", "-p", f"robot:={ROBOTS / 'ur_servo.yaml'}"]
    said = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=60).stderr
    assert "install ros-$ROS_DISTRO-control-msgs" in said

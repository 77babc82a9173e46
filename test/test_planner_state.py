"""What the planner takes the robot to be doing: its measured state, its commands, and whether a camera is frozen."""

import time

import numpy as np
import pytest

from configwm_core.robot.arm import Arm
from configwm_core.robot.commands import CommandLog
from configwm_core.robot.description import Robot
from configwm_core.robot.freeze import FreezeWatch
from configwm_core.settings import Settings
from configwm_ros.nodes.planner.goals import Goals
from configwm_ros.nodes.planner.hold import QUIET_S, Hold

CHANNELS = [
    {"name": "lift", "joint": "lift", "kind": "position", "unit": "rad", "low": -2, "high": 2, "max_rate": 1},
    {"name": "grip", "joint": "finger", "kind": "grip", "unit": "rad", "low": 0, "high": 1, "max_rate": 1},
]
ARM = Robot(
    commands=[{"topic": "command", "type": "Float64MultiArray", "channels": CHANNELS}],
    joint_states="joint_states",
    max_age_s=1.0,
)
COMMAND = np.array([1.0, 0.1])
SAGGING_AND_SQUEEZING = np.array([0.94, 0.4])


@pytest.mark.parametrize(
    ("rest", "later", "lost"),
    [
        (SAGGING_AND_SQUEEZING, SAGGING_AND_SQUEEZING, [False, False]),
        (SAGGING_AND_SQUEEZING, [0.94, 0.3], [False, False]),  # the object gives way
        (SAGGING_AND_SQUEEZING, [0.85, 0.4], [True, False]),
        (SAGGING_AND_SQUEEZING, [1.1, 0.8], [True, True]),
        ([0.2, 0.4], [0.2, 0.4], [True, False]),  # the controller was off
    ],
)
def test_a_command_holds_until_someone_else_moves_the_joint(rest, later, lost):
    hold = Hold(ARM)
    assert hold.is_lost(np.array(rest), 0).all()
    hold.command(slice(0, 2), COMMAND, 0)
    assert not hold.is_lost(np.array(later), 0.02).any()
    hold.observe(np.array(rest), 1)
    hold.observe(np.array(later), 2)
    assert hold.is_lost(np.array(later), 2).tolist() == lost


@pytest.mark.parametrize(("speed", "frozen"), [(0, False), (0.5, True)])
def test_an_arm_is_driven_when_it_moves_and_not_when_it_holds_or_squeezes(speed, frozen):
    watch = FreezeWatch(ARM, log := CommandLog(ARM))
    watch.see(b"same", 0, SAGGING_AND_SQUEEZING)
    for now in np.arange(1, 12) / 10:
        log.add(0, COMMAND - [0, now / 20], now)
        watch.see(b"same", now, SAGGING_AND_SQUEEZING + np.array([speed * now, 0]))
    assert watch.is_frozen == frozen


def test_a_saved_goal_keeps_every_camera_and_never_mixes_two_goals(tmp_path):
    front, side = np.random.default_rng(0).integers(256, size=(2, 6, 8, 3), dtype=np.uint8)
    goals = Goals(tmp_path)
    goals.save("tidy", front, others={"side": side})
    assert np.array_equal(goals.load("tidy"), front)
    np.testing.assert_equal(goals.load_others("tidy", ["side", "top"]), {"side": side})
    goals.save("tidy", side, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["tidy.png"]  # as version 1 saved it
    assert goals.load_others("tidy", ["side"]) == {}


@pytest.fixture
def node(ros_domain):
    import rclpy

    from configwm_ros.wiring.node import Node

    rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    yield (node := Node("planner", Settings))
    node.destroy_node()
    rclpy.shutdown()


def publish_until(node, topic, message, condition):
    import rclpy

    publisher, end = node.create_publisher(type(message), topic, 1), time.monotonic() + 10
    timer = node.every(0.02, lambda: publisher.publish(message))
    while not condition():
        assert time.monotonic() < end
        rclpy.spin_once(node, timeout_sec=0.02)
    node.destroy_timer(timer)
    node.destroy_publisher(publisher)


def test_the_state_is_matched_by_name_and_what_is_missing_is_named(node):
    from geometry_msgs.msg import PoseStamped
    from sensor_msgs.msg import JointState

    from configwm_ros.nodes.planner.measured_state import MeasuredState

    state = MeasuredState(node, ARM.model_copy(update={"arm": Arm(pose_topic="hand")}), True, lambda: None)
    fingers = JointState(name=["wheel", "finger", "lift"], position=[9.0, 0.4, np.nan])
    publish_until(node, "joint_states", fingers, lambda: "finger" not in state.problem())
    assert state.problem() == "no fresh state of lift on /configwm/joint_states"
    publish_until(node, "joint_states", JointState(name=["lift"], position=[0.9]), lambda: "pose" in state.problem())
    pose = PoseStamped()
    pose.pose.position.z = 0.2
    publish_until(node, "hand", pose, lambda: not state.problem())
    np.testing.assert_equal(state.for_agent(), {"joints": [0.9, 0.4], "pose": [0, 0, 0.2, 0, 0, 0, 1]})
    publish_until(node, "hand", pose, lambda: "lift, finger" in state.problem())
    assert np.isnan(state.positions()).all()


def test_positions_and_grips_start_from_the_measured_value(node):
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray

    from configwm_ros.nodes.planner.command_history import CommandHistory
    from configwm_ros.nodes.planner.measured_state import MeasuredState

    history = CommandHistory(node, ARM, MeasuredState(node, ARM, False, lambda: None))
    joints = JointState(name=["lift", "finger"], position=SAGGING_AND_SQUEEZING.tolist())

    def starts_from(values):
        return np.allclose(history.during(time.monotonic() - 0.1, time.monotonic()), values)

    publish_until(node, "joint_states", joints, lambda: starts_from(SAGGING_AND_SQUEEZING))
    publish_until(node, "command", Float64MultiArray(data=COMMAND.tolist()), lambda: starts_from(COMMAND))
    quiet = time.monotonic() + QUIET_S + 0.4
    publish_until(node, "joint_states", joints, lambda: time.monotonic() > quiet)
    assert starts_from(COMMAND)
    joints.position[0] = -0.5
    publish_until(node, "joint_states", joints, lambda: starts_from([-0.5, COMMAND[1]]))


def test_a_grip_without_a_joint_starts_from_what_the_guard_heard_earlier(node):
    from std_msgs.msg import String

    from configwm_ros.nodes.planner.command_history import CommandHistory
    from configwm_ros.nodes.planner.measured_state import MeasuredState
    from configwm_ros.wiring.link import Heartbeat

    channels = [{"name": "x"}, {"name": "grip", "kind": "grip", "low": 0, "high": 1}]
    robot = Robot(commands=[{"topic": "command", "type": "Float64MultiArray", "channels": channels}])
    history = CommandHistory(node, robot, MeasuredState(node, robot, False, lambda: None))
    beat = String(data=Heartbeat(robot=robot.fingerprint, grips={1: 0.9}).model_dump_json())
    publish_until(node, "guard/heartbeat", beat, lambda: np.allclose(history.during(0, 1), [0, 0.9]))

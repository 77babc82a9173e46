"""Whatever fails, the robot stops and the status says why: real processes, real DDS, the simulator as hardware."""

import signal
import time

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rig import as_hardware, robot_file, running, with_parameters
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from configwm_core.robot.camera import decode
from configwm_ros.graph import NodeSpec, plan_graph
from configwm_ros.wiring.messages import LATCHED, NEWEST, image_message


@pytest.fixture
def specs(ros_domain, tmp_path):
    """The limits are loose enough for a busy machine, and the goal is far enough to be interrupted."""
    return as_hardware(robot_file(tmp_path, max_age_s=0.6), offset=60, rate_hz=15)


@pytest.fixture
def rig(specs):
    with running(specs) as rig:
        rig.arm()
        rig.until(lambda: rig.truth)
        yield rig


def assert_stopped(rig, status, reason=""):
    rig.until(lambda: rig.status == status, 20)
    rig.until_quiet()
    assert rig.speed == 0 and rig.status == status and reason in rig.statuses[-1]


def assert_stays_still(rig):
    rig.until_quiet()
    rig.commands.clear()
    rig.listen(1)
    assert not rig.commands


def test_planner_killed_and_restarted(rig):
    rig.drive()
    rig.signal("planner", signal.SIGKILL)
    assert_stopped(rig, "fault", "hears nothing from a planner")
    rig.restart("planner")
    rig.until(lambda: "ready" in rig.statuses[-1])
    assert_stays_still(rig)


def test_planner_suspended_and_continued(rig):
    rig.drive()
    rig.signal("planner", signal.SIGSTOP)
    assert_stopped(rig, "fault")
    rig.queries.publish(String(data="the blue block"))  # it would set off long after it was asked
    rig.listen(0.2)
    rig.signal("planner", signal.SIGCONT)
    assert_stays_still(rig)
    assert rig.status == "fault"
    rig.drive()


def test_camera_cut_then_late_then_frozen(rig):
    for failure, mended, reason in (
        ({"drop": 1.0}, {"drop": 0.0}, "no camera frames on /configwm/image"),
        ({"delay_s": 0.8}, {"delay_s": 0.0}, "s old"),
        ({"freeze": True}, {"freeze": False}, "frozen"),
    ):
        rig.new_scene()
        rig.drive()
        rig.set_sim(**failure)
        assert_stopped(rig, "fault", reason)
        rig.set_sim(**mended)
        assert_stays_still(rig)


def test_nan_plan_cancel_and_disarm(rig):
    plans = []
    rig.node.create_subscription(JointTrajectory, "plan", plans.append, NEWEST)
    publisher = rig.node.create_publisher(JointTrajectory, "plan", NEWEST)
    rig.until(lambda: publisher.get_subscription_count() == 2)
    rig.drive()
    rig.until(lambda: plans and plans[-1].points)
    (bad := plans[-1]).points[0].positions = [np.nan, 0.0]
    rig.until(lambda: publisher.publish(bad) or rig.listen(0.05) or rig.status == "fault")
    assert_stopped(rig, "fault", "not finite")
    assert all(np.isfinite(command.twist.linear.x) for _, command in rig.commands)

    rig.drive()
    rig.call(Trigger, "cancel")
    assert_stopped(rig, "cancelled")

    rig.drive("the blue block")
    rig.call(SetBool, "enable", data=False)
    assert_stopped(rig, "cancelled", "disarmed")
    rig.arm()
    assert_stays_still(rig)


def test_a_paused_clock_does_not_delay_the_stop(specs):
    sim_time = {"use_sim_time": True}
    with running(with_parameters(specs, planner=sim_time, guard=sim_time)) as rig:
        clock, paused = rig.node.create_publisher(Clock, "/clock", NEWEST), Clock()
        paused.clock.sec = 100
        rig.node.create_timer(0.1, lambda: clock.publish(paused))
        rig.arm()
        rig.until(lambda: rig.truth)
        rig.drive()
        rig.listen(0.2)
        rig.set_sim(drop=1.0)
        assert_stopped(rig, "fault", "no camera frames")


@pytest.mark.parametrize(
    ("node", "number"), [("guard", signal.SIGINT), ("guard", signal.SIGTERM), ("planner", signal.SIGINT)]
)
def test_signals(rig, node, number):
    rig.drive()
    rig.signal(node, number)
    rig.until(lambda: f"cancelled - the {node} was shut down" in rig.statuses)
    rig.until_quiet()
    assert rig.speed == 0
    assert rig.nodes.processes[node].wait(20) == 0


def test_guard_killed_and_restarted(rig):
    states = []
    rig.node.create_subscription(JointState, "joint_states", states.append, NEWEST)
    rig.drive()
    rig.signal("guard", signal.SIGKILL)
    rig.until(lambda: rig.status == "fault")
    states.clear()
    rig.until(lambda: states and np.abs(states[-1].velocity).max() < 1e-3, 10)  # by the simulator's own timeout
    rig.restart("guard")
    rig.until(lambda: rig.ask("the red block") or "disarmed" in rig.statuses[-1] or rig.listen(0.2))
    rig.arm()
    assert_stays_still(rig)
    rig.drive()


def test_no_request_from_before_arming_moves_the_robot(specs):
    with running(specs) as rig:
        latched = rig.node.create_publisher(String, "/task_query", LATCHED)
        latched.publish(String(data="the blue block"))
        rig.ask("the red block")
        rig.until(lambda: "disarmed" in rig.statuses[-1])
        rig.arm()
        rig.restart("planner")  # a new subscriber must not be handed the latched query either
        heard = len(rig.statuses)
        rig.until(lambda: any("ready" in status for status in rig.statuses[heard + 1 :]))
        rig.listen(1)
        assert not rig.commands
        latched.publish(String(data="the blue block"))  # as `ros2 topic pub` sends it on Humble
        rig.until(lambda: rig.speed)


def test_query_changed_in_mid_motion_then_flooded(rig):
    rig.drive("the red block")
    rig.queries.publish(String(data="the blue block"))
    rig.until(lambda: rig.statuses[-1] == "moving - moving the blue block" and rig.speed)
    rig.queries.publish(String(data="the weather"))
    assert_stopped(rig, "unknown_query", "red block")

    goals = rig.node.create_publisher(Image, "goal_image", NEWEST)
    pictures, end = [], time.monotonic() + 2
    rig.node.create_subscription(Image, "goal_image", pictures.append, LATCHED)
    rig.until(lambda: pictures and goals.get_subscription_count())
    blank, count = image_message(np.zeros((48, 64, 3), np.uint8)), 0
    while time.monotonic() < end:
        count += 1
        rig.queries.publish(String(data=("the red block", "the green block", "x" * 9999)[count % 3]))
        goals.publish((pictures[0], blank)[count % 5 == 0])
        time.sleep(0.001)
    goals.publish(pictures[0])
    rig.listen(0.5)
    rig.queries.publish(String(data=""))
    assert_stopped(rig, "unknown_query", "empty")
    assert all(max(abs(it.twist.linear.x), abs(it.twist.linear.y)) <= 1 for _, it in rig.commands)
    rig.drive("the blue block")  # the flood may have brought the other two to their places


def test_a_wrong_obeyed_topic_stops_the_robot_and_is_named(ros_domain, tmp_path):
    channels = [{"name": "x", "field": "linear.x"}, {"name": "y", "field": "linear.y"}]
    command = {"topic": "command", "type": "TwistStamped", "driver_timeout_s": 0.5, "channels": channels}
    robot = robot_file(tmp_path, commands=[command | {"obeyed_topic": "/misspelt"}], max_age_s=0.6)
    with running(as_hardware(robot, offset=140, rate_hz=15, freeze=True)) as rig:
        rig.arm()
        rig.until(lambda: rig.truth)
        rig.ask("the red block")
        rig.until(lambda: rig.status == "fault", 10)
        rig.until_quiet()
        assert "/misspelt" in rig.statuses[-1] and rig.commands and rig.speed == 0


def test_a_goal_of_other_proportions_moves_nothing(rig):
    goals, frames = rig.node.create_publisher(Image, "goal_image", LATCHED), []
    rig.node.create_subscription(Image, "goal_image", frames.append, LATCHED)
    rig.until(lambda: frames and goals.get_subscription_count() >= 3)
    goals.publish(image_message(np.ascontiguousarray(np.repeat(decode(frames[0]), 2, 1))))
    rig.listen(0.5)
    rig.ask("the red block")
    rig.until(lambda: rig.status == "fault", 10)
    assert "uncropped" in rig.statuses[-1] and not rig.commands


def test_a_robot_that_is_already_there_is_sent_no_guessed_grip(ros_domain, tmp_path, gripping_model):
    channels = [{"name": "x"}, {"name": "y", "kind": "grip"}]
    command = {"topic": "/arm", "type": "Float64MultiArray", "driver_timeout_s": 0.5, "channels": channels}
    robot = robot_file(tmp_path, commands=[command], max_age_s=0.6)
    with running([*plan_graph(gripping_model, robot), NodeSpec("sim")], Float64MultiArray, "/arm") as rig:
        rig.until(lambda: rig.statuses)
        assert "give it a 'joint'" in rig.call(SetBool, "enable", data=True).message
        teleoperation = rig.node.create_publisher(Float64MultiArray, "/arm", NEWEST)
        held = Float64MultiArray(data=[0.0, 0.0])
        rig.until(lambda: teleoperation.publish(held) or rig.call(SetBool, "enable", data=True).success)
        rig.until_quiet()
        rig.commands.clear()
        rig.until(lambda: rig.truth and rig.call(Trigger, "capture_goal").success)
        rig.ask("the red block")
        rig.until(lambda: rig.status == "reached", 20)
        assert not rig.commands

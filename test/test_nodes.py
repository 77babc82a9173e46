"""The simulator in the loop: goals, the action, cameras, pictures and the demo, through the real executables."""

import json
import subprocess
import sys

import cv2
import numpy as np
import PIL.Image
import pytest

pytest.importorskip("rclpy")

from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.action import ActionClient
from rclpy.qos import qos_profile_sensor_data
from rig import ROBOTS, as_hardware, robot_file, running, with_parameters
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool, Trigger

import configwm_sim
from configwm_core.pixels import shrink
from configwm_core.robot.camera import decode
from configwm_ros.graph import NodeSpec, plan_graph
from configwm_ros.wiring.messages import LATCHED, NEWEST, image_message


def configwm(*arguments):
    command = [sys.executable, "-c", "from configwm_ros.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=180)


def latest(rig, kind, topic, qos=NEWEST, accept=lambda _: True):
    heard = []
    subscription = rig.node.create_subscription(kind, topic, lambda it: accept(it) and heard.append(it), qos)
    rig.until(lambda: heard, 30)
    rig.node.destroy_subscription(subscription)
    return heard[-1]


def diagnosis(rig, text):
    def matches(array):
        return array.status[0].name == "configwm: planner" and text in array.status[0].message

    return latest(rig, DiagnosticArray, "/diagnostics", 10, matches).status[0]


def test_the_demo_reaches_its_goal_and_writes_a_gif(ros_domain, tmp_path):
    done = configwm("demo", "--out", tmp_path, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], result["success"]) == (0, "reached", True), done.stderr
    with PIL.Image.open(result["gif"]) as gif:
        assert gif.n_frames > 5


def test_an_arm_moves_a_cube_to_its_place(ros_domain, tmp_path):
    done = configwm("demo", "--world", "so101", "--query", "the red cube", "--out", tmp_path, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], result["success"]) == (0, "reached", True), done.stderr


def test_everything_on_the_query_topic_tidies_the_table(ros_domain):
    with running(plan_graph(world="so101"), Float64MultiArray) as rig:
        rig.until(lambda: rig.truth and rig.statuses and "ready for a query" in rig.statuses[-1])
        assert sum(error > 1 for error in rig.truth["errors"].values()) > 1
        rig.ask("everything")
        rig.until(lambda: rig.status not in ("idle", "moving", "target_lost"), 240)
        assert rig.status == "reached", rig.statuses[-3:]
        assert max(rig.truth["errors"].values()) < 1


def test_the_demo_refuses_to_meet_a_guard(ros_domain, tmp_path):
    with running([NodeSpec("guard", {"robot": str(ROBOTS / "base_twist.yaml")})]) as rig:
        rig.call(SetBool, "enable", data=False)
        done = configwm("demo", "--out", tmp_path)
    assert done.returncode == 2 and "already running" in done.stderr


def test_doctor_finds_this_installation_sound(ros_domain):
    report = json.loads(configwm("doctor", "--json").stdout)
    results = {check["name"]: check["result"] for check in report["checks"]}
    assert report["ok"] and results["model"] == results["ros"] == results["simulator"] == results["kinematics"] == "ok"
    assert all(check["fix"] for check in report["checks"] if check["result"] != "ok")


def test_the_action_sequences_preempts_and_cancels(ros_domain, tmp_path):
    reach_goal = pytest.importorskip("configwm_interfaces.action").ReachGoal
    with running(as_hardware(robot_file(tmp_path, max_age_s=0.6), rate_hz=15)) as rig:
        client, feedback = ActionClient(rig.node, reach_goal, "reach_goal"), []

        def send(**goal):
            sent = client.send_goal_async(reach_goal.Goal(**goal), feedback.append)
            rig.until(sent.done)
            return sent.result()

        def outcome(handle):
            rig.until((done := handle.get_result_async()).done, 120)
            return done.result().status, done.result().result.status

        rig.until(lambda: client.server_is_ready() and rig.truth)
        disarmed = (GoalStatus.STATUS_ABORTED, "idle")
        rig.until(lambda: outcome(send(query="the red block")) == disarmed)  # a fault until the goal image is there
        rig.arm()
        assert outcome(send(query="the red block", name="never saved")) == (GoalStatus.STATUS_ABORTED, "fault")
        assert outcome(send(query="lunch")) == (GoalStatus.STATUS_ABORTED, "unknown_query")
        assert not rig.commands

        for name in ("blue block", "red block"):
            assert outcome(send(query=f"the {name}")) == (GoalStatus.STATUS_SUCCEEDED, "reached")
            assert rig.truth["errors"][name] < 1
        assert feedback[-1].feedback.status == "moving" and feedback[-1].feedback.elapsed_s > 0

        feedback.clear()
        first = send(query="the green block")
        rig.until(lambda: feedback)
        second = send(query="green block")
        assert outcome(first) == (GoalStatus.STATUS_ABORTED, "cancelled")
        second.cancel_goal_async()
        assert outcome(second) == (GoalStatus.STATUS_CANCELED, "cancelled")


def test_goals_come_in_any_order_and_saved_ones_survive_a_restart(ros_domain, tmp_path):
    set_goal = pytest.importorskip("configwm_interfaces.srv").SetGoal
    specs = as_hardware(robot_file(tmp_path, max_age_s=0.6), rate_hz=15)
    with running(specs) as rig:
        rig.arm()
        goal = latest(rig, Image, "goal_image", LATCHED)
        assert rig.call(set_goal, "set_goal", image=goal, save_as="far").success
        assert "outside" in rig.call(set_goal, "set_goal", file="../robot.yaml").message
        assert "Known objects" in rig.call(set_goal, "set_goal", name="far", query="lunch").message
        rig.until(lambda: rig.call(Trigger, "capture_goal").success)
        assert not rig.commands  # a goal alone moves nothing
        rig.ask("the red block")
        assert rig.outcome() == "reached" and rig.truth["errors"]["red block"] > 1  # it was there already

        rig.restart("planner")
        rig.until(lambda: "ready" in rig.statuses[-1])
        goals = rig.node.create_publisher(Image, "goal_image", NEWEST)
        rig.until(goals.get_subscription_count)
        rig.listen(0.5)
        goals.publish(Image(encoding="16UC1"))
        rig.until(lambda: "cannot read the goal" in rig.statuses[-1])
        rig.ask("the red block")
        assert "waiting for a goal" in rig.statuses[-1]
        assert rig.call(set_goal, "set_goal", name="far").success
        rig.until(lambda: rig.status == "moving" and rig.speed)
        assert rig.call(set_goal, "set_goal", image=image_message(np.zeros((9, 9, 3), np.uint8))).success
        assert rig.outcome() == "target_lost"


def test_cameras_as_they_come(ros_domain, tmp_path):
    world = configwm_sim.make("push_t", size=(240, 320))
    image, _ = world.reset(seed=0)
    world.close()
    raw = image_message(image[..., ::-1])
    raw.encoding, raw.header.stamp.sec = "bgr8", 12  # stamped by the camera's own clock
    png = CompressedImage(format="png", data=cv2.imencode(".png", image[::-1, :, ::-1])[1].tobytes())

    def publish(topic, message, qos):
        publisher = rig.node.create_publisher(type(message), topic, qos)
        return publisher, rig.node.create_timer(0.1, lambda: publisher.publish(message))

    def shows(picture):
        return lambda seen: np.array_equal(decode(seen), shrink(picture, seen.width))

    with running(plan_graph("push_t", robot_file(tmp_path, camera={"topic": "/cam"}))[:1]) as rig:
        publish("/elsewhere", png, NEWEST)
        diagnosis(rig, "no camera frames on /cam: nothing publishes it (image topics: /elsewhere)")
        publisher, timer = publish("/cam", raw, qos_profile_sensor_data)
        assert latest(rig, Image, "input_image", accept=shows(image)).encoding == "rgb8"
        assert decode(latest(rig, Image, "view")).std() > 0
        raw.encoding = "16UC1"
        values = {pair.key: pair.value for pair in diagnosis(rig, "depth image").values}
        assert int(values["dropped frames"]) > 0 and values["provider"].endswith("ExecutionProvider")
        rig.node.destroy_timer(timer)
        rig.node.destroy_publisher(publisher)
        publish("/cam", png, NEWEST)
        latest(rig, Image, "input_image", accept=shows(image[::-1]))
        png.format = "yuv422_yuy2; jpeg compressed mono8"
        diagnosis(rig, "as grey")


def test_message_fields_are_checked_as_on_humble():
    with pytest.raises(AssertionError, match="of type 'int'"):
        Image(width=1.5)


def test_a_model_too_slow_for_the_age_limit_is_refused_at_arming(ros_domain, tmp_path):
    with running(plan_graph("push_t", robot_file(tmp_path, max_age_s=1e-4))) as rig:
        rig.until(lambda: "ms a plan" in rig.call(SetBool, "enable", data=True).message or rig.listen(0.2))
        assert not rig.call(SetBool, "enable", data=True).success


def test_in_lockstep_the_simulator_waits_for_frames_too_late_for_real_time(ros_domain):
    specs = with_parameters(plan_graph(world="push_t", lockstep=True), sim={"delay_s": 0.3})
    with running(specs) as rig:
        rig.until(lambda: rig.truth)
        (name,) = rig.truth["errors"]
        rig.listen(0.5)
        rig.ask(f"the {name}")
        assert rig.outcome() == "reached" and rig.truth["errors"][name] < 1


def test_in_lockstep_a_long_wait_for_the_next_frame_is_no_camera_problem(ros_domain):
    with running(plan_graph(world="push_t", lockstep=True)) as rig:
        rig.until(lambda: rig.truth)
        rig.drive(f"the {next(iter(rig.truth['errors']))}")
        rig.set_sim(delay_s=5.0)
        rig.listen(1.5)
        assert diagnosis(rig, "").message.startswith("moving")

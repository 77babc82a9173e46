"""Goals in words, by a click and as clauses, through one running planner, guard and simulated arm."""

import math
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("configwm_interfaces")

from action_msgs.msg import GoalStatus
from configwm_interfaces.action import ReachGoal
from configwm_interfaces.msg import Clause
from configwm_interfaces.srv import SetGoal
from geometry_msgs.msg import Point, PointStamped
from rclpy.action import ActionClient
from rig import running, with_parameters
from sensor_msgs.msg import Image
from std_msgs.msg import Float64MultiArray, Header
from std_srvs.srv import SetBool, Trigger

import configwm_sim
from configwm_core.data.dataset import Dataset
from configwm_core.robot.camera import decode
from configwm_ros.cli import import_command
from configwm_ros.graph import plan_graph
from configwm_ros.nodes.planner import view
from configwm_ros.wiring.messages import LATCHED, NEWEST

EXAMPLE = Path(__file__).parents[1] / "examples" / "behaviour_tree.py"
TOPICS = {"goal_point": PointStamped, "view_click": PointStamped, "view_mouse_left": Point, "goal_image": Image}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    out = tmp_path_factory.mktemp("practice")
    specs = with_parameters(plan_graph(world="so101", lockstep=True, practice_s=3, out=str(out)), sim={"task": "move"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_DOMAIN_ID", str(20 + os.getpid() * 7 % 80))
        patch.setenv("ROS_HOME", str(tmp_path_factory.mktemp("ros_home")))
        with running(specs, Float64MultiArray) as rig:
            rig.senders = {topic: rig.node.create_publisher(kind, topic, NEWEST) for topic, kind in TOPICS.items()}
            rig.out = out
            rig.action = ActionClient(rig.node, ReachGoal, "reach_goal")
            rig.until(lambda: all(it.get_subscription_count() for it in rig.senders.values()))
            rig.until(lambda: rig.truth and rig.action.server_is_ready() and "ready" in "".join(rig.statuses))
            yield rig


@pytest.fixture
def rig(graph):
    """With no task, a new scene, and its goal image."""
    graph.call(Trigger, "cancel")
    graph.until_quiet()  # or the arm of the new scene would be taken to sag from its last command
    graph.query = graph.new_scene()
    return graph


def send(rig, topic, message):
    """Returns the planner's answer."""
    heard = len(rig.statuses)
    rig.senders[topic].publish(message)
    rig.until(lambda: any(word in "".join(rig.statuses[heard:]) for word in ("point is", "refused", "cannot read")), 20)
    return rig.statuses[-1]


def click(rig, frame, x, y, z=0):
    point = Point(x=float(x), y=float(y), z=float(z))
    return send(rig, "goal_point", PointStamped(header=Header(frame_id=frame), point=point))


def latest(rig, topic, qos=NEWEST):
    heard = []
    subscription = rig.node.create_subscription(Image, topic, heard.append, qos)
    rig.until(lambda: heard)
    rig.node.destroy_subscription(subscription)
    return heard[-1]


def marked(picture, colour):
    """The x and y (N, 2) of the pixels of the view's left panel that have this colour."""
    return np.argwhere((picture[:, : view.SIDE] == colour).all(2))[:, ::-1]


def reach(rig, feedback=None, **goal):
    sent = rig.action.send_goal_async(ReachGoal.Goal(**goal), feedback and (lambda it: feedback(it.feedback)))
    rig.until(sent.done)
    return sent.result()


def result(rig, handle):
    rig.until((done := handle.get_result_async()).done, 240)
    return done.result().status, done.result().result


def test_a_click_moves_nothing_and_the_next_query_goes_there(rig):
    world = configwm_sim.make("so101")
    name = rig.query.removeprefix("the ")
    place = world.reset(seed=rig.truth["seed"], options={"task": "move"})[1]["goals"][name]
    world.close()
    assert "cannot read" in send(rig, "goal_image", Image(encoding="16UC1"))
    rig.ask(rig.query)
    rig.commands.clear()
    answer = click(rig, "base_link", *place)
    assert answer.startswith("idle - waiting for a goal image") and "a point is set" in answer
    rig.listen(0.5)
    assert not rig.commands and rig.status == "idle"

    rig.ask(rig.query)
    assert rig.statuses[-1].startswith(f"moving - put the {name} at the chosen point")
    assert click(rig, "front", 128, 140).startswith("moving")
    assert click(rig, "map", 0.2, 0).startswith("moving")
    rig.until(lambda: rig.status not in ("moving", "target_lost"), 240)
    assert rig.status == "reached" and rig.truth["errors"][name] < 1, rig.statuses[-3:]


def test_clicks_on_the_view_are_mapped_to_the_camera_and_drawn(rig):
    camera = latest(rig, "image")
    assert "pixel (100, 120)" in click(rig, camera.header.frame_id, 100, 120)
    rig.listen(0.1)
    x, y = marked(decode(latest(rig, "view")), view.POINT).mean(0)
    for topic, message in (
        ("view_mouse_left", Point(x=x, y=y)),
        ("view_click", PointStamped(point=Point(x=x, y=y))),
    ):
        pixel = send(rig, topic, message).partition("pixel (")[2].partition(")")[0]
        assert [int(it) for it in pixel.split(",")] == pytest.approx([100, 120], abs=1)
    for x, y in ((300.0, 100.0), (100.0, 5.0), (100.0, 300.0), (math.nan, 100.0)):
        assert "refused" in send(rig, "view_mouse_left", Point(x=x, y=y))


def test_a_refused_click_leaves_no_older_goal_in_force(rig):
    for *bad, cause in (
        ("map", 0.2, 0, "frame 'map': give pixels in .* or metres in 'base_link'"),
        (view.FRAME_ID, 100, 100, "frame"),
        ("gripper_link", 0.2, 0, "frame"),
        ("base_link", math.inf, 0, "finite"),
        ("base_link", 1e300, 0, "too far"),
        ("front", math.nan, 5, "finite"),
        ("front", 256, 5, "outside the camera's picture of 256x192"),
        ("front", 5, -1, "outside"),
        ("front", 0.1, 0.1, 0.5, "z must be 0"),
    ):
        click(rig, "front", 128, 140)
        assert re.match(f"fault - the click was refused: .*{cause}", click(rig, *bad))
        rig.ask(rig.query)
        assert rig.statuses[-1].startswith("fault - the click was refused")

    click(rig, "front", 128, 140)
    rig.senders["goal_image"].publish(latest(rig, "goal_image", LATCHED))  # the newest wins, even if it is not new
    rig.until(lambda: "ready" in rig.statuses[-1])
    rig.ask(rig.query)
    assert rig.status == "moving" and "point" not in rig.statuses[-1]


def test_words_need_no_goal_image_and_ignore_a_new_one(rig):
    goal = latest(rig, "goal_image", LATCHED)
    send(rig, "goal_image", Image(encoding="16UC1"))
    rig.ask("please put the green cube into the bowl")
    assert rig.statuses[-1].startswith("moving - put the green cube in the bowl")
    rig.until(lambda: len(marked(decode(latest(rig, "view")), view.GOAL)))

    feedback = []
    handle = reach(rig, feedback.append, query="put the green cube in the bowl")
    rig.until(lambda: feedback and feedback[-1].move == 1)
    since = len(feedback)
    rig.senders["goal_image"].publish(goal)
    assert send(rig, "goal_image", Image(encoding="16UC1")).startswith("moving")
    assert rig.call(SetGoal, "set_goal", image=goal).success
    heard = len(feedback)
    rig.until(lambda: len(feedback) > heard + 3)
    assert all(it.move == 1 and "in the bowl" in it.reason for it in feedback[since:])  # a restart would count from 0
    handle.cancel_goal_async()
    assert result(rig, handle)[0] == GoalStatus.STATUS_CANCELED


def test_a_goal_saved_just_now_has_a_name_in_words(rig):
    query = "put the red cube as in the saved goal evening"
    assert not rig.call(SetGoal, "set_goal", query=query).success
    assert rig.call(SetGoal, "set_goal", save_as="evening").success
    send(rig, "goal_image", Image(encoding="16UC1"))
    assert rig.call(SetGoal, "set_goal", query=query).success
    rig.until(lambda: rig.statuses[-1].startswith(f"moving - {query}"), 20)


def test_bad_clauses_abort_with_their_cause(rig):
    red = {"objects": ["red cube"]}
    for clause, status, cause in (
        (Clause(**red, relation="under"), "fault", "clause 2: relation"),
        (Clause(**red, relation=Clause.ON), "fault", "takes one reference"),
        (Clause(**red, relation=Clause.LEFT), "fault", "needs a 'distance_m'"),
        (Clause(**red, relation=Clause.LEFT, distance_m=math.nan), "fault", "distance_m"),
        (Clause(**red, relation=Clause.AT, pixel=[1.0]), "fault", "pixel"),
        (Clause(**red, relation=Clause.AT, pixel=[1.0, 2.0], camera="top"), "fault", "no camera 'top'"),
        (Clause(**red, relation=Clause.AT), "fault", "needs a point"),
        (Clause(objects=["teapot"], relation=Clause.MIDDLE), "unknown_query", "teapot"),
        (Clause(**red, goal="never saved"), "unknown_query", "never saved"),
    ):
        code, outcome = result(rig, reach(rig, clauses=[Clause(objects=["blue cube"], relation="middle"), clause]))
        assert (code, outcome.status) == (GoalStatus.STATUS_ABORTED, status) and cause in outcome.reason, outcome
    assert "not both" in result(rig, reach(rig, query="the red cube", clauses=[Clause(**red)]))[1].reason


def test_feedback_counts_the_moves_of_a_plan(rig):
    first = Clause(objects=["red cube"], relation=Clause.IN, references=["bowl"])
    second = Clause(objects=["blue cube"], relation=Clause.ON, references=["green cube"], then=True)
    feedback = []
    reach(rig, feedback.append, clauses=[first, second])
    rig.until(lambda: feedback and feedback[-1].move)
    assert (feedback[-1].move, feedback[-1].moves) == (1, 2) and "then put the blue cube on" in feedback[-1].reason


def test_the_behaviour_tree_falls_back(rig):
    pytest.importorskip("py_trees")
    done = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    for line in ("to its saved place: unknown_query", "into the bowl: move 1 of 1", "into the bowl: reached"):
        assert line in done.stdout


def practice_ends(rig):
    rig.until(lambda: "practice ended" in rig.statuses[-1], 120)
    rig.until_quiet()
    return rig.statuses[-1]


def test_practice_records_its_goals_until_the_time_is_up(rig, tmp_path):
    assert rig.call(Trigger, "practice").success
    assert "cancel it first" in rig.call(Trigger, "practice").message
    reached, goals = re.fullmatch(
        r"idle - practice ended: the time is up \((\d+) of (\d+) .*", practice_ends(rig)
    ).groups()
    import_command.run([rig.out], tmp_path / "data")
    assert int(reached) >= 1 and len(Dataset(tmp_path / "data").numbers()) >= int(goals)


@pytest.mark.parametrize(("kind", "name", "fields"), [(Trigger, "cancel", {}), (SetBool, "enable", {"data": False})])
def test_practice_ends_for_good_when_it_is_cancelled_or_disarmed(rig, kind, name, fields):
    assert rig.call(Trigger, "practice").success
    rig.until(lambda: rig.statuses[-1].startswith("moving - practising: moving the"))
    rig.call(kind, name, **fields)
    assert practice_ends(rig).startswith("cancelled")
    rig.arm()
    rig.listen(0.5)
    assert rig.status != "moving"

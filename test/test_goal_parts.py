"""The planner's handling of points, saved goals and the view, and the demo with a goal in words."""

from typing import get_args

import cv2
import numpy as np
import pytest

from configwm_core.errors import InputError
from configwm_core.goals.clause import Clause, Point, Relation
from configwm_ros.graph import plan_graph
from configwm_ros.nodes.planner.goal_point import FRESH_S, Click, GoalPoint
from configwm_ros.nodes.planner.goals import Goals, SavedGoals

RED, BLUE, EVERYTHING = ((Clause(objects=names),) for names in (("red cube",), ("blue cube",), ()))
POINT = Point(pixel=(3, 4))


@pytest.fixture
def clicked():
    (point := GoalPoint()).set(Click(POINT, at=0))
    return point


def test_a_point_serves_the_next_query_for_one_object_and_its_repeats(clicked):
    assert clicked.take(EVERYTHING, 1) is None
    assert clicked.take(RED, 2) == POINT and not clicked.offered(2) and not clicked.note(2)
    assert clicked.take(RED, 2 * FRESH_S) == POINT
    assert clicked.take(BLUE, 2 * FRESH_S) is None
    assert clicked.take(RED, 2 * FRESH_S) is None


def test_a_stale_point_is_not_used_and_neither_is_the_goal_before_it(clicked):
    assert "is set" in clicked.note(FRESH_S - 1) and "lapsed" in clicked.note(FRESH_S + 1)
    for _ in range(2):
        with pytest.raises(InputError, match="lapsed"):
            clicked.take(RED, FRESH_S + 1)


def test_saved_goals_follow_their_folder(tmp_path):
    image = np.zeros((4, 4, 3), np.uint8)
    saved = SavedGoals(goals := Goals(tmp_path / "goals"), ["front", "side"])
    assert not saved and saved.get("tidy") is None and saved.get("../tidy") is None
    goals.save("tidy", image, others={"side": image})
    assert list(saved) == ["tidy"] and list(saved["tidy"]) == ["front", "side"]


def test_the_message_has_every_field_and_relation_of_a_clause():
    message = pytest.importorskip("configwm_interfaces.msg").Clause
    assert list(message.get_fields_and_field_types()) == list(Clause.model_fields)
    assert all(getattr(message, relation.upper()) == relation for relation in get_args(Relation))


def test_the_launch_file_chooses_a_planner():
    assert 'agent.planner:="cem"' in plan_graph(planner="cem")[0].ros_arguments
    assert "agent.planner" not in plan_graph()[0].parameters


def test_the_demo_does_not_score_a_goal_in_words(ros_domain, tmp_path):
    from configwm_ros.demo import run_demo

    result = run_demo("so101", "move the red cube 90 cm to the left", 0, tmp_path)
    assert (result["status"], result["success"], result["error"]) == ("stalled", None, None), result
    with pytest.raises(InputError, match="no click"):
        run_demo("so101", "put the red cube there", 0, tmp_path)


@pytest.fixture(scope="module")
def scene():
    import configwm_sim

    world = configwm_sim.make("so101")
    image, info = world.reset(seed=0, options={"task": "move", "parked": True})
    world.close()
    return image, info


@pytest.fixture
def planner(ros_domain):
    """In this process, so that a test decides when it hears from its worker."""
    import rclpy

    from configwm_ros.nodes.planner.node import PlannerNode

    rclpy.init(args=["--ros-args", "-p", "model:=so101"])
    node = PlannerNode()
    yield node
    node.pilot.worker.close()
    node.destroy_node()
    rclpy.shutdown()


def test_an_error_of_a_replaced_task_leaves_the_new_one_alone(planner, scene):
    import rclpy
    from sensor_msgs.msg import JointState

    from configwm_ros.nodes.planner.task import Task
    from configwm_ros.wiring.messages import NEWEST, image_message

    pilot, (image, info) = planner.pilot, scene
    narrow = image_message(image[:, :100])  # `Agent.step` refuses it
    joints = JointState(name=planner.robot.joints, position=info["joints"].tolist())
    sent = {
        planner.create_publisher(type(it), to, NEWEST): it for to, it in (("image", narrow), ("joint_states", joints))
    }
    planner.every(0.02, lambda: [publisher.publish(message) for publisher, message in sent.items()])

    def spin_until(condition):
        for _ in range(2000):
            if condition():
                return
            rclpy.spin_once(planner, timeout_sec=0.02)
        raise TimeoutError

    spin_until(lambda: pilot.cameras.newest and not pilot.state.problem() and not pilot.worker.is_busy)
    pilot.begin(Task("the red cube", RED, None, {"front": info["goal_image"]}, ""))
    pilot._decoded = None
    spin_until(lambda: pilot._decoded)  # its first step is with the worker
    pilot.begin(waiting := Task("the blue cube", BLUE, None, None, ""))
    spin_until(lambda: not pilot.worker.is_busy)
    assert pilot.task is waiting


def test_the_view_draws_on_the_right_place_after_the_camera_has_moved(planner, scene):
    from configwm_ros.nodes.planner import view

    (image, info), agent, views = scene, planner.agent, planner.pilot.views

    def goal_in_view(frame):
        agent.set_task(info["query"], info["goal_image"])
        picture = views._draw(frame, agent.step(frame, joints=info["joints"]))
        return np.argwhere((picture[:, : view.SIDE] == view.GOAL).all(2)).mean(0)[::-1]

    size = image.shape[1::-1]
    shifted = cv2.warpAffine(image, np.array([[1.0, 0, 12], [0, 1, -6]]), size, borderMode=cv2.BORDER_REPLICATE)
    before, after = (np.array(views.to_camera(goal_in_view(it), size)) for it in (image, shifted))
    assert after - before == pytest.approx([12, -6], abs=2)


def test_a_caption_fits_the_view(ros_domain):
    from configwm_ros.nodes.planner import view

    for caption in ("moving - put the red cube on the blue cube, and " * 9, "W" * 999, "l\u00e4uft \ud800", ""):
        lines = view.wrap(caption)
        assert len(lines) <= view.LINES
        assert all(cv2.getTextSize(line, view.FONT, view.SCALE, 1)[0][0] < 2 * view.SIDE for line in lines)

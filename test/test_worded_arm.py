"""Goals in words and by a click, in closed loop with the so101 world."""

import math

import numpy as np
import pytest

from configwm_core.agent import Agent
from configwm_core.errors import InputError
from configwm_core.goals.clause import Clause, Point
from configwm_core.model.manifest import read_manifest
from configwm_core.robot.sensors import Sensors
from configwm_core.status import Status
from configwm_sim.so101 import SO101

RED, GREEN, BLUE = "red cube", "green cube", "blue cube"


@pytest.fixture(scope="module")
def env():
    with SO101() as world:
        yield world


@pytest.fixture(scope="module")
def agent():
    return Agent.load("so101", goals={})


def run(env, agent, see=lambda image: image):
    plans, applied = [], env.info()["joints"]
    while len(plans) < 900 and agent.status is Status.MOVING:
        plans.append(agent.step(see(env.render()), applied, joints=env.info()["joints"]))
        env.advance(applied := plans[-1].actions[0])
    return plans


def pixel_of(env, point):
    return np.array(env._cameras.project(env.data, "front", point)) * env.size[::-1] - 0.5


def test_stages_are_done_in_turn_and_counted(env, agent):
    env.reset(seed=0, options={"task": "move"})
    agent.set_task("pop the green one in the bowl, then put red on blue")
    plans, places = run(env, agent), env.info()["positions"]
    assert agent.reason == "put the green cube in the bowl, then put the red cube on the blue cube: done"
    assert math.dist(places[GREEN], places["bowl"]) < 0.025
    assert math.dist(places[RED] - places[BLUE], [0, 0, 0.025]) < 0.008
    assert list(dict.fromkeys(plan.move for plan in plans if plan.move[0])) == [(1, 2), (2, 2)]


def test_a_typed_turn_is_anticlockwise(env, agent):
    env.reset(seed=1, options={"task": "move"})
    before = env.data.body(RED).xmat.reshape(3, 3).copy()
    agent.set_task([Clause(objects=[RED], relation="turn", angle_rad=1.0)])
    assert run(env, agent)[-1].status is Status.REACHED
    turn = env.data.body(RED).xmat.reshape(3, 3) @ before.T
    assert math.atan2(turn[1, 0], turn[0, 0]) == pytest.approx(1.0, abs=0.2)


def test_a_click_holds_for_larger_frames_from_a_camera_that_has_shifted(env):
    _, info = env.reset(seed=2, options={"task": "move"})
    agent, name = Agent.load("so101"), info["query"].removeprefix("the ")
    x, y = 2 * (pixel_of(env, info["goals"][name] * [1, 1, 0]) + np.array([14.5, 0.5])) - 0.5
    agent.set_task(info["query"], at=(x, y))
    plans = run(env, agent, lambda image: np.roll(image, 14, 1).repeat(2, 0).repeat(2, 1))
    assert plans[-1].status is Status.REACHED and env.info()["success"] and len(plans[-1].overlay().goals) == 1


def test_a_pixel_goes_through_the_crop():
    manifest = read_manifest("so101")
    cameras = {"front": manifest.robot.cameras["front"].model_copy(update={"crop": (0.5, 0.0, 1.0, 0.5)})}
    sensors = Sensors(
        manifest.model_copy(update={"robot": manifest.robot.model_copy(update={"cameras": cameras})}), None
    )
    assert sensors.in_crop((299.5, 149.5), "front", np.zeros((300, 400, 3))) == pytest.approx([0, 1])


def test_a_saved_goal_is_read_when_it_is_asked_for(env, agent):
    _, info = env.reset(seed=3, options={"task": "move"})
    agent.language.goals["tidy"] = info["goal_image"]
    agent.set_task("go to the tidy layout")
    assert run(env, agent)[-1].status is Status.REACHED and env.info()["success"]


def test_an_impossible_goal_moves_nothing(env, agent):
    _, info = env.reset(seed=0, options={"task": "move", "parked": True})
    for query, at, reason in [
        ("move the red cube 40 cm to the left", None, "outside the workspace"),
        ("the red cube", Point(position=tuple(info["positions"][BLUE])), "the blue cube is in the red cube's place"),
        ("put the red cube there", (300, 20), "outside what the model sees"),
    ]:
        agent.set_task(query, at=at)
        assert all(plan.resting for plan in run(env, agent))
        assert agent.status is Status.STALLED and reason in agent.reason


@pytest.mark.parametrize(
    ("query", "at", "reason"),
    [
        ("the red cube", None, "needs the goal image"),
        ("put the red cube there", None, "needs a point"),
        ("the red cube", (math.nan, 1), "finite"),
        ("the red cube", Point(pixel=(1, 1), camera="top"), "no camera 'top'"),
    ],
)
def test_what_a_task_lacks_is_named(agent, query, at, reason):
    with pytest.raises(InputError, match=reason):
        agent.set_task(query, at=at)
    assert agent.status is Status.IDLE

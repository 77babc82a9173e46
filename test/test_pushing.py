"""The shipped pusher on the three-block table, judged by true poses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import configwm_sim
from configwm_core.agent import Agent
from configwm_core.model.manifest import locate
from configwm_core.model.push_fit import read_push_fit
from configwm_core.planning.push.body import Body, pose_at
from configwm_core.status import Status

import mujoco  # isort: skip  (configwm_sim has chosen its GL library by now)

BODY = Body(read_push_fit(locate("push_t")).shapes[0])
RED, GREEN, BLUE = (-0.13, -0.1, 0), (0.13, -0.1, 0), (0, 0.15, 0)
angles = st.floats(-np.pi, np.pi)


@pytest.fixture(scope="module")
def env():
    return configwm_sim.make("push_t_table")


@pytest.fixture(scope="module")
def agent():
    return Agent.load("push_t")


def lay(env, *blocks, pusher=(0, -0.02)):
    env.reset(seed=0)
    env.data.qpos = [*pusher, *np.ravel(blocks)]
    mujoco.mj_forward(env.model, env.data)
    return env.render()


def run(env, agent, steps=600):
    plans = []
    while len(plans) < steps and (not plans or plans[-1].status is Status.MOVING):
        plans.append(agent.step(env.render()))
        env.advance(plans[-1].actions[0])
    return plans


def are_at(env, *blocks):
    x, y, turn = (env.data.qpos[2:].reshape(3, 3) - blocks).T
    return np.hypot(x, y).max() < 0.02 and np.abs(np.angle(np.exp(1j * turn))).max() < np.pi / 9


@settings(derandomize=True, deadline=None, max_examples=40)
@given(angles, angles, st.floats(-0.8, 0.8), st.complex_numbers(max_magnitude=5))
def test_a_push_goes_the_same_way_anywhere_and_leaves_the_robot_outside(yaw, bearing, slant, place):
    start = 2.5 * BODY.radius * np.exp(1j * bearing)
    end = start * (1 - np.exp(1j * slant))
    elsewhere = pose_at(place, yaw)
    here = BODY.push(pose_at(0), start, end)
    there = BODY.push(elsewhere, elsewhere.to_world(start), elsewhere.to_world(end))
    assert abs(elsewhere.to_world(here.place) - there.place) < 0.05 * BODY.radius
    assert BODY.gaps(here, end) > BODY.contact.standoff - 0.1 * BODY.radius


@pytest.mark.parametrize("task", ["move", "tidy"])
def test_free_goals_are_reached(env, agent, task):
    _, info = env.reset(seed=1, options={"task": task})
    agent.set_task(info["query"], info["goal_image"])
    assert run(env, agent)[-1].status is Status.REACHED and env.info()["success"]


@pytest.mark.parametrize("y", [-0.1, 0])
def test_a_block_that_lies_squarely_in_the_way_ends_where_it_was(env, agent, y):
    middle, far = (0, y, 0), (0, 0.17, 0)
    lay(env, (-0.15, y, 0), middle, far, pusher=(-0.22, -0.2))
    agent.set_task("move red 28 cm to the right")
    assert run(env, agent)[-1].status is Status.REACHED and are_at(env, (0.13, y, 0), middle, far)


def test_two_blocks_change_places_by_way_of_a_third_place(env, agent):
    agent.set_task("everything", lay(env, GREEN, RED, BLUE))
    lay(env, RED, GREEN, BLUE)
    plans = run(env, agent)
    assert plans[-1].status is Status.REACHED and are_at(env, GREEN, RED, BLUE)
    assert any("aside" in plan.reason for plan in plans)


def test_a_block_outside_the_task_that_lies_in_the_goal_is_named_and_nothing_moves(env, agent):
    agent.set_task("the red block", lay(env, GREEN, RED, BLUE))
    lay(env, RED, GREEN, BLUE)
    plans = run(env, agent)
    assert plans[-1].status is Status.STALLED and "the green block is in the red block's place" in plans[-1].reason
    assert all(plan.resting for plan in plans)


def test_what_the_robot_shoved_is_put_back(env, agent):
    goal = (-0.13, 0, 0.8)
    agent.set_task("the red block", lay(env, goal, GREEN, BLUE))
    lay(env, RED, GREEN, BLUE, pusher=(0.13, -0.03))
    for applied in [(0, 0), *[(0, -0.3)] * 6]:  # as when someone takes the joystick
        env.advance(np.array(applied))
        agent.step(env.render(), applied)
    assert not are_at(env, RED, GREEN, BLUE)
    plans = run(env, agent)
    assert plans[-1].status is Status.REACHED and are_at(env, goal, GREEN, BLUE)
    assert any(plan.reason == "moving the green block back" for plan in plans)


def test_what_a_person_moved_is_left_where_they_put_it(env, agent):
    goal, moved = (-0.13, 0, 0.8), (0.16, -0.16, 1)
    agent.set_task("the red block", lay(env, goal, GREEN, BLUE))
    lay(env, RED, GREEN, BLUE, pusher=(-0.13, -0.22))
    run(env, agent, 3)
    env.data.qpos[5:8] = moved
    assert run(env, agent)[-1].status is Status.REACHED and are_at(env, goal, moved, BLUE)


def test_a_block_that_a_person_puts_in_the_goal_stops_the_task(env, agent):
    goal = (-0.13, 0.1, 0.8)
    agent.set_task("the red block", lay(env, goal, GREEN, (0.13, 0.13, 0)))
    lay(env, RED, GREEN, (0.13, 0.13, 0), pusher=(0, -0.22))
    run(env, agent, 2)
    env.data.qpos[5:8] = goal
    plans = run(env, agent)
    assert plans[-1].status is Status.STALLED and "the green block is in the red block's place" in plans[-1].reason


def test_a_reference_that_a_person_moves_is_not_pushed_back(env, agent):
    lay(env, RED, GREEN, BLUE, pusher=(-0.13, -0.22))
    agent.set_task("put the red block to the left of the blue block")
    run(env, agent, 3)
    env.data.qpos[8] = 0.13
    assert run(env, agent)[-1].reason == "the blue block was moved during the task: ask again"


def test_a_camera_that_starts_dark_still_finds_everything(env, agent):
    image = lay(env, RED, GREEN, BLUE)
    agent.set_task("move everything 5 cm to the right")
    for _ in range(3):
        assert agent.step(0 * image).status is Status.TARGET_LOST
    while (plan := agent.step(image)).status is Status.TARGET_LOST:
        pass
    assert plan.move == (1, 3)


def test_a_block_that_lies_flat_against_a_wall_is_fetched(env, agent):
    agent.set_task("the blue block", lay(env, RED, GREEN, (0, 0.1, 1)))
    lay(env, RED, GREEN, (0, 0.21, 0))
    assert run(env, agent)[-1].status is Status.REACHED and are_at(env, RED, GREEN, (0, 0.1, 1))


def test_words_give_a_distance_and_a_turn_as_the_picture_shows_them(env, agent):
    lay(env, RED, GREEN, BLUE)
    agent.set_task("move the blue block 10 cm to the left, then turn it 90 degrees clockwise")
    plans = run(env, agent)
    assert plans[-1].status is Status.REACHED and are_at(env, RED, GREEN, (-0.1, 0.15, -np.pi / 2))
    assert {plan.move for plan in plans} >= {(1, 2), (2, 2)}


def test_a_click_gives_a_place(env, agent):
    lay(env, RED, GREEN, BLUE)
    agent.set_task("the blue block", at=(96 + 37, 96 - 37))  # 2.7 mm a pixel
    assert run(env, agent)[-1].status is Status.REACHED and are_at(env, RED, GREEN, (0.1, 0.1, 0))


def test_a_pusher_does_not_stack(agent):
    with pytest.raises(ValueError, match="no gripper"):
        agent.set_task("put the red block on the blue block")

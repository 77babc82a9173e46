"""The shipped arm model in closed loop with the so101 world."""

import numpy as np
import pytest

from configwm_core.agent import Agent
from configwm_core.errors import InputError, UnknownQuery
from configwm_core.evaluation.latency import bench
from configwm_core.robot.arm import Box
from configwm_core.robot.choice import choose_robot
from configwm_core.status import Status
from configwm_sim.so101 import SO101

CUBES = ("red cube", "green cube", "blue cube")


@pytest.fixture(scope="module")
def env():
    with SO101() as world:
        yield world


def begin(env, task="move", seed=0, query=None, **settings):
    _, info = env.reset(seed=seed, options={"task": task})
    agent = Agent.load("so101", **settings)
    agent.set_task(query or info["query"], info["goal_image"])
    return agent, info


def run(env, agent, steps=900, see=lambda image: image, obey=lambda action: action):
    """Each plan, until one is neither moving nor lost."""
    for _ in range(steps):
        plan = agent.step(see(env.render()), joints=env.info()["joints"])
        env.advance(obey(plan.actions[0]))
        yield plan
        if plan.status not in (Status.MOVING, Status.TARGET_LOST):
            return


def refusal(env, agent):
    plans = list(run(env, agent))
    assert plans[-1].status is Status.STALLED and all(plan.resting for plan in plans)
    return plans[-1].reason


def put(env, name, place):
    env.data.joint(name).qpos[:3] = place
    env.advance(env.servos.commanded(), 0.01)


def shifts(env, info):
    return {name: np.linalg.norm(env.info()["positions"][name] - info["positions"][name]) for name in CUBES}


@pytest.mark.parametrize("task", ["move", "tidy", "stack"])
@pytest.mark.parametrize("search", [True, False])
def test_goals_are_reached_and_looked_at_first(env, task, search):
    *_, before, last = run(env, begin(env, task, arm={"search": search})[0])
    assert last.status is Status.REACHED and env.info()["success"]
    assert before.reason == "withdrawing to look" and all(entity.seen for entity in last.scene.objects.values())


def test_only_the_listed_objects_are_moved(env):
    agent, info = begin(env, "tidy", 3, "the red cube and the blue cube")
    *_, last = run(env, agent)
    errors = env.info()["errors"]
    assert last.status is Status.REACHED and errors["red cube"] < 1 and errors["blue cube"] < 1
    assert shifts(env, info)["green cube"] < 0.002


def test_a_goal_taken_by_another_object_is_named_and_nothing_moves(env):
    agent, info = begin(env)
    asked = info["query"].removeprefix("the ")
    other = next(name for name in CUBES if name != asked)
    put(env, other, info["goals"][asked])
    assert f"the {other} is in the {asked}'s place" in refusal(env, agent)


def test_a_dropped_object_is_fetched(env):
    agent, info = begin(env)
    asked = info["query"].removeprefix("the ")
    next(plan for plan in run(env, agent) if plan.scene.objects[asked].pose[2] > 0.06)
    put(env, asked, info["positions"][asked])
    *_, last = run(env, agent)
    assert last.status is Status.REACHED and env.info()["success"]


def test_an_object_that_is_taken_away_is_lost_within_a_second(env):
    agent, _ = begin(env, "tidy")
    env.servos.place(np.array([1.75, 0.2, -0.2, 1.2, -1.3, 0.3]))
    env.advance(env.servos.commanded())
    parked = env.info()["joints"]
    agent.step(env.render(), parked, joints=parked)
    put(env, "red cube", [1, 1, 0.02])
    *_, last = (agent.step(env.render(), parked, joints=parked) for _ in range(11))
    assert last.status is Status.TARGET_LOST and "red cube" in last.reason and last.resting


def test_a_covered_camera_stops_the_arm_and_the_task_then_goes_on(env):
    agent, _ = begin(env, "tidy")
    list(run(env, agent, 30))
    plans = list(run(env, agent, 20, see=np.zeros_like))
    assert all(plan.status is Status.TARGET_LOST and plan.resting for plan in plans[10:])
    *_, last = run(env, agent)
    assert last.status is Status.REACHED and env.info()["success"]


def test_an_arm_that_does_not_obey_is_a_fault(env):
    agent, _ = begin(env)
    *_, last = run(env, agent, 15, obey=lambda _: env.servos.commanded())
    assert last.status is Status.FAULT and last.resting


def test_the_hand_keeps_to_the_robot_files_box_and_speed(env):
    robot = choose_robot("", "so101")
    box = Box(low=robot.arm.workspace.low, high=(*robot.arm.workspace.high[:2], 0.3))
    robot = robot.model_copy(update={"arm": robot.arm.model_copy(update={"max_speed": 0.1, "workspace": box})})
    plans, kinematics = list(run(env, begin(env, robot=robot)[0])), robot.arm.kinematics()
    path = np.array([kinematics.pose(plan.actions[0][:5])[:3, 3] for plan in plans])
    assert plans[-1].status is Status.REACHED and (path > np.array(box.low) - 0.005).all()
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 0.011


def test_a_goal_outside_the_box_is_refused(env):
    robot = choose_robot("", "so101")
    arm = robot.arm.model_copy(update={"workspace": Box(low=(0.0, -0.4, 0.0), high=(0.1, 0.4, 0.4))})
    assert "outside the workspace" in refusal(env, begin(env, robot=robot.model_copy(update={"arm": arm}))[0])


def test_what_cannot_be_done_is_said(env):
    agent, info = begin(env, query="the bowl")
    assert agent.status is Status.STALLED and "never picked up" in agent.reason
    agent.set_task("the red cube", np.zeros_like(info["goal_image"]))
    assert agent.status is Status.TARGET_LOST and "goal image does not show the red cube" in agent.reason
    with pytest.raises(UnknownQuery, match="red cube, green cube"):
        agent.set_task("the red cube and the banana", info["goal_image"])


def test_bad_input_is_named(env):
    agent, info = begin(env)
    image = env.render()
    for call, message in [
        (lambda: agent.step(image), "'joints' must hold 6"),
        (lambda: agent.step(image, joints={"gripper": 0}), "shoulder_pan"),
        (lambda: agent.step(image[:, :100], joints=info["joints"]), "calibrated on 256x192"),
        (lambda: agent.step({"top": image}, joints=info["joints"]), "camera 'front'"),
        (lambda: Agent.load("so101", planner="still"), "plans with 'auto'"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_encode_gives_places_in_metres(env):
    _, info = env.reset(seed=1, options={"parked": True})
    places = Agent.load("so101").encode(env.render(), "the red cube and the blue cube").reshape(2, 3)
    truth = np.array([info["positions"][name] for name in ("red cube", "blue cube")])
    np.testing.assert_allclose(places[0] - places[1], truth[0] - truth[1], atol=0.01)


def test_bench_needs_no_simulator():
    assert bench("so101", (480, 640), 0)["plans"] >= 3


def lift(env, agent, info):
    """Run until the asked cube is in the air, and return its name."""
    name = info["query"].removeprefix("the ")
    next(plan for plan in run(env, agent) if plan.scene.objects[name].pose[2] > 0.06)
    return name


@pytest.mark.parametrize("seed", [0, 9])
def test_a_new_agent_does_not_drop_what_the_gripper_holds(env, seed):
    agent, info = begin(env, seed=seed)
    name, agent = lift(env, agent, info), Agent.load("so101")
    agent.set_task(info["query"], info["goal_image"])
    list(run(env, agent, 1, see=np.zeros_like))
    infos = [(plan.status, env.info()) for plan in run(env, agent)]
    assert all(info["positions"][name][2] > 0.02 or info["success"] for _, info in infos)
    assert infos[-1][0] is Status.REACHED and env.info()["success"]


def test_a_place_that_is_taken_during_the_carry_is_left_alone(env):
    agent, info = begin(env)
    name = lift(env, agent, info)
    put(env, other := next(it for it in CUBES if it != name), info["goals"][name])
    *_, last = run(env, agent)
    assert last.status is Status.STALLED and f"the {other} is in" in last.reason
    assert np.linalg.norm(env.info()["positions"][other] - info["goals"][name]) < 0.002


def test_a_task_that_begins_with_a_covered_camera_causes_no_motion(env):
    assert all(plan.resting for plan in run(env, begin(env)[0], 20, see=np.zeros_like))


@pytest.mark.parametrize("see", [lambda image: np.roll(image, 60, 1), np.flipud])
def test_a_camera_that_moved_too_far_is_said_before_anything_is_touched(env, see):
    agent, info = begin(env)
    *_, last = run(env, agent, 200, see=see)
    assert last.resting and last.status is not Status.REACHED and max(shifts(env, info).values()) < 0.001


def test_an_idle_agent_holds_the_arm_where_it_is_now(env):
    agent, info = begin(env)
    list(run(env, agent))
    agent.set_task("the bowl", info["goal_image"])
    plan = agent.step(env.render(), joints=info["joints"])
    np.testing.assert_allclose(plan.actions[0][:5], info["joints"][:5], atol=0.1)


@pytest.mark.parametrize("seed", range(8))
def test_a_cube_that_shows_one_face_in_a_stack_is_no_flat_look_alike(env, seed):
    agent, info = begin(env, "stack", seed)
    plans = [agent.step(info["goal_image"], joints=info["joints"]) for _ in range(20)]
    assert plans[-1].status is Status.REACHED

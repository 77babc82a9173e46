"""A camera that moved, other light, look-alikes and wrong wiring: no motion that was not asked for."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import configwm_sim
from configwm_core.agent import Agent
from configwm_core.learn.view import Sample, fit_view
from configwm_core.model.manifest import read_manifest
from configwm_core.perception.landmarks import matrices
from configwm_core.perception.registration import Registration
from configwm_core.status import Status
from configwm_sim.world import COLOURS


def begin(world="push_t", seed=0, **options):
    env = configwm_sim.make(world)
    _, info = env.reset(
        seed=seed, options={"task": "move"} if world in ("so101", "push_t_table") else {"offset": 25} | options
    )
    agent = Agent.load(env.model_name)
    agent.set_task(info["query"], info["goal_image"])
    return env, agent, info


def run(env, agent, see=lambda image: image, obey=lambda action: action, steps=200):
    """The plans until the task has ended, or has been lost for two seconds."""
    plans = []
    while len(plans) < steps and sum(plan.status is Status.TARGET_LOST for plan in plans) < 20:
        plans.append(agent.step(see(env.render()), joints=env.info().get("joints")))
        if plans[-1].status not in (Status.MOVING, Status.TARGET_LOST):
            break
        env.advance(obey(plans[-1].actions[0]))
    return plans


def succeeds(env, agent, **how):
    return run(env, agent, **how)[-1].status is Status.REACHED and env.info()["success"]


def refusal(env, agent, see):
    plans = run(env, agent, see)
    assert all(plan.status is Status.TARGET_LOST and plan.resting for plan in plans)
    return plans[-1].reason


def moved(shift=0.0, degrees=0.0, border=cv2.BORDER_REPLICATE):
    def see(image):
        height, width = image.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        matrix[0, 2] += shift * width
        return cv2.warpAffine(image, matrix, (width, height), borderMode=border)

    return see


def lit(*gain):
    return lambda image: cv2.transform(image, np.diag(np.broadcast_to(gain, 3).astype(float)))


def mask_of(image, colour):
    return np.abs(image.astype(int) - COLOURS[colour]).max(2) < 50


def free_corner(image, size):
    """A slice of the floor with nothing on it."""
    starts = [(top, left) for top in range(8, 185 - size, 4) for left in range(8, 185 - size, 4)]
    boxes = (np.s_[top : top + size, left : left + size] for top, left in starts)
    return next(box for box in boxes if np.ptp(image[box].reshape(-1, 3), axis=0).max() < 10)


@pytest.mark.parametrize("world", ["push_t_table", "two_room", "so101"])
@pytest.mark.parametrize("see", [moved(0.08), moved(degrees=2), moved(-0.05, -4, cv2.BORDER_CONSTANT)])
def test_a_camera_that_moved_after_the_goal_was_taken_is_corrected_for(world, see):
    assert succeeds(*begin(world, 1)[:2], see=see)


def test_a_goal_from_a_moved_camera_and_a_bump_in_mid_task_are_corrected_for():
    env, agent, info = begin("two_room", offset=100)
    agent.set_task(info["query"], moved(0.08)(info["goal_image"]))
    assert run(env, agent, steps=4)[-1].status is Status.MOVING
    assert succeeds(env, agent, see=moved(-0.08))


def texture(seed, side=192):
    noise = np.random.default_rng(seed).uniform(60, 160, (32, 32, 3)).astype(np.uint8)
    return cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("see", [moved(0.3), moved(degrees=20), lambda image: texture(0)])
def test_a_view_that_cannot_be_registered_stops_it(see):
    env, agent, info = begin("two_room")
    assert "the camera has moved" in refusal(env, agent, see)
    agent.set_task(info["query"], see(info["goal_image"]))
    assert agent.status is Status.TARGET_LOST and "goal image" in agent.reason and "moved" in agent.reason


def test_a_mirrored_view_of_a_symmetric_scene_is_found_by_the_robots_motion():
    last = run(*begin("two_room")[:2], see=np.fliplr)[-1]
    assert last.status is Status.FAULT and "mirrored" in last.reason


def test_an_object_that_never_moved_in_the_recording_is_no_landmark():
    floor, mask = np.full((192, 192, 3), 150, np.uint8), np.zeros((96, 96), bool)
    mask[30:50, 30:50] = True
    scene = cv2.rectangle(floor.copy(), (60, 60), (99, 99), (250, 200, 0), -1)
    view = fit_view([Sample(scene, {0: mask})] * 3, read_manifest("push_t"), aspect=1)
    assert not len(view.landmarks) and np.abs(view.background.astype(int) - floor).max() < 10


@pytest.mark.parametrize("seed", range(5))
def test_any_small_motion_and_gain_of_a_textured_view_is_found(seed):
    rng, scene = np.random.default_rng(seed), texture(seed)
    view = fit_view([Sample(scene, {})] * 3, read_manifest("push_t"), aspect=4 / 3)
    motion, gain = rng.uniform(-1, 1, 4) * [0.2, 0.2, 0.08, 0.08], rng.uniform(0.5, 1.5, 3)
    affine = matrices(motion[None], 4 / 3)[0]
    affine[:, 2] = 96 * affine[:, 2] + 95.5 * (1 - affine[:, :2].sum(1))
    registration = Registration(view, 96)
    frame = registration.correct(lit(*gain)(cv2.warpAffine(scene, affine, (192, 192), borderMode=cv2.BORDER_REFLECT)))
    np.testing.assert_allclose(registration.motion, motion, atol=0.012)
    assert np.abs(frame.image.astype(int) - scene).mean() < 5 and not registration.unknown_s
    registration.correct(np.fliplr(scene))
    assert registration.unknown_s


@pytest.mark.parametrize(
    ("asked", "there", "see"),
    [("yellow", "orange", lit(1.4)), ("brown", "orange", lit(0.5)), ("purple", "pink", lit(0.7, 0.85, 1.2))],
)
def test_other_light_does_not_turn_one_colour_into_another(asked, there, see):
    env, agent, _ = begin(object=f"{asked} block")
    assert succeeds(env, agent, see=see)
    env, agent, _ = begin(object=f"{asked} block")
    env.reset(seed=0, options={"offset": 25, "object": f"{there} block"})
    assert f"does not show the {asked} block" in refusal(env, agent, see)


@pytest.mark.parametrize("draw", [cv2.circle, lambda image, at, r, *rest: cv2.rectangle(image, at - r, at + r, *rest)])
@pytest.mark.parametrize("radius", [10, 16])
def test_another_shape_of_the_colour_is_not_the_object(draw, radius):
    env, agent, _ = begin(object="red block")
    rows, columns = free_corner(env.render(), 50)

    def beside(image):
        return draw(image.copy(), np.array([columns.start, rows.start]) + 25, radius, COLOURS["red"], -1)

    assert succeeds(env, agent, see=beside)
    env, agent, _ = begin(object="red block")
    env.reset(seed=0, options={"offset": 25, "object": "blue block"})
    assert "does not show the red block" in refusal(env, agent, beside)


def with_twin(env):
    image = env.render()
    left, top, width, height = cv2.boundingRect(mask_of(image, "red").view(np.uint8))
    size = max(width, height) + 2
    twin, box = image[top - 1 : top - 1 + size, left - 1 : left - 1 + size], free_corner(image, size)

    def see(image):
        image = image.copy()
        image[box] = np.where(mask_of(twin, "red")[..., None], twin, image[box])
        return image

    return see


def test_two_objects_that_fit_are_said_and_nothing_moves():
    env, agent, info = begin(object="red block")
    see = with_twin(env)
    assert "two objects that fit 'the red block'" in refusal(env, agent, see)
    agent.set_task(info["query"], see(env.render()))
    assert agent.status is Status.TARGET_LOST and "the goal image shows two objects" in agent.reason


def test_it_keeps_to_the_object_that_it_follows():
    env, agent, _ = begin(object="red block")
    see = with_twin(env)
    run(env, agent, steps=1)
    assert succeeds(env, agent, see=see)


def test_a_missing_robot_is_told_from_a_missing_object():
    env, agent, _ = begin()
    image = env.render()
    image[cv2.dilate(np.uint8(image.max(2) < 60), np.ones((5, 5))) > 0] = np.median(image, (0, 1))
    assert refusal(env, agent, lambda _: image) == "the camera does not show the robot"


def test_a_goal_that_is_too_uncertain_is_never_called_reached(monkeypatch):
    env, agent, info = begin()
    encode = agent.model.encode
    with monkeypatch.context() as patch:
        patch.setattr(agent.model, "encode", lambda *inputs: replace(it := encode(*inputs), spread=it.spread + 0.05))
        agent.set_task(info["query"], info["goal_image"])
    last = run(env, agent)[-1]
    assert last.status is Status.STALLED and "the goal image hides too much" in last.reason


@pytest.mark.parametrize(
    ("world", "obey", "fault"),
    [
        ("push_t", lambda action: action * [-1, 1], "x moves the wrong way"),
        ("push_t", lambda action: action[::-1], "x and y are swapped"),
        ("push_t", lambda action: 0 * action, "does not move as it is told"),
        ("two_room", lambda action: action * [1, -1], "y moves the wrong way"),
        ("cube", lambda action: action * [1, 1, -1, 1, 1], "z moves the wrong way"),
        ("reacher", lambda action: action[::-1], "shoulder and elbow are swapped"),
        ("so101", lambda action: action * [1, -1, 1, 1, 1, 1], "shoulder_lift does not move as it is told"),
    ],
)
def test_wrong_wiring_is_a_fault_that_names_the_channel(world, obey, fault):
    env, agent, _ = begin(world)
    plans = run(env, agent, obey=obey)
    assert plans[-1].status is Status.FAULT and fault in plans[-1].reason and plans[-1].resting
    assert (len(plans) - 1) * env.action_spec.step_s <= 1.5


def test_before_a_bare_background_a_robot_that_looks_strange_has_not_arrived():
    last = run(*begin("cube")[:2], see=moved(0.1))[-1]
    assert last.status is Status.STALLED and "the camera may have moved" in last.reason

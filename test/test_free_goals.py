"""Goals that no recorded episode leads to: carrying in stages, and reading a covered object."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import configwm_sim
from configwm_core.agent import OBJECT_ONLY
from configwm_core.evaluation.episode import Trial, play
from configwm_core.model.manifest import locate, read_manifest
from configwm_core.model.memory import Memory, read_memories
from configwm_core.model.world_model import Sight
from configwm_core.perception.manifold import Manifold
from configwm_core.planning.grasp import Grasp

HAND_Y, CUBE_Y, HEIGHT = 6, 14, 17  # in Cube's state; y grows down the picture


def memory(model):
    return read_memories(locate(model))[0]


def grasp(model):
    return Grasp.learn(memory(model), read_manifest(locate(model)).parts)


def outcome(world, seed, **settings):
    trial = Trial(model=world, world=world, task="move", distractors=8, settings=settings)
    with closing(configwm_sim.make(world, 8)) as env:
        return play(trial, env, trial.load_agent(env), seed)


@pytest.mark.parametrize("model", ["push_t", "reacher", "two_room"])
def test_only_a_robot_that_carries_has_a_grasp(model):
    assert grasp(model) is None


def test_a_memory_too_short_for_a_pick_up_has_no_grasp():
    whole = memory("cube")
    short = Memory(whole.states[:5], whole.actions[:5], np.array([5]))
    assert Grasp.learn(short, read_manifest(locate("cube")).parts) is None


def test_the_approach_begins_above_the_object():
    cube, start = grasp("cube"), memory("cube").states[0]
    ready, holding = cube.ready(start), cube.holding(start)
    assert ready[HAND_Y] < holding[HAND_Y] - 0.08 and ready[CUBE_Y] == holding[CUBE_Y] == start[CUBE_Y]
    assert cube.gap(ready) < 1e-6 < 0.1 < cube.gap(start)


def test_an_object_is_lifted_only_if_it_is_held():
    cube, lifted = grasp("cube"), memory("cube").states[0].copy()
    lifted[HEIGHT] = 0.1
    assert cube.set_down(lifted)[HEIGHT] == pytest.approx(0, abs=0.005)
    assert cube.set_down(lifted)[CUBE_Y] == lifted[CUBE_Y]
    assert cube.set_down(cube.holding(lifted))[HEIGHT] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("seed", "settings"),
    [
        pytest.param(10008, {}, id="the pictured hand is far from the cube"),
        pytest.param(10008, OBJECT_ONLY, id="the hand may end anywhere"),
        pytest.param(10024, {}, id="a low approach would knock the cube out of reach"),
        pytest.param(20071, {}, id="leaving at once would drag the cube"),
    ],
)
def test_the_cube_is_carried_to_a_free_goal(seed, settings):
    result = outcome("cube", seed, **settings)
    assert result.settled and result.steps < 150


def test_a_misread_state_is_brought_back_to_the_memory_and_a_new_one_is_not():
    arm, rng = memory("reacher"), np.random.default_rng(0)
    manifold, spread = Manifold(arm), np.full(16, 0.003, np.float32)
    truths = arm.states[rng.integers(len(arm.states), size=30)]
    sights = [Sight(truth + rng.normal(0, spread), spread, 1, np.zeros(0), np.zeros(0)) for truth in truths]
    before = np.linalg.norm([sight.state for sight in sights] - truths)
    assert np.linalg.norm([manifold.project(sight).state for sight in sights] - truths) < 0.6 * before
    new = replace(sights[0], state=truths[0] + 0.1)
    assert manifold.project(new) is new


@pytest.mark.parametrize("seed", [20221, 20417, 20501])
def test_an_arm_that_the_goal_image_half_hides_is_brought_to_the_true_goal(seed):
    assert outcome("reacher", seed).settled


@pytest.mark.parametrize("seed", [20322, 20391])
def test_an_arm_that_is_covered_as_it_arrives_settles(seed):
    assert outcome("reacher", seed).settled

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import configwm_sim
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_sim.collect import collect

WORLDS = {world: name for world, name in configwm_sim.WORLDS.items() if not configwm_sim.default_tasks(world)}


@pytest.mark.parametrize("name", WORLDS.values())
def test_worlds_follow_gymnasium(name):
    env = gymnasium.make(f"configwm/{name}-v0", distractors=2)
    check_env(env.unwrapped, skip_render_check=True)
    image, info = env.reset(seed=0, options={"offset": 25})
    assert image.shape == info["goal_image"].shape == (192, 192, 3)
    assert info["error"] >= 1.5 and not info["success"]
    assert [place.shape for place in info["positions"].values()] == [(3,)] * len(env.unwrapped.objects)
    with pytest.raises(InputError, match="a 'task' from move"):
        env.reset(options={"task": "stack"})


@pytest.mark.parametrize("world", WORLDS)
def test_free_goals_are_independent_of_the_start(world):
    env, pairs = configwm_sim.make(world), []
    for seed in range(60):
        _, info = env.reset(seed=seed, options={"task": "move"})
        assert info["error"] >= 1.5
        pairs.append((info["pose"][0], env._pose(env._goal)[0]))
    assert abs(np.corrcoef(np.transpose(pairs))[0, 1]) < 0.4


def test_a_move_on_the_table_fails_if_another_block_is_left_displaced():
    env = configwm_sim.make("push_t_table")
    _, info = env.reset(seed=0, options={"task": "move", "object": "red block"})
    assert [error > 0 for error in env.errors().values()] == [True, False, False]
    env.data.qpos[2:] = env._goal.qpos[2:]
    assert env.info()["success"] and info["query"] == "the red block"
    env.data.qpos[-1] += 0.4
    assert not env.info()["success"]


@pytest.mark.parametrize("world", WORLDS)
def test_distractors_change_the_picture_and_nothing_else(world):
    clean, crowded = configwm_sim.make(world), configwm_sim.make(world, 6)
    for env in clean, crowded:
        env.reset(seed=3, options={"offset": 25})
    before = crowded.distractor_mask()
    for action in np.random.default_rng(0).uniform(-1, 1, (20, clean.action_spec.size)):
        (image, *_, info), (other, *_, other_info) = clean.step(action), crowded.step(action)
    assert info["error"] == other_info["error"] and len(set(other_info["objects"])) == len(info["objects"]) + 6
    assert np.array_equal(image, crowded.clean_image()) and not np.array_equal(image, other)
    assert not np.array_equal(before, crowded.distractor_mask())


@pytest.mark.parametrize("world", WORLDS)
def test_parts_of_a_step_add_up_to_the_step(world):
    whole, parts = configwm_sim.make(world), configwm_sim.make(world)
    whole.reset(seed=1), parts.reset(seed=1)
    for _ in range(10):
        whole.advance(action := whole.expert())
        for _ in range(3):
            parts.advance(action, parts.action_spec.step_s / 3)
    np.testing.assert_allclose(parts.data.qpos, whole.data.qpos, atol=1e-9)


def test_the_wall_stops_the_ball_and_long_goals_lie_behind_it():
    env = configwm_sim.make("two_room")
    for seed in range(5):
        side = np.sign(env.reset(seed=seed, options={"offset": 100})[1]["state"]["ball"][0])
        assert np.sign(env._goal.qpos[0]) == -side
    env.data.qpos = [-0.03, -0.05]
    for _ in range(30):
        env.advance(np.array([1, 0]))
    assert env.data.qpos[0] == pytest.approx(-0.012, abs=0.001)


def test_the_gripper_holds_the_cube_at_rest_and_drops_it_when_opened():
    env = configwm_sim.make("cube")
    env.reset(seed=0)
    assert any(env.advance(env.expert()) or env.data.qpos[8] > 0.065 for _ in range(300))
    env.advance(np.zeros(5), 2.0)
    assert env.data.qpos[8] > 0.06
    env.advance(np.array([0, 0, 0, 0, -1]), 1.0)
    assert env.data.qpos[8] < 0.03


def test_every_block_on_the_table_can_be_asked_for():
    env = configwm_sim.make("push_t_table")
    env.reset(seed=0, options={"offset": 25, "all_objects": True})
    for name in env.objects:
        env.ask(name)
        assert env.info()["query"] == f"the {name}" and env.info()["error"] >= 1.5
    with pytest.raises(InputError, match="red block, green block, blue block"):
        env.ask("pink block")


def test_collecting_in_two_goes_gives_the_episodes_of_one(tmp_path):
    once = collect("push_t", 2, tmp_path / "once", steps=10)
    collect("push_t", 1, tmp_path / "twice", steps=10)
    twice = collect("push_t", 1, tmp_path / "twice", steps=10)
    assert np.array_equal(once.episode(1).frames, twice.episode(1).frames)
    episode, labels = once.episode(0), once.labels(0)
    assert episode.task == f"the {labels.objects[0]}" and labels.masks.shape == (11, 2, 96, 96)
    assert episode.frames[labels.masks[:, 0] == 255].max() < 60  # the pusher is dark
    with pytest.raises(InputError, match="another world"):
        collect("two_room", 1, tmp_path / "once")
    with pytest.raises(InputError, match="not a dataset"):
        Dataset(tmp_path)

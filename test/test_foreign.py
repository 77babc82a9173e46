import cv2
import gymnasium
import numpy as np
import pytest

import configwm_sim
from configwm_core.errors import InputError
from configwm_sim.collect import collect


class Dot(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012
    observation_space = gymnasium.spaces.Box(0, 64, (2,), float)

    def __init__(self, render_mode, discrete=False, seeded=True):
        self.render_mode, self._discrete, self._seeded = render_mode, discrete, seeded
        self.action_space = gymnasium.spaces.Discrete(4) if discrete else gymnasium.spaces.Box(-3, 3, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed if self._seeded else None)
        self.place = self.np_random.uniform(8, 56, 2)
        return self.place, {}

    def step(self, action):
        move = np.array([[3, 0], [-3, 0], [0, 3], [0, -3]])[action] if self._discrete else action
        self.place = np.clip(self.place + move, 5, 59)
        return self.place, 0, False, False, {}

    def render(self):
        return cv2.circle(np.full((64, 64, 3), 230, np.uint8), self.place.round().astype(int), 4, (60, 60, 60), -1)


gymnasium.register("Dot-v0", Dot, max_episode_steps=5)
gymnasium.register("DiscreteDot-v0", Dot, kwargs={"discrete": True})
gymnasium.register("UnseededDot-v0", Dot, kwargs={"seeded": False})


def dot(image):
    return np.argwhere((image == 60).all(2)).mean(0)[::-1]


def test_a_goal_is_reached_from_its_image():
    env = configwm_sim.make("gym:Dot-v0")
    image, info = env.reset(seed=1, options={"offset": 10})
    goal = dot(info["goal_image"])
    assert info["error"] >= 1.5 and env.action_spec.step_s == 0.05
    for _ in range(20):
        image, _, terminated, truncated, info = env.step((goal - dot(image)) / 3)
        assert not (terminated or truncated)
    assert info["success"]


def test_distractors_change_only_the_pixels_under_their_mask():
    clean, cluttered = (configwm_sim.make("gym:DiscreteDot-v0", count) for count in (0, 8))
    masks = []
    for env in (clean, cluttered):
        env.reset(seed=3, options={"offset": 10})
    for _ in range(5):
        plain, pasted = (env.step(np.array([0, 0, 1, 0]))[0] for env in (clean, cluttered))
        masks.append(cluttered.distractor_mask())
        np.testing.assert_array_equal(cluttered.clean_image(), plain)
        np.testing.assert_array_equal((plain != pasted).any(2), masks[-1] > 0)
    assert clean.info()["error"] == cluttered.info()["error"]
    assert masks[0].any() and (masks[0] != masks[-1]).any()


def test_collect_stores_frames_and_leaves_masks_to_label(tmp_path):
    dataset = collect("gym:Dot-v0", 2, tmp_path / "data", steps=10, side=32)
    assert dataset.episode(1).frames.shape == (11, 32, 32, 3) and not dataset.is_labelled(1)


@pytest.mark.parametrize(("name", "reason"), [("Nothing-v0", "cannot make"), ("UnseededDot-v0", "does not repeat")])
def test_unfit_environments_are_refused(name, reason):
    with pytest.raises(InputError, match=reason):
        configwm_sim.make(f"gym:{name}").reset(seed=0, options={"offset": 10})


@pytest.mark.parametrize("name", ["swm/PushT-v1", "swm/TwoRoom-v1"])
def test_success_is_stable_worldmodels_own(name):
    pytest.importorskip("stable_worldmodel")
    env = configwm_sim.make(f"gym:{name}")
    env.reset(seed=0)
    inner, rng, agreed = env._env.unwrapped, np.random.default_rng(0), set()
    for _ in range(100):
        env._goal = env._state() + rng.normal(size=len(env._state())) * [9, 9, 9, 9, 0.2][: len(env._state())]
        if name == "swm/PushT-v1":
            inner.goal_state = np.r_[env._goal[:4], env._goal[4] % (2 * np.pi), 0, 0]
        else:
            inner.target_position = inner.target_position.new_tensor(env._goal)
        env._observation, _, theirs, _, _ = inner.step(env.expert() / 5)
        assert env.info()["success"] == theirs
        agreed.add(bool(theirs))
    assert agreed == {True, False}

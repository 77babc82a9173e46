import numpy as np
import pytest

from configwm_core.errors import InputError
from configwm_core.learn.compact.lift import Lift
from configwm_sim import make


def episode(env, seed):
    """Centroids of the masks, and the cube's true height."""
    env.reset(seed=seed)
    axis, centroids, heights = (np.arange(96) + 0.5) / 48 - 1, [], []
    for _ in range(150):
        env.advance(env.expert())
        masks = env.labels().astype(float)
        centroids.append(np.c_[masks.sum(1) @ axis, masks.sum(2) @ axis] / (masks.sum((1, 2))[:, None] + 1e-9))
        heights.append(env.info()["state"]["cube"][2])
    return np.array(centroids), np.array(heights)


@pytest.fixture(scope="module")
def episodes():
    env = make("cube", size=(96, 96))
    return [episode(env, seed) for seed in range(14)]


def test_the_height_of_a_carried_cube_follows_from_masks_alone(episodes):
    lift = Lift.fit([track for track, _ in episodes[:10]])
    found, truth = np.hstack([(lift(track), heights) for track, heights in episodes[10:]])
    assert np.corrcoef(found, truth)[0, 1] > 0.95


def test_data_that_cannot_show_a_height_is_refused(episodes):
    tracks = [track for track, _ in episodes]
    with pytest.raises(InputError, match="two parts of the robot"):
        Lift.fit([track[:, 1:] for track in tracks])
    for few in (tracks[:1], [np.tile(tracks[0][0], (50, 1, 1))]):
        with pytest.raises(InputError, match="picked up 20 times"):
            Lift.fit(few)

import numpy as np
import pytest

from configwm_core.model.memory import Memory, Track
from configwm_core.perception.state_filter import shift
from configwm_core.planning.route import Atlas, Route


def line(start, end):
    return Track("ball", np.linspace(start, end, 21), np.zeros((20, 2)))


def test_a_route_joins_episodes_and_starts_away_from_the_goal():
    """Three episodes make a U. None of them holds both ends, which lie side by side."""
    atlas = Atlas(Memory.of([line([0, 0], [0, 1]), line([0, 1], [0.4, 1]), line([0.4, 1], [0.4, 0])]))
    state, goal = np.float32([0, 0]), np.float32([0.4, 0])
    route, distances = Route(atlas, goal), []
    assert route.anchor(state, 5)[0][1] > 0.1
    while not np.array_equal(state, goal):
        state, remaining = route.anchor(state, 5)
        distances.append(remaining)
    assert distances == sorted(distances, reverse=True) and distances[0] == pytest.approx(60, rel=0.1)


def test_without_a_route_the_anchor_is_the_goal():
    goal = np.float32([1, 1])
    route = Route(Atlas(Memory.of([line([0, 0], [0, 1]), line([1, 0], [1, 1])])), goal)
    anchor, remaining = route.anchor(np.float32([0, 0]), 5)
    assert anchor is goal and remaining is None


@pytest.mark.parametrize("seed", range(5))
def test_shifting_rows_is_linear_interpolation(seed):
    rng = np.random.default_rng(seed)
    rows, by = rng.normal(size=(8, 1)), rng.uniform(0, 9)
    np.testing.assert_allclose(shift(rows, by, 6)[:, 0], np.interp(by + np.arange(6), range(8), rows[:, 0]), atol=1e-6)

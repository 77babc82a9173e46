"""The published planners, on a point in a plane whose dynamics are known exactly."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from configwm_core.actions import ActionSpec, Channel
from configwm_core.errors import InputError
from configwm_core.model.manifest import Manifest, Part
from configwm_core.model.memory import Memory, Track
from configwm_core.model.world_model import History
from configwm_core.planning.cem import CemSettings, cem
from configwm_core.planning.published import BLIND, PUBLISHED, PublishedSettings, make_published
from configwm_core.planning.retrieval import Index

LIMITS = ActionSpec(channels=(Channel(name="x"), Channel(name="y")), step_s=0.1)
START, GOAL = np.float32([-3, 0]), np.float32([3, 0])
WALL_END, OFFSET = 20, 50
QUICK = {"samples": 64, "elites": 8, "iterations": 8}


class Walled:
    """A step adds the action, unless that would cross the wall along x = 0."""

    def __init__(self, stride=1):
        part = Part(role="object", size=2)
        self.manifest = Manifest(
            family="paper", action=LIMITS, image_size=8, objects=("dot",), parts=(part,), history=1, stride=stride
        )

    def predict(self, history, actions):
        assert actions.shape[1] % self.manifest.block == 0
        return roll(history.states[-1], actions)[:, self.manifest.stride - 1 :: self.manifest.stride]


def roll(state, actions):
    states = [np.tile(state, (len(actions), 1))]
    for action in actions.swapaxes(0, 1):
        moved = states[-1] + action
        blocked = ((moved[:, 0] > 0) != (states[-1][:, 0] > 0)) & (np.abs(moved[:, 1]) < WALL_END)
        states.append(np.where(blocked[:, None], states[-1], moved))
    return np.stack(states[1:], 1)


def track(start, actions):
    return Track("dot", np.vstack([start, roll(start, actions[None])[0]]), actions)


@pytest.fixture(scope="module")
def memory():
    """One way round the wall, and episodes that wander on the near side."""
    rng = np.random.default_rng(0)
    detour = np.repeat(np.float32([[0, 1], [1, 0], [0, -1], [0, 0]]), [22, 6, 22, 10], 0)
    wanders = [track(START, rng.uniform(-1, 1, (60, 2))) for _ in range(10)]
    return Memory.of([track(START, detour), *wanders])


def drive(name, memory, stride=1, **changes):
    """The true states of a closed loop of twice the offset."""
    chosen = PublishedSettings(**QUICK, **changes)
    planner = make_published(name, chosen, Walled(stride), memory, GOAL, np.random.default_rng(0))
    states = [START]
    while len(states) <= 2 * OFFSET:
        decision = planner.decide(History(states[-1][None], np.zeros((0, 2))), len(states) - 1)
        assert np.abs(decision.actions).max() <= 1
        states += list(roll(states[-1], decision.actions[None, : decision.commit or 1])[0])
    return np.array(states)


def closest(states):
    return np.linalg.norm(states - GOAL, axis=1).min()


@pytest.mark.parametrize("horizon", [5, 25])
def test_search_for_the_final_goal_refuses_a_needed_detour(memory, horizon):
    states = drive("cem", memory, horizon=horizon)
    assert closest(states) >= 3  # the wall is as near as it gets
    assert np.abs(states[horizon::horizon, 1]).max() < 2


@pytest.mark.parametrize("stride", [1, 5])
@pytest.mark.parametrize("offset", [OFFSET, None])
@pytest.mark.parametrize("name", ["ap_cem", "ap_rank", "direct"])
def test_an_anchor_takes_the_detour(memory, name, offset, stride):
    states = drive(name, memory, stride, offset=offset, spread=1)
    assert closest(states) < 1
    assert states[:, 1].max() >= WALL_END


@pytest.mark.parametrize("target", ["transported", "learned"])
def test_other_targets_lead_round_the_wall_too(memory, target):
    assert closest(drive("ap_rank", memory, offset=OFFSET, target=target)) < 2


def test_a_retrieved_start_gives_search_what_it_would_not_find(memory):
    assert closest(drive("cem", memory, offset=OFFSET, horizon=50, retrieved_start=True, spread=0.01)) < 1


def test_a_share_of_the_memory_is_its_first_episodes(memory):
    assert np.array_equal(Index(memory, 0.15).states, memory.states[: 2 * 61])


def test_still_stays_and_random_moves(memory):
    assert np.ptp(drive("still", memory), axis=0).max() == 0
    assert np.ptp(drive("random", memory), axis=0).min() > 1


@pytest.mark.parametrize("name", PUBLISHED + BLIND)
def test_same_seed_same_path_even_past_the_longest_episode(memory, name):
    assert np.array_equal(drive(name, memory, offset=500), drive(name, memory, offset=500))


def test_a_memory_too_short_to_retrieve_from_is_named(memory):
    with pytest.raises(InputError, match="episodes of 100 steps"):
        drive("ap_rank", memory, target_offset=100)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(-3, 3), st.floats(-3, 3))
def test_cem_finds_the_best_action_within_the_limits(x, y):
    def cost(actions):
        return np.square(actions - [x, y]).sum((1, 2))

    best = cem(cost, np.zeros((1, 2)), np.ones(2), LIMITS, CemSettings(), np.random.default_rng(0))
    assert best[0] == pytest.approx(np.clip([x, y], -1, 1), abs=0.02)


@pytest.mark.parametrize(("episodes", "agreement"), [(30, 1), (800, 0.9)])
def test_retrieval_agrees_with_scoring_every_row(episodes, agreement):
    rng, span = np.random.default_rng(0), 10
    walks = rng.normal(0, 1, (episodes + 40, 1, 4)) + rng.normal(0, 0.1, (episodes + 40, 61, 4)).cumsum(1)
    memory = Memory.of([Track("dot", walk, np.zeros((60, 2))) for walk in walks[:episodes]])
    rows = np.flatnonzero(memory.steps_left >= span)
    starts, ends = memory.states[rows], memory.states[rows + span]
    keys, index = np.hstack([starts, ends, ends - starts]), Index(memory)
    agreed = [
        rows[np.square((keys - np.r_[state, goal, goal - state]) / keys.std(0)).sum(1).argmin()]
        == index.nearest(state, goal, span, 5, 8, whiten=True)[0]
        for state, goal in walks[episodes:, [0, span]]
    ]
    assert np.mean(agreed) >= agreement

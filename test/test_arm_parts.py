"""Properties of the sequencer, the hand, the camera and the edges, on seeded random cases."""

from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest

from configwm_core.goals.terms import At, Goal
from configwm_core.model.arm_fit import read_fit
from configwm_core.model.manifest import locate, read_manifest
from configwm_core.perception.edges import edge_harmonics
from configwm_core.perception.pinhole import Pinhole
from configwm_core.planning.sequencer import Impasse, Sequencer
from configwm_core.robot.hand import Hand, wrap
from configwm_core.scene import Entity, Scene

SIDE = 0.03
SPOTS = 0.06 * np.array(list(np.ndindex(5, 5)), float)
FIT = read_fit(locate("so101"))
CAMERA = Pinhole(FIT.cameras["front"])


def towers(rng, names):
    """Each cube on one of four spots, on top of those that came before."""
    heights, places = np.zeros(4), {}
    for name in rng.permutation(names):
        spot = rng.integers(4)
        places[name] = np.array([*SPOTS[spot], heights[spot] + SIDE / 2])
        heights[spot] += SIDE
    return places


def problem(start, goal):
    objects = {name: Entity(name, place, width=SIDE, height=SIDE) for name, place in start.items()}
    return objects, Goal(tuple(At(name, place, 100) for name, place in goal.items()))


@pytest.mark.parametrize("seed", range(40))
def test_any_towers_become_any_others_in_two_moves_a_cube_at_most(seed):
    rng, names = np.random.default_rng(seed), list("abcde")
    objects, goal = problem(towers(rng, names), towers(rng, names))
    sequencer, moved = Sequencer(goal, 0.0, SPOTS), []
    while move := sequencer.next_move(Scene(objects), np.zeros(3)):
        moved.append(move.name)
        objects[move.name] = replace(objects[move.name], pose=move.destination)
        poses = [entity.pose for entity in objects.values()]
        assert moved.count(move.name) <= 2
        assert all(np.linalg.norm(one - other) > 0.99 * SIDE for one, other in combinations(poses, 2))
        assert all(pose[2] < SIDE or any(np.allclose(pose - it, [0, 0, SIDE]) for it in poses) for pose in poses)
    assert goal.error(Scene(objects)) < 1


@pytest.mark.parametrize(
    ("other", "goal", "reason"),
    [
        ((0, 0, 0.045), (0.2, 0, 0.015), "the b lies on the a"),
        ((0.2, 0, 0.015), (0.2, 0, 0.015), "the b is in the a's place"),
        ((0.1, 0, 0.015), (0.2, 0, 0.045), "nothing for the a to stand on"),
    ],
)
def test_an_object_outside_the_task_is_never_moved(other, goal, reason):
    objects, goal = problem({"a": np.array([0, 0, 0.015]), "b": np.array(other)}, {"a": np.array(goal)})
    with pytest.raises(Impasse, match=reason):
        Sequencer(goal, 0.0, SPOTS).next_move(Scene(objects), np.zeros(3))


def test_a_base_is_laid_more_exactly_than_a_cube_that_bears_nothing():
    start = {"a": np.array([0.008, 0, 0.015]), "b": np.array([0.2, 0, 0.015])}
    for top, first in (((0, 0, 0.045), "a"), ((0.1, 0, 0.015), "b")):
        objects, goal = problem(start, {"a": np.array([0, 0, 0.015]), "b": np.array(top)})
        assert Sequencer(goal, 0.0, SPOTS).next_move(Scene(objects), np.zeros(3)).name == first


def test_an_action_moves_the_hand_by_the_step_that_was_asked():
    rng, hand = np.random.default_rng(0), Hand(read_manifest("so101").robot, FIT.hand)
    joints = np.array([0, 0, 0.3, 1.27, -1.3, 0.5])
    for _ in range(50):
        step = rng.uniform(-1, 1, 4) * [0.005, 0.005, 0.005, 0.05]
        action = hand.action(step, 0.2, joints, joints, None)
        np.testing.assert_allclose(hand.commanded(joints, action, 0.1) / [1, 1, 1, 10], step / [1, 1, 1, 10], atol=1e-3)
        assert action[5] == pytest.approx(0.2)


def test_a_pixel_and_a_height_give_the_point_back():
    points = np.random.default_rng(0).uniform([0.1, -0.2, 0], [0.4, 0.2, 0.1], (100, 3))
    np.testing.assert_allclose(CAMERA.at_height(CAMERA.project(points), points[:, 2]), points, atol=1e-9)
    assert CAMERA.sight_gaps(points, (points + CAMERA.centre) / 2).diagonal().max() < 1e-6


@pytest.mark.parametrize("yaw", np.linspace(-0.7, 0.7, 6))
def test_edges_give_the_turn_of_a_square(yaw):
    entity = Entity("", np.array([0.25, 0.05, 0.02]), width=0.032, height=0.025)
    corners = 0.0177 * np.exp(1j * (yaw + np.pi / 4 + np.arange(4) * np.pi / 2))
    top = np.c_[corners.real + 0.25, corners.imag + 0.05, np.full(4, entity.top)]
    pixels = np.round(16 * ((CAMERA.project(top) + 1) * [320, 240] - 0.5)).astype(int)
    image = cv2.fillConvexPoly(np.full((480, 640, 3), 150, np.uint8), pixels, (200, 20, 20), cv2.LINE_AA, 4)
    assert abs(wrap(np.angle(edge_harmonics(image, CAMERA, entity)[1]) / 4 - yaw, np.pi / 2)) < np.radians(5)

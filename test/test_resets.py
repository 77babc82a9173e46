"""Objects that somebody else moves are left out of what the dynamics and an arm's calibration learn from."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from configwm_core.actions import ActionSpec, Channel
from configwm_core.data.dataset import Dataset, Episode, Header, Labels
from configwm_core.learn.arm.moves import find_moves
from configwm_core.learn.arm.play import Outlines, Play
from configwm_core.learn.arm.resets import find_robot_moves
from configwm_core.learn.compact.examples import read
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.paper.footage import Footage
from configwm_core.learn.paper.settings import PaperSettings
from configwm_core.learn.resets import find_resets, undisturbed
from configwm_core.robot.description import Robot
from configwm_core.robot.hand import Tool

FRAMES = 100
TWIST = [{"name": f"v{axis}", "field": f"linear.{axis}", "unit": "m/s"} for axis in "xyz"]
TWIST += [{"name": "turn", "field": "angular.z", "unit": "rad/s"}]
GRIP = [{"name": "grip", "joint": "grip", "kind": "grip", "unit": "rad", "low": 0, "high": 1}]


def path(*points):
    """(FRAMES,) complex pixels, straight between each (frame, place)."""
    frames, places = zip(*points, strict=True)
    return np.interp(np.arange(FRAMES), frames, np.array(places, complex))


def discs(*paths):
    """The robot's masks and then the objects', 96 pixels wide and 64 high."""
    masks = np.zeros((FRAMES, len(paths), 64, 96), np.uint8)
    for part, places in enumerate(paths):
        for frame, place in enumerate(16 * places):
            cv2.circle(masks[frame, part], (round(place.real), round(place.imag)), 64, (255,), -1, cv2.LINE_AA, 4)
    return masks


def labelled(masks):
    return Labels(masks, ("red disc", "blue disc")[: masks.shape[1] - 1])


def cut(masks):
    return np.flatnonzero(find_resets(labelled(masks), 0.1))


PARKED = path((0, 8 + 8j))
PUSHING = path((10, 10 + 30j), (30, 40 + 30j))
PUSHED = np.maximum(PUSHING.real + 9, 30) + 30j
MOVED = path((50, 30 + 30j), (60, 70 + 40j))


@pytest.mark.parametrize("is_hidden", [False, True])
def test_an_object_that_moves_by_itself_is_cut_out_with_a_margin(is_hidden):
    masks = discs(PARKED, MOVED)
    masks[51:60, 1] *= not is_hidden
    assert cut(masks).tolist() == list(range(40, 71))


def test_a_robot_that_stands_beside_an_object_does_not_explain_its_move():
    assert set(cut(discs(path((0, 21 + 30j)), MOVED))) > set(range(50, 61))


def test_pushes_are_no_resets():
    rolls_on = PUSHED + 30 * (1 - 0.95 ** np.maximum(np.arange(FRAMES) - 30, 0))
    second = np.maximum(PUSHED.real + 9, 44) + 30j
    for objects in ([PUSHED], [rolls_on], [PUSHED, second]):
        assert not len(cut(discs(PUSHING, *objects)))


def test_a_ball_that_starts_again_by_itself_is_a_reset():
    ball = PUSHED + 20 * (1 - 0.92 ** np.maximum(np.arange(FRAMES) - 30, 0)) + path((80, 0), (86, 20j))
    assert cut(discs(PUSHING, ball))[0] == 70


def test_hiding_an_object_is_no_reset():
    masks = discs(PARKED, path((0, 50 + 30j)))
    for frame in range(FRAMES):
        masks[frame, 1, :, max(0, frame - 15) : frame] = 0
    assert not len(cut(masks))


def test_without_a_robots_mask_nothing_is_cut():
    assert not find_resets(Labels(discs(MOVED), ("agent",)), 0.1).any()


def test_short_stretches_are_dropped():
    assert undisturbed(np.array([0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0], bool), 2) == [range(3, 6), range(8, 12)]


@pytest.fixture
def dataset(tmp_path):
    dataset = Dataset.create(tmp_path, Header(action=ActionSpec(channels=(Channel(name="x"),), step_s=0.1)))
    for number in range(2):
        actions = np.arange(FRAMES - 1)[:, None]
        dataset.write_episode(number, Episode(np.zeros((FRAMES, 8, 8, 3), np.uint8), actions))
        dataset.write_labels(number, labelled(discs(PARKED, MOVED)))
    return dataset


def test_the_paper_models_clips_lose_the_reset(dataset):
    footage = Footage([dataset], PaperSettings(image_size=56))
    assert [clip.actions[[0, -1], 0].tolist() for clip in footage.training] == [[0, 38], [71, 98]]
    assert len(footage.scenes) == 2 * 69 and footage.left_out_s == pytest.approx(6.4)


def test_tracks_lose_the_reset_and_the_encoder_keeps_its_frames(dataset):
    material = read([dataset], CompactSettings())
    before, after = material.training.tracks
    assert (before.actions[-1], after.actions[0], len(after.states)) == (38, 71, 29)
    assert np.ptp(before.states, axis=0).max() == np.ptp(after.states, axis=0).max() == 0
    assert len(material.training.scenes) == FRAMES and material.left_out_s == 6.4


def arm_play(person):
    """Twenty moves of the first of two cubes, under a camera half a metre up.

    `person` maps a move to the cube that somebody shifts, and when: "before" its grasp and unseen, or "during" it.
    """
    commands = [{"topic": "/servo", "type": "Twist", "channels": TWIST}]
    commands += [{"topic": "/grip", "type": "Float64MultiArray", "channels": GRIP}]
    robot = Robot(arm={"pose_topic": "/pose"}, commands=commands)
    spots = 0.12 * np.exp(2.4j * np.arange(21)) * np.linspace(0.5, 1, 21)
    hands, cubes, other = [], [], 0.15 + 0.15j
    for move in range(20):
        start, end = spots[move : move + 2]
        taken = start + 0.07j * (person.get(move) == "before")
        hands += [taken] * 10 + list(np.linspace(taken, end, 10)) + [end] * 10
        left = other - 0.1 * (person.get(move) == "during")
        cubes += [(start, other)] * 10 + [(at, left) for at in hands[-20:]]
        other = left
    grips = np.tile(np.repeat([0.0, 1, 0], 10), 20)[:, None]
    poses = np.c_[np.real(hands), np.imag(hands), np.zeros((600, 4)), np.ones(600)]
    centres, areas = 4 * np.stack([np.real(cubes), -np.imag(cubes)], 2), np.full((600, 2), 0.01)
    outlines = {"camera": Outlines(centres, np.full((600, 2, 2), 0.1), areas, areas / areas, areas > 0)}
    episodes = [(None, 0, range(600))]
    return Play(robot, {"camera": (64, 64)}, ("red", "blue"), episodes, grips, grips, poses, outlines), Tool(robot)


def test_an_arms_move_needs_its_hand_at_the_object():
    play, tool = arm_play({4: "before", 9: "during"})
    unchecked, found = find_moves(play, tool), find_robot_moves(play, tool)
    assert {move.grasp // 30 for move in unchecked.moves} == set(range(20)) - {9}
    assert [move.grasp // 30 for move in found.moves] == [move for move in range(20) if move != 4]
    assert found.left_out == 1 and {move.object for move in found.moves} == {0}


def test_a_camera_that_moved_is_not_taken_for_resets():
    play, tool = arm_play({})
    outlines = play.outlines["camera"]
    shifted = replace(outlines, centres=outlines.centres + 0.2 * (np.arange(600) >= 480)[:, None, None])
    found = find_robot_moves(replace(play, outlines={"camera": shifted}), tool)
    assert found.left_out == 0 and len(found.moves) == 20

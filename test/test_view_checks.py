"""The checks of the picture on drawn scenes: shading, twins, far shifts, bare backgrounds and what they cost."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from configwm_core.learn.view import Sample, fit_view, view_advice
from configwm_core.model.manifest import Part, locate, read_manifest
from configwm_core.model.memory import Memory
from configwm_core.model.view import read_views, write_views
from configwm_core.model.world_model import Sight
from configwm_core.perception.landmarks import Landmarks
from configwm_core.perception.lookalikes import Lookalikes, Palette
from configwm_core.perception.posture import Postures
from configwm_core.perception.registration import Registration
from configwm_core.scene import Frame

RED, BLUE = np.array([200, 30, 30]), np.array([30, 30, 200])


def table(*things, noise=2.0, seed=0):
    """Each thing is the row and column of a 12-pixel square, its colour, and how bright its lower half is."""
    image = np.full((96, 96, 3), 150.0)
    for row, column, colour, shade in things:
        image[row : row + 12, column : column + 12] = colour
        image[row + 6 : row + 12, column : column + 12] *= shade
    return np.random.default_rng(seed).normal(image, noise).clip(0, 255).round().astype(np.uint8)


@cache
def recorded(shade, noise=2.0):
    rng, samples = np.random.default_rng(0), []
    for seed, (row, column) in enumerate(rng.integers(6, 78, (60, 2))):
        mask = np.zeros((96, 96), bool)
        mask[row : row + 12, column : column + 12] = True
        samples.append(Sample(table((row, column, RED, shade), noise=noise, seed=seed), {0: mask}))
    return fit_view(samples, read_manifest("cube"), aspect=1)


def watcher(view, is_goal=False):
    lookalikes = Lookalikes(view, Palette(view.colours, view.owners), is_goal)

    def look(image, place=None, gain=None):
        is_painted = (lookalikes.remove(image, {0: place}, Frame(image, image, gain=gain)) != image).any()
        return "two" if lookalikes.ambiguous else "absent" if 0 in lookalikes.absent else "one" + "+" * bool(is_painted)

    return look


def shipped(name):
    return read_views(locate(name), read_manifest(name))[0]


def test_a_flat_patch_of_a_shaded_objects_colour_and_outline_is_not_the_object():
    view, cube, flat = recorded(0.7), (20, 20, RED, 0.7), (60, 60, 0.85 * RED, 1)
    assert [watcher(view)(table(*things)) for things in ([cube], [flat], [cube, flat])] == ["one", "absent", "one+"]


def test_a_flat_patch_stays_ruled_out_while_it_is_half_covered():
    look, flat = watcher(recorded(0.7)), (60, 60, 0.85 * RED, 1)
    assert look(table(flat)) == look(table(flat, (60, 65, BLUE, 1))) == "absent"


def test_in_a_goal_image_only_a_flat_patch_in_the_open_is_ruled_out():
    flat, finger = (60, 60, 0.85 * RED, 1), (60, 72, BLUE, 1)
    assert watcher(recorded(0.7), is_goal=True)(table(flat, noise=0)) == "absent"
    assert watcher(recorded(0.7), is_goal=True)(table(flat, finger, noise=0)) == "one"


def test_shading_that_was_clipped_away_is_not_asked_for():
    assert watcher(recorded(0.7))(table((20, 20, RED, 1)), gain=np.full(3, 1.6)) == "one"


def test_a_cameras_noise_is_not_taken_for_shading():
    view = recorded(1, noise=5)
    assert not view.relief.any() and watcher(view)(table((20, 20, RED, 1), noise=0)) == "one"


def test_a_view_without_relief_loads_and_does_not_judge_shading(tmp_path):
    write_views(tmp_path, [replace(recorded(0.7), relief=None)] * 2)
    first, _ = read_views(tmp_path, read_manifest("cube"))
    assert first.relief is None and watcher(first)(table((20, 20, RED, 1))) == "one"


def test_pieces_too_far_apart_for_one_object_are_two():
    halves = (20, 20, RED, 0.7), (20, 25, BLUE, 1), (60, 60, RED, 0.7), (60, 65, BLUE, 1)
    assert watcher(recorded(0.7))(table(*halves)) == "two"
    split = table((20, 20, RED, 0.7))
    split[:, 24:28] = BLUE
    assert watcher(recorded(0.7))(split) == "one"


def test_a_twin_that_is_covered_has_not_gone():
    look, one, other = watcher(recorded(0.7)), (20, 20, RED, 0.7), (60, 60, RED, 0.7)
    assert [look(table(one, *rest)) for rest in ([other], [(60, 60, BLUE, 1)], [])] == ["two", "two", "one"]


def test_a_twin_beside_a_followed_object_is_painted_over_in_its_first_frame():
    look, one, place = watcher(recorded(0.7)), (20, 20, RED, 0.7), np.full(2, 26 / 48 - 1)
    assert [look(table(one, *rest), place) for rest in ([], [], [(60, 60, RED, 0.7)])] == ["one", "one", "one+"]


def shifted(view, right, down):
    matrix = np.array([[1, 0, 192 * right], [0, 1, 192 * down]])
    return cv2.warpAffine(view.background, matrix, (192, 192), borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize("name", ["push_t", "two_room", "reacher"])
@pytest.mark.parametrize("shift", [(0.17, -0.18), (0.02, -0.25)])
def test_a_large_shift_does_not_pass_for_a_small_one(name, shift):
    registration = Registration(view := shipped(name), 96)
    registration.correct(shifted(view, *shift))
    assert registration.unknown_s
    registration.correct(view.background)
    assert not registration.unknown_s and not registration.motion.any()


@pytest.mark.parametrize("name", ["push_t", "two_room", "reacher"])
def test_still_landmarks_are_seldom_matched_and_a_bump_is_found_at_once(name, monkeypatch):
    registration, prepare, calls = Registration(view := shipped(name), 96), Landmarks.prepare, []
    monkeypatch.setattr(Landmarks, "prepare", lambda *inputs: calls.append(1) or prepare(*inputs))
    for _ in range(18):
        registration.correct(view.background, 0.05, careful=False)
    assert len(calls) == 2
    registration.correct(shifted(view, 0.04, 0), 0.05, careful=False)
    np.testing.assert_allclose(registration.motion, [0.08, 0, 0, 0], atol=0.012)


def test_landmarks_that_are_half_hidden_start_no_search(monkeypatch):
    monkeypatch.setattr(Landmarks, "search", lambda *_: pytest.fail("searched"))
    view = shipped("reacher")
    image = cv2.rectangle(view.background.copy(), (99, 60), (130, 130), (255, 220, 35), -1)
    landmarks = Landmarks(view)
    assert landmarks.match(landmarks.prepare(image), np.zeros((1, 4)))[0] < view.good_match
    Registration(view, 96).correct(image)


def test_an_arm_that_hides_its_base_and_resembles_it_is_no_moved_camera():
    def scene(left, base):
        image = np.full((192, 192, 3), 150, np.uint8)
        image[20:44, left : left + 24] = base
        return image

    base = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8), (24, 24))
    arm = scene(100, base)
    arm[38:44] = 150
    view = fit_view([Sample(scene(84, base), {})] * 9 + [Sample(arm, {})], read_manifest("cube"), aspect=1)
    for it, image, is_moved in (
        (replace(view, false_match=None), arm, True),
        (view, arm, False),
        (view, scene(100, base), True),
    ):
        (registration := Registration(it, 96)).correct(image)
        assert registration.motion.any() == is_moved


@pytest.mark.parametrize("degrees", [0, 3, -12])
def test_without_landmarks_a_moving_rail_shows_the_cameras_turn(degrees):
    def scene(row, degrees=0):
        image = cv2.line(np.full((192, 192, 3), 190, np.uint8), (0, row), (191, row), (90, 90, 90), 4)
        turn = cv2.getRotationMatrix2D((96, 96), -degrees, 1)
        return cv2.warpAffine(image, turn, (192, 192), borderMode=cv2.BORDER_REPLICATE)

    view = fit_view([Sample(scene(row), {}) for row in range(20, 120, 5)], read_manifest("cube"), aspect=1)
    (registration := Registration(view, 96)).correct(scene(60, degrees))
    np.testing.assert_allclose(np.degrees(registration.motion), [0, 0, degrees, 0], atol=0.8)


def test_training_advises_markers_for_a_bare_background():
    assert "markers" in view_advice([shipped("two_room"), shipped("reacher")])[0]
    assert view_advice([shipped("cube")]) and not view_advice([shipped("two_room")])


@pytest.mark.parametrize(("goal_zoom", "zoom", "is_strange"), [(1, 1, False), (1, 1.07, True), (1.07, 1.07, False)])
def test_an_arm_of_another_length_than_in_the_recording_and_the_goal_is_strange(goal_zoom, zoom, is_strange):
    rng = np.random.default_rng(0)

    def tips(count):
        angles = rng.uniform(0, 2 * np.pi, count)
        return 0.5 * np.stack([np.cos(angles), np.sin(angles)], 1)

    def sight(state):
        return Sight(state + rng.normal(0, 0.003, 2), np.full(2, 0.003), 1.0, np.zeros(0), np.zeros(0))

    memory = Memory(tips(3000), np.zeros((3000, 1)), np.array([3000]))
    postures = Postures(memory, (Part(role="object", size=2, located=True),), sight(goal_zoom * tips(1)[0]))
    for tip in tips(20):
        postures.add(sight(zoom * tip))
    assert postures.are_strange() == is_strange

"""What training reads from a pusher's recording: the table's plane, outlines, yaws and the contact."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from configwm_core.actions import ActionSpec, Channel
from configwm_core.data.compositor import Scene
from configwm_core.learn.push.fitting import Play, fit_pusher
from configwm_core.learn.push.going_on import aligned, has_same_states, push_errors
from configwm_core.learn.push.outline import Outline
from configwm_core.learn.push.plane import fit_plane, is_planar
from configwm_core.learn.push.turning import turned
from configwm_core.model.memory import Track
from configwm_core.model.push_fit import Servo, to_pairs, to_plane
from configwm_sim.collect import collect

CAMERA = np.array([[1, 0.2, 0], [0.1, -0.7, 0], [0, 0.3, 1]])  # slanted, from the table to the picture
CORNERS = {
    "ell": np.array([0, 3, 3 + 1j, 1 + 1j, 1 + 2j, 2j]) * 0.12 - (0.15 + 0.09j),
    "bar": np.array([-2 - 0.6j, 2 - 0.6j, 2 + 0.6j, -2 + 0.6j]) * 0.1,
    "square": 0.2 * 1j ** np.arange(4),
    "disc": 0.16 * np.exp(2j * np.pi * np.arange(40) / 40),
}


def pictured(places):
    return to_plane(CAMERA, to_pairs(places))


def mask_of(corners):
    mask = np.zeros((384, 384), np.uint8)
    cv2.fillPoly(mask, [((to_pairs(pictured(corners)) + 1) * 192).astype(np.int32)], 255)
    return cv2.resize(mask, (96, 96), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    dataset = collect("push_t", 8, tmp_path_factory.mktemp("pushes") / "data", jobs=1)
    masks = [dataset.labels(number).masks for number in dataset.numbers()]
    plays = [Play(dataset.actions(number), it[:, 0], {"block": it[:, 1]}) for number, it in enumerate(masks)]
    return plays, dataset.header.action


@pytest.mark.parametrize("takes_positions", [False, True])
def test_the_plane_and_the_lag_are_found_under_a_slanted_camera(takes_positions):
    servo, lead, places = Servo(takes_positions=takes_positions, lag=1.5), 0j, [0j]
    aims = 0.5 * (np.sin(np.arange(301) / 5) + 1j * np.sin(np.arange(301) / 7))
    for driven in np.diff(aims):
        before, lead = lead, servo.lead(lead, driven, 1)
        places.append(places[-1] + driven + before - lead)
    points, actions = to_pairs(pictured(np.array(places))), aims[1:] if takes_positions else np.diff(aims)
    plane, found, miss = fit_plane([points], [to_pairs(actions)], [np.ones(301, bool)], takes_positions)
    assert found.lag == pytest.approx(1.5, rel=0.05) and miss < 0.01
    assert np.ptp(np.abs(to_plane(plane, points) - places)) < 0.01


@pytest.mark.parametrize(("name", "symmetry"), [("ell", 1), ("bar", 2), ("square", 4), ("disc", 0)])
def test_an_outline_gives_its_symmetry_and_each_masks_yaw(name, symmetry):
    rng = np.random.default_rng(0)
    places, yaws = rng.uniform(-0.4, 0.4, (60, 2)) @ [1, 1j], rng.uniform(-np.pi, np.pi, 60)
    masks = np.array(
        [mask_of(place + CORNERS[name] * np.exp(1j * yaw)) for place, yaw in zip(places, yaws, strict=True)]
    )
    outline = Outline.fit(masks, np.linalg.inv(CAMERA))
    offsets = outline(masks)[:, 2:] @ [1, 1j] * np.exp(-1j * symmetry * yaws)
    assert outline.symmetry == symmetry
    assert np.abs(np.angle(offsets / offsets.mean())).max() < 0.08 * max(symmetry, 1)


def test_two_minutes_of_play_give_the_worlds_own_constants(recording):
    fit = fit_pusher(*recording, unit_m=0.4).fit
    contact = fit.shapes[0].contact
    assert fit.servo.lag == pytest.approx(0.5, abs=0.1)
    assert contact.friction == pytest.approx(0.5, abs=0.2)
    assert contact.standoff * fit.metres == pytest.approx(0.015, abs=0.003)
    assert contact.inertia * fit.metres == pytest.approx(0.045, abs=0.008)
    assert fit_pusher(*recording, unit_m=None).fit.metres is None


def test_a_recording_that_pushing_does_not_explain_gets_no_fit(recording):
    plays, spec = recording
    steered = [replace(play, actions=play.actions[::-1]) for play in plays]
    rolling = [replace(play, objects={"block": np.roll(play.objects["block"], 4, 0)}) for play in plays]
    brief = [Play(it.actions[:10], it.robot[:11], {"block": it.objects["block"][:11]}) for it in plays]
    one_axis = [replace(play, actions=play.actions * [1, 0]) for play in plays]
    for other in (steered, rolling, brief, one_axis):
        pusher = fit_pusher(other, spec, None)
        assert pusher.fit is None and pusher.figures["pushes"] is False


def test_an_object_that_was_never_pushed_keeps_a_guessed_contact(recording):
    plays, spec = recording
    bowl = np.tile(mask_of(0.6 * CORNERS["disc"] + 0.5 + 0.9j), (151, 1, 1))
    fit = fit_pusher([replace(play, objects=play.objects | {"bowl": bowl}) for play in plays], spec, None).fit
    assert fit.objects["bowl"] != fit.objects["block"]


def test_a_turned_frame_shows_the_object_where_its_state_says(recording):
    pusher, play, rng = fit_pusher(*recording, None), recording[0][0], np.random.default_rng(0)
    describe, masks = pusher.describers[0], np.stack([play.robot, play.objects["block"]], 1)
    for mask, state in zip(masks[::30], describe(masks)[::30], strict=True):
        scene, moved = turned(Scene(np.zeros((96, 96, 3), np.uint8), *mask, "block", ()), state, pusher.fit, rng)
        np.testing.assert_allclose(describe(np.array([[scene.robot, scene.target]]))[0], moved, atol=0.01)


def test_a_fit_to_other_episodes_is_turned_into_the_old_states(recording):
    plays, spec = recording
    old, new = fit_pusher(plays[:4], spec, None), fit_pusher(plays[4:], spec, None)
    assert has_same_states(new.fit, old.fit)
    masks, turned_new = np.stack([plays[0].robot, plays[0].objects["block"]], 1), aligned(new, old.fit)
    before, unturned, after = (it.describers[0](masks) for it in (old, new, turned_new))
    assert np.median(np.abs(after - before)[:, 4:]) < 0.004 < np.median(np.abs(unturned - before)[:, 4:])
    errors = [
        push_errors(it.fit, [Track("block", states, plays[0].actions)], judge.fit).mean()
        for it, judge, states in ((new, new, unturned), (turned_new, old, after))
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.2)


def test_a_base_that_steers_is_no_pusher():
    channels = Channel(name="forward", unit="m/s"), Channel(name="turn", unit="rad/s")
    assert not is_planar(ActionSpec(channels=channels, step_s=0.1))


def test_a_long_struggle_with_a_jammed_object_does_not_spoil_the_fit(recording):
    plays, spec = recording
    block, robot, rng = plays[0].objects["block"], plays[0].robot, np.random.default_rng(0)
    at = np.argmax(np.abs(np.diff(block.astype(int), axis=0)).sum((1, 2)))  # in the middle of a push
    rattling = np.array([np.roll(block[at], shift, (0, 1)) for shift in rng.integers(2, size=(601, 2))])
    jammed = Play(np.tile(plays[0].actions[at], (600, 1)), np.array([robot[at]] * 601), {"block": rattling})
    fit = fit_pusher([*plays, jammed, jammed], spec, unit_m=0.4).fit
    assert fit.shapes[0].contact.standoff * fit.metres == pytest.approx(0.015, abs=0.003)

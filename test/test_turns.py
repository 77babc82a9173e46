import cv2
import numpy as np
import pytest

from configwm_core.actions import ActionSpec, Channel
from configwm_core.errors import InputError
from configwm_core.learn.compact.targets import Describer, Descriptor
from configwm_core.learn.compact.turns import table_plane, turned
from configwm_core.model.memory import Track

SPEC = ActionSpec(channels=(Channel(name="x"), Channel(name="y")), step_s=0.1)
CAMERA = np.array([[1, 0.2, 0], [0.1, -0.7, 0], [0, 0.3, 1]])  # slanted, from the table to the image


def seen(places):
    return cv2.perspectiveTransform(places[None], CAMERA)[0]


def test_a_turned_track_is_what_the_turned_actions_would_have_shown():
    places = 0.5 * np.sin(np.linspace(0, 2 * np.pi, 120)[:, None] * [2, 3])
    actions, masks = np.diff(places, axis=0), np.zeros((120, 1, 96, 96), np.uint8)
    for mask, centre in zip(masks, 48 * seen(places) + 47.5, strict=True):
        cv2.circle(mask[0], (16 * centre).round().astype(int), 48, 255, -1, cv2.LINE_AA, 4)
    plane = table_plane([Track("puck", seen(places), actions)], SPEC, 1)
    centroid = Descriptor(3, np.zeros(400), np.zeros((400, 0)))
    (track,) = turned("puck", masks, actions, Describer([centroid]), plane, np.array([2.0]))
    start = cv2.perspectiveTransform(track.states[None, :1].astype(float), np.linalg.inv(CAMERA))[0]
    assert np.abs(track.actions - actions).max() > 0.05
    np.testing.assert_allclose(track.states[1:], seen(start + track.actions.cumsum(0)), atol=0.01)


def test_a_base_that_steers_is_refused():
    spec = ActionSpec(channels=(Channel(name="forward", unit="m/s"), Channel(name="turn", unit="rad/s")), step_s=0.1)
    with pytest.raises(InputError, match="set it to 0"):
        table_plane([], spec, 1)

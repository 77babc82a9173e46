"""Objects of several sizes and shapes in one compact model."""

import cv2
import numpy as np
import pytest

from configwm_core.actions import ActionSpec, Channel
from configwm_core.data.dataset import Dataset, Episode, Header, Labels
from configwm_core.learn.compact.examples import read
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.compact.targets import group_by_shape, measure
from configwm_core.learn.compact.train import write_tracks
from configwm_core.model.memory import read_memories
from configwm_core.planning.metric import Metric

SPEC = ActionSpec(channels=(Channel(name="x"), Channel(name="y")), step_s=0.1)
STEPS, QUARTER = 18, 9  # an object turns by 10 degrees a step


def box(length, width):
    return (length * np.array([1, -1, -1, 1]) + 1j * width * np.array([1, 1, -1, -1])) / 2


def polygon(corners, radius):
    return radius * np.exp(2j * np.pi * np.arange(corners) / corners)


OBJECTS = {"large box": box(34, 18), "red box": box(7, 4), "blue box": box(7, 4)}


def draw(outline, degrees, centre=48 + 48j):
    corners, mask = 4 * (outline * np.exp(1j * np.radians(degrees)) + centre), np.zeros((384, 384), np.uint8)
    cv2.fillPoly(mask, [np.c_[corners.real, corners.imag].round().astype(np.int32)], 255)
    return cv2.resize(mask, (96, 96), interpolation=cv2.INTER_AREA)


def material(folder, *casts):
    """One episode for each cast, whose objects turn on the spot."""
    dataset = Dataset.create(folder, Header(action=SPEC))
    for number, cast in enumerate(casts):
        outlines = [polygon(30, 3), *cast.values()]
        masks = np.array([[draw(it, 37 * number + 10 * step) for it in outlines] for step in range(STEPS + 1)])
        dataset.write_labels(number, Labels(masks, tuple(cast)))
        dataset.write_episode(number, Episode(np.zeros((STEPS + 1, 96, 96, 3), np.uint8), np.zeros((STEPS, 2))))
    return read([dataset], CompactSettings())


def states(material, name):
    return next(track.states for track in material.training.tracks if track.name == name)


def quarter_turn(material, name):
    return Metric(material.parts, 0)(*states(material, name)[[0, QUARTER]])


@pytest.fixture(scope="module")
def together(tmp_path_factory):
    return material(tmp_path_factory.mktemp("together"), *[OBJECTS] * 6)


@pytest.mark.parametrize(("name", "least"), [("large box", 0.1), ("red box", 0.02)])
def test_a_turn_counts_as_much_among_other_shapes_as_alone(together, tmp_path, name, least):
    alone = material(tmp_path, *[{name: OBJECTS[name]}] * 6)
    assert quarter_turn(together, name) == pytest.approx(quarter_turn(alone, name), rel=0.02)
    assert quarter_turn(together, name) > least


def test_only_objects_of_one_shape_share_their_states_and_a_memory(together, tmp_path):
    np.testing.assert_array_equal(states(together, "red box"), states(together, "blue box"))
    write_tracks(tmp_path, together.training.tracks, together.objects, together.shapes, 10_000)
    blue, large, red = read_memories(tmp_path)
    assert blue is red and len(large.states) == len(red.states) / 2
    features = np.s_[:, together.parts[0].size + 2 :]
    assert not (large.states[features].any(0) & red.states[features].any(0)).any()


def test_round_objects_of_two_sizes_differ_in_their_states_even_if_one_is_rare(tmp_path):
    small, large = {"small disc": polygon(36, 4)}, {"large disc": polygon(36, 9)}
    found = material(tmp_path, *[small] * 3, large, *[small] * 57)
    assert Metric(found.parts, 0)(states(found, "small disc"), states(found, "large disc")).min() > 0.05


def test_shapes_are_told_apart_but_perspective_and_a_covered_part_make_no_new_one():
    rng = np.random.default_rng(0)
    outlines = {"disc": polygon(30, 6.8), "square": box(12, 12), "triangle": polygon(3, 10.5), "bar": box(15, 10)}
    outlines |= {"larger square": box(16, 16), "covered square": box(12, 12)}
    measures = {name: [] for name in outlines}
    for name, outline in outlines.items():
        for _ in range(40):
            mask = draw(rng.uniform(0.9, 1.1) * outline, rng.uniform(0, 360))
            if name == "covered square" and rng.random() < 0.5:
                mask[48:] = 0
            measures[name].append(measure(mask))
    shapes = group_by_shape(measures)
    assert shapes["covered square"] == shapes["square"] and set(shapes.values()) == set(range(5))

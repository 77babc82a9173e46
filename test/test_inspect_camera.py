"""`configwm inspect` on cameras that move, and on datasets that are odd or damaged."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from configwm_core.actions import ActionSpec, Channel
from configwm_core.data.dataset import Dataset, Episode, Header, Labels
from configwm_core.data.inspection import Survey
from configwm_core.data.jpegs import Jpegs, encode
from configwm_core.data.problems import problems
from configwm_core.errors import InputError
from configwm_ros.cli import inspect_command

VIDEO = ActionSpec(channels=(), step_s=1)
DRIVEN = ActionSpec(channels=(Channel(name="x"),), step_s=0.1)


def room():
    blotches = np.random.default_rng(0).integers(30, 200, (30, 40, 3), np.uint8)
    return cv2.resize(blotches, (320, 240), interpolation=cv2.INTER_CUBIC)


def film(corners, gains=None):
    """Through a window of the room, across which an arm a quarter as wide swings."""
    scene, frames = room(), []
    for at, (left, top) in enumerate(corners):
        frame = scene[top : top + 120, left : left + 160].copy()
        cv2.line(frame, (80, 0), (37 * at % 160, 100), (240, 240, 240), 40)
        frames.append(encode(cv2.convertScaleAbs(frame, alpha=gains[at] if gains else 1)))
    return Episode(Jpegs(frames), np.zeros((len(frames) - 1, 0)))


def drive(seed, late=0):
    """A dot that goes at the speed that it is told."""
    actions = np.random.default_rng(seed).uniform(-1, 1, (50, 1)).repeat(2, 0) ** 3
    angles = np.r_[0, np.roll(actions, late).cumsum()] / 4
    centres = np.round(16 * (24 + 16 * np.c_[np.cos(angles), np.sin(angles)])).astype(int).tolist()
    frames = [cv2.circle(np.zeros((48, 48, 3), np.uint8), at, 90, (255,) * 3, -1, cv2.LINE_AA, 4) for at in centres]
    return Episode(np.array(frames), actions)


def stored(folder, spec, *episodes):
    dataset = Dataset.create(folder, Header(action=spec))
    for number, episode in enumerate(episodes):
        dataset.write_episode(number, episode)
    return dataset


def warnings(dataset):
    """Without their remedies, and without the one that there is too little."""
    survey = Survey.of(dataset)
    return [it.split(": ")[0] for it in problems(survey.figures(), survey) if not it.startswith("only")]


HERE, THERE = [(80, 60)] * 10, [(88, 54)] * 10


def test_an_arm_and_changing_light_do_not_move_a_fixed_camera(tmp_path):
    dimmed = film(HERE, gains=[1, 1, 1, 0.5, 0.5, 0.6, 0.7, 1.2, 0.5, 0.5])
    assert not warnings(stored(tmp_path, VIDEO, film(HERE), dimmed))


def test_a_shift_is_given_with_its_moment_and_its_size(tmp_path):
    assert warnings(stored(tmp_path, VIDEO, film(HERE), film(THERE), film(THERE[:7] + HERE))) == [
        "the camera was shifted by 10 px before episode 1",
        "the camera was shifted by 10 px in episode 2, shortly before frame 7",
    ]


def test_another_view_is_found(tmp_path):
    upside_down = replace(film(HERE), frames=np.array(list(film(HERE).frames))[:, ::-1, ::-1])
    dataset = stored(tmp_path, VIDEO, film(HERE), upside_down, upside_down)
    assert warnings(dataset) == ["the camera got another view before episode 1"]


def test_a_wrist_camera_gets_one_warning(tmp_path):
    (warning,) = warnings(stored(tmp_path, VIDEO, film([(15 * at, 7 * at) for at in range(10)])))
    assert warning.startswith("the camera moves, as one on the wrist")


def test_the_episode_at_fault_is_named(tmp_path):
    frozen = replace(drive(1), frames=drive(1).frames[np.minimum(np.arange(101), 30)])
    unrelated, blank = replace(drive(2), frames=drive(3).frames), replace(drive(4), frames=0 * drive(4).frames)
    episodes = [drive(0), frozen, unrelated, drive(3, late=-9), blank, drive(5), drive(6)]
    assert warnings(stored(tmp_path, DRIVEN, *episodes)) == [
        "the picture is blank in episode 4",
        "the picture stays the same in many driven steps of episode 1",
        "motion does not follow the commands in episode 2, as it does in the others",
        "the pictures of episode 3 are 0.9 s earlier than the others'",
    ]


def test_joints_that_are_not_used_are_ignored(tmp_path):
    still, trembling = Channel(name="still", kind="position"), Channel(name="trembling", kind="position")
    episode, spec = drive(0), ActionSpec(channels=(*DRIVEN.channels, still, trembling), step_s=0.1)
    actions = np.c_[episode.actions, np.random.default_rng(0).normal(0.3, [0, 0.003], (100, 2))]
    dataset = stored(tmp_path, spec, replace(episode, actions=actions))
    assert Survey.of(dataset).figures()["unused"] == ["still", "trembling"] and not warnings(dataset)


def test_damaged_episodes_are_named_and_the_others_inspected(tmp_path):
    good = drive(0)
    unreadable = replace(good, frames=Jpegs([np.arange(9, dtype=np.uint8)] * 101))
    odd = [replace(good, actions=good.actions * np.nan), Episode(good.frames[:1], good.actions[:0]), unreadable]
    dataset = stored(tmp_path, DRIVEN, good, good, good, *odd)
    (tmp_path / "episodes" / "000001.npz").write_bytes(b"PK")
    dataset.write_labels(2, Labels(np.zeros((5, 2, 8, 8), np.uint8), ("dot",)))
    assert warnings(dataset) == [f"episode {number}" for number in range(1, 6)]


def test_a_dataset_with_nothing_to_read_is_refused(tmp_path):
    dataset = stored(tmp_path, DRIVEN, drive(0))
    (tmp_path / "episodes" / "000000.npz").write_bytes(b"")
    with pytest.raises(InputError, match=r"no episodes to use.*000000\.npz"):
        Survey.of(dataset)


@pytest.mark.parametrize("spec", [VIDEO, DRIVEN])
def test_one_constant_step_of_a_few_pixels_is_inspected(tmp_path, capsys, spec):
    frames = np.tile(np.uint8([[0], [255]]), (2, 1, 1, 3))
    stored(tmp_path, spec, Episode(frames, np.zeros((1, spec.size))))
    inspect_command.run(tmp_path, as_json=True)
    found = json.loads(capsys.readouterr().out)
    assert found["frames"] == 2 and bool(found["problems"]) == bool(spec.channels)
    assert (tmp_path / "inspect.png").is_file()

"""Plain videos, and the form in which frames are stored."""

import json
import shutil

import numpy as np
import pytest
from bags import clock_frames, episodes, grey, image, imported, levels, steady, stored, write_bag
from videos import counting, tag_as_portrait, write_video

from configwm_core.data import jpegs
from configwm_core.data.dataset import Dataset
from configwm_core.data.importing import import_data
from configwm_core.data.sources.take import ImportSettings
from configwm_core.errors import InputError
from configwm_ros.cli import import_command

HALVES = np.hstack([grey(0), grey(200)])  # 64x32


@pytest.mark.parametrize(("size", "shape"), [(32, (16, 32)), (640, (32, 64))])
def test_frames_keep_their_proportions_and_are_never_enlarged(tmp_path, size, shape):
    import_data([write_video(tmp_path / "a.mp4", [HALVES] * 12)], tmp_path / "data", ImportSettings(size=size))
    (episode,) = stored(tmp_path / "data")
    assert isinstance(episode.frames, jpegs.Jpegs) and episode.frames.shape == (12, *shape, 3)


@pytest.mark.parametrize("name", ["a.MP4", "a.mkv", "a.avi"])
def test_a_video_has_steps_but_no_actions(tmp_path, name):
    (episode,) = episodes(write_video(tmp_path / name, counting(45), fps=40))
    np.testing.assert_allclose(levels(episode), 3 * np.arange(0, 45, 4), atol=3)
    dataset = Dataset(tmp_path / "data")
    assert (dataset.actions(0).shape, dataset.header.action.step_s) == ((11, 0), 0.1)
    with pytest.raises(InputError, match="plain videos"):
        dataset.require_actions()


def test_a_folder_of_videos_gives_each_once_and_names_the_damaged(tmp_path):
    first = write_video(tmp_path / "videos/a.mp4", counting(12))
    shutil.copy(first, tmp_path / "videos/copy.mp4")
    write_video(tmp_path / "videos/b.mp4", counting(26), fps=25)
    (tmp_path / "videos/c.mp4").write_bytes(first.read_bytes()[:300])
    account = imported(tmp_path / "videos")
    assert [len(episode.actions) for episode in stored(tmp_path / "data")] == [11, 10]
    assert account.frames.left_out["the dataset has them already"] == 12
    assert account.skipped == {"the video is damaged, or is not a video": [str(tmp_path / "videos/c.mp4")]}


def test_a_video_that_was_cut_short_gives_what_it_has(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (30, 32, 32, 3), np.uint8)
    path = write_video(tmp_path / "a.mp4", noise, movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    account = imported(path)
    assert 14 < account.frames.kept < 22 and "cut short" in account.notes[0]


def test_a_phones_video_is_turned_upright_and_then_cropped(tmp_path, capsys):
    path = tag_as_portrait(write_video(tmp_path / "a.mov", [HALVES] * 12))  # its left is shown at the top
    import_command.run([path], tmp_path / "data", crop="0,0.5,1,1", as_json=True)
    assert json.loads(capsys.readouterr().out)["account"]["frames"] == {"read": 12, "kept": 12, "left_out": {}}
    frame = Dataset(tmp_path / "data").episode(0).frames[0]
    assert frame.shape == (32, 32, 3) and frame.min() > 190


def test_options_and_sources_that_do_not_go_together_are_refused(tmp_path):
    video = write_video(tmp_path / "a.mp4", counting(12))
    bag = write_bag(tmp_path / "bag", clock_frames(1) + steady(1))
    with pytest.raises(InputError, match="--crop is for plain videos"):
        imported(bag, crop=(0, 0, 0.5, 1))
    with pytest.raises(InputError, match="--camera is for"):
        imported(video, camera="top")
    imported(video)
    with pytest.raises(InputError, match="actions linear_x"):
        imported(bag)
    with pytest.raises(InputError, match="pictures of 64x32"):
        imported(write_video(tmp_path / "b.mp4", [HALVES] * 12))


def test_frames_of_another_shape_are_not_squeezed_in(tmp_path):
    wide = [(t, "/image", image(HALVES, t)) for t in np.arange(11, 21) / 10]
    account = imported(write_bag(tmp_path / "bag", clock_frames(1, hz=10) + wide + steady(2)))
    assert (account.frames.kept, account.frames.left_out) == (11, {"the picture cannot be used": 10})


def test_the_digest_does_not_depend_on_the_encoder(tmp_path, monkeypatch):
    imported(video := write_video(tmp_path / "a.mp4", counting(12)))
    shutil.rmtree(tmp_path / "data/timing")
    monkeypatch.setattr(jpegs, "QUALITY", (jpegs.QUALITY[0], 40))
    account = imported(video)
    assert (account.episodes, account.known) == (0, 1)

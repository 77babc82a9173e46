"""Tables of actions: LeRobot datasets as they are found, and the names, kinds and units of columns."""

import json
import shutil

import h5py
import numpy as np
import pyarrow
import pytest
from bags import channel, episodes, grey, imported, levels, stored
from pyarrow import parquet
from videos import TOP, counting, wander, write_v2, write_v3, write_video

from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.robot.description import Robot

NAMES = ["pan", "lift"]


def plays(count, rows=12):
    return [wander(rows, 2, seed) for seed in range(count)]


def robot(kind="position", unit="rad"):
    channels = [channel(name, kind) | {"unit": unit, "low": -1.5, "high": 1.5} for name in NAMES]
    return Robot(commands=[{"topic": "/arm", "type": "Float64MultiArray", "channels": channels}])


def kinds(tmp_path):
    return [each.kind for each in Dataset(tmp_path / "data").header.action.channels]


@pytest.mark.parametrize("version", ["v2.0", "v2.1"])
def test_version_2_is_read_from_a_folder_above_it(tmp_path, version):
    write_v2(tmp_path / "repo/set", plays(3), {"motors": NAMES}, version=version)
    last = episodes(tmp_path / "repo")[2]
    assert last.task == "task 2"
    np.testing.assert_allclose(last.actions, plays(3)[2][:-1], atol=1e-6)
    np.testing.assert_allclose(levels(last), 3 * np.arange(12), atol=2)


def test_a_camera_is_chosen_by_its_short_name(tmp_path):
    folder = write_v2(tmp_path / "set", plays(1), NAMES, cameras=(TOP, "observation.images.laptop"))
    assert any(TOP in note for note in imported(folder, camera="laptop").notes)
    assert levels(stored(tmp_path / "data")[0])[0] == pytest.approx(30, abs=2)


def test_missing_and_damaged_episodes_are_named_and_counted(tmp_path):
    folder = write_v2(tmp_path / "set", plays(7), NAMES)
    videos, tables = sorted(folder.rglob("*.mp4")), sorted(folder.rglob("*.parquet"))
    videos[1].unlink()
    videos[2].write_text("version https://git-lfs.github.com/spec/v1")
    write_video(videos[3], counting(8))
    tables[4].write_bytes(tables[4].read_bytes()[:-20])
    tables[5].unlink()
    shutil.copy(tables[0], tables[0].with_name("copy.parquet"))
    account = imported(folder)
    assert [episode.task for episode in stored(tmp_path / "data")] == ["task 0", "task 6"]
    assert (account.frames.read, account.frames.kept, account.commands.kept) == (8 * 12, 24, 22)
    assert all(str(path) in " ".join(account.notes) for path in [*videos[1:4], *tables[4:6], "copy.parquet"])


def test_damaged_metadata_is_named(tmp_path):
    folder = write_v2(tmp_path / "set", plays(2), NAMES)
    (lines := folder / "meta/episodes.jsonl").write_text(lines.read_text()[:-9])
    account = imported(folder)
    assert account.episodes == 2 and str(lines) in account.notes[0]
    info = json.loads((path := folder / "meta/info.json").read_text())
    for text in ("{", "[]", json.dumps(info | {"fps": 0}), json.dumps(info | {"features": 3})):
        path.write_text(text)
        with pytest.raises(InputError, match=str(path)):
            imported(folder)
    path.unlink()
    with pytest.raises(InputError, match=str(path)):
        imported(folder)


def test_a_dataset_without_its_metadata_does_not_pass_for_plain_videos(tmp_path):
    shutil.rmtree(write_v2(tmp_path / "repo/set", plays(1), NAMES) / "meta")
    with pytest.raises(InputError, match=r"set/meta/info\.json: left out: it is missing"):
        imported(tmp_path / "repo")


def test_a_sound_table_of_another_layout_is_counted_and_not_called_damaged(tmp_path):
    folder = write_v2(tmp_path / "set", plays(2), NAMES)
    parquet.write_table(pyarrow.table({"timestamp": range(5)}), other := max(folder.rglob("*.parquet")))
    account = imported(folder)
    assert account.skipped == {"the table has no column episode_index": [str(other)]} and account.commands.read == 17


def test_files_that_were_renumbered_keep_their_own_videos(tmp_path):
    folder = write_v2(tmp_path / "set", plays(2), NAMES)
    first, second = sorted(folder.rglob("*.parquet"))
    first.rename(spare := tmp_path / "spare")
    second.rename(first)
    spare.rename(second)
    assert "file's name" in imported(folder).notes[0]
    np.testing.assert_allclose(stored(tmp_path / "data")[0].actions, plays(2)[1][:-1], atol=1e-6)


def test_two_runs_of_rows_under_one_number_are_not_interleaved(tmp_path):
    folder = write_v2(tmp_path / "set", plays(2), NAMES)
    path = min(folder.rglob("*.parquet"))
    parquet.write_table(pyarrow.concat_tables([parquet.read_table(path)] * 2), path)
    write_video(min(folder.rglob("*.mp4")), counting(24))
    account = imported(folder)
    assert account.episodes == 1 and account.frames.left_out == {"the rows number some frames twice": 24}


def test_episodes_that_claim_the_same_stretch_of_video_are_left_out(tmp_path):
    account = imported(write_v3(tmp_path / "set", 36, [(0, 1.2), (1.2, 2.4), (1.5, 2.7)]))
    assert account.episodes == 1 and account.frames.left_out.total() == 24 and "another episode" in account.notes[0]


def test_an_episode_whose_video_lacks_a_frame_does_not_take_the_next_episodes(tmp_path):
    account = imported(write_v3(tmp_path / "set", 23, [(0, 1.1), (1.1, 2.3)]))
    first, second = stored(tmp_path / "data")
    assert levels(first)[-1] < levels(second)[0] - 1 and any("paired by time" in note for note in account.notes)


def test_a_stretch_may_end_at_its_own_last_frame(tmp_path):
    imported(write_v3(tmp_path / "set", 24, [(0, 1.1), (1.2, 2.3)]))
    found = np.concatenate([levels(episode) for episode in stored(tmp_path / "data")])
    np.testing.assert_allclose(found, 3 * np.arange(24), atol=2)


@pytest.mark.parametrize(("interval_s", "kept"), [(0.05, np.arange(0, 21, 2)), (100, np.arange(21))])
def test_timestamps_that_contradict_the_rate_are_named_and_rows_keep_their_frames(tmp_path, interval_s, kept):
    account = imported(write_v2(tmp_path / "set", plays(1, 21), NAMES, interval_s=interval_s))
    assert any("stated 10 fps" in note for note in account.notes)
    np.testing.assert_allclose(levels(stored(tmp_path / "data")[0]), 3 * kept, atol=2)


def test_a_row_that_is_not_a_number_splits_an_episode(tmp_path):
    (actions,) = plays(1, 24)
    actions[11, 1] = np.nan
    account = imported(write_v2(tmp_path / "set", [actions], NAMES))
    assert [len(episode.actions) for episode in stored(tmp_path / "data")] == [11, 11]
    assert account.commands.left_out.total() == 2


def test_a_copy_is_known_and_one_with_other_pictures_is_named(tmp_path):
    imported(folder := write_v2(tmp_path / "set", plays(2), NAMES))
    copy = shutil.copytree(folder, tmp_path / "renamed")
    write_video(sorted(copy.rglob("*.mp4"))[1], counting(12), codec="mpeg4")
    account = imported(copy)
    assert (account.known, account.episodes) == (1, 1) and "renamed:1: its actions are exactly" in account.notes[-1]


@pytest.mark.parametrize("names", [["lift", "pan"], ["main_Lift", "main_Pan"], ["lift_joint.pos", "pan_joint.pos"]])
def test_columns_are_matched_to_the_robot_file_by_name(tmp_path, names):
    (episode,) = episodes(write_v2(tmp_path / "set", plays(1), names), robot=robot(unit="1"))
    np.testing.assert_allclose(episode.actions, plays(1)[0][:-1, ::-1], atol=1e-6)


def test_columns_are_matched_to_the_dataset_by_name(tmp_path):
    imported(write_v2(tmp_path / "first", plays(1), NAMES))
    _, episode = episodes(write_v2(tmp_path / "second", plays(2)[1:], NAMES[::-1]))
    np.testing.assert_allclose(episode.actions, plays(2)[1][:-1, ::-1], atol=1e-6)


def test_only_columns_without_meaningful_names_go_by_their_order(tmp_path):
    with pytest.raises(InputError, match="no column for pan: its columns are tilt, yaw"):
        imported(write_v2(tmp_path / "named", plays(1), ["tilt", "yaw"]), robot=robot(unit="1"))
    account = imported(write_v2(tmp_path / "numbered", plays(1), ["motor_0", "motor_1"]), robot=robot(unit="1"))
    assert "own order" in account.notes[0]
    account = imported(write_v2(tmp_path / "miscounted", plays(1), [*NAMES, "wrist"]), robot=robot(unit="1"))
    assert "3 names for the 2 columns" in account.notes[0]


@pytest.mark.parametrize(("kind", "unit"), [("position", "rad"), ("velocity", "rad/s")])
def test_degrees_are_converted_if_they_are_known_and_else_refused(tmp_path, kind, unit):
    degrees = np.tile([90.0, -45.0], (12, 1))
    with h5py.File(path := tmp_path / "set.h5", "w") as file:
        file.update({"pixels": counting(12), "action": degrees, "ep_len": [12], "ep_offset": [0]})
    with pytest.raises(InputError, match=r"set\.h5.* far outside.*--units"):
        imported(path, robot=robot(kind, unit))
    imported(path, robot=robot(kind, unit), units="degrees")
    imported(write_v2(tmp_path / "set", [degrees], ["pan_deg", "lift_deg"]), robot=robot(kind, unit))
    first, second = stored(tmp_path / "data")
    np.testing.assert_allclose([first.actions[0], second.actions[0]], np.radians(degrees[:2]), rtol=1e-5)


def speeds_and_grip(folder, names):
    """Two velocities and a gripper's position, which the state follows a row later."""
    actions = wander(60, 3)
    states = np.roll(np.c_[0.1 * actions[:, :2].cumsum(0), actions[:, 2]], 1, 0)
    states[0] = states[1]
    return write_v2(folder, [actions], names, [states], ["joint_0", "joint_1", "gripper"])


@pytest.mark.parametrize("suffix", ["_vel", ""])
def test_each_channel_has_the_kind_that_its_name_or_the_state_shows(tmp_path, suffix):
    imported(speeds_and_grip(tmp_path / "set", [f"joint_0{suffix}", f"joint_1{suffix}", "gripper"]))
    assert kinds(tmp_path) == ["velocity", "velocity", "grip"]


def test_a_kind_that_the_state_contradicts_is_refused_until_it_is_stated(tmp_path):
    folder = speeds_and_grip(tmp_path / "set", ["joint_0.pos", "joint_1", "gripper"])
    with pytest.raises(InputError, match=r"follows joint_0\.pos as a velocity.*--kind joint_0\.pos=velocity"):
        imported(folder)
    positions = [channel(name) | {"unit": "1"} for name in ("joint_1", "joint_0", "gripper")]
    with pytest.raises(InputError, match="correct the 'kind' of joint_1"):
        imported(folder, robot=Robot(commands=[{"topic": "/arm", "type": "Float64MultiArray", "channels": positions}]))
    with pytest.raises(InputError, match="no column 'hand'"):
        imported(folder, kind="hand=grip")
    imported(folder, kind="velocity,gripper=position")
    assert kinds(tmp_path) == ["velocity", "velocity", "position"]


def test_hdf5_columns_are_chosen_or_named(tmp_path):
    with h5py.File(path := tmp_path / "set.h5", "w") as file:
        file.update({"pixels": counting(12), "wrist": counting(12), "action": wander(12, 2)})
        file.update({"ep_offset": [0], "ep_len": [12]})
    with pytest.raises(InputError, match="no command 'torque': choose with --command from action"):
        imported(path, command="torque")
    assert "set.h5: its other cameras are left out: wrist" in imported(path).notes


def test_hdf5_episodes_that_do_not_fit_their_file_are_named(tmp_path):
    with h5py.File(path := tmp_path / "set.h5", "w") as file:
        file.update({"pixels": [grey(0)] * 30, "action": wander(30, 2)})
        file.update({"ep_offset": [0, 6, 12, 20], "ep_len": [12, 12, 0, 20]})
    account = imported(path)
    assert (account.frames.read, account.frames.kept) == (30, 12)
    assert list(account.skipped.values()) == [["set.h5:1"], ["set.h5:2"], ["set.h5:3"]]

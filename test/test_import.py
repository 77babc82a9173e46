import io
import json
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import av
import cv2
import h5py
import hdf5plugin
import numpy as np
import pyarrow
import pytest
from bags import TYPES, clock, clock_frames, episodes, grey, header, image, levels, steady, twist, write_bag
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from rosbags.rosbag2 import CompressionMode, StoragePlugin

from configwm_core.data.dataset import Dataset, Labels
from configwm_core.data.importing import import_data
from configwm_core.data.inspection import Survey
from configwm_core.data.problems import problems
from configwm_core.data.sources.take import ImportSettings
from configwm_core.data.steps import MAX_DROP_INTERVAL, pick_frames
from configwm_core.errors import InputError
from configwm_core.learn.label.marks import Marks
from configwm_core.robot.description import Robot

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
@pytest.mark.parametrize("plugin", list(StoragePlugin))
def test_a_bag_is_resampled_by_real_time(tmp_path, plugin, compression):
    bag = write_bag(tmp_path / "bag", clock_frames() + steady(), plugin, compression).rename(tmp_path / "a bag #1")
    (bag / "metadata.yaml").unlink()
    (episode,) = episodes(bag)
    np.testing.assert_allclose(clock(episode), np.arange(41) / 10)
    np.testing.assert_allclose(episode.actions, 0.2, atol=1e-4)


def test_actions_are_those_between_captures_and_sparse_ones_lapse(tmp_path):
    keys = [(0, "/cmd_vel", twist(0)), (1.05, "/cmd_vel", twist(1)), (2.5, "/cmd_vel", twist(-1))]
    (episode,) = episodes(write_bag(tmp_path / "bag", [*clock_frames(lag=0.2), *keys, (2.7, "/cmd_vel", twist(0))]))
    expected = np.zeros(40)
    expected[10:16], expected[25:27] = [0.5, 1, 1, 1, 1, 0.5], -1
    np.testing.assert_allclose(episode.actions[:, 0], expected, atol=1e-3)


def test_a_velocity_does_as_much_as_it_did_between_uneven_frames(tmp_path):
    (episode,) = episodes(write_bag(tmp_path / "bag", clock_frames(hz=17) + steady()))
    assert len(episode.actions) in (39, 40)
    np.testing.assert_allclose(0.1 * episode.actions.cumsum(), 0.2 * clock(episode)[1:], atol=0.003)


def test_positions_are_matched_by_name_and_held(tmp_path):
    joints = [{"name": name, "joint": name, "kind": "position", "max_rate": 1} for name in "ab"]
    robot = Robot(
        camera={"topic": "/image"}, commands=[{"topic": "/arm", "type": "JointTrajectory", "channels": joints}]
    )
    point = TYPES["JointTrajectoryPoint"](np.array([0.5, -0.25]), *[np.zeros(0)] * 3, TYPES["Duration"](0, 0))
    command = TYPES["JointTrajectory"](header(0), ["b", "a"], [point])
    (episode,) = episodes(write_bag(tmp_path / "bag", [*clock_frames(hz=17), (1, "/arm", command)]), robot=robot)
    assert clock(episode)[0] == 1
    np.testing.assert_allclose(episode.actions - [-0.25, 0.5], 0, atol=1e-5)


def test_gaps_and_bad_frames_split_an_episode(tmp_path):
    frames = [frame for frame in clock_frames(5, hz=10) if not 1.25 < frame[0] < 1.95]
    frames[-16][2].data = frames[-16][2].data[:100]
    found = episodes(write_bag(tmp_path / "bag", frames + steady(5)))
    assert [clock(episode)[[0, -1]].tolist() for episode in found] == [[0, 1.2], [2, 3.4], [3.6, 5]]
    figures = Survey.of(Dataset(tmp_path / "data")).figures()
    assert (figures["gaps"], figures["gap_s"], figures["camera_hz"]) == pytest.approx((2, 1, 10), abs=1e-3)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(-0.1, 0.3), st.booleans()), max_size=60))
def test_picked_frames_rise_and_span_nothing_unknown(intervals):
    times, known = np.cumsum([0, *(gap for gap, _ in intervals)]), np.array([known for _, known in intervals], bool)
    for run in (run for run in pick_frames(times, known, 0.1) if len(run) > 1):
        assert known[run[0] : run[-1]].all()
        assert np.diff(times[run]).min() > 0 and np.diff(times[run]).max() < 0.1 * MAX_DROP_INTERVAL + 1e-9


@pytest.mark.parametrize("hz", [9, 10, 12, 17, 60])
def test_jitter_alone_splits_nothing(hz):
    times = (np.arange(1000) + np.random.default_rng(0).uniform(-0.15, 0.15, 1000)) / hz
    longest = max(pick_frames(times, np.ones(999, bool), 0.1), key=len)
    assert longest[0] == 0 and longest[-1] > 995
    assert len(longest) / times[-1] == pytest.approx(min(hz, 10), rel=0.04)


@pytest.mark.parametrize("plugin", list(StoragePlugin))
def test_a_bag_that_was_cut_short_gives_what_it_has(tmp_path, plugin):
    frames = [(t / 10, "/image", image(np.full((200, 200, 3), t, np.uint8))) for t in range(60)]
    bag = write_bag(tmp_path / "bag", frames + steady(6), plugin)
    (file,) = (path for path in bag.iterdir() if path.suffix != ".yaml")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    (bag / "empty.mcap").touch()
    result = import_data([bag], tmp_path / "data", ImportSettings())
    assert 35 <= result.frames.kept <= 46
    assert "empty.mcap: left out" in result.notes[0] and "cut short" in result.notes[1]


def test_several_topics_are_listed_and_can_be_chosen(tmp_path):
    cameras = [frame for topic in ("/left", "/right", "/depth") for frame in clock_frames(topic=topic)]
    bag = write_bag(tmp_path / "bag", cameras + steady() + steady(topic="/joy_vel"))
    with pytest.raises(InputError, match=r"--camera from /left, /right$"):
        episodes(bag)
    with pytest.raises(InputError, match="--command from /cmd_vel, /joy_vel"):
        episodes(bag, camera="/left")
    assert not (tmp_path / "data").exists()
    assert len(episodes(bag, camera="/left", command="/joy_vel")) == 1


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        (steady(), "no camera images"),
        (clock_frames(), "--robot"),
        (clock_frames(hz=3) + steady(), "3 Hz.*raise --step"),
        ([(t, "/image", image(grey(0), t, "32FC1")) for t in np.arange(40) / 10] + steady(), "depth image"),
        ([*clock_frames(), (0, "/cmd_vel", twist(0))], "every command"),
    ],
)
def test_useless_bags_are_refused_with_the_reason(tmp_path, events, reason):
    with pytest.raises(InputError, match=reason):
        episodes(write_bag(tmp_path / "bag", events))


def test_importing_again_adds_only_what_is_new(tmp_path):
    write_bag(tmp_path / "bags/first", clock_frames() + steady())
    assert len(episodes(tmp_path / "bags")) == 1
    write_bag(tmp_path / "bags/.Trash-1000/deleted", clock_frames(2) + steady())
    write_bag(tmp_path / "bags/second", clock_frames(3, first_level=1) + steady())
    assert [len(episode.actions) for episode in episodes((tmp_path / "bags").rename(tmp_path / "moved"))] == [40, 30]
    with pytest.raises(InputError, match="choose a new folder"):
        episodes(tmp_path / "moved", step_s=0.2)


def test_importing_again_keeps_the_datasets_frame_size(tmp_path):
    episodes(bag := write_bag(tmp_path / "bag", clock_frames() + steady()))
    again = import_data([bag], tmp_path / "data", ImportSettings())
    assert (again.episodes, again.known, again.notes) == (0, 1, [])
    assert "keeps its frames of 32" in import_data([bag], tmp_path / "data", ImportSettings(size=64)).notes[0]


def test_a_new_episode_does_not_inherit_the_masks_or_marks_of_a_deleted_one(tmp_path):
    episodes(write_bag(tmp_path / "first", clock_frames() + steady()))
    Dataset(tmp_path / "data").write_labels(0, Labels(np.zeros((41, 1, 8, 8), np.uint8), ("cup",)))
    (tmp_path / "data/episodes/000000.npz").unlink()
    assert len(episodes(write_bag(tmp_path / "second", clock_frames(hz=10) + steady()))) == 1
    dataset = Dataset(tmp_path / "data")
    assert not dataset.labelled(1)
    (tmp_path / "data/marks.json").write_text('{"marks": [{"name": "cup", "episode": 7}]}')
    assert dataset.next_number() == 8


def test_of_two_commands_with_one_time_the_later_holds(tmp_path):
    keys = [(0, "/cmd_vel", twist(0)), (1, "/cmd_vel", twist(1)), (1, "/cmd_vel", twist(0))]  # as under a coarse /clock
    (episode,) = episodes(write_bag(tmp_path / "bag", clock_frames() + keys))
    assert not episode.actions.any()


def test_a_long_bag_streams_in_pieces(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)

    def peak(seconds):
        frames = [(t, "/image", image(noise)) for t in np.arange(10 * seconds + 1) / 10]
        bag = write_bag(tmp_path / f"{seconds}", [*frames, (0, "/cmd_vel", twist(1))])
        tracemalloc.start()
        result = import_data([bag], tmp_path / f"data{seconds}", ImportSettings(size=64))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (result.episodes, result.frames.kept) == (seconds / 60, 10 * seconds + 1)
        return most

    assert (peak(300) - peak(120)) / 1800 < noise.nbytes / 3  # for each further frame


def test_hdf5_rows_are_steps(tmp_path):
    actions = np.arange(60, dtype=np.float32).reshape(30, 2)
    actions[[11, 29]] = np.nan  # as stable-worldmodel ends each episode
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file.create_dataset("pixels", data=[grey(row) for row in range(30)], **hdf5plugin.Blosc())
        file.update({"action": actions, "ep_len": [12, 18], "ep_offset": [0, 12]})
    _, second = episodes(tmp_path / "set.h5")
    assert levels(second).tolist() == list(range(12, 30))
    np.testing.assert_allclose(second.actions, actions[12:29], rtol=1e-5)


@pytest.mark.parametrize("stored_as", ["video", "image"])
def test_lerobot_episodes_are_cut_from_shared_files(tmp_path, stored_as):
    def write(name, content):
        (path := tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content) if isinstance(content, bytes) else parquet.write_table(pyarrow.table(content), path)

    key, rows = "observation.images.top", np.arange(80)
    info = {
        "codebase_version": "v3.0",
        "fps": 30,
        "features": {key: {"dtype": stored_as}, "action": {"dtype": "float32", "names": ["pan", "lift"]}},
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
    }
    write("meta/info.json", json.dumps(info).encode())
    files = {f"{kind}/{index}_index": [0, 0] for kind in ("data", f"videos/{key}") for index in ("chunk", "file")}
    about = {"episode_index": [0, 1], "tasks": [["a"], ["b"]], f"videos/{key}/from_timestamp": [0, 40 / 30]}
    write("meta/episodes/chunk-000/file-000.parquet", about | files)
    columns = {"episode_index": rows // 40, "timestamp": np.float32(rows % 40 / 30), "action": [[r, 1.0] for r in rows]}
    pictures = {key: [{"bytes": cv2.imencode(".png", grey(3 * row))[1].tobytes(), "path": ""} for row in rows]}
    write("data/chunk-000/file-000.parquet", columns | (pictures if stored_as == "image" else {}))
    with av.open(film := io.BytesIO(), "w", format="mp4") as video:
        stream = video.add_stream("libx264", 30, {"crf": "5", "g": "25"}, width=32, height=32)
        for frame in [*(av.VideoFrame.from_ndarray(grey(3 * row), "rgb24") for row in rows), None]:
            video.mux(stream.encode(frame))
    write(f"videos/{key}/chunk-000/file-000.mp4", film.getvalue())
    _, second = episodes(tmp_path / "set")
    assert second.task == "b"
    np.testing.assert_allclose(levels(second), 3 * np.arange(40, 80, 3), atol=2)
    np.testing.assert_allclose(second.actions[:, 0], np.arange(41, 80, 3), rtol=1e-4)
    assert [(c.name, c.kind) for c in Dataset(tmp_path / "data").header.action.channels][1] == ("lift", "position")


@pytest.mark.parametrize("name", ["a.h5", "a.mcap", "a.db3", "a.txt", "a/meta/info.json"])
def test_files_that_are_not_what_they_say_are_refused(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("nonsense" * 100)
    with pytest.raises(InputError, match=r"is not|is no|not a bag"):
        episodes(tmp_path / name.split("/")[0])


def driven_dot(path, delay_steps, idle=0.0):
    """A dot that a joystick moves, seen that many steps late."""
    rng = np.random.default_rng(0)
    speeds = (rng.uniform(-1, 1, 200) * (rng.random(200) > idle)).repeat(2)
    events, x = [], 0.0
    for step, speed in enumerate(speeds):
        pixels = cv2.circle(
            grey(30), (round(16 * (16 + 8 * np.cos(x))), round(16 * (16 + 8 * np.sin(x)))), 80, (255,), -1, 16, 4
        )
        events += [(step / 10, "/cmd_vel", twist(speed)), ((step + delay_steps) / 10, "/image", image(pixels))]
        x += 0.4 * speed
    episodes(write_bag(path, events))
    survey = Survey.of(Dataset(path.with_name("data")))
    return survey.figures(), problems(survey.figures(), survey)


@pytest.mark.parametrize("delay_steps", [0, 0.5, 3])
def test_inspect_measures_the_delay(tmp_path, delay_steps):
    found, faults = driven_dot(tmp_path / "bag", delay_steps)
    assert found["delay_s"] == pytest.approx(delay_steps / 10, abs=0.03)
    assert [fault.split()[0] for fault in faults] == ["only", *["motion"] * (delay_steps == 3)]


def test_inspect_sees_an_idle_robot(tmp_path):
    assert any("idle 8" in fault for fault in driven_dot(tmp_path / "bag", 0, idle=0.85)[1])


def test_the_stored_samples_open(tmp_path):
    def configwm(*words):
        program = [sys.executable, "-c", "from configwm_ros.cli import main; main()", *words, "--json"]
        return json.loads(subprocess.run(program, check=True, capture_output=True).stdout)

    data = shutil.copytree(SAMPLES / "dataset", tmp_path / "data")
    assert Marks.load(data).parts == ("robot", "red block")
    assert Dataset(data).labels(0).masks.shape[:2] == (len(Dataset(data).episode(0).frames), 2)
    assert configwm("import", SAMPLES / "recording.mcap", "--out", data)["episodes"] == 1
    assert Dataset(data).episode(1).task == "push the red block"
    found = configwm("inspect", data)
    assert (found["episodes"], found["labelled"], list(found["moving"])) == (2, 1, ["red block"])
    assert found["camera_hz"] > 9 and found["problems"] and (data / "inspect.png").exists()


def test_a_recording_from_a_later_release_is_refused(tmp_path):
    stored = (SAMPLES / "recording.mcap").read_bytes()
    (tmp_path / "new.mcap").write_bytes(stored.replace(b"format_version\1\0\0\0001", b"format_version\1\0\0\0003"))
    with pytest.raises(InputError, match="version 3"):
        episodes(tmp_path / "new.mcap")

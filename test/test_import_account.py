"""Whatever a bag holds reaches the dataset once and as it was meant, or the account says why not."""

import errno
import shutil

import cv2
import numpy as np
import pytest
from bags import (
    TYPES,
    channel,
    clock,
    clock_frames,
    episodes,
    grey,
    header,
    image,
    imported,
    steady,
    stored,
    twist,
    write_bag,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from configwm_core.data.importing import import_data
from configwm_core.data.recording import type_store
from configwm_core.data.sources.take import ImportSettings
from configwm_core.errors import InputError
from configwm_core.files import locked
from configwm_core.robot.description import Robot

GRIPPER = {"topic": "/grip", "type": "Float64MultiArray", "channels": [channel("grip", "grip")]}
BASE = {"topic": "/cmd_vel", "type": "Twist", "channels": [{"name": "x", "field": "linear.x"}]}
ARM = {"topic": "/arm", "type": "JointTrajectory", "channels": [channel("a")]}


def robot(*commands):
    return Robot(camera={"topic": "/image"}, commands=commands)


def grip(at, value):
    return at, "/grip", TYPES["Float64MultiArray"](TYPES["MultiArrayLayout"]([], 0), np.array([value], float))


def trajectory(at, *points, stamp=None):
    """Each point is its time from the start, its position, and perhaps its velocity and acceleration."""

    def point(seconds, *values):
        rows = [np.array(values[index : index + 1], float) for index in range(4)]
        return TYPES["JointTrajectoryPoint"](*rows, TYPES["Duration"](*divmod(round(seconds * 1e9), 10**9)))

    stamped = TYPES["Header"](TYPES["Time"](0, 0), "") if stamp is None else header(stamp)
    return at, "/arm", TYPES["JointTrajectory"](stamped, ["a"], [point(*each) for each in points])


def split(folder, events, *ends):
    """One bag in a file for each stretch of time."""
    folder.mkdir()
    for index, (start, end) in enumerate(zip([-1, *ends], [*ends, np.inf], strict=True)):
        part = write_bag(folder / "part", [event for event in events if start <= event[0] < end])
        next(part.glob("*.mcap")).rename(folder / f"bag_{9 + index}.mcap")
        shutil.rmtree(part)
    return folder


@pytest.mark.parametrize(
    ("derivatives", "curve"),
    [((), lambda s: s), ((0,), lambda s: 3 * s**2 - 2 * s**3), ((0, 0), lambda s: 10 * s**3 - 15 * s**4 + 6 * s**5)],
)
def test_a_trajectory_is_sampled_as_the_controller_would(tmp_path, derivatives, curve):
    ramp = trajectory(0, (0, 0, *derivatives), (4, 1, *derivatives))
    (episode,) = episodes(write_bag(tmp_path / "bag", [*clock_frames(hz=10), ramp]), robot=robot(ARM))
    np.testing.assert_allclose(episode.actions[:, 0], curve((np.arange(40) + 0.5) / 40), atol=1e-3)


def test_a_trajectory_takes_over_from_the_last_and_an_empty_one_is_ignored(tmp_path):
    sent = [trajectory(0, (0, 0), (4, 1)), trajectory(1), trajectory(2, (0.5, 0), stamp=2.5)]
    account = imported(write_bag(tmp_path / "bag", clock_frames(hz=10) + sent), robot=robot(ARM))
    expected = np.interp(np.arange(40) / 10 + 0.05, [0, 2, 3], [0, 0.5, 0])
    np.testing.assert_allclose(stored(tmp_path / "data")[0].actions[:, 0], expected, atol=1e-3)
    assert (account.commands.read, account.commands.kept) == (3, 2) and "empty trajectories" in account.notes[0]
    with pytest.raises(InputError, match=r"empty\.mcap: left out: every message on /arm is empty"):
        imported(write_bag(tmp_path / "empty", [*clock_frames(1), trajectory(0)]), robot=robot(ARM))


def test_a_command_that_cannot_be_read_is_not_papered_over(tmp_path):
    sent = [grip(0, 0.1), grip(1.5, np.nan), grip(2.5, 0.2)]
    account = imported(write_bag(tmp_path / "bag", clock_frames(hz=10) + sent), robot=robot(GRIPPER))
    assert [clock(episode)[[0, -1]].tolist() for episode in stored(tmp_path / "data")] == [[0, 1.5], [2.5, 4]]
    assert account.frames.left_out == {"the command in force is not known": 9}


def test_a_bags_commands_in_another_unit_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"bag\.mcap, grip goes from 90"):
        imported(write_bag(tmp_path / "bag", [*clock_frames(1), grip(0, 90)]), robot=robot(GRIPPER))


def test_a_split_bag_is_one_recording_however_it_is_split(tmp_path):
    events = [*clock_frames(hz=10), *steady(), grip(0, 0.5)]
    account = imported(split(tmp_path / "three", events, 1.25, 2.55), robot=robot(BASE, GRIPPER))
    assert (account.episodes, account.frames.kept, account.commands.kept) == (1, 41, 81)
    for copy in (split(tmp_path / "two", events, 2), write_bag(tmp_path / "db", events, StoragePlugin.SQLITE3)):
        account = imported(copy, robot=robot(BASE, GRIPPER))
        assert (account.episodes, account.known, account.commands.kept) == (0, 1, 0)


def test_a_bag_that_has_grown_adds_only_the_rest(tmp_path):
    bag = split(tmp_path / "bag", clock_frames(hz=10) + steady(), 2.05)
    import_data([bag / "bag_9.mcap"], tmp_path / "data", ImportSettings())
    account = import_data([bag, bag / "bag_10.mcap"], tmp_path / "data", ImportSettings())
    assert [clock(episode)[[0, -1]].tolist() for episode in stored(tmp_path / "data")] == [[0, 2], [2, 4]]
    assert account.frames.read == 41


def test_what_the_metadata_promises_in_vain_is_named(tmp_path):
    metadata = write_bag(tmp_path / "bag", clock_frames(1) + steady(1)) / "metadata.yaml"
    text = metadata.read_text()
    for changed, remark in [
        (text.replace("message_count: 51", "message_count: 60"), "counts 60 messages, and only 51"),
        (text.replace("bag.mcap", "bag_1.mcap"), "bag_1.mcap: left out: it is missing"),
        ("[" + text, "metadata.yaml: it is damaged"),
    ]:
        metadata.write_text(changed)
        assert remark in imported(metadata.parent).notes[0]


def test_a_bag_whose_files_never_arrived_is_named(tmp_path):
    bags = [write_bag(tmp_path / f"bags/{name}", clock_frames(1) + steady(1)) for name in "abc"]
    (bags[0] / "a.mcap").unlink()
    (bags[1] / "b.mcap").unlink()
    (bags[1] / "b.mcap").symlink_to("nowhere")
    account = imported(tmp_path / "bags")
    assert account.episodes == 1 and all(name in " ".join(account.notes) for name in ("a/a.mcap", "b/b.mcap"))


@pytest.mark.parametrize("dropping", ["/image", "/top"])
def test_single_dropped_frames_cost_nothing_else(tmp_path, dropping):
    frames = clock_frames(hz=10) + clock_frames(hz=10, topic="/top")
    frames = [frame for frame in frames if frame[1] != dropping or round(10 * frame[0]) % 7 != 6]
    cameras = {"front": {"topic": "/image"}, "top": {"topic": "/top"}}
    (episode,) = episodes(write_bag(tmp_path / "bag", frames + steady()), robot=Robot(cameras=cameras, commands=[BASE]))
    assert len(episode.frames) == 36
    np.testing.assert_allclose(0.1 * episode.actions.cumsum(), 0.2 * clock(episode)[1:], atol=1e-4)


def test_frames_that_come_twice_count_once(tmp_path):
    account = imported(write_bag(tmp_path / "bag", clock_frames(hz=10) + clock_frames(hz=10, lag=0.01) + steady()))
    assert (account.episodes, account.frames.read, account.frames.kept) == (1, 82, 41)


def test_a_clock_that_is_set_back_does_not_mix_two_runs(tmp_path):
    with Writer(tmp_path / "bag", version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        kinds = {"/image": "sensor_msgs/msg/Image", "/cmd_vel": "geometry_msgs/msg/Twist"}
        topics = {topic: writer.add_connection(topic, kind, typestore=type_store()) for topic, kind in kinds.items()}
        for speed in (0.2, -0.4):
            for tenth in range(1, 21):
                for topic, message in (("/image", image(grey(tenth))), ("/cmd_vel", twist(speed))):
                    writer.write(topics[topic], tenth * 10**8, type_store().serialize_cdr(message, kinds[topic]))
    first, second = episodes(tmp_path / "bag")
    np.testing.assert_allclose([first.actions[:, 0], second.actions[:, 0]], [[0.2] * 19, [-0.4] * 19], atol=1e-5)


def stop_and_go(path, early_s=0.0, latency_s=0.03, start=0, moves=True):
    """A dot that moves while it is driven. A frame's corner is bright if the dot is driven in the step after it."""
    speeds = (np.random.default_rng(start).random(30) > 0.5).repeat(3) * 1.0
    events = []
    for step, (speed, angle) in enumerate(zip(speeds, 0.3 * (speeds.cumsum() - speeds) * moves, strict=True)):
        at, pixels = start + step / 10, grey(30)
        cv2.circle(pixels, (round(18 + 8 * np.cos(angle)), round(18 + 8 * np.sin(angle))), 4, (255, 255, 255), -1)
        pixels[0, 0] = 30 + 100 * speed * moves
        events += [(at, "/cmd_vel", twist(speed)), (at + latency_s, "/image", image(pixels, at - early_s))]
    return write_bag(path, events)


def is_in_time(episode):
    return np.allclose(clock(episode)[:-1] > 1.6, episode.actions[:, 0], atol=0.25)


def test_one_recording_with_early_stamps_is_corrected(tmp_path):
    for number in range(4):
        stop_and_go(tmp_path / f"bags/run{number}", early_s=0.9 * (number == 2), start=100 * number)
    assert imported(tmp_path / "bags").notes == ["run2.mcap: the stamps on /image are 0.9 s early: corrected"]
    assert [is_in_time(episode) for episode in stored(tmp_path / "data")] == [True] * 4


@pytest.mark.parametrize(("early_s", "latency_s"), [(0.9, 0.05), (0, 0.9), (0.6, 0.6)])
def test_the_pictures_tell_early_stamps_from_a_slow_camera(tmp_path, early_s, latency_s):
    (episode,) = episodes(stop_and_go(tmp_path / "bag", early_s, latency_s))
    assert is_in_time(episode)


def test_an_offset_that_cannot_be_measured_is_refused_until_the_latency_is_given(tmp_path):
    with pytest.raises(InputError, match=r"--latency 0\.05 if the stamps are early, or --latency 0\.9 if"):
        imported(stop_and_go(tmp_path / "still", early_s=0.9, moves=False))
    (episode,) = episodes(stop_and_go(tmp_path / "bag", early_s=0.9), latency_s=0.03)
    assert is_in_time(episode)


def test_what_the_robot_file_has_no_place_for_is_named(tmp_path):
    turning = [(at, topic, twist(0.2, turn=1.0)) for at, topic, _ in steady(1)]
    cameras = clock_frames(1, topic="/top/image_raw") + clock_frames(1, topic="/laptop/image_raw")
    bag = write_bag(tmp_path / "bag", [*cameras, *turning, grip(0, 1)])
    notes = " ".join(imported(bag, robot=robot(BASE), camera="top").notes)
    assert all(name in notes for name in ("/laptop/image_raw", "/grip", "angular.z"))


def test_a_sound_bag_without_a_camera_is_called_that(tmp_path):
    with pytest.raises(InputError, match="sound bag with no camera images among its 20 messages on /cmd_vel"):
        imported(write_bag(tmp_path / "bags/a", steady(1)))
    write_bag(tmp_path / "bags/b", steady(1))
    with pytest.raises(InputError, match="/bags holds sound bags with no camera images among their 40 messages"):
        imported(tmp_path / "bags")


def test_a_second_import_is_refused_while_the_first_makes_the_dataset(tmp_path, monkeypatch):
    bag = write_bag(tmp_path / "bag", clock_frames(1) + steady(1))

    def meet(*_):
        with pytest.raises(InputError, match="another configwm command"):
            imported(bag)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("configwm_core.data.importing.read_sources", meet)
        imported(bag)
    assert not (tmp_path / "data").exists() and imported(bag).episodes == 1
    with locked(tmp_path / "data", shared=True), pytest.raises(InputError, match="another configwm command"):
        imported(bag)


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_an_import_that_is_stopped_can_be_run_again(tmp_path, monkeypatch, error):
    for level in range(2):
        write_bag(tmp_path / f"bags/{level}", clock_frames(1, first_level=level) + steady(1))
    save = np.save

    def fail_in_the_second_episode(*arguments, **options):
        if list(tmp_path.glob("data/episodes/*000001*")):
            raise error
        save(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(type(error)) as raised:
        patch.setattr(np, "save", fail_in_the_second_episode)
        imported(tmp_path / "bags")
    assert isinstance(error, KeyboardInterrupt) or "episodes/000001.npz" in str(raised.value)
    assert len(stored(tmp_path / "data")) == 1 and not list(tmp_path.rglob("*.partial"))
    account = imported(tmp_path / "bags")
    assert (account.known, account.episodes) == (1, 1)

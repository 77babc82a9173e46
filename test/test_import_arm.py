"""Bags of arms and of several cameras."""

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
    twist,
    urdf,
    write_bag,
)

from configwm_core.data.dataset import Dataset
from configwm_core.data.importing import import_data
from configwm_core.data.signals import conflict, interpolate_joint
from configwm_core.data.sources.take import ImportSettings
from configwm_core.errors import InputError
from configwm_core.robot.description import Robot

ARM = {"topic": "/arm", "type": "Float64MultiArray", "channels": [channel("elbow"), channel("grip", "grip")]}
SERVO = {"topic": "/cmd_vel", "type": "Twist", "channels": [{"name": "x", "field": "linear.x", "unit": "m/s"}]}


def robot(**changes):
    arm = {"tool_frame": "tool", "urdf": urdf()}
    return Robot(**{"cameras": {"front": {"topic": "/image"}}, "arm": arm, "commands": [ARM]} | changes)


def ramp(t):
    return {"pan": 1 + 0.1 * t, "grip": 0.2 * t, "elbow": -0.3 * t}


def states(positions=ramp, hz=50, names=("pan", "grip", "elbow"), start=0.0):
    def state(t):
        values = np.array([positions(t)[name] for name in names], float)
        return TYPES["JointState"](header(t), list(names), values, np.zeros(0), np.zeros(0))

    return [(t + 0.02, "/joint_states", state(t)) for t in np.arange(start - 1 / hz, 4.2, 1 / hz)]


def command(at, *values, topic="/arm"):
    return at, topic, TYPES["Float64MultiArray"](TYPES["MultiArrayLayout"]([], 0), np.array(values, float))


def play(*others, frames=None):
    return [*(frames or clock_frames(hz=10)), command(0, 0.5, 0.5), *others]


def test_joints_are_merged_by_name_and_interpolated_to_each_capture(tmp_path):
    parts = [*states(hz=37, names=("elbow", "pan")), *states(hz=7, names=("grip",))]
    bag = write_bag(tmp_path / "bag", play(*parts, frames=clock_frames(lag=0.08)))
    (episode,) = episodes(bag, robot=robot(), step_s=0.2)
    stored = Dataset(tmp_path / "data").header
    assert stored.robot.joints == ("elbow", "grip", "pan")
    assert (stored.robot.step_s, stored.sizes, episode.poses) == (0.2, {"front": (32, 32)}, None)
    expected = [[ramp(t)[name] for name in stored.robot.joints] for t in np.arange(21) / 5]
    np.testing.assert_allclose(episode.joints, expected, atol=1e-5)


def test_a_gap_in_joint_states_splits_an_episode(tmp_path):
    bag = write_bag(tmp_path / "bag", play(*(event for event in states() if not 1.55 < event[0] < 2.98)))
    assert imported(bag, robot=robot()).frames.left_out == {"there are no joint states": 14}
    assert [clock(episode)[[0, -1]].tolist() for episode in episodes(bag, robot=robot())] == [[0, 1.5], [3, 4]]


@pytest.mark.parametrize("hz", [10, 50, 500])
def test_a_second_publisher_of_zeros_is_refused(tmp_path, hz):
    zeros = states(lambda t: dict.fromkeys(ramp(t), 0), hz=10, start=0.013)
    with pytest.raises(InputError, match="joint_state_publisher"):
        episodes(write_bag(tmp_path / "bag", play(*states(hz=hz), *zeros)), robot=robot())
    assert not (tmp_path / "data").exists()


def test_one_misread_position_is_passed_over(tmp_path):
    misread = states(lambda t: ramp(t) | ({"pan": -2} if abs(t - 2) < 0.005 else {}))
    (episode,) = episodes(write_bag(tmp_path / "bag", play(*misread)), robot=robot())
    np.testing.assert_allclose(episode.joints[:, 2], 1 + 0.1 * clock(episode), atol=1e-5)


def test_fast_and_continuous_joints_are_no_conflict():
    times = np.arange(100) / 10
    assert not conflict("jaw", times, 0.6 * (np.arange(100) % 2))
    assert not conflict("roll", times / 10, wrapping := 3.14 * (-1) ** np.arange(100))
    assert abs(interpolate_joint(times, wrapping, np.array([0.05]), 1)[0]) == pytest.approx(np.pi, abs=1e-3)


def test_what_an_arm_lacks_is_named(tmp_path):
    bag = write_bag(tmp_path / "bag", play(*states(names=("elbow", "grip")), *steady()))
    for changes, cause in [
        ({}, r"no position of pan on /joint_states \(joints there: elbow, grip\)"),
        ({"arm": {"tool_frame": "tool"}}, "no URDF on /robot_description"),
        ({"arm": {"pose_topic": "/pose"}, "commands": [SERVO]}, "no messages on /pose"),
        ({"cameras": {"front": {"topic": "/image"}, "top": {"topic": "/top"}}}, "no frames of 'top'.* are /image"),
    ]:
        with pytest.raises(InputError, match=cause):
            episodes(bag, robot=robot(**changes))


def test_the_urdf_comes_from_the_bag_if_need_be(tmp_path):
    write_bag(tmp_path / "bags/0", play(*states(), (0, "/robot_description", TYPES["String"](urdf(0.3)))))
    write_bag(tmp_path / "bags/1", play(*states(), frames=clock_frames(3, hz=10, first_level=1)))
    assert len(episodes(tmp_path / "bags", robot=robot(arm={"tool_frame": "tool"}))) == 2
    assert Dataset(tmp_path / "data").header.robot.arm.urdf == urdf(0.3)


def test_poses_are_interpolated_whatever_the_quaternions_sign(tmp_path):
    def pose(t, sign):
        turn = TYPES["Quaternion"](0.0, 0.0, sign * np.sin(t / 4), sign * np.cos(t / 4))
        return t, "/pose", TYPES["PoseStamped"](header(t), TYPES["Pose"](TYPES["Point"](t, 0.0, 0.1), turn))

    poses = [pose(step / 23, (-1) ** step) for step in range(100)]
    bag = write_bag(tmp_path / "bag", clock_frames() + steady() + poses)
    (episode,) = episodes(bag, robot=robot(arm={"pose_topic": "/pose"}, commands=[SERVO]))
    assert episode.joints is None
    np.testing.assert_allclose(episode.poses[:, 0], clock(episode), atol=1e-5)
    np.testing.assert_allclose(np.abs(episode.poses[:, 5]), np.sin(clock(episode) / 4), atol=1e-4)


def test_other_cameras_give_their_nearest_frame_and_are_never_filled_in(tmp_path):
    def half_dark(t):
        return t, "/top", image(np.hstack([grey(0), grey(round(50 * t))]), t)

    top = [half_dark(t) for t in np.arange(0.02, 4.1, 0.1) if not 1.55 < t < 2.5]
    bag = write_bag(tmp_path / "bag", play(*states(), *top, *clock_frames(hz=25, topic="/wrist")))
    cameras = {
        "wrist": {"topic": "/wrist", "fixed": False},
        "front": {"topic": "/image"},
        "top": {"topic": "/top", "crop": [0.5, 0, 1, 1]},
    }
    found = episodes(bag, robot=robot(cameras=cameras))
    assert [clock(episode)[[0, -1]].tolist() for episode in found] == [[0, 1.5], [2.5, 4]]
    assert Dataset(tmp_path / "data").header.sizes == {"wrist": (32, 32), "front": (32, 32), "top": (64, 32)}
    np.testing.assert_allclose(clock(Dataset(tmp_path / "data", "top").episode(1)), clock(found[1]) + 0.02)
    np.testing.assert_allclose(clock(Dataset(tmp_path / "data", "wrist").episode(1)), clock(found[1]), atol=0.021)


def test_a_dataset_takes_only_the_same_cameras_joints_and_kinematics(tmp_path):
    wide = [(at, "/image", image(np.hstack([grey(9)] * 2), at)) for at, _, _ in clock_frames(hz=10)]
    bag = write_bag(tmp_path / "bag", play(*states(), *clock_frames(hz=10, topic="/top")))
    episodes(bag, robot=robot())
    regripped = ARM | {"channels": [channel("elbow"), channel("grip", "grip") | {"joint": "pan"}]}
    for changes, cause in [
        ({"cameras": {"front": {"topic": "/image"}, "top": {"topic": "/top"}}}, "the cameras front, top, and not one"),
        ({"cameras": {"front": {"topic": "/image", "crop": [0, 0, 0.5, 1]}}}, "crop"),
        ({"cameras": {"front": {"topic": "/top"}}}, "the camera /top, and not /image"),
        ({"commands": [regripped]}, "the joints elbow, pan, and not"),
        ({"arm": {"tool_frame": "tool", "urdf": urdf(0.21)}}, "other kinematics"),
        ({"arm": None}, "without an 'arm'"),
    ]:
        with pytest.raises(InputError, match=f"{cause}.*choose a new folder"):
            episodes(bag, robot=robot(**changes))
    with pytest.raises(InputError, match="pictures of 64x32"):
        episodes(write_bag(tmp_path / "wide", play(*states(), frames=wide)), robot=robot())
    renamed = robot(arm={"tool_frame": "tool", "urdf": urdf(name="other"), "max_speed": 0.1})
    assert len(episodes(write_bag(tmp_path / "more", play(*states(), frames=clock_frames(2))), robot=renamed)) == 2


@pytest.mark.parametrize("moves_until", [0, 1])
@pytest.mark.parametrize(("commands", "before", "after"), [(ARM, [0.4, 0.1], [0.5, 0.5]), (SERVO, [0], [0.2])])
def test_an_arm_that_holds_still_needs_no_command_yet(tmp_path, moves_until, commands, before, after):
    held = states(lambda t: {"pan": 0, "grip": 0.1, "elbow": 0.4 + np.clip(t, 0, moves_until) - moves_until})
    events = [*clock_frames(hz=10), *held, command(2, 0.5, 0.5), (2, "/cmd_vel", twist(0.2))]
    (episode,) = episodes(write_bag(tmp_path / "bag", events), robot=robot(commands=[commands]))
    assert clock(episode)[0] == moves_until
    expected = np.where(clock(episode)[:-1, None] < 2, before, after)
    np.testing.assert_allclose(episode.actions, expected, atol=1e-4)


def test_the_measured_grip_stands_in_for_an_action_until_the_guard_repeats_one(tmp_path):
    gripper = {"topic": "/gripper", "type": "GripperCommand", "channels": [channel("grip", "grip")]}
    events = [*clock_frames(hz=10), *steady(), *states()]
    (episode,) = episodes(write_bag(tmp_path / "a/bag", events), robot=robot(commands=[SERVO, gripper]))
    np.testing.assert_allclose(episode.actions[:, 1], 0.2 * clock(episode)[1:], atol=1e-5)
    events.append(command(3, -1, topic="/gripper/commanded"))
    (episode,) = episodes(write_bag(tmp_path / "b/bag", events), robot=robot(commands=[SERVO, gripper]))
    np.testing.assert_allclose(episode.actions[29:32, 1], [0.6, -1, -1], atol=1e-4)


def test_a_robot_without_an_arm_is_stored_and_needs_no_joint_states(tmp_path):
    (episode,) = episodes(write_bag(tmp_path / "bag", play()), robot=robot(arm=None))
    assert episode.joints is None
    assert Dataset(tmp_path / "data").header.robot == robot(arm=None)
    _, episode = episodes(write_bag(tmp_path / "more", play(*states(), frames=clock_frames(2))), robot=robot(arm=None))
    assert episode.joints.shape == (21, 2)


@pytest.mark.parametrize(("rise", "notes"), [(0.0, 0), (0.1, 1)])
def test_an_arms_bag_without_a_robot_file_gets_a_note_and_a_bases_does_not(tmp_path, rise, notes):
    commands = steady()
    for _, _, message in commands:
        message.linear.z = rise
    bag = write_bag(tmp_path / "bag", clock_frames() + commands + states())
    assert "".join(import_data([bag], tmp_path / "data", ImportSettings()).notes).count("--robot YAML") == notes


@pytest.mark.parametrize("given", [{}, {"robot": Robot(camera={"topic": "/image/compressed"}, commands=[SERVO])}])
def test_the_raw_topic_is_taken_when_the_compressed_one_lost_its_colour(tmp_path, given):
    red, jpeg = np.full((32, 32, 3), (255, 0, 0), np.uint8), cv2.imencode(".jpg", grey(87)[..., 0])[1].ravel()
    times, stated = np.arange(20) / 10, "yuv422_yuy2; jpeg compressed mono8"
    greyed = [(t, "/image/compressed", TYPES["CompressedImage"](header(t), stated, jpeg)) for t in times]
    raw = [(t, "/image", image(red, t)) for t in times]
    (episode,) = episodes(write_bag(tmp_path / "both/bag", greyed + raw + steady()), **given)
    assert np.abs(np.array(episode.frames, int) - red).max() < 3
    with pytest.raises(InputError, match="as grey"):
        episodes(write_bag(tmp_path / "alone/bag", greyed + steady()), **given)


def test_early_stamps_of_usb_cam_do_not_shift_frames_against_commands(tmp_path):
    frames = clock_frames(hz=10, lag=0.05)
    for at, _, message in frames:
        message.header = header(at - 0.05 - 0.637123)
        message.header.stamp.nanosec = round(message.header.stamp.nanosec, -3)
    keys = [(0, "/cmd_vel", twist(0)), (2, "/cmd_vel", twist(1)), (2.1, "/cmd_vel", twist(0))]
    (episode,) = episodes(write_bag(tmp_path / "bag", frames + keys))
    assert clock(episode)[episode.actions.argmax()] == 2

"""Robot files, the record of what was obeyed, frozen pictures and the goals folder."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from configwm_core.errors import InputError
from configwm_core.robot.choice import choose_robot
from configwm_core.robot.commands import CommandLog
from configwm_core.robot.description import load_robot
from configwm_core.robot.freeze import FreezeWatch
from configwm_ros.nodes.planner.goals import Goals

ROBOTS = Path(__file__).parents[1] / "config" / "robots"
BASE = ROBOTS / "base_twist_stamped.yaml"


def edited(tmp_path, old, new, source=BASE):
    assert old in source.read_text()
    (path := tmp_path / "robot.yaml").write_text(source.read_text().replace(old, new))
    return path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_loads_the_same_however_it_was_saved(tmp_path, encoding):
    text = BASE.read_text().replace("step_s: 0.1", "step_s: 1e-1").replace("high: 0.2", 'high: "0.2"')
    (path := tmp_path / "robot.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_robot(path) == load_robot(BASE)


@pytest.mark.parametrize(
    ("source", "old", "new", "message"),
    [
        (BASE, "max_rate: 0.5", "max_rat: 0.5", r"commands.0.channels.0: unknown key 'max_rat'.*'max_rate'"),
        (BASE, "high: 0.2", "high: .nan", "commands.0.channels.0.high"),
        (BASE, "low: -0.2", "low: 0.1", "must include zero"),
        (BASE, "angular.z", "linear.x", "'field' of its own"),
        (BASE, "name: turn", "name: forward", "'name' of its own"),
        (BASE, "driver_timeout_s: 0.5", "driver_timeout_s: 0", "driver_timeout_s"),
        (BASE, "driver_timeout_s: 0.5", "driver_timeout_s: 0.01", "rate_hz"),
        (BASE, "step_s: 0.1", "format_version: 3", "upgrade"),
        (BASE, "type: TwistStamped", "type: Pose", "commands.0.type"),
        (BASE, "topic: /diff_drive_controller/cmd_vel", "topic: cmd vel", "commands.0.topic"),
        (ROBOTS / "joint_trajectory.yaml", ", max_rate: 0.5", "", "needs 'max_rate'"),
        (ROBOTS / "forward_effort.yaml", ", damping: 0.5", "", "needs 'damping'"),
        (ROBOTS / "forward_velocity.yaml", "joint: pan_joint, ", "", "needs 'joint'"),
        (ROBOTS / "so101_nimicurtis.yaml", "joint: gripper, ", "", "one channel, with a 'joint'"),
        (ROBOTS / "so101_nimicurtis.yaml", "max_effort: 10.0", "obeyed_topic: /a", "no 'obeyed_topic'"),
        (BASE, "frame_id: base_link", "max_effort: 1", "'max_effort' is for a GripperCommand"),
        (BASE, "max_rate: 0.5", "max_squeeze: 0.5", "'max_squeeze' is for a grip"),
        (BASE, "max_rate: 0.5", "max_following_error: 0.5", "'max_following_error' is for a position"),
    ],
)
def test_a_mistake_names_its_key(tmp_path, source, old, new, message):
    with pytest.raises(InputError, match=message):
        load_robot(edited(tmp_path, old, new, source))


@pytest.mark.parametrize("blank", ["", " null", ' ""'])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("forward_velocity.yaml", "max_position: 1.5", "max_position:"),
        ("forward_velocity.yaml", "min_position: -1.5", "min_position:"),
        ("forward_velocity.yaml", "max_rate: 2.0", "max_rate:"),
        ("so101_nimicurtis.yaml", "max_rate: 2.0", "max_following_error:"),
        ("so101_nimicurtis.yaml", "max_rate: 3.0", "max_squeeze:"),
        ("so101_nimicurtis.yaml", "joint: gripper", "joint:"),
        ("so101_nimicurtis.yaml", "max_effort: 10.0", "max_effort:"),
        ("so101_nimicurtis.yaml", "max_speed: 0.25", "max_speed:"),
        ("so101_nimicurtis.yaml", "max_speed: 0.25", "workspace:"),
        ("servo.yaml", "step_s: 0.1", "arm:"),
    ],
)
def test_a_blank_limit_is_an_error_that_names_its_key(tmp_path, name, old, new, blank):
    with pytest.raises(InputError, match=new.rstrip(":")):
        load_robot(edited(tmp_path, old, f"{new}{blank} ", ROBOTS / name))


def test_a_stored_robot_may_hold_nulls():
    robot = load_robot(ROBOTS / "ur_servo.yaml")
    assert type(robot).model_validate_json(robot.model_dump_json()) == robot


@pytest.mark.parametrize(
    ("old", "new"), [("name: x", "name: forward"), ("name: x", "name: x, unit: m/s"), ("step_s: 0.1", "step_s: 0.2")]
)
def test_a_model_of_other_actions_is_refused(tmp_path, old, new):
    assert choose_robot(str(ROBOTS / "simulator.yaml"), "push_t").action == choose_robot("", "push_t").action
    with pytest.raises(InputError, match=r"the model learned x \(velocity, 1\)"):
        choose_robot(str(edited(tmp_path, old, new, ROBOTS / "simulator.yaml")), "push_t")


def test_a_real_robot_cannot_wait_in_lockstep():
    with pytest.raises(InputError, match="only the simulator"):
        choose_robot(str(ROBOTS / "simulator.yaml"), "push_t", lockstep=True)


def test_a_velocity_lapses_with_the_drivers_timeout_and_a_grip_does_not():
    log = CommandLog(load_robot(ROBOTS / "servo.yaml"))
    log.add(0, np.ones(4), 1.0)
    log.add(0, np.full(4, 3.0), 1.05)
    assert np.isnan(log.mean(0, 2)[4])
    log.add(1, np.array([0.04]), 1.5)
    assert log.mean(1.0, 1.1) == pytest.approx([2, 2, 2, 2, 0.04])
    assert log.mean(0, 2) == pytest.approx([0.175] * 4 + [0.04])
    assert log.mean(5, 6) == pytest.approx([0, 0, 0, 0, 0.04])


@pytest.mark.parametrize(("speed", "changing", "frozen"), [(0.1, False, True), (0, False, False), (0.1, True, False)])
def test_a_camera_is_frozen_only_if_the_robot_is_driven(speed, changing, frozen):
    robot = load_robot(BASE)
    watch = FreezeWatch(robot, log := CommandLog(robot))
    for tick in range(8):
        log.add(0, np.array([speed, 0]), tick / 10)
        watch.see(bytes([tick * changing]), tick / 10)
    assert watch.is_frozen == frozen
    watch.see(b"new", 1)
    assert not watch.is_frozen


IMAGE = np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)


def test_a_saved_goal_comes_back_and_is_not_overwritten_by_accident(tmp_path):
    Goals(tmp_path / "goals").save("red left", IMAGE)
    goals = Goals(tmp_path / "goals")
    with pytest.raises(InputError, match="already saved"):
        goals.save("red left", ~IMAGE)
    assert np.array_equal(goals.load("red left"), IMAGE)
    assert np.array_equal(cv2.imread(str(tmp_path / "goals" / "red left.png"))[..., ::-1], IMAGE)
    goals.save("red left", ~IMAGE, overwrite=True)
    assert np.array_equal(goals.read("red left.png"), ~IMAGE)
    with pytest.raises(InputError, match="saved: red left"):
        goals.load("blue")


def test_files_and_names_stay_inside_the_goals_folder(tmp_path):
    Goals(tmp_path).save("outside", IMAGE)
    (goals := Goals(tmp_path / "goals")).save("inside", IMAGE)
    (goals.folder / "link.png").symlink_to(tmp_path / "outside.png")
    (goals.folder / "text.png").write_text("no picture")
    for file in ("../outside.png", str(tmp_path / "outside.png"), "link.png", "text.png", ".", "a\0b", "x" * 999):
        with pytest.raises(InputError, match="cannot read the goal"):
            goals.read(file)
    for name in ("../escaped", "", ".hidden", "a/b", "x" * 61):
        with pytest.raises(InputError, match="a goal's name"):
            goals.save(name, IMAGE)
    with pytest.raises(InputError, match="outside"):
        goals.load("link")


@pytest.mark.parametrize(
    ("line", "channel", "message"),
    [
        ("max_age_s: 0.1\nmax_age_s: 3", "", "'max_age_s' is given twice, again on line 2"),
        ("max_age_s: 250", "", "max_age_s: .* less than or equal to 5"),
        ("step_s: yes", "", "'step_s' takes a value"),
        ("step_s: 2026-13-45", "", "cannot read"),
        ("", ", high: 0.2", "both 'low' and 'high'[^;]*$"),
    ],
)
def test_slips_that_would_loosen_a_limit_are_refused(tmp_path, line, channel, message):
    text = "{}\nagent:\ncommands: [{{topic: /a, type: Twist, channels: [{{name: x, unit: 1, field: linear.x{}}}]}}]"
    (path := tmp_path / "robot.yaml").write_text(text.format("", ""))
    assert load_robot(path).axes[0].unit == "1"
    path.write_text(text.format(line, channel))
    with pytest.raises(InputError, match=message):
        load_robot(path)

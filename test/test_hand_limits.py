"""The hand's box and speed, for joint positions and for twists, and the arms and models that they refuse."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from servos import TICK, Bench

from configwm_core.errors import InputError
from configwm_core.model.manifest import locate
from configwm_core.robot.arm import Box
from configwm_core.robot.choice import choose_robot, model_refusal
from configwm_core.robot.description import Robot, load_robot
from configwm_core.robot.guard import Guard, TimedPlan

SO101 = Path(__file__).parents[1] / "sim" / "scenes" / "so101.robot.yaml"
URDF = SO101.with_name("so101.urdf").read_text()
BOX = Box(low=(0.12, -0.15, 0.01), high=(0.32, 0.15, 0.2))
START = np.array([0, -0.2, 0.3, 1.3, 0, 0.5])
KINEMATICS = load_robot(SO101).arm.kinematics()
TWIST = [
    {"name": name, "field": f"linear.{name}", "unit": "m/s", "low": -0.2, "high": 0.2, "max_rate": 2} for name in "xyz"
] + [{"name": "yaw", "field": "angular.z", "unit": "rad/s"}]


def so101(**arm):
    robot = load_robot(SO101)
    return robot.model_copy(update={"arm": robot.arm.model_copy(update={"workspace": BOX} | arm)})


def twisting(**arm):
    command = {"topic": "c", "type": "TwistStamped", "frame_id": "base_link", "driver_timeout_s": 0.1}
    return Robot(arm={"workspace": BOX} | arm, commands=[command | {"channels": TWIST}])


def hands(commands):
    return np.array([KINEMATICS.pose(command[:5])[:3, 3] for command in commands])


def outside(points):
    return np.linalg.norm(points - np.clip(points, BOX.low, BOX.high), axis=-1)


def reaching(point):
    angles = START.copy()
    for _ in range(50):
        angles[:5] += 0.5 * np.linalg.pinv(KINEMATICS.jacobian(angles[:5])[:3]) @ (point - hands([angles])[0])
    return angles


def test_whatever_is_asked_the_hand_stays_in_its_box_and_under_its_speed():
    robot, rng = so101(), np.random.default_rng(0)
    bench, scales = Bench(robot, START), [1, 1, 1, 3, 1e300]
    targets = [rng.uniform(robot.action.low, robot.action.high) * rng.choice(scales) for _ in range(25)]
    commands = np.vstack([START, *(bench.run(0.6, target) for target in targets)])
    path = hands(commands)
    assert outside(path).max() < 1e-5 and np.ptp(path, axis=0).min() > 0.1
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() <= 0.25 * TICK + 1e-9
    assert np.abs(np.diff(commands, axis=0)).max() <= 3 * TICK + 1e-6
    assert (commands >= robot.action.low - 1e-6).all() and (commands <= robot.action.high + 1e-6).all()
    assert bench.guard.token == bench.token


@pytest.mark.parametrize("way", [[0.5, 0.1, -0.2, 0.1, 0], [0.1, 0, 0.02, 0, 2]], ids=["max_speed", "max_rate"])
def test_a_limit_keeps_the_direction(way):
    moved = Bench(so101(), START).run(2, START + np.append(way, 0))[:, :5] - START[:5]
    assert moved == pytest.approx(np.outer(moved[:, 0] / way[0], way), abs=1e-9) and moved[-1] == pytest.approx(way)


def test_targets_at_ten_hertz_are_played_evenly_and_reached_in_one_step():
    bench, speeds = Bench(so101(), START), []
    for step in range(1, 8):
        target = START + step * np.array([0.08, 0, 0, 0, 0.05, 0])
        commands = np.vstack([bench.servos.command, bench.run(0.1, target)])
        assert commands[-1] == pytest.approx(target)
        speeds += list(np.diff(commands[:, 0]) / TICK)
    assert speeds == pytest.approx([0.8] * 35)


def test_the_hand_slides_along_the_floor():
    bench = Bench(so101(), reaching([0.2, -0.08, 0.02]))
    path = hands(bench.run(2, reaching([0.24, 0.08, -0.02])))
    assert path[:, 2].min() > 0.01 - 1e-6 and path[-1] == pytest.approx([0.24, 0.08, 0.01], abs=0.004)


def test_a_hand_that_starts_outside_may_only_come_back():
    start = reaching([0.2, 0.22, 0.1])
    bench = Bench(so101(), start)
    assert bench.run(0.3, start) == pytest.approx(np.tile(start, (15, 1)))
    path = hands(np.vstack([start, bench.run(0.5, reaching([0.2, 0.28, 0.15])), bench.run(2, START)]))
    assert np.diff(outside(path)).max() < 1e-6 and path[-1] == pytest.approx(hands([START])[0], abs=1e-3)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() <= 0.25 * TICK + 1e-9


def test_one_blocked_joint_halts_the_whole_arm():
    bench = Bench(so101(), START)
    bench.servos.walls[1, 4] = 0.1
    commands = bench.run(2, START + np.array([0.4, 0, 0, 0, 2, 0]))
    assert "wrist_roll does not follow" in bench.guard.reason and commands[:, 0].max() <= 0.07 + 1e-6


def test_in_lockstep_each_plan_is_one_step():
    guard, target = Guard(so101().model_copy(update={"max_age_s": 120}), lockstep=True), START + 0.02
    for _ in range(3):
        guard.observe(guard.robot.joints, START, [], 0)
    guard.arm(0)
    guard.accept(TimedPlan(guard.token, target[None], 0, 0), 0)
    assert guard.command(0) == pytest.approx(target)


def test_the_so101s_play_still_carries_cubes_through_the_guard():
    env = pytest.importorskip("configwm_sim").make("so101")
    env.reset(seed=0)
    guard, now = Guard(so101(workspace=Box(low=(-0.1, -0.35, 0), high=(0.4, 0.35, 0.4)))), 0.0
    for _ in range(3):
        guard.observe(*env.joint_state(), now)
    guard.arm(now)
    while not env.play.moves or env.play.moves[-1].fumble or now < 10 * len(env.play.moves):
        guard.accept(TimedPlan(guard.token, env.expert()[None], now, now), now)
        for _ in range(5):
            guard.observe(*env.joint_state(), now)
            env.advance(guard.command(now), TICK)
            now += TICK
        assert now < 60
    move = env.play.moves[-1]
    assert np.linalg.norm(env.info()["positions"][move.block] - move.place) < 0.015 and not guard.reason
    env.close()


def servo(guard, hand, twist, seconds, now=0.0, obey=lambda linear: linear):
    """A hand that follows its twist with 0.1 s of lag, and reports its pose. Returns its path and the commands."""
    hand, velocity, path, commands = np.array(hand, float), np.zeros(3), [], []
    for _ in range(3):
        guard.observe_hand(hand, now)
    guard.arm(now)
    token = guard.token
    for time in now + np.arange(0, seconds, TICK):
        guard.observe_hand(hand, time)
        guard.accept(TimedPlan(token, np.array([twist], float), time, time), time)
        commands.append(np.zeros(4) if (command := guard.command(time)) is None else command)
        velocity += (obey(commands[-1][:3]) - velocity) * TICK / 0.1
        path.append(hand := hand + velocity * TICK)
    return np.array(path), np.array(commands)


def test_a_twist_is_scaled_whole_and_slides_into_a_corner():
    twist = np.array([0.3, 0.6, -0.2, 0.9])
    path, commands = servo(Guard(twisting(pose_topic="pose", max_speed=0.15)), [0.15, -0.1, 0.15], twist, 8)
    assert commands[:10] == pytest.approx(np.outer(commands[:10, 0] / twist[0], twist))
    assert np.linalg.norm(commands[:, :3], axis=1).max() == pytest.approx(0.15)
    assert outside(path).max() < 1e-3 and path[-1] == pytest.approx([0.32, 0.15, 0.01], abs=1e-3)


def test_a_twist_from_outside_may_only_lead_back():
    guard = Guard(twisting(pose_topic="pose"))
    assert not servo(guard, [0.2, 0, 0.3], [0, 0, 0.1, 0], 0.5)[1].any()
    assert servo(guard, [0.2, 0, 0.3], [0, 0, -0.1, 0], 2, now=0.5)[0][-1, 2] < 0.2


def test_a_hand_that_leaves_its_box_all_the_same_is_a_fault():
    guard = Guard(twisting(pose_topic="pose"))
    path, commands = servo(guard, [0.2, 0, 0.1], [0, 0, 0.1, 0], 3, obey=np.negative)
    assert "outside its workspace" in guard.reason and not commands[-1].any() and outside(path).max() < 0.04


def test_a_stale_pose_stops_a_twist():
    guard = Guard(twisting(pose_topic="pose"))
    servo(guard, [0.2, 0, 0.1], [0.1, 0, 0, 0], 0.2)
    guard.accept(TimedPlan(guard.token, np.full((1, 4), 0.1), 0.4, 0.4), 0.4)
    assert not guard.command(0.45).any() and guard.reason == "no fresh pose of the hand on pose"


def test_a_twist_finds_the_hand_through_the_urdf():
    guard = Guard(twisting(tool_frame="gripper_frame_link", urdf=URDF))
    assert "no fresh state of shoulder_pan" in guard.refusal(0)
    for _ in range(3):
        guard.observe(KINEMATICS.joints, reaching([0.2, 0, 0.01])[:5], [], 0)
    guard.arm(0)
    guard.accept(TimedPlan(guard.token, np.array([[0.01, 0, -0.01, 0]]), 0, 0), 0)
    assert guard.command(0) == pytest.approx([0.01, 0, 0, 0], abs=1e-6)


def test_an_arm_needs_a_box_except_in_a_dry_run_and_always_its_urdf():
    with pytest.raises(InputError, match="'workspace'"):
        Bench(so101(workspace=None), START)
    assert len(Bench(so101(workspace=None), START, dry_run=True).run(0.1, START)) == 5
    with pytest.raises(InputError, match="/robot_description"):
        Bench(so101(urdf=None), START, dry_run=True)


POSITION = {"name": "a", "joint": "shoulder_pan", "kind": "position", "unit": "rad", "max_rate": 1}
GRIP = {"name": "g", "joint": "gripper", "kind": "grip"}


@pytest.mark.parametrize(
    ("arm", "command", "message"),
    [
        ({}, {"channels": [POSITION | {"kind": "torque", "damping": 1}]}, "through the torque of a"),
        ({}, {"channels": [POSITION | {"kind": "velocity"}]}, "through the velocity of a"),
        ({}, {"channels": [POSITION | {"unit": "deg"}]}, "a in rad or m"),
        ({}, {"channels": [POSITION | {"unit": "m"}]}, "URDF has shoulder_pan in rad"),
        ({}, {"channels": [POSITION | {"joint": "shoulder_pan_joint"}]}, "no moving joint 'shoulder_pan_joint'"),
        ({}, {"channels": [POSITION | {"joint": "gripper"}]}, "no channel moves"),
        ({}, {"channels": [POSITION, POSITION | {"name": "b"}]}, "'joint' of its own"),
        ({}, {"channels": [GRIP]}, "either by joint positions or by one twist"),
        ({"tool_frame": "jaw_link"}, {"channels": [POSITION, GRIP]}, "moves with gripper"),
        ({"tool_frame": None, "urdf": None, "pose_topic": "p"}, {"channels": [POSITION]}, "give 'tool_frame'"),
        ({}, {"type": "Twist", "channels": [TWIST[0] | {"unit": "1"}]}, "x in m/s"),
        ({}, {"type": "Twist", "channels": [TWIST[3] | {"unit": "deg/s"}]}, "yaw in rad/s"),
        ({}, {"type": "TwistStamped", "channels": TWIST, "frame_id": "gripper_link"}, "'frame_id'"),
        ({}, {"type": "TwistStamped", "channels": TWIST}, "'frame_id'"),
    ],
)
def test_what_the_limits_cannot_cover_is_refused_at_load(tmp_path, arm, command, message):
    arm = {"tool_frame": "gripper_frame_link", "urdf": str(SO101.with_name("so101.urdf"))} | arm
    robot = {"arm": arm, "commands": [{"topic": "c", "type": "Float64MultiArray"} | command]}
    (path := tmp_path / "robot.yaml").write_text(yaml.safe_dump(robot))
    with pytest.raises(InputError, match=message):
        load_robot(path)


@pytest.mark.parametrize(("verdict", "speed"), [("ready", 0.25), ("practice", 0.125), ("unfit", 0.25)])
def test_a_model_brings_its_box_and_its_verdict(tmp_path, verdict, speed):
    robot, model = load_robot(SO101), tmp_path / "model"
    model.mkdir()
    manifest = json.loads(Path(shutil.copy(locate("push_t") / "manifest.json", model)).read_text())
    manifest |= {"action": robot.action.model_dump(), "robot": robot.model_dump(), "workspace": BOX.model_dump()}
    (model / "manifest.json").write_text(json.dumps(manifest | {"verdict": verdict, "problems": ["no grasp"]}))
    for file in ("", str(SO101)):
        arm = choose_robot(file, str(model)).arm
        assert (arm.workspace, arm.max_speed) == (BOX, speed)
    assert ("no grasp" in model_refusal(str(model))) == (verdict == "unfit")

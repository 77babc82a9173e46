"""The SO-101 world: its errors, goals, cameras and play, and the simulator node in front of it."""

import json
import shlex
from collections import Counter
from itertools import combinations

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from typer import Typer
from typer.testing import CliRunner

import configwm_sim
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_ros.cli import collect_command
from configwm_sim.so101.leader import reach_from_above

CUBES = ("red cube", "green cube", "blue cube")


@pytest.fixture(scope="module")
def env():
    env = configwm_sim.make("so101")
    yield env
    env.close()


def shows_its_colour(image, name, x, y):
    red, green, blue = image[int(y), int(x)].astype(int)
    lead = {"red cube": red - green, "green cube": green - red, "blue cube": blue - red, "bowl": green - blue}
    return lead[name] > 50


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize("cameras", ["front", ("shoulder", "side")])
def test_it_follows_gymnasium(cameras):
    check_env(gymnasium.make("configwm/SO101-v0", cameras=cameras).unwrapped, skip_render_check=True)


def test_bad_input_is_refused(env):
    for world in ("so101:top", "so101:side+side", "so101:"):
        with pytest.raises(InputError, match="front, shoulder, behind, side"):
            configwm_sim.make(world)
    for options in ({"task": "juggle"}, {"offset": 25}):
        with pytest.raises(InputError, match="move, tidy, stack"):
            env.reset(options=options)
    env.reset(seed=0)
    with pytest.raises(InputError, match="6 finite"):
        env.step(np.full(6, np.nan))


def test_the_urdf_is_the_arm_without_its_errors(env):
    env.reset(seed=0)
    kinematics, data = env.robot.arm.kinematics(), env.data
    for angles in np.random.default_rng(0).uniform(-1.5, 1.5, (5, 5)):
        for name, angle in zip(kinematics.joints, angles, strict=True):
            data.joint(name).qpos, data.joint(f"{name}_backlash").qpos = angle, 0
        env.advance(np.zeros(6), seconds=0)
        np.testing.assert_allclose(kinematics.pose(angles)[:3, 3], data.site("tool").xpos, atol=1e-6)
        np.testing.assert_allclose(kinematics.pose(angles)[:3, :3].ravel(), data.site("tool").xmat, atol=1e-6)


def test_the_arm_sags_and_its_encoders_miss_offsets_and_backlash(env):
    env.reset(seed=0)
    command = np.append(reach_from_above(np.array([0.28, 0, 0.1]), -1.3), 0.3)
    env.advance(command, 2.0)
    read = env.info()["joints"]
    true = [env.data.joint(name).qpos[0] + env.data.joint(f"{name}_backlash").qpos[0] for name in env.robot.joints]
    assert 1 < np.degrees(read - command)[1] < 2.5
    assert np.degrees(np.abs(env.offsets)).max() == pytest.approx(2)
    assert np.degrees(np.abs(true - read - env.offsets)).max() == pytest.approx(0.5, abs=0.06)


def test_a_tower_can_be_reached_from_above_in_the_whole_workspace(env):
    (near, right), (far, left) = env.workspace_m
    assert (far - near, left - right) == pytest.approx((0.15, 0.25))
    kinematics = env.robot.arm.kinematics()
    for point in np.array([(x, y, z) for x in (near, far) for y in (right, 0, left) for z in (0.0125, 0.0625)]):
        angles = reach_from_above(point, -1.3)
        pose = kinematics.pose(angles)
        assert (env.action_spec.low[:5] < angles).all() and (angles < env.action_spec.high[:5]).all()
        assert np.linalg.norm(pose[:3, 3] - point) < 0.002 and pose[2, 2] < -np.cos(np.radians(16))


@pytest.mark.parametrize("task", ["move", "tidy", "stack"])
def test_goals_are_as_their_task_says(env, task):
    occupied = 0
    for seed in range(15):
        _, info = env.reset(seed=seed, options={"task": task})
        starts, goals = (np.array([info[key][name] for name in CUBES]) for key in ("positions", "goals"))
        assert info["error"] >= 1.49 and info["errors"]["bowl"] == 0 and not info["success"]
        assert min(np.linalg.norm(a - b) for a, b in combinations(starts, 2)) > 0.0599
        assert ((env.workspace_m[0] <= goals[:, :2]) & (goals[:, :2] <= env.workspace_m[1])).all()
        occupied += any(np.linalg.norm(goals[i] - starts[j]) < 0.03 for i in range(3) for j in range(3) if i != j)
        moved = [f"the {name}" for name in CUBES if info["errors"][name] > 0.01]
        assert moved == [info["query"]] if task == "move" else info["query"] == "everything"
        if task == "stack":
            assert sorted(goals[:, 2]) == pytest.approx([0.0125, 0.0375, 0.0625]) and not np.ptp(goals[:, 0])
    assert (occupied == 0) if task == "move" else (0 < occupied < 15)


def test_a_seed_gives_the_same_episode_with_any_cameras():
    one, two = (configwm_sim.make(world) for world in ("so101:shoulder", "so101:shoulder+side"))
    (image, info), (images, other) = (env.reset(seed=4, options={"task": "tidy"}) for env in (one, two))
    assert np.array_equal(image, images["shoulder"])
    assert np.array_equal(info["goal_image"], other["goal_image"]["shoulder"])
    assert [camera.topic for camera in two.robot.cameras.values()] == ["image", "side/image"]


@pytest.mark.parametrize("size", [(192, 256), (200, 200), (180, 320)])
def test_clicks_land_on_their_objects_at_every_size(size):
    env = configwm_sim.make("so101:front+shoulder+side", size=size)
    images, _ = env.reset(seed=2, options={"parked": True})
    for camera, image in images.items():
        assert tuple(clicks := env.clicks(camera)) == env.objects
        assert all(shows_its_colour(image, name, x * size[1], y * size[0]) for name, (x, y) in clicks.items())


def test_play_is_slow_mostly_succeeds_and_leaves_the_bowl(env):
    kinds, misses = Counter(), []
    for seed in range(6):
        bowl = env.reset(seed=seed)[1]["positions"]["bowl"]
        for _ in range(600):
            before = list(env.play.moves)
            env.advance(env.expert())
            if before and len(env.play.moves) > len(before) and not (move := before[-1]).fumble:
                misses.append(np.linalg.norm(env.info()["positions"][move.block] - move.place))
        kinds.update(move.kind for move in env.play.moves)
        assert 4 <= len(env.play.moves) <= 6 and np.array_equal(bowl, env.info()["positions"]["bowl"])
    assert set(kinds) == {"place", "stack", "unstack"}
    assert np.mean(np.array(misses) < 0.01) > 0.85


def test_collect_stores_joints_and_views_without_masks_and_says_where_to_click(tmp_path):
    app = Typer()
    app.command()(collect_command.run)
    words = ["--world", "so101:shoulder+side", "--episodes", "1", "--steps", "10", "--out"]
    said = json.loads(CliRunner().invoke(app, [*words, tmp_path / "a", "--json"]).stdout.splitlines()[-1])
    views = Dataset(tmp_path / "a").by_camera()
    for camera, clicks in {"shoulder": said["clicks"], **said["view_clicks"]}.items():
        episode = views[camera].episode(0)
        assert episode.frames.shape == (11, 192, 192, 3) and episode.joints.shape == (11, 6)
        assert len(clicks) == 4 and all(shows_its_colour(episode.frames[0], name, *at) for name, at in clicks.items())
        assert views[camera].header.sizes[camera] == (256, 192) and not views[camera].is_labelled(0)
    line = CliRunner().invoke(app, [*words, tmp_path / "b"]).stdout.splitlines()[-2]
    assert shlex.split(line)[3:5] == ["--object", "red cube={},{}".format(*said["clicks"]["red cube"])]


def test_the_node_holds_its_pose_obeys_and_reports_joints_between_frames(ros_domain):
    from rig import running
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray

    from configwm_ros.graph import NodeSpec

    with running([NodeSpec("sim", {"world": "so101", "rate_hz": 2})], JointState, "joint_states") as rig:
        assert rig.new_scene() == "everything"
        assert set(rig.truth["errors"]) == {*CUBES, "bowl"}
        rig.commands.clear()
        rig.listen(1.0)
        states = np.array([state.position for _, state in rig.commands])
        assert len(states) > 25 and np.ptp(states, axis=0).max() < 0.01
        target = states[-1] + [0.3, 0, 0, 0, 0, 0]
        commands = rig.node.create_publisher(Float64MultiArray, "command", 1)
        rig.node.create_timer(0.1, lambda: commands.publish(Float64MultiArray(data=target.tolist())))
        rig.until(lambda: abs(rig.commands[-1][1].position[0] - target[0]) < 0.02, 20)

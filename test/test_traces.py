"""Runs on the disk: what they hold, that they import, their limits, and that no disk stops or delays a task."""

import resource
import threading
from pathlib import Path

import numpy as np
import pytest

import configwm_sim
from configwm_core.agent import Agent, Plan
from configwm_core.data.dataset import Dataset
from configwm_core.data.importing import import_data
from configwm_core.data.recording import STRING
from configwm_core.data.sources.take import ImportSettings
from configwm_core.robot.description import Camera, load_robot
from configwm_core.status import Status
from configwm_core.trace import backlog
from configwm_core.trace.reading import read_run
from configwm_core.trace.run_file import TraceSettings
from configwm_core.trace.tracer import Pace, Tracer

ROBOTS = Path(__file__).parents[1] / "config" / "robots"
NOISE = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)  # about 80 kB as a JPEG file
MOVING = Plan(np.zeros((1, 2)), Status.MOVING, "")


@pytest.fixture(scope="module")
def agent():
    return Agent.load("two_room")


def write(agent, folder, runs=1, steps=2, keep_in=None, **settings):
    written = []
    with Tracer(agent, TraceSettings(folder=str(folder), **settings)) as tracer:
        for _ in range(runs):
            written.append(run := tracer.begin("the red ball", keep_in=keep_in))
            for _ in range(steps):
                run.step(NOISE, MOVING)
            run.end(Status.STALLED, "for the test")
    return written


def imported(source, out):
    import_data([source], out, ImportSettings())
    (number,) = (dataset := Dataset(out)).numbers()
    return dataset, dataset.episode(number)


def test_an_arms_run_imports_with_its_frames_joints_and_obeyed_commands(tmp_path):
    env, agent = configwm_sim.make("so101"), Agent.load("so101")
    image, info = env.reset(seed=0, options={"task": "move"})
    agent.set_task(query := info["query"], info["goal_image"])
    images, joints, obeyed, applied = [], [], [], None
    with Tracer(agent, TraceSettings(folder=str(tmp_path / "runs"))) as tracer:
        run = tracer.begin(query, info["goal_image"])
        for _ in range(12):
            plan = agent.step(image, applied, joints=info["joints"])
            run.step(image, plan, applied, joints=info["joints"])
            images.append(image), joints.append(info["joints"]), obeyed.append(applied := plan.actions[0] + 0.002)
            image, _, _, _, info = env.step(applied)
    env.close()

    _, episode = imported(run.path, tmp_path / "data")
    assert episode.task == query
    np.testing.assert_allclose(episode.actions, obeyed[:-1], atol=1e-4)
    np.testing.assert_allclose(episode.joints, joints, atol=1e-4)
    assert np.abs(np.array(episode.frames, float) - images).mean() < 2
    trace = read_run(run.path)
    assert trace.goal_jpeg and trace.outcome.status is Status.CANCELLED
    assert trace.steps[-1].objects.keys() == plan.scene.objects.keys()
    np.testing.assert_allclose(trace.steps[-1].actions, plan.actions, atol=1e-4)
    assert [path.stat().st_mode & 0o077 for path in (run.path, run.path.parent)] == [0, 0]


@pytest.mark.parametrize("name", ["base_twist", "base_twist_stamped", "forward_velocity", "joint_trajectory"])
def test_each_type_of_command_and_each_fixed_camera_imports(agent, tmp_path, name):
    cameras = {"front": Camera(delay_s=0.1), "side": Camera(topic="side"), "wrist": Camera(topic="wrist", fixed=False)}
    robot = load_robot(ROBOTS / f"{name}.yaml").model_copy(update={"cameras": cameras})
    actions = np.random.default_rng(0).uniform(robot.action.low, robot.action.high, (10, robot.action.size))
    with Tracer(agent, robot=robot) as tracer:
        run = tracer.begin("the red ball", keep_in=tmp_path / "runs")
        for action in actions:
            run.step(dict.fromkeys(cameras, NOISE[:48, :64]), Plan(action[None], Status.MOVING, ""))
    dataset, episode = imported(run.path, tmp_path / "data")
    assert list(dataset.header.robot.cameras) == ["front", "side"]
    np.testing.assert_allclose(episode.actions, actions[:-1], atol=1e-3)


@pytest.mark.parametrize("rate_hz", [10, 15, 25, 30, 60])
def test_one_frame_a_step_is_stored_at_any_rate(rate_hz):
    times = (np.arange(10 * rate_hz) + np.random.default_rng(0).uniform(-0.1, 0.1, 10 * rate_hz)) / rate_hz
    stored = np.array(list(filter(Pace(0.1).takes, times)))
    assert 95 <= len(stored) <= 115 and np.diff(stored).max() < 0.16


def test_the_oldest_runs_make_room_and_no_other_file_does(agent, tmp_path):
    kept, renamed = write(agent, tmp_path, keep_in=tmp_path)[0].path, tmp_path / "run_that_i_want.mcap"
    write(agent, tmp_path)[0].path.rename(renamed)
    (foreign := tmp_path / "run_2020-01-01_00-00-00_000000.mcap").write_bytes(b"mine")
    runs = [run.path for run in write(agent, tmp_path, runs=10, max_mb=1)]
    left = [path for path in runs if path.exists()]
    assert left == runs[-len(left) :] and 0.7e6 < sum(path.stat().st_size for path in left) <= 1e6
    newest = write(agent, tmp_path, max_runs=2)[0].path
    assert set(tmp_path.iterdir()) == {kept, renamed, foreign, runs[-1], newest}


def test_a_run_that_outgrows_the_limit_is_cut_and_keeps_its_outcome_unless_it_is_kept(agent, tmp_path):
    (run,) = write(agent, tmp_path / "last", steps=20, max_mb=1)
    outcome = read_run(run.path).outcome
    assert run.path.stat().st_size <= 1e6 and outcome.status is Status.STALLED and "max_mb" in outcome.cut
    (run,) = write(agent, tmp_path / "last", steps=20, max_mb=1, keep_in=tmp_path / "kept", enabled=False)
    assert len(read_run(run.path).frames) == 20


def test_nothing_is_written_when_it_is_off_or_the_task_never_began(agent, tmp_path):
    write(agent, tmp_path / "runs", enabled=False)
    with Tracer(agent, TraceSettings(folder=str(tmp_path / "runs"))) as tracer:
        for _ in range(100):
            tracer.begin("the red ball", NOISE).end(Status.CANCELLED, "a newer request replaced it")
    assert not list(tmp_path.iterdir())


def test_a_disk_that_takes_nothing_is_reported_and_raises_nothing(agent, tmp_path):
    (tmp_path / "file").touch()
    assert "Not a directory" in write(agent, tmp_path / "file" / "runs")[0].failure
    assert "is free" in write(agent, tmp_path / "runs", min_free_mb=1e12)[0].failure
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, limits[1]))
    try:
        runs = write(agent, tmp_path / "runs", runs=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [run.failure for run in runs] == ["File too large"] * 2


def test_a_disk_that_hangs_costs_frames_first_and_no_more_than_the_backlog(agent, tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BYTES", 2_000_000)
    stall = threading.Event()
    with Tracer(agent, TraceSettings(folder=str(tmp_path))) as tracer:
        run = tracer.begin("the red ball")
        run.step(NOISE, MOVING)
        run.add_message("/stall", STRING, 0, lambda: stall.wait() and b"")
        for _ in range(30):
            run.step(NOISE, MOVING)
        stall.set()
    trace = read_run(run.path)
    assert len(trace.steps) == 31 and len(trace.frames) == 31 - run.dropped < 2_000_000 / NOISE.nbytes

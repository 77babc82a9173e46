"""Files in version 1 of each format open and work. Never write the samples again: they stand for users' files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from bags import clock_frames, episodes, steady, write_bag

from configwm_core.agent import Agent
from configwm_core.data.dataset import Dataset
from configwm_core.data.importing import import_data
from configwm_core.data.sources.bag import Bag
from configwm_core.data.sources.take import ImportSettings
from configwm_core.errors import InputError
from configwm_core.learn import train as training
from configwm_core.learn.label.marks import Marks
from configwm_core.model.manifest import read_manifest
from configwm_core.pixels import shrink
from configwm_core.robot.choice import choose_robot
from configwm_core.robot.description import Robot, load_robot
from configwm_core.settings import override, read_yaml
from configwm_ros.cli import inspect_command
from configwm_ros.nodes.planner.goals import Goals
from configwm_sim import make

SAMPLES = Path(__file__).parent / "samples"
RECORDING = SAMPLES / "recording.mcap"


def test_a_recording_gives_the_episode_that_it_always_did(tmp_path):
    assert Bag(RECORDING).about.format_version == 1
    import_data([RECORDING], tmp_path / "data", ImportSettings(size=32))
    new, old = Dataset(tmp_path / "data").episode(0), Dataset(SAMPLES / "imported").episode(0)
    assert new.task == old.task == "push the red block"
    assert np.abs(np.array([shrink(frame, 32) for frame in new.frames], int) - old.frames).mean() < 2
    np.testing.assert_allclose(new.actions, old.actions, atol=1e-6)


def test_a_dataset_opens_and_can_be_inspected(tmp_path, capsys):
    dataset = Dataset(data := shutil.copytree(SAMPLES / "dataset", tmp_path / "data"))
    episode, labels = dataset.with_labels(0)
    assert (dataset.header.format_version, dataset.header.robot, episode.joints) == (1, None, None)
    assert (list(dataset.by_camera()), labels.objects) == (["camera"], ("red block",))
    assert Marks.load(data).parts == ("robot", "red block")
    inspect_command.run(data, as_json=True)
    assert json.loads(capsys.readouterr().out)["frames"] == len(episode.frames)


def test_a_dataset_knows_its_episodes_and_takes_new_ones(tmp_path):
    data = shutil.copytree(SAMPLES / "imported", tmp_path / "data")
    robot = Bag(RECORDING).about.robot
    later = robot.model_copy(update={"cameras": {"camera": robot.camera.model_copy(update={"delay_s": 0.1})}})
    for settings in (ImportSettings(), ImportSettings(robot=later)):  # other stamps give another digest
        result = import_data([RECORDING], data, settings)
        assert (result.episodes, result.known) == (0, 1)
    channels = [{"name": name, "field": f"linear.{name}"} for name in "xy"]
    base = Robot(camera={"topic": "/image"}, commands=[{"topic": "/cmd_vel", "type": "Twist", "channels": channels}])
    bag = write_bag(tmp_path / "bag", clock_frames() + steady())
    old, new = episodes(bag, robot=base)
    assert isinstance(new.frames, np.ndarray) and new.frames.shape[1:] == old.frames.shape[1:]
    assert (data / "dataset.json").read_bytes() == (SAMPLES / "imported/dataset.json").read_bytes()
    with pytest.raises(InputError, match="crop"):
        episodes(bag, robot=Robot(camera={"topic": "/image", "crop": [0, 0, 0.5, 1]}, commands=base.commands))


@pytest.fixture
def settings_for(monkeypatch, tmp_path):
    """The settings that `train` would train a sample with."""

    class Chosen(Exception):
        pass

    def stop(_datasets, _job, settings):
        raise Chosen(settings)

    def choose(name, config=None):
        with pytest.raises(Chosen) as chosen:
            training.train([SAMPLES / "settings" / name], tmp_path / "model", config)
        return chosen.value.args[0]

    monkeypatch.setattr(training, "train_compact", stop)
    return choose


@pytest.mark.parametrize(("name", "gone"), [("cube", []), ("pushing", ["turns"])])
def test_stored_training_settings_all_count(settings_for, caplog, name, gone):
    chosen, stored = settings_for(name).model_dump(), Dataset(SAMPLES / "settings" / name).header.training
    assert override(chosen, {key: value for key, value in stored.items() if key not in gone}) == chosen
    assert [message.split("'")[2] for message in caplog.messages] == gone


def test_a_stored_setting_that_is_gone_is_named_and_ignored_but_a_users_own_is_refused(settings_for, caplog, tmp_path):
    assert settings_for("retired") == settings_for("pushing")
    named = {message.split("'")[2] for message in caplog.messages}
    assert named == {"turns", "encoder.jitter", "agent.search.elites", "warm_up"}
    (tmp_path / "own.yaml").write_text("warm_up: 100")
    with pytest.raises(InputError, match="unknown key 'warm_up'"):
        settings_for("retired", tmp_path / "own.yaml")


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("robots/*.yaml")), ids=lambda path: path.stem)
def test_a_robot_file_means_what_it_did(path):
    robot, written = load_robot(path), read_yaml(path)
    assert robot.arm is None and list(robot.cameras.values()) == [robot.camera]
    assert robot.camera.topic == written["camera"]["topic"]
    for axis, entry in zip(robot.axes, (c for each in written["commands"] for c in each["channels"]), strict=True):
        assert entry.items() <= axis.model_dump().items()


def test_a_model_reaches_a_saved_goal_with_an_old_robot_file():
    model = SAMPLES / "model"
    assert read_manifest(model).format_version == 1
    agent = Agent.load(model, robot=choose_robot(str(SAMPLES / "robots/simulator.yaml"), str(model)))
    env = make("push_t")
    image, info = env.reset(seed=0, options={"offset": 25})
    agent.set_task(info["query"], Goals(SAMPLES / "goals").load("pushed"))
    for _ in range(50):
        image, *_, info = env.step(agent.step(image).actions[0])
        if info["success"]:
            break
    assert info["success"]

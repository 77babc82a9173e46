"""Damaged files, a full disk and Ctrl-C give one message that names the file, and leave a folder that works."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
import torch
from bags import clock_frames, steady, write_bag
from kills import moments_of
from videos import counting, wander, write_v2, write_video

from configwm_core.arrays import load_arrays, save_arrays
from configwm_core.data.dataset import Dataset, Labels
from configwm_core.data.importing import import_data
from configwm_core.data.sources.take import ImportSettings
from configwm_core.errors import InputError
from configwm_core.files import locked
from configwm_core.learn import folder, loop, train
from configwm_core.model.manifest import locate
from configwm_core.model.world_model import WorldModel
from configwm_ros.cli import main
from configwm_sim.collect import collect

DAMAGES = {"empty": lambda _: b"", "cut": lambda it: it[: len(it) // 2], "garbage": lambda it: it[::-1]}
COLLECT = "collect", "--world", "two_room", "--steps", 40, "--size", 48
SCHEDULE = loop.Schedule(steps=3, batch=2, learning_rate=0.1)


@pytest.fixture
def refusal(monkeypatch, capsys):
    """Run a command that must be refused, and give its message."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["configwm", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        (message,) = re.findall("configwm: .*", capsys.readouterr().err)
        assert ended.value.code == 2
        return message

    return run


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    return collect("two_room", 3, tmp_path_factory.mktemp("collected"), steps=40, side=48, jobs=1).folder


@pytest.fixture
def data(collected, tmp_path):
    return shutil.copytree(collected, tmp_path / "data")


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(locate("two_room"), tmp_path / "model")


@contextmanager
def room_for(size):
    """A write past `size` bytes fails, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with mock.patch.object(sys, "dont_write_bytecode", True):  # Python would keep a module's cut-off cache
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def fit_a_layer(checkpoint):
    torch.manual_seed(0)
    layer = torch.nn.Linear(100, 100)
    loop.fit(layer, lambda _: layer.weight.square().sum(), SCHEDULE, checkpoint, 0)
    return layer.weight


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["dataset.json", "episodes/000001.npz", "labels/000001.npz"])
def test_train_names_a_damaged_file_of_the_dataset(refusal, data, tmp_path, name, damage):
    (data / name).write_bytes(DAMAGES[damage]((data / name).read_bytes()))
    assert str(data / name) in refusal("train", data, "--out", tmp_path / "model")


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["manifest.json", "encoder.onnx", "memory.npz"])
def test_a_damaged_file_of_a_model_is_named(refusal, model, name, damage):
    (model / name).write_bytes(DAMAGES[damage]((model / name).read_bytes()))
    assert str(model / name) in refusal("bench", model)


@pytest.mark.parametrize("change", [{"objects": ["cup"]}, {"image_size": 8}, {"history": 9}, {"parts": "all"}])
def test_a_manifest_that_contradicts_its_model_is_named(refusal, model, change):
    path = model / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    message = refusal("bench", model)
    assert str(path) in message and next(iter(change)) in message


def test_a_damaged_report_is_named_before_the_training(refusal, data, model):
    (model / "report.json").write_text('{"can_st')
    assert str(model / "report.json") in refusal("train", data, "--out", model)
    assert not list(model.glob("**/*.state"))


def test_no_flipped_bit_changes_an_array_in_silence(tmp_path):
    save_arrays(path := tmp_path / "a.npz", jpeg=np.arange(9), other=np.eye(2))
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            stored = load_arrays(path)
            assert stored["jpeg"].tolist() == list(range(9)) and stored["other"].tolist() == np.eye(2).tolist()
        except InputError as error:
            assert str(path) in str(error)


def test_a_damaged_checkpoint_is_named_and_trained_again(tmp_path, caplog):
    weights = fit_a_layer(checkpoint := tmp_path / "layer.state")
    loop.drop_if_damaged(checkpoint)
    assert checkpoint.exists()
    checkpoint.write_bytes(DAMAGES["cut"](checkpoint.read_bytes()))
    loop.drop_if_damaged(checkpoint)
    assert str(checkpoint) in caplog.text and torch.equal(fit_a_layer(checkpoint), weights)


def test_a_checkpoint_that_does_not_fit_on_the_disk_is_named(tmp_path):
    with room_for(10_000), pytest.raises(OSError, match=r"layer\.state"):
        fit_a_layer(tmp_path / "layer.state")
    assert not list(tmp_path.iterdir())


def test_collect_goes_on_after_a_full_disk(refusal, data):
    with room_for(500):
        assert f"{data}/labels/000003.npz" in refusal(*COLLECT, "--episodes", 1, "--out", data)
    assert len(collect("two_room", 1, data, steps=40, side=48).labelled(40)) == 4


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["info.json", "*.parquet", "*.mp4"])
def test_import_names_a_damaged_file_and_leaves_nothing(refusal, tmp_path, name, damage):
    (path,) = write_v2(tmp_path / "set", [wander(12, 2)], ["pan", "lift"]).rglob(name)
    path.write_bytes(DAMAGES[damage](path.read_bytes()))
    assert str(path) in refusal("import", tmp_path / "set", "--out", tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_import_goes_on_after_a_full_disk_and_after_damage_to_the_dataset(refusal, tmp_path):
    bag, data = write_bag(tmp_path / "bag", clock_frames(1) + steady(1)), tmp_path / "data"
    with room_for(3000):
        assert f"{data}/episodes/000000.npz" in refusal("import", bag, "--out", data)
    assert import_data([bag], data, ImportSettings()).episodes == 1
    (episode,) = data.glob("episodes/*")
    episode.write_bytes(DAMAGES["cut"](episode.read_bytes()))
    assert str(episode) in refusal("import", bag, "--out", data)
    episode.unlink()
    assert import_data([bag], data, ImportSettings()).episodes == 1


def test_train_refuses_plain_videos(refusal, tmp_path):
    import_data([write_video(tmp_path / "a.mp4", counting(12))], data := tmp_path / "data", ImportSettings())
    assert f"{data} was imported from plain videos" in refusal("train", data, "--out", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_full_disk_leaves_the_earlier_results_whole(refusal, tmp_path):
    (plot := tmp_path / "success_by_distractors.png").write_bytes(b"earlier")
    with room_for(5000):
        assert str(plot) in refusal("eval", "two_room", "--episodes", 1, "--seeds", 1, "--jobs", 1, "--out", tmp_path)
    assert plot.read_bytes() == b"earlier" and not list(tmp_path.glob("*.partial"))


def test_a_folder_is_changed_by_one_command_at_a_time(refusal, data, model):
    with locked(data, shared=True):
        assert f"using {data}" in refusal(*COLLECT, "--episodes", 1, "--out", data)
    for busy in (data, model):
        with locked(busy):
            assert f"using {busy}" in refusal("train", data, "--out", model)


def test_new_labels_of_the_same_size_do_not_resume_old_checkpoints(data, tmp_path):
    def relabel(name):
        Dataset(data).write_labels(0, Labels(np.zeros((41, 1, 8, 8), np.uint8), (name,)))
        return (data / "labels/000000.npz").stat().st_size, train._job([data], tmp_path, "", SCHEDULE).work

    (size, work), (new_size, new_work) = relabel("cup"), relabel("mug")
    assert size == new_size and work != new_work and relabel("cup") == (size, work)


def test_a_kill_at_any_moment_of_publishing_leaves_a_whole_model(model, tmp_path):
    new = shutil.copytree(locate("push_t"), tmp_path / "new")
    names = {path.name for path in new.iterdir()}
    (model / "training.json").write_text("{}")
    with moments_of(tmp_path, model) as moments:
        folder.publish(new, model)
    assert [WorldModel(moment).manifest.world for moment in moments] == ["two_room"] + ["push_t"] * (len(moments) - 1)
    for moment in (*moments[1:], model):
        folder.finish_publishing(moment)
        assert {path.name for path in moment.iterdir()} == names


@pytest.mark.realtime  # a new session competes for the CPU whatever its priority
def test_ctrl_c_ends_collect_and_its_workers_with_one_message(tmp_path):
    code = "import signal; signal.signal(2, signal.default_int_handler); from configwm_ros.cli import main; main()"
    words = map(str, [*COLLECT, "--episodes", 10_000, "--jobs", 2, "--out", tmp_path])
    program = subprocess.Popen([sys.executable, "-c", code, *words], stderr=subprocess.PIPE, start_new_session=True)
    while program.poll() is None and not list(tmp_path.glob("episodes/*.npz")):
        time.sleep(0.05)
    os.killpg(program.pid, signal.SIGINT)
    said = program.communicate(timeout=60)[1].decode()  # the pipe stays open while any worker lives
    (message,) = [line for line in said.splitlines() if line.strip() and not line.startswith("collect:")]
    assert program.returncode == 130 and message.startswith(f"configwm: interrupted: {tmp_path} ")
    dataset = collect("two_room", 1, tmp_path, steps=40, side=48)
    assert {len(dataset.with_labels(number)[0].frames) for number in dataset.numbers()} == {41}

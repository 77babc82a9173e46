import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from kills import moments_of
from scipy.ndimage import center_of_mass

from configwm_core.agent import Agent
from configwm_core.data.compositor import Compositor, Scene
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn import loop
from configwm_core.learn.compact.encoder import Encoder, EncoderGraph
from configwm_core.learn.compact.examples import Examples
from configwm_core.learn.compact.lessons import Lessons
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.compact.targets import Descriptor
from configwm_core.learn.comparison import compare
from configwm_core.learn.job import OldModel
from configwm_core.learn.muon import orthogonalise
from configwm_core.learn.train import train
from configwm_core.model.manifest import Part
from configwm_core.perception.visibility import FOUND, GUESS
from configwm_core.status import Status
from configwm_sim import make
from configwm_sim.collect import collect

TINY = """\ufeffimage_size: "48"\r
encoder: {steps: 400, width: 16, learning_rate: 1e-2}\r
dynamics: {steps: 300, width: 32}\r
proposal: {steps: 100, width: 32}\r
practice: {steps: 30}\r
horizon: 5\r
"""


def tee(x, y, degrees):
    mask = np.zeros((384, 384), np.uint8)
    mask[162:184, 147:237] = mask[184:252, 181:203] = 255
    turn = cv2.getRotationMatrix2D((192, 192), degrees, 1) + np.array([[0, 0, 4 * x], [0, 0, 4 * y]])
    return cv2.resize(cv2.warpAffine(mask, turn, (384, 384)), (96, 96), interpolation=cv2.INTER_AREA)


def test_state_distance_follows_shifts_and_grows_with_the_turn():
    poses = np.random.default_rng(0).uniform(-1, 1, (300, 3)) * [20, 20, 180]
    describe = Descriptor.fit(np.array([[tee(x, y, a), tee(x, y, a + 10)] for x, y, a in poses]))
    here, there = describe(np.array([tee(0, 0, 30), tee(6, -12, 30)]))
    np.testing.assert_allclose(there - here, [6 / 48, -12 / 48, *[0] * (describe.size - 2)], atol=0.003)
    shapes = describe(np.array([tee(0, 0, a) for a in range(0, 181, 30)]))[:, 2:]
    assert (np.diff(np.linalg.norm(shapes - shapes[0], axis=1)) > 0).all()


def test_clutter_never_has_the_queried_colour_and_reports_what_it_covers():
    rng, scenes = np.random.default_rng(0), []
    for name, colour in [("red tee", (230, 20, 20)), ("blue tee", (0, 90, 255))] * 10:
        mask = tee(*rng.uniform(-25, 25, 2), rng.uniform(0, 360))
        frame = np.where(mask[..., None] > 0, colour, 255).astype(np.uint8)
        scenes.append(Scene(frame, np.zeros_like(mask), mask, name, (name,)))
    compositor = Compositor(scenes)
    for scene in scenes[::2]:
        cluttered = compositor.clutter(scene, rng, 8)
        assert np.array_equal(cluttered.image[cluttered.covered == 0], scene.frame[cluttered.covered == 0])
        pasted = cluttered.image[cluttered.covered == 1].astype(float)
        assert len(pasted) > 200 and (np.linalg.norm(pasted - (230, 20, 20), axis=1) > 60).mean() > 0.99
        assert compositor.without_target(scene, rng).name == "blue tee"


@pytest.mark.parametrize("on_top", [0, 1])
def test_clutter_covers_the_robot_only_if_it_may_lie_on_top(on_top):
    rng, robot = np.random.default_rng(0), 255 * (tee(0, 0, 0) > 0).astype(np.uint8)
    scene = Scene(np.full((96, 96, 3), 200, np.uint8), robot, tee(3, 3, 90), "tee", ("tee",))
    assert Compositor([scene], on_top).clutter(scene, rng, 8).covered[robot > 0].any() == on_top


@pytest.mark.parametrize("use_query", [True, False])
def test_only_a_model_with_a_query_is_asked_for_what_is_not_there(use_query):
    names, mask = ("red tee", "blue tee"), tee(0, 0, 0)
    scenes = [Scene(np.zeros((96, 96, 3), np.uint8), 0 * mask, mask, name, (name,)) for name in names]
    examples = Examples([], scenes, list(np.array([[0.0, 0, 0], [0, 0, 1]])), [mask[None]] * 2)
    phrases = dict(zip(names, np.eye(2)[:, None], strict=True))
    lessons = Lessons(examples, phrases, [Part(role="object", size=3)], CompactSettings(use_query=use_query))
    _, queries, states, *_ = lessons.draw(np.random.default_rng(0), torch.device("cpu"))
    assert (queries.argmax(1) != states[:, 2]).any() == use_query


def test_a_short_recording_is_shown_shifted_with_its_states():
    target = np.zeros((96, 96), np.uint8)
    target[20:28, 64:72] = 255
    scene = Scene(np.zeros((96, 96, 3), np.uint8), np.zeros_like(target), target, "cup", ("cup",))
    state = np.array([68 / 48 - 1, 24 / 48 - 1, 0.5], np.float32)
    examples = Examples([], [scene], [state], [target[None, ::4, ::4]])
    lessons = Lessons(examples, {"cup": np.zeros((1, 4))}, [Part(role="object", size=3)], CompactSettings())
    _, _, states, cells, _ = lessons.draw(np.random.default_rng(0), torch.device("cpu"))
    centres = np.array([center_of_mass(mask)[::-1] for mask in cells[:, 0].numpy()])
    np.testing.assert_allclose((centres + 0.5) / 12 - 1, states[:, :2], atol=0.005)
    assert (states[:, :2].std(0) > 0.1).all() and (states[:, 2] == 0.5).all()


@pytest.mark.parametrize("guess_robot", [True, False])
def test_a_hidden_robot_is_either_missed_or_marked_as_a_guess(guess_robot):
    parts = Part(role="robot", size=2), Part(role="object", size=3)
    encoder = Encoder(parts, {"tee": np.ones((1, 4))}, np.ones((1, 2, 4, 3)), 32, 16).eval().requires_grad_(False)
    encoder.out.bias[-2:] = torch.tensor([-9, 9])  # whether the robot shows, and the object
    _, spread, presence, *_ = EncoderGraph(encoder, parts, guess_robot)(torch.zeros(32, 32, 3), torch.ones(4))
    assert (presence > FOUND) == guess_robot and (spread > GUESS).tolist() == [guess_robot] * 2 + [False] * 3


def test_orthogonalising_evens_out_singular_values():
    values = torch.linalg.svdvals(orthogonalise(torch.randn(48, 20, generator=torch.Generator().manual_seed(0))))
    assert values.min() > 0.6 and values.max() < 1.3


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)

    def run(name, most):
        torch.manual_seed(0)
        net, calls = torch.nn.Conv2d(4, 16, 2).to(memory_format=torch.channels_last), []

        def loss(rng):
            if len(calls) == most:
                raise KeyboardInterrupt
            calls.append(None)
            return net(torch.from_numpy(rng.normal(size=(2, 4, 3, 3)).astype(np.float32))).square().mean()

        loop.fit(net, loss, loop.Schedule(steps=10, batch=2, learning_rate=0.1), tmp_path / name, 0)
        return net

    with pytest.raises(KeyboardInterrupt):
        run("broken", 6)
    torch.testing.assert_close(run("broken", 4).state_dict(), run("whole", 10).state_dict())


@pytest.fixture(scope="module")
def first_training(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    collect("two_room", 60, folder / "data", steps=40, side=48, jobs=1)
    (folder / "tiny.yaml").write_bytes(TINY.encode())
    train([folder / "data"], folder / "model", folder / "tiny.yaml")
    return folder


@pytest.fixture
def trained(first_training, tmp_path, monkeypatch):
    """Copies of a dataset, of its model, and of the settings."""
    monkeypatch.setattr("configwm_core.learn.view.FRAMES", 128)
    folder = shutil.copytree(first_training, tmp_path / "trained")
    return folder / "data", folder / "model", folder / "tiny.yaml"


def test_collect_train_export_plan(trained, monkeypatch):
    data, model, config = trained
    report = json.loads((model / "report.json").read_text())
    assert report["prediction_error_px"] < 0.5 * report["nothing_changes_error_px"]
    assert report["encoder_error_px"] < 3 and not (model / ".training").exists()

    env, agent, closer = make("two_room"), Agent.load(model), 0
    for seed in range(6):
        image, start = env.reset(seed=seed, options={"offset": 25})
        agent.set_task(start["query"], start["goal_image"])
        for _ in range(30):
            image, *_, info = env.step((plan := agent.step(image)).actions[0])
        closer += info["error"] < start["error"] / 2 and plan.status is not Status.TARGET_LOST
    assert closer >= 3

    (model / "report.json").write_text('{"can_steer": true}')
    kept = (model / "manifest.json").read_text()
    monkeypatch.setattr("configwm_core.learn.train.train_compact", lambda *_: {"can_steer": False})
    assert "set_aside" in train([data], model, config) and (model / "manifest.json").read_text() == kept

    config.write_text("encoder: {step: 3}")
    with pytest.raises(InputError, match="encoder: unknown key 'step': did you mean 'steps'"):
        train([data], model, config)
    with pytest.raises(InputError, match="something other than a model"):
        train([data], data)


def test_more_episodes_go_on_in_the_old_states_and_a_kill_at_any_moment_leaves_a_whole_model(trained, tmp_path):
    data, model, _ = trained
    old, states = OldModel(model), (model / "states.npz").read_bytes()
    collect("two_room", 4, data, steps=40, side=48, jobs=1)
    with moments_of(tmp_path, model) as moments:
        report = train([data], model, start=model)
    assert report["parts"] == dict.fromkeys(("encoder", "dynamics", "proposal"), "continued")
    assert report["compared"].keys() == {"encoder_error_px", "prediction_error_px"} and not report["worse"]
    new = OldModel(model)
    assert (model / "states.npz").read_bytes() == states and new.record.settings["encoder"]["steps"] == 400
    assert len(new.record.episodes) == 64 and new.record.held_out[:-1] == old.record.held_out
    found = [OldModel(moment).record for moment in moments]  # which checks the digest of every file
    assert 0 < (count := found.count(old.record)) < len(found) and set(map(new.record.__eq__, found[count:])) == {True}


def test_only_the_part_with_new_settings_is_trained_and_a_worse_model_is_set_aside(trained):
    data, model, config = trained
    kept = OldModel(model).record
    config.write_text("encoder: {steps: 40, learning_rate: 5}")
    report = train([data], model, config, start=model)
    assert report["parts"] == {"encoder": "continued", "dynamics": "kept", "proposal": "kept"}
    assert not report["can_steer"] and report["worse"] == ["encoder_error_px"] and OldModel(model).record == kept
    assert OldModel(report["set_aside"]).manifest.files["search.onnx"] == OldModel(model).manifest.files["search.onnx"]


def test_what_cannot_go_on_is_refused_with_the_fix(trained):
    data, model, config = trained
    config.write_text("image_size: 64")
    with pytest.raises(InputError, match=r"'image_size' is 48 in .*train without --from"):
        train([data], model, config, start=model)
    with pytest.raises(InputError, match=r"does not fit .*so101: it has the actions"):
        train([data], model, start="so101")
    dataset = Dataset(data)
    dataset.write_labels(0, replace(dataset.labels(0), objects=("cup",)))
    with pytest.raises(InputError, match="does not know the cup, and only an arm's model"):
        train([data], model, start=model)
    (model / "dynamics.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match=r"dynamics\.safetensors is missing, damaged"):
        train([data], model, start=model)
    assert Agent.load(model)


def test_a_loss_within_chance_or_a_few_percent_counts_as_equal():
    old = np.random.default_rng(0).uniform(1, 2, 100)
    new = {"better": old / 2, "near": 1.04 * old, "chance": old + 30 * (np.arange(100) < 2), "worse": 1.2 * old}
    new = {f"{name}_px": errors for name, errors in new.items()}
    assert compare(dict.fromkeys([*new, "gone_px"], old), new)["worse"] == ["worse_px"]
    assert not compare({"tiny_px": old / 100}, {"tiny_px": old / 50})["worse"]

"""The real pipeline on a miniature DINOv2 and Llama with random weights."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, pre_tokenizers

import configwm_sim
from configwm_core.agent import Agent
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.loop import device
from configwm_core.learn.paper import perception
from configwm_core.learn.paper.dynamics import ConvProjector, PixelProjector, Predictor
from configwm_core.learn.paper.encoder import Backbone, ConfigurableEncoder
from configwm_core.learn.paper.footage import Footage
from configwm_core.learn.paper.motion import learn_motion
from configwm_core.learn.paper.perception import learn_encoder
from configwm_core.learn.paper.settings import DynamicsSettings, PaperSettings
from configwm_core.learn.paper.weights import load_backbone, load_encoder
from configwm_core.learn.presets import PRESETS, read_config
from configwm_core.learn.train import train
from configwm_core.settings import override
from configwm_core.status import Status
from configwm_sim.collect import collect
from configwm_sim.world import COLOURS

SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("paper")
    torch.manual_seed(0)
    transformers.Dinov2Model(transformers.Dinov2Config(**SMALL)).save_pretrained(root / "dino")
    llama = transformers.LlamaConfig(**SMALL | {"num_hidden_layers": 2}, intermediate_size=32, vocab_size=16)
    transformers.LlamaForCausalLM(llama).save_pretrained(root / "llama")
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(["?", "ball", *COLOURS])}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(root / "llama")
    collect("two_room", 8, root / "data", steps=35, side=56)
    return root


def tiny(root, **changes):
    schedule = {"steps": 2, "batch": 12, "warmup": 0, "learning_rate": 1e-3}
    encoder = {"backbone": str(root / "dino"), "language_model": str(root / "llama"), "layers": 1, "query_tokens": 4}
    dynamics = {"state": 4, "channels": 8, "width": 8, "depth": 1, "heads": 2, "head_width": 4, "hidden": 16}
    values = {"family": "paper", "image_size": 56, "mixed_precision": False, "encoder": encoder | schedule}
    return override(values | {"dynamics": dynamics | schedule | {"dropout": 0, "directions": 8}}, changes)


def config(path, values):
    path.write_text(json.dumps(values))
    return path


@pytest.fixture(scope="module")
def model(root):
    train([root / "data"], root / "model", config(root / "tiny.yaml", tiny(root)))
    return root / "model"


def millions(*modules):
    return sum(weights.numel() for module in modules for weights in module.parameters()) / 1e6


def test_the_paper_preset_has_the_published_shapes_and_sizes():
    settings = PaperSettings(**read_config(PRESETS["paper"]))
    llama = {"hidden_size": 2048, "intermediate_size": 8192, "num_attention_heads": 32, "num_key_value_heads": 8}
    with torch.device("meta"):
        dino = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
        language = transformers.LlamaModel(
            transformers.LlamaConfig(**llama, vocab_size=128_256, num_hidden_layers=settings.encoder.layers)
        )
        encoder = ConfigurableEncoder(Backbone(transformers.Dinov2Model(dino), settings.image_size), language)
        projector = ConvProjector(encoder.width, encoder.grid, settings.dynamics)
        predictor = Predictor(settings.dynamics, torch.zeros(2), torch.ones(2))
        features = encoder(torch.zeros(2, 224, 224, 3), torch.zeros(2, settings.encoder.query_tokens, 2048))
        assert (features.shape, projector(features).shape) == ((2, 256, 384), (2, 192))
        pixels = PixelProjector(load_backbone(PaperSettings(encoder={"kind": "scratch"})), settings.dynamics)
        lewm = millions(pixels, Predictor(settings.dynamics, torch.zeros(2), torch.ones(2), end_to_end=True))
    assert millions(encoder) == pytest.approx(469, abs=0.5)
    assert millions(encoder) - millions(language.embed_tokens) == pytest.approx(206, abs=0.5)
    assert millions(projector) == pytest.approx(5.27, abs=0.005)
    assert millions(predictor.actions) == pytest.approx(0.16, abs=0.005)
    assert millions(predictor) - millions(predictor.actions) == pytest.approx(10.79, abs=0.005)
    assert lewm == pytest.approx(18.03, abs=0.005)


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_is_valid(name):
    values = read_config(Path(name))
    kind = PaperSettings if values.get("family") == "paper" else CompactSettings
    assert (kind(**values) == kind()) == (name == "paper")


def test_patches_read_the_query_that_follows_them_and_not_its_padding(root):
    encoder, vocabulary = load_encoder(PaperSettings(**tiny(root)))
    torch.nn.init.normal_(encoder.out.weight)
    image, query = torch.randint(255, (1, 56, 56, 3)), vocabulary(["red ball"])
    features = encoder.cpu().eval()(image, query.cpu())
    assert not torch.allclose(features[:, 0], encoder(image, vocabulary(["blue ball"]).cpu())[:, 0], atol=1e-2)
    torch.testing.assert_close(features, encoder(image, query[:, :2].cpu()))


def test_register_tokens_are_not_taken_for_patches():
    dino = transformers.DINOv3ViTModel(transformers.DINOv3ViTConfig(**SMALL, num_register_tokens=4)).eval()
    backbone, images = Backbone(dino, 32), torch.randint(255, (1, 32, 32, 3))
    torch.testing.assert_close(backbone(images), backbone.tokens(images)[:, 5:])


def test_the_predictor_starts_blind_to_actions_and_never_sees_the_future():
    sizes = DynamicsSettings(state=8, width=8, depth=2, heads=2, head_width=4, hidden=16)
    predictor, states, actions = (
        Predictor(sizes, torch.zeros(2), torch.ones(2)).eval(),
        torch.randn(2, 3, 8),
        torch.randn(2, 15, 2),
    )
    torch.testing.assert_close(predictor(states, actions), predictor(states, -actions))
    for block in predictor.blocks:
        torch.nn.init.normal_(block.modulation.weight)
    before = predictor(states, actions)
    states[:, 2], actions[:, 10:] = 0, 0
    assert (predictor(states, actions) == before).all(2).tolist() == [[True, True, False]] * 2


def test_one_frame_is_asked_for_each_object_and_each_target_shows_that_one(root):
    footage = Footage([Dataset(root / "data")], PaperSettings(**tiny(root)))
    group = footage.draw(20, np.random.default_rng(0))[: len(footage.names)]
    assert sorted(pair.query for pair in group) == list(footage.names)
    assert len({pair.key for pair in group}) == len(group) > 3
    empty = np.median([scene.frame for scene in footage.scenes], 0)
    for pair in group:
        cluttered, clean = pair.images()
        np.testing.assert_array_equal(cluttered, group[0].images()[0])
        shown = np.abs(clean - empty).sum(2) > 100
        assert cv2.connectedComponents(np.uint8(shown))[0] == 2
        colour = clean[np.unravel_index(np.abs(clean - empty).sum(2).argmax(), shown.shape)]
        own = next(scene for scene in footage.scenes if scene.name == pair.query)
        np.testing.assert_allclose(colour, own.frame[own.target == own.target.max()].mean(0), atol=30)


@pytest.mark.filterwarnings("ignore:.*(pin_memory|worker processes|fork)")
def test_a_batch_depends_on_its_step_and_not_on_who_makes_it(root, monkeypatch):
    settings = PaperSettings(**tiny(root, encoder={"steps": 3}))
    sources = [Footage([Dataset(root / "data")], settings)]
    *_, (images, queries, _) = perception._batches(sources, settings, 0)
    monkeypatch.setattr(perception, "device", lambda: torch.device("cuda"))
    monkeypatch.setattr(perception, "cpu_count", lambda: 3)
    ((resumed_images, resumed_queries, _),) = perception._batches(sources, settings, 2)
    assert torch.equal(images, resumed_images)
    assert queries == resumed_queries


@pytest.mark.parametrize("planner", ["auto", "cem", "rank", "ap_cem", "ap_rank", "direct"])
def test_every_planner_drives_the_exported_model(model, planner):
    agent = Agent.load(model, planner=planner, published={"iterations": 2}, arrival={"object_tolerance": 1e-12})
    name = agent.model.manifest.objects[0]
    with closing(configwm_sim.make("two_room", 8)) as env:
        image, info = env.reset(seed=0, options={"offset": 25})
    agent.set_task(f"the {name}", info["goal_image"])
    plan = agent.step(image)
    assert plan.searched
    assert 0 < np.abs(plan.actions).max() <= 1


def test_a_covered_camera_stops_the_robot_and_a_dim_one_does_not(root, model):
    agent, frames = Agent.load(model, planner="random"), Dataset(root / "data").episode(0).frames
    hand = np.linspace(40, 110, 56)[:, None, None] + np.random.default_rng(0).normal(0, 8, frames[0].shape)
    agent.set_task(f"the {agent.model.manifest.objects[0]}", frames[-1])
    assert agent.see(frames[0] // 2, f"the {agent.model.manifest.objects[0]}").presence == 1
    assert agent.step(frames[0] // 2).scene.objects
    *_, plan = (agent.step(hand.astype(np.uint8)) for _ in range(12))
    assert plan.status is Status.TARGET_LOST and not plan.actions.any()


def test_even_a_few_episodes_are_checked_on_one_that_is_held_out(root):
    footage = Footage([Dataset(root / "data")], PaperSettings(**tiny(root)))
    assert (len(footage.training), len(footage.held_out)) == (7, 1)
    assert footage.held_out[0].name in {clip.name for clip in footage.training}
    assert sorted(row for clip in footage.training + footage.held_out for row in clip.rows) == [*range(8 * 36)]


def test_the_encoder_never_sees_a_held_out_frame(root):
    def drawn(footage):
        return np.array([pair.images() for pair in footage.draw(200, np.random.default_rng(0))])

    settings, dataset = PaperSettings(**tiny(root)), Dataset(root / "data")
    footage = Footage([dataset], settings)
    spared, read = footage.held_out[0].rows.start // 36, dataset.with_labels

    def inverted(number):
        episode, labels = read(number)
        return replace(episode, frames=255 - episode.frames) if number == spared else episode, labels

    dataset.with_labels = inverted
    altered = Footage([dataset], settings)
    assert (altered.scenes[36 * spared].frame != footage.scenes[36 * spared].frame).all()
    np.testing.assert_array_equal(drawn(altered), drawn(footage))


def test_the_report_says_when_nothing_could_be_held_out(root, model, tmp_path):
    report = json.loads((model / "report.json").read_text())
    assert (report["advice"], report["resets_left_out_s"]) == ([], 0)
    lone = config(tmp_path / "c.yaml", tiny(root, frames=36, encoder={"kind": "frozen"}))
    assert "from training data" in train([root / "data"], tmp_path / "model", lone)["advice"][0]


@pytest.mark.parametrize("kind", ["frozen", "scratch"])
def test_baselines_ignore_the_query(root, tmp_path, monkeypatch, kind):
    monkeypatch.setattr("configwm_core.learn.paper.weights.VIT_TINY", SMALL | {"patch_size": 14})
    train([root / "data"], tmp_path / "model", config(tmp_path / "c.yaml", tiny(root, encoder={"kind": kind})))
    agent, frames = Agent.load(tmp_path / "model"), Dataset(root / "data").episode(0).frames
    first, second = (f"the {name}" for name in agent.model.manifest.objects[:2])
    np.testing.assert_array_equal(agent.encode(frames[0], first), agent.encode(frames[0], second))
    assert (agent.encode(frames[0], first) != agent.encode(frames[-1], first)).any()


def test_image_pairs_train_an_earlier_encoder_further(root, model, tmp_path):
    lines = []
    for i, frame in enumerate(Dataset(root / "data").episode(0).frames[::5]):
        cv2.imwrite(str(tmp_path / f"{i}.png"), frame)
        lines.append(json.dumps({"source": f"{i}.png", "target": f"{i}.png", "query": "red ball"}))
    (tmp_path / "manifest.jsonl").write_text("\n".join(lines))
    further = config(
        tmp_path / "c.yaml", tiny(root, seed=1, encoder={"weights": str(model / "encoder.safetensors"), "steps": 1})
    )
    train([tmp_path], tmp_path / "out", further)
    before, after = (load_file(folder / "encoder.safetensors")["out.weight"] for folder in (model, tmp_path / "out"))
    assert 0 < (after - before).abs().max() < 1.1e-3  # one step of Adam
    with pytest.raises(InputError, match="holds a model"):
        train([tmp_path], model, further)


def torchrun(*words):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        launch.append(f"--master-port={free.getsockname()[1]}")
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run([*launch, *words], env=loopback, check=True, timeout=240, stdout=subprocess.PIPE).stdout


def test_two_processes_write_one_model_and_one_report(root, tmp_path):
    program = ["--no-python", sys.executable, "-c", "from configwm_ros.cli import main; main()"]
    options = ["--out", tmp_path / "model", "--config", config(tmp_path / "c.yaml", tiny(root)), "--json"]
    report = json.loads(torchrun(*program, "train", root / "data", *options))
    assert report == json.loads((Agent.load(tmp_path / "model").model.folder / "report.json").read_text())


def test_two_processes_make_the_update_of_one_with_their_whole_batch(root, tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
    one_step_of_each_stage(root, tmp_path / "one")
    torchrun(__file__, root, tmp_path / "two")
    for stage in ("encoder.state", "dynamics.state"):
        one, two = (load_file(tmp_path / name / stage) for name in ("one", "two"))
        gradients = [key for key in one if key.endswith("exp_avg")]  # Adam's memory of its only step
        largest = max(one[key].abs().max() for key in gradients)
        assert largest > 0
        for key in [*gradients, *(key for key in one if "running" in key)]:
            torch.testing.assert_close(two[key], one[key], rtol=1e-3, atol=1e-3 * largest)


def one_step_of_each_stage(root, work):
    settings = PaperSettings(**tiny(root, encoder={"steps": 1}, dynamics={"steps": 1}))
    footage = Footage([Dataset(root / "data")], settings)
    (work / "model").mkdir(exist_ok=True)
    torch.manual_seed(0)
    learn_encoder([footage], settings, work)
    torch.manual_seed(0)
    features = torch.randn(len(footage.scenes), 16, 8).to(device())
    learn_motion(ConvProjector(8, 4, settings.dynamics), footage.clips, features, settings, work)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"image_size": 50}, r"patch size \(14\)"),
        ({"encoder": {"weights": "none.safetensors"}}, "encoder.weights must be"),
        ({"encoder": {"language_model": "./none/none"}}, "cannot load encoder.language_model"),
        ({"preset": "large"}, "choose from .*paper_small"),
        ({"dynamics": {"stride": 20}}, "no labelled episode of 60 steps"),
    ],
)
def test_bad_settings_are_named(root, tmp_path, changes, complaint):
    with pytest.raises(InputError, match=complaint):
        train([root / "data"], tmp_path / "model", config(tmp_path / "c.yaml", tiny(root, **changes)))


if __name__ == "__main__":
    one_step_of_each_stage(*map(Path, sys.argv[1:]))

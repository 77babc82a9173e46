"""Training the paper's model or a baseline, from datasets to a model folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from configwm_core.agent import AgentSettings
from configwm_core.arrays import Array, save_arrays
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn.folder import export, seal
from configwm_core.learn.loop import device, processes
from configwm_core.learn.paper.dynamics import ConvProjector, PixelProjector
from configwm_core.learn.paper.footage import Footage
from configwm_core.learn.paper.graphs import DynamicsGraph, EncoderGraph
from configwm_core.learn.paper.motion import CHUNK, Windows, cache_features, learn_motion
from configwm_core.learn.paper.pairs import MANIFEST, ImagePairs
from configwm_core.learn.paper.perception import learn_encoder, load_backbone
from configwm_core.learn.paper.settings import PaperSettings
from configwm_core.learn.paper.weights import WEIGHTS
from configwm_core.model.language import write_language
from configwm_core.model.manifest import Manifest, Part
from configwm_core.model.memory import Memory, Track, write_memories
from configwm_core.planning.arrival import ArrivalSettings
from configwm_core.settings import override, validate

HELD_OUT = 20  # one clip in this many checks the dynamics
SAMPLES = 300  # windows in that check, and the batch that a planner will ask for


def train_paper(data: Sequence[Path], work: Path, settings: PaperSettings, made_by: str) -> dict[str, Any]:
    """Write a model into `work`/model. All of `data` trains the encoder; its first robot gets the dynamics."""
    validate(AgentSettings, settings.agent, "agent")
    if any(stage.batch % processes().num_processes for stage in (settings.encoder, settings.dynamics)):
        raise InputError(f"each batch must be a multiple of the number of processes, {processes().num_processes}")
    photos = [ImagePairs(folder, settings.image_size) for folder in data if (folder / MANIFEST).is_file()]
    datasets = [Dataset(folder) for folder in data if not (folder / MANIFEST).is_file()]
    robots = dict.fromkeys((dataset.header.world, dataset.header.action) for dataset in datasets)
    footage = [Footage([d for d in datasets if (d.header.world, d.header.action) == key], settings) for key in robots]
    if settings.encoder.kind != "configurable" and (photos or len(footage) > 1):
        raise InputError("only a configurable encoder learns from image pairs or other robots: give one robot's data")
    if footage:
        write_language(work / "model", footage[0].names)
    torch.manual_seed(settings.seed)
    names = footage[0].names if footage else ()
    if settings.encoder.kind == "configurable":
        encoder, vocabulary = learn_encoder([*footage, *photos], settings, work)
        conditions = {name: vocabulary([name])[0] for name in names}
        return _learn_world(footage[0], encoder, conditions, settings, work, made_by) if footage else {"only": WEIGHTS}
    backbone = load_backbone(settings).to(device()).eval()
    return _learn_world(footage[0], backbone, dict.fromkeys(names, torch.zeros(1, 1)), settings, work, made_by)


def _learn_world(
    footage: Footage, encoder: Any, conditions: dict[str, Tensor], settings: PaperSettings, work: Path, made_by: str
) -> dict[str, Any]:
    folder, sizes, end_to_end = work / "model", settings.dynamics, settings.encoder.kind == "scratch"
    cache = cache_features(footage, None if end_to_end else encoder, conditions, settings)
    torch.manual_seed(settings.seed)
    projector = PixelProjector(encoder, sizes) if end_to_end else ConvProjector(encoder.width, encoder.grid, sizes)
    split = len(footage.clips) - len(footage.clips) // HELD_OUT
    predictor = learn_motion(projector, footage.clips[:split], cache, settings, work)
    if not processes().is_main_process:
        return {}
    with torch.no_grad():
        states = torch.cat([projector(part) for part in cache.split(CHUNK)]).cpu()
        sample = cache[:: len(cache) // CHUNK + 1]
        usual = (encoder(sample) if end_to_end else sample).float().mean(0)

    scene = footage.scenes[0]
    inputs = {"image": torch.from_numpy(scene.frame), "query": conditions[scene.name]}
    outputs = ["state", "spread", "presence", "attention", "features"]
    export(EncoderGraph(encoder, projector, end_to_end, usual), inputs, outputs, folder / "encoder.onnx")
    rows, actions = Windows(footage.clips[split:] or footage.clips, settings).draw(SAMPLES, np.random.default_rng(0))
    inputs = {
        "states": states[rows[:, :-1]],
        "past": actions[:, : -sizes.stride],
        "actions": actions[:, -sizes.stride :],
    }
    export(dynamics := DynamicsGraph(predictor), inputs, ["future"], folder / "dynamics.onnx", list(inputs))

    save_arrays(folder / "conditions.npz", conditions=torch.stack([conditions[name] for name in footage.names]).cpu())
    tracks = [
        Track(clip.name, states[clip.rows.start : clip.rows.stop].numpy(), clip.actions) for clip in footage.clips
    ]
    memories = [Memory.of([track for track in tracks if track.name == name]) for name in footage.names]
    write_memories(folder, memories, range(len(memories)))  # one each, because these states also hold the colour
    manifest = Manifest(
        family="paper",
        world=footage.header.world,
        action=footage.header.action,
        image_size=settings.image_size,
        objects=footage.names,
        parts=(Part(role="object", size=sizes.state, located=False),),
        history=sizes.history,
        stride=sizes.stride,
        block=sizes.stride,
        agent=override({"arrival": {"object_tolerance": arrival_tolerance(footage, states.numpy())}}, settings.agent),
        made_by=made_by,
    )
    seal(folder, manifest)
    return _report(dynamics, states[rows[:, -1:]], **inputs)


def arrival_tolerance(footage: Footage, states: Array) -> float:
    """The distance between states when robot or object is off by the default tolerance, measured in the image."""
    moments = [[cv2.moments(mask) for mask in (scene.robot, scene.target)] for scene in footage.scenes]
    places = np.array([[[m["m10"], m["m01"]] / np.maximum(m["m00"], 1) for m in pair] for pair in moments])
    rows = np.concatenate([clip.rows[:-1] for clip in footage.clips])
    moves = np.linalg.norm(places[rows + 1] - places[rows], axis=2).max(1) * 2 / len(footage.scenes[0].frame)
    wanted = ArrivalSettings().object_tolerance
    nearest = np.abs(np.log(moves / wanted + 1e-9)).argsort()[: len(rows) // 10 + 1]
    changes = np.linalg.norm(states[rows + 1] - states[rows], axis=1)
    return float(wanted * np.median(changes[nearest] / np.maximum(moves[nearest], wanted / 10))) or wanted


@torch.no_grad()
def _report(dynamics: nn.Module, truth: Tensor, states: Tensor, past: Tensor, actions: Tensor) -> dict[str, Any]:
    """Mean distances between states, one block of steps ahead."""
    guesses = {
        "prediction_error": dynamics(states, past, actions),
        "shuffled_actions_error": dynamics(states, past, actions.roll(1, 0)),
        "nothing_changes_error": states[:, -1:],
    }
    errors = {name: round((guess - truth).norm(dim=2).mean().item(), 3) for name, guess in guesses.items()}
    steers = errors["prediction_error"] <= 0.7 * min(errors["shuffled_actions_error"], errors["nothing_changes_error"])
    problem = "its predictions owe little to the actions: train for more steps, or on more episodes"
    return errors | {"can_steer": steers, "problems": [] if steers else [problem]}

"""Training the paper's model or a baseline, from datasets to a model folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from configwm_core.arrays import Array, save_arrays
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn.folder import ENCODER_OUTPUTS, export, seal
from configwm_core.learn.loop import device, processes
from configwm_core.learn.paper.dynamics import ConvProjector, PixelProjector
from configwm_core.learn.paper.footage import Footage
from configwm_core.learn.paper.graphs import DynamicsGraph, EncoderGraph
from configwm_core.learn.paper.motion import CHUNK, Windows, cache_features, learn_motion
from configwm_core.learn.paper.pairs import MANIFEST, ImagePairs
from configwm_core.learn.paper.perception import learn_encoder
from configwm_core.learn.paper.report import arrival_tolerance, on_held_out
from configwm_core.learn.paper.settings import PaperSettings
from configwm_core.learn.paper.weights import WEIGHTS, load_backbone
from configwm_core.model.language import write_language
from configwm_core.model.manifest import Manifest, Part
from configwm_core.model.memory import Memory, Track, write_memories
from configwm_core.planning.settings import AgentSettings
from configwm_core.settings import override, validate

SAMPLES = 300  # held-out windows that check the dynamics, and the batch that a planner will ask for
NONE_HELD_OUT = "no episode could be held out, so these figures are from training data: add episodes of each object"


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
    if footage and processes().is_main_process:
        write_language(work / "model", footage[0].names)
    torch.manual_seed(settings.seed)
    encoder: nn.Module
    if settings.encoder.kind == "configurable":
        encoder, vocabulary = learn_encoder([*footage, *photos], settings, work)
        if not footage:
            return {"only": WEIGHTS}
        conditions = {name: vocabulary([name])[0] for name in footage[0].names}
    else:
        encoder = load_backbone(settings).to(device()).eval()
        conditions = dict.fromkeys(footage[0].names, torch.zeros(1, 1))
    return _learn_world(footage[0], encoder, conditions, settings, work, made_by)


def _learn_world(
    footage: Footage, encoder: Any, conditions: dict[str, Tensor], settings: PaperSettings, work: Path, made_by: str
) -> dict[str, Any]:
    folder, sizes, end_to_end = work / "model", settings.dynamics, settings.encoder.kind == "scratch"
    cache = cache_features(footage, None if end_to_end else encoder, conditions, settings)
    torch.manual_seed(settings.seed)
    projector = PixelProjector(encoder, sizes) if end_to_end else ConvProjector(encoder.width, encoder.grid, sizes)
    predictor = learn_motion(projector, footage.training, cache, settings, work)
    if not processes().is_main_process:
        return {}
    every = len(cache) // CHUNK + 1
    with torch.no_grad():
        states = torch.cat([projector(part) for part in cache.split(CHUNK)]).cpu()
        usual = (encoder(cache[::every]) if end_to_end else cache[::every]).float().mean(0)

    frames = torch.from_numpy(np.array([scene.frame for scene in footage.scenes[::every]]))
    inputs = {"image": frames[0], "query": conditions[footage.scenes[0].name]}
    export(
        EncoderGraph(encoder, projector, end_to_end, usual, frames), inputs, ENCODER_OUTPUTS, folder / "encoder.onnx"
    )
    save_arrays(folder / "conditions.npz", conditions=torch.stack([conditions[name] for name in footage.names]).cpu())

    rows, actions = Windows(footage.held_out or footage.training, settings).draw(SAMPLES, np.random.default_rng(0))
    past, actions = actions[:, : -sizes.stride], actions[:, -sizes.stride :]
    inputs = {"states": states[rows[:, :-1]], "past": past, "actions": actions}
    dynamics = DynamicsGraph(predictor)
    export(dynamics, inputs, ["future"], folder / "dynamics.onnx", list(inputs))

    _write_memories(folder, footage, states.numpy())
    seal(folder, _manifest(footage, states.numpy(), settings, made_by))
    figures = {"resets_left_out_s": round(footage.left_out_s, 1), "advice": [] if footage.held_out else [NONE_HELD_OUT]}
    return figures | on_held_out(dynamics, states[rows[:, -1:]], **inputs)


def _write_memories(folder: Path, footage: Footage, states: Array) -> None:
    """One for each object, because these states also hold its colour."""
    tracks = [Track(clip.name, states[clip.rows], clip.actions) for clip in footage.clips]
    memories = [Memory.of([track for track in tracks if track.name == name]) for name in footage.names]
    write_memories(folder, memories, range(len(memories)))


def _manifest(footage: Footage, states: Array, settings: PaperSettings, made_by: str) -> Manifest:
    sizes = settings.dynamics
    return Manifest(
        family="paper",
        world=footage.header.world,
        action=footage.header.action,
        robot=footage.header.robot,
        sizes=footage.header.sizes,
        image_size=settings.image_size,
        objects=footage.names,
        parts=(Part(role="object", size=sizes.state, located=False),),
        history=sizes.history,
        stride=sizes.stride,
        block=sizes.stride,
        agent=override({"arrival": {"object_tolerance": arrival_tolerance(footage, states)}}, settings.agent),
        made_by=made_by,
    )

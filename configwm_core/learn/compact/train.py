"""Training the compact model. Encoder and dynamics both learn from mask states, so they train side by side."""

import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context, parent_process
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np
import torch

from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn.compact import report
from configwm_core.learn.compact.drills import Drills
from configwm_core.learn.compact.dynamics import BLOCK, Mover, SearchGraph
from configwm_core.learn.compact.encoder import Encoder, EncoderGraph
from configwm_core.learn.compact.examples import Material, read
from configwm_core.learn.compact.lessons import Lessons
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.folder import ENCODER_OUTPUTS, export, seal
from configwm_core.learn.loop import device, fit
from configwm_core.learn.view import learn_views
from configwm_core.model.language import Language, write_language
from configwm_core.model.manifest import PUSH_FIT, Manifest
from configwm_core.model.memory import Memory, Track, write_memories
from configwm_core.model.world_model import WorldModel
from configwm_core.planning.metric import Metric
from configwm_core.planning.settings import AgentSettings
from configwm_core.settings import validate


def train_compact(datasets: Sequence[Dataset], work: Path, settings: CompactSettings, made_by: str) -> dict[str, Any]:
    """Write a model into `work`/model."""
    header, folder = datasets[0].header, work / "model"
    if any(dataset.header.action != header.action for dataset in datasets):
        raise InputError("these datasets have different actions: train one model for each robot")
    agent = validate(AgentSettings, settings.agent, "agent")
    material = read(datasets, settings)
    manifest = Manifest(
        family="compact",
        world=header.world,
        action=header.action,
        robot=header.robot,
        sizes=header.sizes,
        image_size=settings.image_size,
        objects=material.objects,
        parts=material.parts,
        history=2,
        block=BLOCK,
        horizon=settings.horizon,
        agent=settings.agent,
        made_by=made_by,
    )
    write_language(folder, manifest.objects)
    with ProcessPoolExecutor(1, get_context("spawn"), _end_with_parent) as beside:
        memory = Memory.of(material.training.tracks)
        motion = beside.submit(learn_motion, memory, manifest, settings, agent, work, not material.pusher.fit)
        learn_sight(material, settings, work)
        motion.result()
    write_tracks(folder, material.training.tracks, manifest.objects, material.shapes, settings.memory_rows)
    if material.pusher.fit:
        (folder / PUSH_FIT).write_text(material.pusher.fit.model_dump_json() + "\n")
    advice = learn_views(datasets, manifest, folder)
    figures = material.pusher.figures | {"resets_left_out_s": material.left_out_s, "advice": advice}
    seal(folder, manifest)
    return figures | report.on_held_out(WorldModel(folder, "cpu"), material.validation)


def _end_with_parent() -> None:
    """A worker that outlived a killed run would write checkpoints beside the resumed one."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=watch, daemon=True).start()


def learn_sight(material: Material, settings: CompactSettings, work: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(settings.seed)
    language = Language(work / "model")
    phrases = {name: language.embeddings(name) for name in material.objects}
    schedule = settings.encoder
    lessons = Lessons(material.training, phrases, material.parts, settings, material.pusher.fit)
    palette = lessons.palette(np.random.default_rng(settings.seed))
    encoder = Encoder(material.parts, phrases, palette, settings.image_size, schedule.width)
    if not settings.use_query:
        encoder.basis.zero_()
    encoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    fit(encoder, partial(lessons.loss, encoder), schedule, work / "encoder.state", settings.seed)
    scene = material.training.scenes[0]
    inputs = {"image": torch.from_numpy(scene.frame), "query": torch.from_numpy(phrases[scene.name][0])}
    export(
        EncoderGraph(encoder, material.parts, schedule.guess_robot),
        inputs,
        ENCODER_OUTPUTS,
        work / "model" / "encoder.onnx",
    )


def learn_motion(
    memory: Memory, manifest: Manifest, settings: CompactSettings, agent: AgentSettings, work: Path, proposes: bool
) -> None:
    """The dynamics, and the proposal unless the default planner has other means."""
    torch.set_num_threads(1)
    torch.manual_seed(seed := settings.seed)
    widths = settings.dynamics.width, settings.proposal.width
    mover = Mover(manifest.parts, manifest.action, memory, *widths).to(device())
    drills = Drills(mover, memory, settings, Metric(manifest.parts, agent.search.robot_weight).weights)
    fit(mover.dynamics, drills.prediction, settings.dynamics, work / "dynamics.state", seed)
    mover.dynamics.requires_grad_(False)
    if proposes:
        fit(mover.proposal, drills.imitation, settings.proposal, work / "proposal.state", seed)
        fit(mover.proposal, drills.practice, settings.practice, work / "practice.state", seed)
    mover.dynamics.fold()
    mover.proposal.fold()
    states, past, actions, future = drills.windows(drills.draw(8, np.random.default_rng(0)), 0)
    inputs = {"states": states, "past": past, "actions": actions}
    export(mover, inputs, ["future"], work / "model" / "dynamics.onnx", list(inputs))
    if not proposes:
        return
    nudges = 0.02 * torch.randn(8, settings.horizon, manifest.action.size) * (mover.high - mover.low)
    inputs = {
        "states": states[:1],
        "past": past[:1],
        "goal": future[:1, -1],
        "trust": torch.ones(8, 1, 1),
        "nudges": nudges,
    }
    export(SearchGraph(mover), inputs, ["actions", "future"], work / "model" / "search.onnx", ["trust", "nudges"])


def write_tracks(
    folder: Path, tracks: Sequence[Track], objects: Sequence[str], shapes: dict[str, int], rows: int
) -> None:
    """Objects with one noun and one shape, such as blocks of any colour, share a memory."""
    kind_of = {name: (name.split()[-1], shapes[name]) for name in objects}
    kinds, memories = sorted(set(kind_of.values())), []
    for kind in kinds:
        own = [track for track in tracks if kind_of[track.name] == kind]
        memories.append(Memory.of(own[:: sum(len(track.states) for track in own) * len(kinds) // rows + 1]))
    write_memories(folder, memories, [kinds.index(kind_of[name]) for name in objects])

"""Training the compact model. Encoder and dynamics both learn from mask states, so they train side by side."""

import os
from collections.abc import Collection, Sequence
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
from configwm_core.learn.compact.stored_states import write_states
from configwm_core.learn.folder import ENCODER_OUTPUTS, export, seal
from configwm_core.learn.job import CONTINUED, KEPT, NEW, Job, OldModel
from configwm_core.learn.loop import device, fit, going_on
from configwm_core.learn.record import DYNAMICS_WEIGHTS, ENCODER_WEIGHTS, STATES
from configwm_core.learn.view import learn_views
from configwm_core.learn.weights import save_weights, take_over
from configwm_core.model.language import Language
from configwm_core.model.manifest import PUSH_FIT, Manifest
from configwm_core.model.memory import Memory, Track, write_memories
from configwm_core.model.world_model import WorldModel
from configwm_core.planning.metric import Metric
from configwm_core.planning.settings import AgentSettings
from configwm_core.settings import validate

ENCODER_FILES = "encoder.onnx", ENCODER_WEIGHTS
MOTION_FILES = "dynamics.onnx", "search.onnx", DYNAMICS_WEIGHTS


def train_compact(datasets: Sequence[Dataset], job: Job, settings: CompactSettings) -> dict[str, Any]:
    """Write a model into the job's folder."""
    header, folder, old = datasets[0].header, job.folder, job.old
    if any(dataset.header.action != header.action for dataset in datasets):
        raise InputError("these datasets have different actions: train one model for each robot")
    agent = validate(AgentSettings, settings.agent, "agent")
    material = read(datasets, settings, old)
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
        made_by=job.made_by,
    )
    figures: dict[str, Any] = material.pusher.figures | {"resets_left_out_s": material.left_out_s}
    if old and PUSH_FIT in old.manifest.files and not material.pusher.fit:
        problem = "pushing no longer explains the recording: check labels.png, and the new episodes with 'inspect'"
        seal(folder, manifest.model_copy(update={"verdict": "unfit", "problems": (problem,)}))
        return figures | {"can_steer": False, "problems": [problem], "worse": ["pushes"]}
    job.write_language(manifest.objects)
    sources = _sources(job, settings, agent, proposes=not material.pusher.fit)
    parts = _learn_networks(material, manifest, settings, agent, job, sources)
    write_tracks(folder, material.training.tracks, manifest.objects, material.shapes, settings.memory_rows)
    if material.pusher.fit:
        (folder / PUSH_FIT).write_text(material.pusher.fit.model_dump_json() + "\n")
    else:
        write_states(folder / STATES, material.shapes, material.space.describers)
    figures["advice"] = learn_views(datasets, manifest, folder)
    seal(folder, manifest)
    held_out = material.validation.episodes
    job.write_record(settings, sources, [*material.training.episodes, *held_out], held_out)
    model = WorldModel(folder, "cpu")
    figures |= report.on_held_out(model, material.validation)
    if not old:
        return figures
    figures["advice"] += _not_reused(old, material)
    return figures | {"parts": parts} | report.against(old.model, model, material)


def _sources(job: Job, settings: CompactSettings, agent: AgentSettings, proposes: bool) -> dict[str, str]:
    """What each network is made from. The proposal practises in the dynamics, towards the search's distance."""
    sources = {name: job.source(settings.seed, getattr(settings, name)) for name in ("encoder", "dynamics")}
    practice = settings.proposal, settings.practice, settings.horizon, agent.search.robot_weight
    return sources | ({"proposal": job.source(sources["dynamics"], *practice)} if proposes else {})


def _learn_networks(
    material: Material,
    manifest: Manifest,
    settings: CompactSettings,
    agent: AgentSettings,
    job: Job,
    sources: dict[str, str],
) -> dict[str, str]:
    """How each network came about."""
    old = job.old if material.space.is_old else None
    encoder, mover = (old.file(name) if old else None for name in (ENCODER_WEIGHTS, DYNAMICS_WEIGHTS))
    parts = {part: KEPT for part, source in sources.items() if old and job.is_unchanged(part, source)}
    due = sources.keys() - parts.keys() - {"encoder"}
    with ProcessPoolExecutor(1, get_context("spawn"), _end_with_parent) as beside:
        if due:
            memory = Memory.of(material.training.tracks)
            motion = beside.submit(learn_motion, memory, manifest, settings, agent, job.work, due, mover)
        else:
            job.keep(*MOTION_FILES)
        if "encoder" in parts:
            job.keep(*ENCODER_FILES)
        else:
            parts["encoder"] = learn_sight(material, settings, job.work, encoder)
        return parts | (motion.result() if due else {})


def _not_reused(old: OldModel, material: Material) -> list[str]:
    if not old.file(ENCODER_WEIGHTS):
        reused = "its settings and outlines" if material.space.is_old else "its settings"
        return [f"the old model stores no trainable weights, so only {reused} were reused; the new one stores them"]
    changed = "the data now gives other states than the old model's, so its networks could not be reused"
    return [] if material.space.is_old else [changed]


def _end_with_parent() -> None:
    """A worker that outlived a killed run would write checkpoints beside the resumed one."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=watch, daemon=True).start()


def learn_sight(material: Material, settings: CompactSettings, work: Path, weights: Path | None = None) -> str:
    """The encoder, from these `weights` if they fit it."""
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
    if goes_on := take_over(encoder, weights):
        schedule = going_on(schedule, settings.from_share)
    encoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    fit(encoder, partial(lessons.loss, encoder), schedule, work / "encoder.state", settings.seed)
    save_weights(encoder, work / "model" / ENCODER_WEIGHTS)
    scene = material.training.scenes[0]
    inputs = {"image": torch.from_numpy(scene.frame), "query": torch.from_numpy(phrases[scene.name][0])}
    export(
        EncoderGraph(encoder, material.parts, schedule.guess_robot),
        inputs,
        ENCODER_OUTPUTS,
        work / "model" / "encoder.onnx",
    )
    return CONTINUED if goes_on else NEW


def learn_motion(
    memory: Memory,
    manifest: Manifest,
    settings: CompactSettings,
    agent: AgentSettings,
    work: Path,
    due: Collection[str],
    weights: Path | None,
) -> dict[str, str]:
    """The dynamics and the proposal, as far as they are `due`, and from these `weights` where they fit."""
    torch.set_num_threads(1)
    torch.manual_seed(seed := settings.seed)
    widths = settings.dynamics.width, settings.proposal.width
    mover = Mover(manifest.parts, manifest.action, memory, *widths).to(device())
    drills = Drills(mover, memory, settings, Metric(manifest.parts, agent.search.robot_weight).weights)
    stages = {
        "dynamics": {"dynamics": drills.prediction},
        "proposal": {"proposal": drills.imitation, "practice": drills.practice},
    }
    parts = {}
    for part, losses in stages.items():
        network = getattr(mover, part)
        goes_on = take_over(network, weights, f"{part}.")
        for stage, loss in losses.items() if part in due else ():
            schedule = going_on(getattr(settings, stage), settings.from_share) if goes_on else getattr(settings, stage)
            fit(network, loss, schedule, work / f"{stage}.state", seed)
            parts[part] = CONTINUED if goes_on else NEW
        network.requires_grad_(False)
    save_weights(mover, work / "model" / DYNAMICS_WEIGHTS)
    _export_motion(mover, drills, manifest, work / "model", "proposal" in due)
    return parts


def _export_motion(mover: Mover, drills: Drills, manifest: Manifest, folder: Path, proposes: bool) -> None:
    mover.dynamics.fold()
    mover.proposal.fold()
    states, past, actions, future = drills.windows(drills.draw(8, np.random.default_rng(0)), 0)
    inputs = {"states": states, "past": past, "actions": actions}
    export(mover, inputs, ["future"], folder / "dynamics.onnx", list(inputs))
    if not proposes:
        return
    nudges = 0.02 * torch.randn(8, manifest.horizon, manifest.action.size) * (mover.high - mover.low)
    inputs = {
        "states": states[:1],
        "past": past[:1],
        "goal": future[:1, -1],
        "trust": torch.ones(8, 1, 1),
        "nudges": nudges,
    }
    export(SearchGraph(mover), inputs, ["actions", "future"], folder / "search.onnx", ["trust", "nudges"])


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

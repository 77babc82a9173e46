"""Training an arm's model. The checks that can end it early come first, since they take seconds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from configwm_core.data.dataset import Dataset, Header
from configwm_core.learn.arm import geometry, report
from configwm_core.learn.arm.crops import Crops, Example, read_examples
from configwm_core.learn.arm.encoder import Encoder, EncoderGraph
from configwm_core.learn.arm.fitting import Motion, fit_arm, fit_hand
from configwm_core.learn.arm.moves import Moves
from configwm_core.learn.arm.play import Play
from configwm_core.learn.arm.recordings import Recording
from configwm_core.learn.arm.stored_examples import write_examples
from configwm_core.learn.folder import export, seal
from configwm_core.learn.job import Job
from configwm_core.learn.loop import GOING_ON_RATE, Schedule, fit, going_on
from configwm_core.learn.record import ENCODER_WEIGHTS, EXAMPLES, episode_id
from configwm_core.learn.view import learn_views
from configwm_core.learn.weights import read_weights, save_weights
from configwm_core.model.arm_fit import ArmFit, read_fit
from configwm_core.model.manifest import FIT, Manifest
from configwm_core.model.world_model import WorldModel
from configwm_core.perception.detector import Detector
from configwm_core.planning.settings import AgentSettings
from configwm_core.robot.hand import Tool
from configwm_core.settings import Settings, override, validate

HELD_OUT = 4  # one move in so many
AGENT = {"timeout_s": 180.0}


class EncoderSettings(Schedule):
    steps: NonNegativeInt = 2500
    batch: PositiveInt = 24
    learning_rate: PositiveFloat = 0.008
    frames: int = Field(3000, ge=10)  # kept in memory, spread evenly over the data


class ArmTrainingSettings(Settings):
    family: Literal["arm"] = "arm"
    seed: NonNegativeInt = 0
    image_size: int = Field(128, ge=64, le=256, multiple_of=4)
    encoder: EncoderSettings = EncoderSettings()
    from_share: float = Field(0.25, gt=0, le=1)  # of the encoder's steps, when it goes on from a model
    agent: dict[str, Any] = Field({})  # stored with the model as its agent's settings


def train_arm(datasets: Sequence[Dataset], job: Job, settings: ArmTrainingSettings) -> dict[str, Any]:
    """Write a model into the job's folder. An unfit one holds only its manifest."""
    folder, checks, recording = job.folder, report.Report(), Recording.read(datasets)
    play, tool, found = recording.play, recording.tool, recording.found
    manifest = describe(datasets[0].header, play.objects, job, settings)
    if fitted := fit_and_check(play, tool, found, checks):
        motion, arm = fitted
        (folder / FIT).write_text(arm.model_dump_json(indent=1) + "\n")
        job.write_language(play.objects)
        examples = read_examples(play, found, arm, motion.poses[:, :3], settings.image_size, settings.encoder.frames)
        learn_encoder([it for it in examples if not it.is_held_out], arm, settings, job.work)
        write_examples(folder / EXAMPLES, examples)
        checks.advice += learn_views(datasets, manifest, folder)
        seal(folder, manifest := manifest.model_copy(update={"workspace": motion.workspace()}))
        check_held_out(play, tool, found, checks, WorldModel(folder, "cpu"))
        report.advise(checks, motion, found.moves, arm)
        sources = {"fit": job.source(), "encoder": job.source(settings.seed, settings.encoder)}
        job.write_record(settings, sources, [episode_id(dataset, number) for dataset, number, _ in play.episodes])
    return finish(job, manifest, checks)


def describe(header: Header, objects: tuple[str, ...], job: Job, settings: ArmTrainingSettings) -> Manifest:
    assert header.robot
    validate(AgentSettings, settings.agent, "agent")
    return Manifest(
        family="arm",
        world=header.world,
        action=header.action,
        robot=header.robot,
        sizes={name: header.sizes[name] for name in header.robot.fixed_cameras},
        image_size=settings.image_size,
        objects=objects,
        agent=override(AGENT, settings.agent),
        made_by=job.made_by,
    )


def finish(job: Job, manifest: Manifest, checks: report.Report) -> dict[str, Any]:
    """Give the model its verdict, and return the report."""
    seal(job.folder, manifest.model_copy(update={"verdict": checks.verdict, "problems": tuple(checks.problems)}))
    return checks.as_dict()


def fit_and_check(play: Play, tool: Tool, found: Moves, checks: report.Report) -> tuple[Motion, ArmFit] | None:
    """Everything but the encoder; or None, if the recording is unfit."""
    moves = found.moves
    minutes = round(len(play.joints) * play.robot.step_s / 60, 1)
    checks.figures |= {"minutes": minutes, "moves": len(moves), "moves_left_out": found.left_out}
    problem = f"only {len(moves)} moves were found: pick objects up and set them down elsewhere at least 30 times"
    checks.grade(problem, len(moves) < report.LEAST_MOVES, len(moves) < report.AMPLE_MOVES)
    for camera in found.rests if not checks.faults else ():
        seen = sum(camera in move.rests for move in moves)
        checks.grade(f"the camera '{camera}' shows only {seen} moves: check its labels", seen < report.LEAST_MOVES)
    for index, name in enumerate(play.objects):
        is_unseen = not any(rests[index] for rests in found.rests.values())
        checks.grade(f"the {name} never shows at rest: check labels.png, and mark it again", is_unseen)
    if checks.faults:
        return None

    others = _not_held_out(found).moves
    error = geometry.error_m(play, tool, moves[::HELD_OUT], geometry.calibrate(play, tool, found, others))
    whole = geometry.calibrate(play, tool, found, moves)
    width = np.median(whole.widths[[move.object for move in moves]])
    offsets = dict(zip(tool.chain, np.degrees(whole.calibration.offsets).round(1).tolist(), strict=True))
    checks.figures |= {"calibration_error_mm": round(1e3 * error, 1), "joint_offsets_degrees": offsets}
    is_poor = not error < report.GOOD_ERROR * width
    if cause := geometry.diagnose(play, tool, moves, whole, is_poor):
        checks.faults.append(cause)
    else:
        problem = (
            f"the cameras and the hand disagree by {1e3 * error:.0f} mm: check labels.png, the URDF and the tool frame"
        )
        checks.grade(problem, not error < report.WORST_ERROR * width, is_poor)
    if checks.faults:
        return None

    motion = Motion(play, fit_hand(play, tool, moves, whole))
    report.check_dynamics(checks, motion)
    report.check_tilt(checks, motion, moves)
    return None if checks.faults else (motion, fit_arm(motion, found, whole))


def check_held_out(play: Play, tool: Tool, found: Moves, checks: report.Report, model: WorldModel) -> ArmFit:
    """Try a skill and a calibration on moves that they were not fitted to, and return them."""
    others = _not_held_out(found)
    calibrated = geometry.calibrate(play, tool, found, others.moves)
    motion = Motion(play, fit_hand(play, tool, others.moves, calibrated))
    arm = fit_arm(motion, others, calibrated)
    shapes = read_fit(model.folder).shapes | arm.shapes  # the model may know objects that this play has no masks of
    detector = Detector(model, arm.model_copy(update={"shapes": shapes}))
    report.check_skill(checks, motion, found.moves[::HELD_OUT], arm, detector)
    return arm


def _not_held_out(found: Moves) -> Moves:
    return replace(found, moves=[move for index, move in enumerate(found.moves) if index % HELD_OUT])


def learn_encoder(
    examples: list[Example], arm: ArmFit, settings: ArmTrainingSettings, work: Path, weights: Path | None = None
) -> None:
    torch.manual_seed(settings.seed)
    encoder, folder = Encoder(len(arm.shapes)), work / "model"
    schedule = settings.encoder
    if weights:
        has_new_objects = encoder.take_over(read_weights(weights))
        schedule = going_on(schedule, settings.from_share, 1 if has_new_objects else GOING_ON_RATE)
    encoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    loss = partial(Crops(examples, arm).loss, encoder, settings.encoder.batch)
    fit(encoder, loss, schedule, work / "encoder.state", settings.seed)
    save_weights(encoder, folder / ENCODER_WEIGHTS)
    inputs = {"image": torch.from_numpy(examples[0].pixels)}
    export(EncoderGraph(encoder), inputs, ["place", "std", "presence", "attention"], folder / "encoder.onnx")

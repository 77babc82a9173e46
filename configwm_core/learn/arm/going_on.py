"""An arm's model from an old one, with more play or a new object."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn.arm import report
from configwm_core.learn.arm.crops import Example, read_examples
from configwm_core.learn.arm.errors import LOST, encoder_errors, release_errors
from configwm_core.learn.arm.fitting import Motion
from configwm_core.learn.arm.moves import RecordedMove
from configwm_core.learn.arm.new_objects import with_all_objects
from configwm_core.learn.arm.old_encoder import completed
from configwm_core.learn.arm.recordings import Recording, by_objects
from configwm_core.learn.arm.stored_examples import read_stored_examples, write_examples
from configwm_core.learn.arm.train import (
    HELD_OUT,
    ArmTrainingSettings,
    check_held_out,
    describe,
    finish,
    fit_and_check,
    learn_encoder,
)
from configwm_core.learn.comparison import compare
from configwm_core.learn.folder import seal
from configwm_core.learn.job import CONTINUED, KEPT, NEW, Job, OldModel
from configwm_core.learn.record import ENCODER_WEIGHTS, EXAMPLES, episode_id
from configwm_core.learn.view import extend_views, learn_views
from configwm_core.model.arm_fit import ArmFit, read_fit
from configwm_core.model.manifest import FIT, Manifest
from configwm_core.model.view import VIEW
from configwm_core.model.world_model import WorldModel

LEAST_SIGHTINGS = 20  # frames, to keep an object in mind
GOOD_FOUND, WORST_FOUND = 0.9, 0.5  # shares of held-out frames in which a new object is found
NOT_FIGURES = {"verdict", "can_steer", "problems", "advice", "parts", "compared", "worse", "new_objects"}


def go_on(datasets: Sequence[Dataset], job: Job, settings: ArmTrainingSettings) -> dict[str, Any]:
    """Write a model into the job's folder. The old objects keep their numbers."""
    assert job.old
    old, old_fit = job.old, read_fit(job.old.folder)
    recordings = [Recording.read(group, old_fit.grip) for group in by_objects(datasets)]
    if any(list(it.play.outlines) != list(old_fit.cameras) for it in recordings):
        raise InputError(f"the cameras of {old.folder} are {', '.join(old_fit.cameras)}: record with its robot file")
    objects = tuple(dict.fromkeys(chain(old.manifest.objects, *(it.play.objects for it in recordings))))
    played = _played(recordings, objects, job)
    manifest = describe((played or recordings[0]).datasets[0].header, objects, job, settings)
    if played:
        checks = report.Report()
        if not (fitted := fit_and_check(played.play, played.tool, played.found, checks)):
            return finish(job, manifest, checks)
        motion, fit = fitted
        manifest = manifest.model_copy(update={"workspace": motion.workspace()})
    else:
        fit, figures = old_fit, {name: it for name, it in old.report.items() if name not in NOT_FIGURES}
        checks = report.Report(figures, weaknesses=list(old.manifest.problems))
        if any(it.found.moves for it in recordings) and not job.is_unchanged("fit", job.source()):
            checks.advice.append("the data has too few moves to fit the arm anew: give the old dataset with them")
        manifest = old.manifest.model_copy(update=manifest.model_dump(include={"objects", "agent", "made_by"}))
    fit = with_all_objects(fit, old_fit, objects, recordings)
    (job.folder / FIT).write_text(fit.model_dump_json(indent=1) + "\n")
    job.write_language(objects)
    sources = {"fit": job.source() if played else old.record.parts.get("fit", "")}
    sources["encoder"] = job.source(settings.seed, settings.encoder)
    held_out, encoder = _learn_encoder(recordings, fit, job, settings, job.is_unchanged("encoder", sources["encoder"]))
    checks.advice += _learn_views(recordings, played, manifest, fit, job)
    seal(job.folder, manifest)

    model, known = WorldModel(job.folder, "cpu"), range(len(old.manifest.objects))
    before, after = ({"encoder_error_px": encoder_errors(it, held_out, known)} for it in (old.model, model))
    if played:
        trial = check_held_out(played.play, played.tool, played.found, checks, model)
        moves = _unseen_moves(played, old)
        for errors, own in ((before, old_fit), (after, trial)):
            errors["release_error_mm"] = release_errors(own, played.play, moves)
        report.advise(checks, motion, played.found.moves, fit)
    _check_new_objects(checks, model, fit, held_out, len(known))
    episodes = [episode_id(dataset, number) for dataset in datasets for number in dataset.numbers()]
    if played and (gone := len(set(old.record.episodes) - set(episodes))):
        checks.advice.append(f"the data lacks {gone} of the old model's episodes, so the fit is made without them")
    job.write_record(settings, sources, episodes)
    outcome = compare(before, after)
    outcome["worse"] += ["verdict"] if old.manifest.verdict == "ready" != checks.verdict else []
    return finish(job, manifest, checks) | {"parts": {"fit": NEW if played else KEPT, "encoder": encoder}} | outcome


def _played(recordings: Sequence[Recording], objects: tuple[str, ...], job: Job) -> Recording | None:
    """The recording to fit the arm to. A few moves of a new object do not replace a fit to many."""
    assert job.old
    best = max(recordings, key=lambda it: len(it.found.moves))
    least = job.old.report.get("moves", 0) if objects != job.old.manifest.objects else 0
    is_enough = len(best.found.moves) >= max(least / 2, report.LEAST_MOVES)
    return best if is_enough and not job.is_unchanged("fit", job.source()) else None


def _learn_encoder(
    recordings: Sequence[Recording], fit: ArmFit, job: Job, settings: ArmTrainingSettings, is_unchanged: bool
) -> tuple[list[Example], str]:
    """The held-out examples, and how the encoder came about."""
    assert job.old
    old, fresh = job.old, []
    for it in recordings:
        hands = Motion(it.play, fit.hand).poses[:, :3]
        own = read_examples(it.play, it.found, fit, hands, settings.image_size, settings.encoder.frames)
        fresh += [completed(example, it.play.objects, fit, old.model) for example in own]
    has_all = any(
        len(it.found.moves) >= report.LEAST_MOVES and set(it.play.objects) >= set(old.manifest.objects)
        for it in recordings
    )
    path = None if has_all else old.file(EXAMPLES)
    earlier = [completed(it, old.manifest.objects, fit, old.model) for it in read_stored_examples(path)] if path else []
    held_out = [it for it in (*earlier, *fresh) if it.is_held_out]
    if is_unchanged:
        job.keep("encoder.onnx", ENCODER_WEIGHTS, EXAMPLES)
        return held_out, KEPT
    sightings = np.sum([it.is_exact & (it.shown > 0) for it in (*earlier, *fresh)], 0)
    for name, count in zip(old.manifest.objects, sightings, strict=False):
        if count < LEAST_SIGHTINGS:
            raise InputError(
                f"the {name} would be forgotten, since neither the data nor {old.folder} has pictures of it: give the "
                "old dataset too, or record with it on the table"
            )
    rehearsed = earlier * max(1, round(len(fresh) / max(len(earlier), 1)))
    weights = old.file(ENCODER_WEIGHTS)
    learn_encoder([it for it in (*rehearsed, *fresh) if not it.is_held_out], fit, settings, job.work, weights)
    write_examples(job.folder / EXAMPLES, fresh, earlier)
    return held_out, CONTINUED if weights else NEW


def _learn_views(
    recordings: Sequence[Recording], played: Recording | None, manifest: Manifest, fit: ArmFit, job: Job
) -> list[str]:
    """An object that the arm never moved has shown too few of its sides to tell it from a look-alike."""
    assert job.old
    if played and set(played.play.objects) == set(manifest.objects):
        moved = {played.play.objects[move.object] for move in played.found.moves}
        unmoved = [name for name, shape in fit.shapes.items() if shape.movable and name not in moved]
        return learn_views(played.datasets, manifest, job.folder, unmoved)
    if VIEW in job.old.manifest.files:
        datasets = [dataset for it in recordings for dataset in it.datasets]
        return extend_views(job.old.model.views, datasets, manifest, job.folder)
    return []


def _unseen_moves(played: Recording, old: OldModel) -> list[RecordedMove]:
    """The held-out moves of the old objects, in episodes that are new to the old model."""
    play = played.play
    spans = [
        frames for dataset, number, frames in play.episodes if episode_id(dataset, number) not in old.record.episodes
    ]
    moves = [move for move in played.found.moves[::HELD_OUT] if play.objects[move.object] in old.manifest.objects]
    return [move for move in moves if any(move.grasp in frames for frames in spans)]


def _check_new_objects(
    checks: report.Report, model: WorldModel, fit: ArmFit, held_out: Sequence[Example], known: int
) -> None:
    for row, (name, shape) in list(enumerate(fit.shapes.items()))[known:]:
        errors = encoder_errors(model, [it for it in held_out if it.shown[row]], [row])
        found = float(np.mean(errors < LOST * model.manifest.image_size)) if len(errors) else 0.0
        size = {"width_mm": round(1e3 * shape.width), "height_mm": round(1e3 * shape.height)}
        checks.figures.setdefault("new_objects", {})[name] = size | {"movable": shape.movable, "found": round(found, 2)}
        problem = (
            f"the {name} is found in only {found:.0%} of held-out frames: check labels.png, and show it for longer"
        )
        checks.grade(problem, found < WORST_FOUND, found < GOOD_FOUND)
        if not shape.movable:
            checks.advice.append(f"the {name} is much wider than what the arm has moved, so it counts as an obstacle")

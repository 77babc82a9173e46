"""`configwm train`: settings from the data and the user, a work folder to resume from, and the finished model."""

import errno
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from configwm_core.agent import AgentSettings
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.files import locked, write_text
from configwm_core.learn.arm.going_on import go_on
from configwm_core.learn.arm.train import ArmTrainingSettings, train_arm
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.compact.train import train_compact
from configwm_core.learn.folder import finish_publishing, publish
from configwm_core.learn.job import Job, OldModel
from configwm_core.learn.loop import drop_if_damaged, processes
from configwm_core.learn.paper.settings import PaperSettings
from configwm_core.learn.presets import read_config
from configwm_core.learn.record import fingerprint
from configwm_core.model.graph import digest
from configwm_core.model.manifest import locate, read_manifest
from configwm_core.settings import Settings, override, read_yaml, validate

WORK = ".training"
DATA_FILES = ("dataset.json", "manifest.jsonl", "*/*.npz")

Report = dict[str, Any]
Trainer = Callable[[Job, Any], Report]  # of a job and its settings


def train(data: Sequence[Path], out: Path, config: Path | None = None, start: str | Path | None = None) -> Report:
    """Make the model folder `out`, and return the report on held-out episodes. Only the main process has one.

    Args:
        data: labelled datasets.
        out: where the model goes. If the report has `set_aside`, the new model is there instead.
        config: a file or a preset, whose settings override those of the dataset and of `start`.
        start: a model to go on from, which may be `out`.
    """
    command = " ".join(["configwm train", *(folder.name for folder in data), "--out", out.name])
    command += f" --config {config.name}" if config else ""
    command += f" --from {Path(start).name}" if start else ""
    trainer, settings = _choose(data, out, config, OldModel(start) if start else None)
    _make_folder(out)
    with ExitStack() as stack:
        for folder in filter(Path.is_dir, data):
            stack.enter_context(locked(folder, shared=True))
        if processes().is_main_process:
            stack.enter_context(locked(out))
            finish_publishing(out)
        old = stack.enter_context(_held(start, out)) if start else None
        job = _job(data, out, command, settings, old)
        if processes().is_main_process:
            _prepare(job)
        processes().wait_for_everyone()
        could_steer = _old_report(out).get("can_steer") or (old and old.report.get("can_steer", True))
        with _naming_failed_writes(job.work):
            report = trainer(job, settings)
        if not processes().is_main_process:
            return {}
        write_text(job.folder / "report.json", json.dumps(report, indent=1) + "\n")
        if report.get("worse") or (could_steer and report.get("can_steer") is False):
            return report | {"set_aside": str(job.folder)}  # a model is not replaced by a poorer one
        publish(job.folder, out)
        shutil.rmtree(out / WORK)
    return report


def _choose(data: Sequence[Path], out: Path, config: Path | None, old: OldModel | None) -> tuple[Trainer, Settings]:
    """The family of model that the data and the user ask for, and its settings."""
    changes = read_config(config) if config else {}
    if old:
        changes = old.settings_with(changes)
    if changes.get("family") == "paper":
        from configwm_core.learn.paper.train import train_paper  # transformers takes seconds to import

        datasets = [_open(folder) for folder in data if (folder / "dataset.json").exists()]
        if (out / "manifest.json").exists() and not datasets:
            raise InputError(
                f"{out} holds a model, and only a dataset of episodes can make another: choose a new folder"
            )
        return lambda job, it: train_paper(data, job.work, it, job.made_by), validate(PaperSettings, changes, config)
    if processes().num_processes > 1:
        raise InputError("this model is too small to gain from several processes: start 'configwm train' alone")
    datasets = [_open(folder) for folder in data]
    if old:
        old.require_same_robot(datasets)
    if _is_for_arm(datasets, changes):
        trainer = partial(go_on if old else train_arm, datasets)
        return trainer, validate(ArmTrainingSettings, changes, config or data[0])
    stored = datasets[0].header.known_training(CompactSettings, agent=AgentSettings)
    return partial(train_compact, datasets), validate(CompactSettings, override(stored, changes), config or data[0])


def _open(folder: Path) -> Dataset:
    dataset = Dataset(folder)
    dataset.require_actions()
    return dataset


def _is_for_arm(datasets: Sequence[Dataset], changes: dict[str, Any]) -> bool:
    robot = datasets[0].header.robot
    has_arm = bool(robot and robot.arm)
    if changes.get("family") == "arm" and not has_arm:
        raise InputError(f"{datasets[0].folder} was not recorded with an 'arm' section in its robot file")
    return has_arm and changes.get("family", "arm") == "arm"


def _make_folder(out: Path) -> None:
    if out.exists() and any(out.iterdir()) and not any((out / name).exists() for name in (WORK, "manifest.json")):
        raise InputError(f"{out} holds something other than a model: choose a new or empty folder")
    if (out / "manifest.json").exists():
        read_manifest(out)  # if it is not a model's, say so before the work and not after
    (out / WORK).mkdir(parents=True, exist_ok=True)


@contextmanager
def _held(start: str | Path, out: Path) -> Iterator[OldModel]:
    """The model as it is under the lock, which `out` has already."""
    folder = locate(start)
    with nullcontext() if folder.samefile(out) else locked(folder, shared=True):
        yield OldModel(start)


def _job(data: Sequence[Path], out: Path, command: str, settings: Settings, old: OldModel | None = None) -> Job:
    """Other data, other settings or another old model get another work folder, so never resume these checkpoints."""
    paths = [path for folder in data for pattern in DATA_FILES for path in sorted(folder.glob(pattern))]
    contents = fingerprint([(path.name, digest(path)) for path in paths])
    return Job(out / WORK / fingerprint(contents, settings, old and old.manifest.files), command, contents, old)


def _prepare(job: Job) -> None:
    """Tidy up after a run that was cut short."""
    shutil.rmtree(job.folder, ignore_errors=True)
    job.folder.mkdir(parents=True)
    for checkpoint in job.work.glob("*.state"):
        drop_if_damaged(checkpoint)


def _old_report(out: Path) -> Report:
    path = out / "report.json"
    try:
        return read_yaml(path, stored=True) if path.exists() else {}
    except InputError as error:
        raise InputError(f"{error}: delete it, and the new model will replace the old one unchecked") from None


@contextmanager
def _naming_failed_writes(work: Path) -> Iterator[None]:
    """ONNX and safetensors do not say which file found the disk full."""
    try:
        yield
    except SafetensorError as error:
        raise InputError(f"{work / 'model'}: {error}") from None
    except OSError as error:
        if error.filename or error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(error.errno, error.strerror, str(work / "model")) from None

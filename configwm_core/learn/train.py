"""`configwm train`: settings from the data and the user, a work folder to resume from, and the finished model."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from configwm_core.agent import AgentSettings
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.learn.arm.train import ArmTrainingSettings, train_arm
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.compact.train import train_compact
from configwm_core.learn.loop import processes
from configwm_core.learn.paper.settings import PaperSettings
from configwm_core.learn.presets import read_config
from configwm_core.model.manifest import read_manifest
from configwm_core.settings import Settings, override, read_yaml, validate

WORK = ".training"


def train(data: Sequence[Path], out: Path, config: Path | None = None) -> dict[str, Any]:
    """Make the model folder `out`, and return the report on held-out episodes. Only the main process has one."""
    changes = read_config(config) if config else {}
    command = " ".join(["configwm train", *(folder.name for folder in data), "--out", out.name])
    command += f" --config {config.name}" if config else ""
    if changes.get("family") == "paper":
        from configwm_core.learn.paper.train import train_paper  # transformers takes seconds to import

        paper = validate(PaperSettings, changes, config)
        if (out / "manifest.json").exists() and not any((folder / "dataset.json").exists() for folder in data):
            raise InputError(
                f"{out} holds a model, and only a dataset of episodes can make another: choose a new folder"
            )
        work = _work_folder(out, data, paper)
        report = train_paper(data, work, paper, command)
    elif processes().num_processes > 1:
        raise InputError("this model is too small to gain from several processes: start 'configwm train' alone")
    elif _is_for_arm(datasets := [Dataset(folder) for folder in data], changes):
        arm = validate(ArmTrainingSettings, changes, config or data[0])
        work = _work_folder(out, data, arm)
        report = train_arm(datasets, work, arm, command)
    else:
        stored = datasets[0].header.known_training(CompactSettings, agent=AgentSettings)
        settings = validate(CompactSettings, override(stored, changes), config or data[0])
        work = _work_folder(out, data, settings)
        report = train_compact(datasets, work, settings, command)
    if not processes().is_main_process:
        return {}
    (work / "model" / "report.json").write_text(json.dumps(report, indent=1) + "\n")
    old = read_yaml(out / "report.json") if (out / "report.json").exists() else {}
    if old.get("can_steer") and report.get("can_steer") is False:
        return report | {"set_aside": str(work / "model")}  # a model that works is not replaced by one that fails
    _publish(work / "model", out)
    return report


def _is_for_arm(datasets: Sequence[Dataset], changes: dict[str, Any]) -> bool:
    robot = datasets[0].header.robot
    has_arm = bool(robot and robot.arm)
    if changes.get("family") == "arm" and not has_arm:
        raise InputError(f"{datasets[0].folder} was not recorded with an 'arm' section in its robot file")
    return has_arm and changes.get("family", "arm") == "arm"


def _work_folder(out: Path, data: Sequence[Path], settings: Settings) -> Path:
    """Checkpoints go here and the model in its `model`. Other data or settings get another, so never resume these."""
    if out.exists() and any(out.iterdir()) and not any((out / name).exists() for name in (WORK, "manifest.json")):
        raise InputError(f"{out} holds something other than a model: choose a new or empty folder")
    if (out / "manifest.json").exists():
        read_manifest(out)  # if it is not a model's, say so before the work and not after
    paths = [path for folder in data for path in sorted([*folder.glob("*/*.npz"), *folder.glob("manifest.jsonl")])]
    files = [(path.name, path.stat().st_size) for path in paths]
    work = out / WORK / hashlib.sha256(repr((files, settings)).encode()).hexdigest()[:12]
    (work / "model").mkdir(parents=True, exist_ok=True)
    return work


def _publish(model: Path, out: Path) -> None:
    """Replace the model in `out`, the manifest last."""
    old = set(read_manifest(out).files) if (out / "manifest.json").exists() else set()
    new = {path.name for path in model.iterdir()}
    for name in sorted(new, key="manifest.json".__eq__):
        (model / name).replace(out / name)
    for path in out.iterdir():
        if path.name in old - new:
            path.unlink()
    shutil.rmtree(out / WORK)

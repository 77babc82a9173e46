"""training.json: what each part of a model was made from, so that training can go on from it."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import Field

from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.files import write_text
from configwm_core.model.graph import digest
from configwm_core.settings import Settings, load_versioned

FORMAT_VERSION = 1
RECORD = "training.json"
ENCODER_WEIGHTS, DYNAMICS_WEIGHTS = "encoder.safetensors", "dynamics.safetensors"
STATES, EXAMPLES = "states.npz", "examples.npz"
TRAINING_FILES = (RECORD, ENCODER_WEIGHTS, DYNAMICS_WEIGHTS, STATES, EXAMPLES)  # running a model needs none of them


class Record(Settings):
    """An empty one stands for a model that was trained without it."""

    format_version: int = FORMAT_VERSION
    settings: dict[str, Any] = Field({})  # those that were not left at their defaults
    parts: dict[str, str] = Field({})  # for each part, the `fingerprint` of its data and settings
    episodes: tuple[str, ...] = ()  # the `episode_id` of each that the model has learned from or been checked on
    held_out: tuple[str, ...] = ()  # those that it has only been checked on
    files: dict[str, str] = Field({})  # SHA-256 of encoder.onnx and of each file that only training reads


def fingerprint(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:12]


def episode_id(dataset: Dataset, number: int) -> str:
    """It outlasts new masks, another number and another folder."""
    return fingerprint(dataset.source(number), dataset.actions(number).tobytes())


def write_record(folder: Path, record: Record) -> None:
    paths = [folder / name for name in ("encoder.onnx", *TRAINING_FILES) if name != RECORD]
    files = {path.name: digest(path) for path in paths if path.exists()}
    write_text(folder / RECORD, record.model_copy(update={"files": files}).model_dump_json(indent=1) + "\n")


def read_record(folder: Path) -> Record:
    if not (folder / RECORD).exists():
        return Record()
    record = load_versioned(Record, folder / RECORD, FORMAT_VERSION)
    for name, expected in record.files.items():
        if not (folder / name).is_file() or digest(folder / name) != expected:
            raise InputError(
                f"{folder / name} is missing, damaged or of another model than {RECORD}: copy the whole model folder "
                "again, or train without --from"
            )
    return record

"""One run of training: where it works, and the model that it goes on from."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from configwm_core.data.compatibility import difference
from configwm_core.data.dataset import Dataset, Header
from configwm_core.errors import InputError
from configwm_core.learn.record import ENCODER_WEIGHTS, Record, fingerprint, read_record, write_record
from configwm_core.model.graph import reference_path
from configwm_core.model.language import write_language
from configwm_core.model.manifest import locate, read_manifest
from configwm_core.model.world_model import WorldModel
from configwm_core.settings import Settings, override, read_yaml

KEPT, CONTINUED, NEW = "kept", "continued", "new"  # how a part came about, in the report
FIXED = {"family": None, "image_size": None, "lift": False, "use_query": True}  # they define the states; with defaults


class OldModel:
    """The model that `--from` names."""

    def __init__(self, model: str | Path) -> None:
        if read_manifest(model).family == "paper":
            raise InputError(
                f"--from does not take the paper's model: give {locate(model) / ENCODER_WEIGHTS} as the setting "
                "'encoder.weights' instead"
            )
        self.model = WorldModel(model, "cpu")
        self.folder, self.manifest = self.model.folder, self.model.manifest
        self.record = read_record(self.folder)
        path = self.folder / "report.json"
        self.report: dict[str, Any] = read_yaml(path, stored=True) if path.exists() else {}

    def file(self, name: str) -> Path | None:
        """A file that only training reads, if the folder has it."""
        return self.folder / name if (self.folder / name).is_file() else None

    def settings_with(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The settings that it was trained with, under a user's `changes`."""
        stated = {"family", "image_size", "agent"} | ({"horizon"} if self.manifest.family == "compact" else set())
        own = self.record.settings | self.manifest.model_dump(include=stated)
        fixed = {key: own.get(key, default) for key, default in FIXED.items() if key in own or self.record.parts}
        for key, value in fixed.items():
            if str(changes.get(key, value)) != str(value):
                raise InputError(f"'{key}' is {value} in {self.folder}, and cannot change: train without --from")
        return override(own, changes)

    def require_same_robot(self, datasets: Sequence[Dataset]) -> None:
        own = Header(action=self.manifest.action, robot=self.manifest.robot, sizes=self.manifest.sizes)
        for dataset in datasets:
            if other := difference(dataset.header, own):
                raise InputError(f"{dataset.folder} does not fit {self.folder}: it has {other}: train without --from")


@dataclass(frozen=True)
class Job:
    work: Path  # for checkpoints
    made_by: str  # the command
    data: str  # a digest of the datasets' episodes and masks
    old: OldModel | None = None

    @property
    def folder(self) -> Path:
        """Of the new model."""
        return self.work / "model"

    def source(self, *settings: object) -> str:
        """What a part with these settings is made from."""
        return fingerprint(self.data, *settings)

    def is_unchanged(self, part: str, source: str) -> bool:
        return self.old is not None and self.old.record.parts.get(part) == source

    def keep(self, *names: str) -> None:
        """Copy those of these files that the old model has, and each graph's reference with it."""
        assert self.old
        for path in filter(None, map(self.old.file, names)):
            for own in (path, reference_path(path)) if path.suffix == ".onnx" else (path,):
                shutil.copyfile(own, self.folder / own.name)

    def write_record(
        self, settings: Settings, sources: dict[str, str], episodes: Sequence[str], held_out: Sequence[str] = ()
    ) -> None:
        """The weights still hold what they learned from episodes that are not in the data now."""
        known = self.old.record if self.old else Record()
        unseen = [name for name in known.held_out if name not in episodes]
        record = Record(
            settings=settings.model_dump(mode="json", exclude_unset=True),
            parts=sources,
            episodes=tuple(dict.fromkeys([*known.episodes, *episodes])),
            held_out=(*unseen, *held_out),
        )
        write_record(self.folder, record)

    def write_language(self, objects: tuple[str, ...]) -> None:
        """The text encoder is needed only for a new name."""
        if self.old and self.old.manifest.objects == objects:
            self.keep("language.npz")
        else:
            write_language(self.folder, objects)

"""A run's file, read as far as it is whole."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcap import records
from mcap.stream_reader import StreamReader
from rosbags.serde import SerdeError

from configwm_core.arrays import Image
from configwm_core.data.recording import COMPRESSED, METADATA, STRING, type_store
from configwm_core.data.sources.storage import DAMAGE, MAX_RECORD_BYTES
from configwm_core.errors import InputError
from configwm_core.pixels import crop
from configwm_core.robot.camera import decode_compressed
from configwm_core.settings import validate
from configwm_core.trace.folder import runs_in
from configwm_core.trace.format import FORMAT_VERSION, HEADER, OUTCOME, STEP_TOPIC, STEPS, Header, Outcome, Step

MAGIC = b"\x89MCAP0\r\n"


@dataclass
class Trace:
    path: Path
    header: Header
    steps: list[Step] = field(default_factory=list)
    frames: dict[int, bytes] = field(default_factory=dict)  # the first camera's JPEG files, by the number of their step
    goal_jpeg: bytes = b""  # the first camera's
    outcome: Outcome | None = None  # missing if the file is cut short
    is_whole: bool = True

    def picture(self, jpeg: bytes) -> Image:
        """Cropped as the model took it."""
        try:
            return crop(decode_compressed(jpeg, "jpeg"), self.header.crop)
        except InputError as error:
            raise InputError(f"{self.path} is damaged: {error}") from None


def find_run(path: Path) -> Path:
    """The file, or the newest run in a folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist: give a run's file, or a folder of runs")
    if not path.is_dir():
        return path
    if not (runs := runs_in(path)):
        raise InputError(f"there is no run in {path}: the planner writes one for each task, unless that is turned off")
    return runs[-1][0]


def read_run(path: Path) -> Trace:
    reader = _Reader(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError(f"{path} is not a run: give one of the planner's run_*.mcap files")
        file.seek(0)
        try:
            for record in StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records:
                reader.take(record)
        except InputError:
            raise
        except (*DAMAGE, SerdeError, AssertionError):
            reader.is_whole = False
    return reader.trace()


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self.is_whole = path, True
        self._trace: Trace | None = None
        self._types: dict[int, str] = {}
        self._channels: dict[int, tuple[str, str]] = {}  # topic and type
        self._camera, self._frame = "", b""

    def take(self, record: Any) -> None:
        """The header comes first, and a step follows its frames, of which the first camera's is the first."""
        trace = self._trace
        if isinstance(record, records.Metadata) and record.name == HEADER:
            self._trace = Trace(self._path, self._header(record.metadata))
        elif not trace:
            if not isinstance(record, records.Header):
                kind = "the recorder's" if getattr(record, "name", "") == METADATA else "an MCAP file"
                raise InputError(f"{self._path} is {kind}, and not a run: it has no plans to replay")
        elif isinstance(record, records.Metadata) and record.name == OUTCOME:
            trace.outcome = Outcome.model_validate(record.metadata)
        elif isinstance(record, records.Attachment):
            trace.goal_jpeg = trace.goal_jpeg or record.data
        elif isinstance(record, records.Schema):
            self._types[record.id] = record.name
        elif isinstance(record, records.Channel):
            self._channels[record.id] = record.topic, self._types[record.schema_id]
        elif isinstance(record, records.Message):
            self._take_message(trace, *self._channels[record.channel_id], record.data)

    def trace(self) -> Trace:
        if not self._trace or not (self._trace.steps or self._trace.outcome):
            raise InputError(f"{self._path} is damaged, or was cut short before its first plan")
        self._trace.is_whole = self.is_whole
        return self._trace

    def _header(self, stored: dict[str, str]) -> Header:
        if (found := stored["format_version"]) not in [str(n + 1) for n in range(FORMAT_VERSION)]:
            newest = f"this release reads up to {FORMAT_VERSION}"
            raise InputError(f"{self._path} has format version {found[:20]} and {newest}: upgrade it")
        return validate(Header, json.loads(stored["run"]), f"{self._path} is damaged")

    def _take_message(self, trace: Trace, topic: str, kind: str, data: bytes) -> None:
        if kind == COMPRESSED and topic == (self._camera or topic):
            self._camera, self._frame = topic, type_store().deserialize_cdr(data, kind).data.tobytes()
        elif (topic, kind) == (STEP_TOPIC, STRING):
            step = STEPS.validate_json(type_store().deserialize_cdr(data, kind).data)
            if step.picture and self._frame:
                trace.frames[len(trace.steps)] = self._frame
            trace.steps.append(step)

"""The messages in one rosbag2 file, MCAP or sqlite3, as far as it is whole."""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard
from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader

from configwm_core.errors import InputError

BAG_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
MIN_RESET_S, RESET_PAUSE_S = 1.0, 30.0
MAX_RECORD_BYTES = 2**29
DAMAGE = (
    McapError,
    struct.error,
    sqlite3.DatabaseError,
    zstandard.ZstdError,
    RuntimeError,  # from lz4
    ValueError,  # a wrong checksum
    KeyError,  # a message on a channel that was lost
    MemoryError,  # an absurd length
    OverflowError,
)


@dataclass(frozen=True)
class Message:
    topic: str
    type: str
    received: float  # seconds
    data: bytes  # CDR
    shift_s: int = 0  # added to `received`, and to be added to its stamp, after the clock was set back


class Storage:
    """No index or metadata.yaml is used, since a crash leaves neither."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.metadata: dict[str, dict[str, str]] = {}  # known, like `damaged`, once the messages have been read
        self.damaged = False

    def __iter__(self) -> Iterator[Message]:
        """Time never goes back on a topic: what follows a reset of the clock is moved to after all that came before."""
        latest: dict[str, float] = {}
        shift_s = 0
        try:
            for topic, kind, nanoseconds, data in self._rows(self.path):
                if (received := nanoseconds * 1e-9) + shift_s < latest.get(topic, 0) - MIN_RESET_S:
                    shift_s = ceil(max(latest.values()) - received + RESET_PAUSE_S)
                latest[topic] = received + shift_s
                plain = zstandard.decompress(data) if data.startswith(zstandard.FRAME_HEADER) else data
                yield Message(topic, kind, received + shift_s, plain, shift_s)
        except DAMAGE:
            self.damaged = True
        except OSError as error:  # also a full disk under the unpacked copy, which has no name that a user knows
            raise InputError(f"cannot read {self.path}: {error.strerror or error}") from None

    def _rows(self, path: Path) -> Iterator[tuple[str, str, int, bytes]]:
        if path.suffix == ".zstd":
            with TemporaryDirectory() as folder, path.open("rb") as packed:
                with (plain := Path(folder, path.stem)).open("wb") as out:
                    zstandard.ZstdDecompressor().copy_stream(packed, out)
                yield from self._rows(plain)
        elif path.suffix == ".db3":
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
                database.execute("PRAGMA writable_schema = ON")  # opens a file that is shorter than its header says
                topics = {key: topic for key, *topic in database.execute("SELECT id, name, type FROM topics")}
                for key, *message in database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id"):
                    if message[1]:
                        yield (*topics[key], *message)
        else:
            yield from self._mcap_rows(path)

    def _mcap_rows(self, path: Path) -> Iterator[tuple[str, str, int, bytes]]:
        types: dict[int, str] = {}
        topics: dict[int, tuple[str, str]] = {}
        with path.open("rb") as file:
            for record in StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records:
                if isinstance(record, records.Message):
                    yield (*topics[record.channel_id], record.log_time, record.data)
                elif isinstance(record, records.Schema):
                    types[record.id] = record.name
                elif isinstance(record, records.Channel):
                    topics[record.id] = record.topic, types.get(record.schema_id, "")
                elif isinstance(record, records.Metadata):
                    self.metadata[record.name] = record.metadata

"""The metadata and the rows of a LeRobot dataset. Version 2 has files for each episode, and version 3 shares them."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, PositiveInt, ValidationError

from configwm_core.arrays import Array
from configwm_core.data.account import Account
from configwm_core.data.sources.take import Damaged
from configwm_core.errors import InputError

MAX_EPISODES = 1_000_000
EPISODE_FILE = re.compile(r"episode_(\d+)\.parquet")


class Feature(BaseModel):
    dtype: str
    names: Any = None

    @property
    def column_names(self) -> list[str]:
        """They come as a list, or in groups such as {"motors": [...]}, or as each name's place."""
        names = self.names or []
        if isinstance(names, dict):
            is_places = all(isinstance(place, int) for place in names.values())
            names = sorted(names, key=names.__getitem__) if is_places else list(names.values())
        groups = names if isinstance(names, list) else [names]
        return [str(name) for group in groups for name in (group if isinstance(group, list) else [group])]


class Info(BaseModel):
    """meta/info.json. Its other keys do not matter here."""

    codebase_version: str
    fps: float = Field(gt=0, le=1000)
    features: dict[str, Feature]
    data_path: str
    video_path: str | None = None
    chunks_size: PositiveInt = 1000
    total_episodes: int = Field(0, le=MAX_EPISODES)


class Entry(BaseModel, extra="allow"):
    """What meta/episodes says of one episode. In version 3, further keys say where it is."""

    episode_index: int
    tasks: list[str] | str | None = None
    length: int | None = None

    @property
    def task(self) -> str:
        return self.tasks if isinstance(self.tasks, str) else next(iter(self.tasks or []), "")

    def get(self, key: str) -> Any:
        return (self.model_extra or {}).get(key)


@dataclass(frozen=True)
class Rows:
    """One episode's rows, in the order of its frames."""

    path: Path
    places: Array  # (N,) where each is among the episode's rows in that file
    columns: dict[str, Array]  # each (N, width)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def stored_number(self) -> int:
        """The episode's number as the rows give it."""
        return int(self.columns["episode_index"][0, 0])

    @property
    def has_repeats(self) -> bool:
        return "frame_index" in self.columns and len(np.unique(self.columns["frame_index"])) < len(self)


Episodes = list[tuple[Entry, Rows]]


class LeRobotFiles:
    def __init__(self, folder: Path, account: Account) -> None:
        self.folder, self.name, self._account = folder, folder.resolve().name, account
        self.info = _read_info(folder / "meta/info.json")
        self.is_shared = self.info.codebase_version.startswith("v3")

    def entries(self) -> dict[int, Entry]:
        """The episodes that the metadata describes, by number. Version 2 can do without a description."""
        described = self._table_entries() if self.is_shared else self._line_entries()
        entries = {entry.episode_index: entry for entry in described}
        if not self.is_shared and len(entries) < self.info.total_episodes:
            self._account.note(self.folder / "meta/episodes.jsonl", "it lacks episodes, whose tasks are not known")
            entries = {number: Entry(episode_index=number) for number in range(self.info.total_episodes)} | entries
        return dict(sorted(entries.items()))

    def rows(self, keys: list[str]) -> dict[int, dict[Path, Rows]]:
        """Those columns and the timestamps, of each episode in each file that has rows of it."""
        from pyarrow import ArrowException

        found: dict[int, dict[Path, Rows]] = defaultdict(dict)
        for path in sorted(self.folder.glob("data/**/[!.]*.parquet")):
            try:
                episodes = _read_rows(path, keys, self._account)
            except (ArrowException, OSError, KeyError, ValueError, TypeError):
                self._account.note(path, "it is damaged")
                continue
            for rows in episodes:
                found[self._number(rows) if len(episodes) == 1 else rows.stored_number][path] = rows
        return dict(found)

    def locate(self, entry: Entry, video_key: str = "") -> Path:
        """An episode's data file, or one of its videos. Some datasets have renamed the top folder of those."""
        template = self.info.video_path if video_key else self.info.data_path
        chunk = entry.episode_index // self.info.chunks_size
        fields = {"episode_index": entry.episode_index, "episode_chunk": chunk, "chunk_index": chunk}
        prefix = f"videos/{video_key}" if video_key else "data"
        if self.is_shared:
            fields |= {index: entry.get(f"{prefix}/{index}") for index in ("chunk_index", "file_index")}
        try:
            stated = Path((template or "").format(video_key=video_key, **fields))
            top, *below = stated.parts
        except (KeyError, ValueError, TypeError, IndexError, AttributeError):
            raise Damaged(self.folder / "meta", f"the metadata does not say where {prefix} is") from None
        if below and not (self.folder / top).exists() and (self.folder / top.removesuffix("s")).is_dir():
            return self.folder.joinpath(top.removesuffix("s"), *below)
        return self.folder / stated

    def _number(self, rows: Rows) -> int:
        """Of a file's only episode. Those who delete or merge episodes often rename the files and leave the rows."""
        named = None if self.is_shared else EPISODE_FILE.fullmatch(rows.path.name)
        if not named or int(named[1]) == rows.stored_number:
            return rows.stored_number
        self._account.note(rows.path, "its rows give another episode's number, and that in the file's name is used")
        return int(named[1])

    def _line_entries(self) -> list[Entry]:
        path, entries = self.folder / "meta/episodes.jsonl", []
        for line in filter(bytes.strip, path.read_bytes().splitlines() if path.is_file() else []):
            try:
                entries.append(Entry.model_validate_json(line))
            except ValidationError:
                self._account.note(path, "it has damaged lines")
        return entries

    def _table_entries(self) -> list[Entry]:
        from pyarrow import ArrowException, parquet

        entries = []
        for path in sorted(self.folder.glob("meta/episodes/**/[!.]*.parquet")):
            try:
                file = parquet.ParquetFile(path)
                wanted = [name for name in file.schema_arrow.names if not name.startswith("stats/")]
                entries += [Entry.model_validate(row) for row in file.read(wanted).to_pylist()]
            except (ArrowException, OSError, ValueError):
                self._account.note(path, "it is damaged")
        return entries


def _read_info(path: Path) -> Info:
    try:
        stored = json.loads(path.read_bytes())
        version = str(stored["codebase_version"])
        info = Info.model_validate(stored) if version.startswith(("v2", "v3")) else None
    except FileNotFoundError:
        raise Damaged(path, "it is missing, and a LeRobot dataset cannot be read without it") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise Damaged(path, f"its '{'.'.join(map(str, fault['loc']))}' is not valid: {fault['msg']}") from None
    except (ValueError, KeyError, TypeError):
        raise Damaged(path, "it is not a whole description of a LeRobot dataset") from None
    if not info:
        raise InputError(f"{path} is of LeRobot {version}, and this release reads v2.0, v2.1 and v3")
    return info


def _read_rows(path: Path, keys: list[str], account: Account) -> list[Rows]:
    """Those of each episode in the file."""
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    order_key = "frame_index" if "frame_index" in file.schema_arrow.names else "timestamp"
    wanted = list(dict.fromkeys(["episode_index", order_key, "timestamp", *keys]))
    if missing := [key for key in wanted if key not in file.schema_arrow.names]:
        account.skip(str(path), f"the table has no column {missing[0]}", file.metadata.num_rows, file.metadata.num_rows)
        return []
    table = file.read(wanted)
    if not len(table):
        return []
    columns = {key: _matrix(table[key]) for key in wanted}
    numbers, episodes = columns["episode_index"][:, 0], []
    for number in np.unique(numbers):
        own = np.flatnonzero(numbers == number)
        places = np.argsort(columns[order_key][own, 0], kind="stable")
        episodes.append(Rows(path, places, {key: values[own[places]] for key, values in columns.items()}))
    return episodes


def _matrix(column: Any) -> Array:
    """(N, width), with nan for an empty cell."""
    cells = column.to_numpy()
    if cells.dtype != object:
        return cells.reshape(len(cells), 1)
    blank = np.full(max((len(cell) for cell in cells if cell is not None), default=1), np.nan, np.float32)
    matrix = np.vstack([blank if cell is None else cell for cell in cells])
    return matrix if matrix.dtype.kind == "f" else matrix.astype(float)

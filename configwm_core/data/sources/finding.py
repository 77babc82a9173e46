"""Which files the sources hold, and the reader of each."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from configwm_core.data.account import Account
from configwm_core.data.sources.bags import read_bags
from configwm_core.data.sources.hdf5 import HDF5_SUFFIXES, read_hdf5
from configwm_core.data.sources.lerobot import read_lerobot
from configwm_core.data.sources.splits import listed_files
from configwm_core.data.sources.storage import BAG_SUFFIXES
from configwm_core.data.sources.take import Damaged, ImportSettings, Take
from configwm_core.data.sources.video import CONTAINERS, read_video
from configwm_core.errors import InputError

BAG, LEROBOT, HDF5, VIDEO, ROS_1 = "bags", "LeRobot folders", "HDF5 files", "plain videos", "ROS 1 bags"
SUFFIXES = {BAG: BAG_SUFFIXES, HDF5: HDF5_SUFFIXES, VIDEO: tuple(CONTAINERS), ROS_1: (".bag",)}
READERS = {LEROBOT: read_lerobot, HDF5: read_hdf5, VIDEO: read_video}
OPTIONS = {  # the sources that each setting means something for
    "robot": (BAG, LEROBOT, HDF5),
    "camera": (BAG, LEROBOT, HDF5),
    "command": (BAG, LEROBOT, HDF5),
    "kind": (LEROBOT, HDF5),
    "units": (LEROBOT, HDF5),
    "latency_s": (BAG,),
    "crop": (VIDEO,),
}


def read_sources(sources: Sequence[Path], settings: ImportSettings, account: Account) -> list[Take]:
    """The recordings in `sources`, in order. A file that is named twice is read once."""
    found = {path.resolve(): (path, kind) for source in sources for path, kind in _find(source, account)}
    _check_options(settings, {kind for _, kind in found.values()})
    takes = []
    for path, kind in found.values():
        try:
            takes += READERS[kind](path, settings, account) if kind in READERS else []
        except Damaged as damage:
            account.skip(str(damage.path), damage.reason)
    if bags := [path for path, kind in found.values() if kind == BAG]:  # together, so that they agree on topics
        takes += read_bags(bags, settings, account)
    return takes


def _check_options(settings: ImportSettings, kinds: set[str]) -> None:
    for name, meant in OPTIONS.items():
        if getattr(settings, name) is not None and not kinds.intersection(meant):
            option = name.removesuffix("_s")
            raise InputError(f"--{option} is for {' or '.join(meant)}, and no source is one: leave it out")


def _find(source: Path, account: Account) -> list[tuple[Path, str]]:
    """Videos count only where there is nothing else, since they are often previews of the rest."""
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if source.name == "metadata.yaml":
        source = source.parent
    found = [(path, kind) for path in _walk(source, set()) if (kind := _kind(path))]
    wanted = [(path, kind) for path, kind in found if kind not in (VIDEO, ROS_1)]
    wanted = wanted or [(path, kind) for path, kind in found if kind == VIDEO]
    if not wanted:
        raise InputError(f"{source} is no ROS 2 bag (.mcap, .db3), LeRobot folder, HDF5 file (.h5) or video")
    for path, kind in sorted(set(found) - set(wanted)):
        account.skip(str(path), f"{kind} are not read" + (" beside other recordings" if kind == VIDEO else ""))
    return wanted


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Files and LeRobot folders, through links, and without what is hidden, such as a USB stick's trash."""
    if not path.is_dir() or _kind(path) == LEROBOT:
        yield path
    elif path.resolve() not in seen:
        seen.add(path.resolve())
        for child in sorted({*path.iterdir(), *listed_files(path)}):
            if not child.name.startswith("."):
                yield from _walk(child, seen)


def _kind(path: Path) -> str | None:
    if path.is_dir():
        return LEROBOT if (path / "meta/info.json").is_file() or any(path.glob("data/chunk-*/*.parquet")) else None
    return next((kind for kind, suffixes in SUFFIXES.items() if path.name.lower().endswith(suffixes)), None)

"""`configwm import`: find each source's reader, and add the episodes that the dataset does not have yet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from configwm_core.data.compatibility import difference
from configwm_core.data.dataset import Dataset, Episode, Header, Timing
from configwm_core.data.frame_format import FrameFormat, frame_formats
from configwm_core.data.resampling import resample
from configwm_core.data.sources.bags import read_bags
from configwm_core.data.sources.hdf5 import HDF5_SUFFIXES, read_hdf5
from configwm_core.data.sources.lerobot import read_lerobot
from configwm_core.data.sources.storage import BAG_SUFFIXES
from configwm_core.data.sources.take import ImportSettings, Take
from configwm_core.data.sources.video import CONTAINERS, read_video
from configwm_core.errors import InputError
from configwm_core.progress import progress

YEAR_2000_S = 946_684_800  # earlier times are a simulator's, and every recording has the same
Span = tuple[str, float, float]  # the name of a recording, and the first and last time of an episode in it


@dataclass
class Imported:
    episodes: int = 0
    frames: int = 0
    known: int = 0  # episodes that the dataset had already
    notes: list[str] = field(default_factory=list)


def import_data(sources: Sequence[Path], out: Path, settings: ImportSettings) -> Imported:
    """Nothing is created at `out` unless there is an episode to put there."""
    takes = _read(sources, settings)
    result = Imported(notes=[f"{take.name}: {take.note}" for take in takes if take.note])
    dataset = Dataset(out) if (out / "dataset.json").exists() else None
    takes = [take for take in takes if len(take.times)]
    if not takes:
        raise _nothing_imported(result.notes)
    first = next((take for take in takes if take.robot), takes[0])
    header = dataset.header if dataset else _header(first)
    if not header.action.channels and not settings.step_s:  # videos of any rate can take the dataset's step
        takes = [take if take.spec.channels else replace(take, spec=header.action) for take in takes]
    for take in takes:
        if other := difference(_header(take), header):
            raise InputError(
                f"{take.name} does not fit {out if dataset else first.name}: it has {other}: choose a new folder"
            )
    number = dataset.next_number() if dataset else 0
    digests = {_digest(dataset.source(known)) for known in dataset.numbers()} if dataset else set()
    formats = frame_formats(header, dataset, settings.size)
    side = max(formats[0].width, formats[0].height)
    if dataset and side != settings.size and "size" in settings.model_fields_set:
        result.notes.append(f"{out} keeps its frames of {side} pixels: for another --size, choose a new folder")
    spans = _spans(dataset) if dataset and header.format_version == 1 else []

    for episode, timing in _episodes(takes, formats, result.notes):
        if _digest(episode.source) in digests or _overlaps(episode, timing, spans):
            result.known += 1
            continue
        if not header.robot:  # nothing would say which joints they are
            episode = replace(episode, joints=None)
        dataset = dataset or Dataset.create(out, header)
        dataset.write_timing(number, timing)
        dataset.write_episode(number, episode)
        digests.add(_digest(episode.source))
        number += 1
        result.episodes += 1
        result.frames += len(episode.frames)
    if not result.episodes + result.known:
        raise _nothing_imported(result.notes)
    return result


def _nothing_imported(notes: list[str]) -> InputError:
    return InputError(f"nothing could be imported. {'. '.join(notes[:3])}")


def _header(take: Take) -> Header:
    return Header(action=take.spec, robot=take.robot, sizes=take.sizes)


def _spans(dataset: Dataset) -> list[Span]:
    """When each episode was recorded, if its times are dates."""
    spans = []
    for number in dataset.numbers():
        if (timing := dataset.timing(number)) and timing.times[0] > YEAR_2000_S:
            spans.append((_name(dataset.source(number)), timing.times[0], timing.times[-1]))
    return spans


def _overlaps(episode: Episode, timing: Timing, spans: list[Span]) -> bool:
    """Whether most of it is there already. A version 1 dataset may hold it with other stamps, and so another digest."""
    start, end = timing.times[0], timing.times[-1]
    shared = (min(end, last) - max(start, first) for name, first, last in spans if name == _name(episode.source))
    return bool(sum(max(seconds, 0) for seconds in shared) > (end - start) / 2)


def _episodes(
    takes: Sequence[Take], formats: Sequence[FrameFormat], notes: list[str]
) -> Iterator[tuple[Episode, Timing]]:
    """Progress is counted in camera frames, since one bag can hold hours."""
    with progress((), "importing", sum(len(take.times) for take in takes)) as bar:
        for take in takes:
            for episode, timing in resample(take, formats, notes):
                yield episode, timing
                bar.update(len(timing.times) - 1)


def _name(source: str) -> str:
    return source.rpartition(" ")[0]


def _digest(source: str) -> str:
    return source.rpartition(" ")[2]


def _read(sources: Sequence[Path], settings: ImportSettings) -> list[Take]:
    if settings.units and not any(map(_is_lerobot, sources)):
        raise InputError("--units is for LeRobot folders, and no source is one: leave it out")
    takes, bags = [], []
    for source in sources:
        if _is_lerobot(source):
            takes += read_lerobot(source, settings)
            continue
        for path in _files(source):
            if path.name.endswith(BAG_SUFFIXES):
                bags.append(path)
            elif path.suffix.lower() in CONTAINERS:
                takes.append(read_video(path, settings))
            else:
                takes += read_hdf5(path, settings)
    if bags:  # read together, so that they agree on topics and limits
        takes += read_bags(bags, settings)
    if not takes:
        raise InputError(f"{sources[0]} holds no episodes")
    return takes


def _is_lerobot(source: Path) -> bool:
    return (source / "meta/info.json").is_file()


def _files(source: Path) -> list[Path]:
    if not source.exists():
        raise InputError(f"{source} does not exist")
    folder = source.parent if source.name == "metadata.yaml" else source
    paths = [source]
    if folder.is_dir():  # without what is hidden, such as a USB stick's trash
        paths = sorted(path for path in folder.rglob("*") if "/." not in f"/{path.relative_to(folder)}")
    files = [path for path in paths if path.is_file() and path.name.endswith(BAG_SUFFIXES + HDF5_SUFFIXES)]
    if not (files := files or [path for path in paths if path.suffix.lower() in CONTAINERS]):
        raise InputError(f"{source} is no ROS 2 bag (.mcap, .db3), LeRobot v3 folder or HDF5 file (.h5)")
    return files

"""From recordings at a camera's own rate to episodes with one frame a step."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array, Image
from configwm_core.data.dataset import Dataset, Episode, Header
from configwm_core.data.sources.bags import read_bags
from configwm_core.data.sources.storage import SUFFIXES
from configwm_core.data.sources.tables import read_hdf5, read_lerobot
from configwm_core.data.sources.take import ImportSettings, Take
from configwm_core.data.timing import Timing
from configwm_core.errors import InputError
from configwm_core.pixels import shrink
from configwm_core.progress import progress

MIN_STEPS, MAX_STEPS = 8, 600  # of an episode: the upper limit bounds memory
MAX_INTERVAL = 1.6  # steps between two frames of an episode; more is a gap


@dataclass
class Imported:
    episodes: int = 0
    frames: int = 0
    known: int = 0  # episodes that the dataset had already
    notes: list[str] = field(default_factory=list)


def import_data(sources: Sequence[Path], out: Path, settings: ImportSettings) -> Imported:
    """Add to the dataset at `out` every episode that it does not have yet."""
    takes = _read(sources, settings)
    result = Imported(notes=[f"{take.name}: {take.note}" for take in takes if take.note])
    header = Dataset(out).header if (out / "dataset.json").exists() else Header(action=takes[0].spec)
    for take in takes:
        if (theirs := describe(take.spec)) != (ours := describe(header.action)):
            raise InputError(f"{take.name} has the actions {theirs}, but {out} has {ours}: choose a new folder")
    dataset, number, digests = None, 0, set()
    for take in progress(takes, "importing"):
        for episode, timing in _episodes(take, settings.size, result.notes):
            if dataset is None:
                dataset = Dataset.create(out, header)
                number, digests = dataset.next_number(), {dataset.source(n).split(" ")[-1] for n in dataset.numbers()}
            if (digest := episode.source.split(" ")[-1]) in digests:
                result.known += 1
                continue
            timing.save(dataset, number)
            dataset.write_episode(number, episode)
            digests.add(digest)
            number, result.episodes, result.frames = (
                number + 1,
                result.episodes + 1,
                result.frames + len(episode.frames),
            )
    if dataset is None:
        raise InputError(f"nothing could be imported. {'. '.join(result.notes[:3])}")
    return result


def describe(spec: ActionSpec) -> str:
    """Limits are left out: those that come from data differ from one recording to the next."""
    return f"{', '.join(f'{c.name} ({c.kind}, {c.unit})' for c in spec.channels)} every {spec.step_s:g} s"


def _read(sources: Sequence[Path], settings: ImportSettings) -> list[Take]:
    takes, bags = [], []
    for source in sources:
        if not source.exists():
            raise InputError(f"{source} does not exist")
        if (source / "meta/info.json").is_file():
            takes += read_lerobot(source, settings)
            continue
        folder = source.parent if source.name == "metadata.yaml" else source
        files = sorted(folder.rglob("*")) if folder.is_dir() else [source]
        if not (
            known := [path for path in files if path.is_file() and path.name.endswith((*SUFFIXES, ".h5", ".hdf5"))]
        ):
            raise InputError(f"{source} is no ROS 2 bag (.mcap, .db3), LeRobot v3 folder or HDF5 file (.h5)")
        for path in known:
            if path.name.endswith(SUFFIXES):
                bags.append(path)
            else:
                takes += read_hdf5(path, settings)
    if not (takes := takes + (read_bags(bags, settings) if bags else [])):
        raise InputError(f"{sources[0]} holds no episodes")
    return takes


def pick_frames(times: Array, known: Array, step_s: float) -> list[list[int]]:
    """Runs of frames, each as near as there is to one step after the last. `known[i]`: the action after frame i is."""
    runs, target = [[0]], times[0] + step_s
    while (last := runs[-1][-1]) < len(times) - 1:
        end = last
        while (
            end < len(times) - 1 and known[end] and times[end] < times[end + 1] <= times[last] + MAX_INTERVAL * step_s
        ):
            end += 1
        best = last + 1 + int(np.argmin(np.abs(times[last + 1 : end + 1] - target))) if end > last else last
        if times[best] - times[last] < 0.4 * step_s:
            runs.append([end + 1] if end + 1 < len(times) else [end])
            target = times[runs[-1][0]] + step_s
        else:
            runs[-1].append(best)
            target = times[best] + step_s + np.clip(target - times[best], -step_s / 2, step_s / 2)
    return runs


def step_actions(take: Take, indices: Sequence[int]) -> Array:
    """The action between each two of these frames.

    They are seldom exactly a step apart, so a velocity or torque is given as the one that would do as much in a step.
    """
    first, last = indices[0], indices[-1]
    weighted = take.actions[first:last] * np.diff(take.times[first : last + 1])[:, None]
    totals = np.add.reduceat(weighted, np.array(indices[:-1]) - first)
    held = [channel.is_held for channel in take.spec.channels]
    return (totals / np.where(held, np.diff(take.times[list(indices)])[:, None], take.spec.step_s)).astype(np.float32)


def _episodes(take: Take, side: int, notes: list[str]) -> Iterator[tuple[Episode, Timing]]:
    if not len(take.times):
        return
    runs = pick_frames(take.times, np.isfinite(take.actions.sum(1)), take.spec.step_s)
    if not (runs := [run for run in runs if len(run) > MIN_STEPS]):
        rate = (len(take.times) - 1) / max(np.ptp(take.times), 1e-9)
        notes.append(
            f"{take.name}: left out: its {len(take.times)} frames, at {rate:.3g} Hz, have no {MIN_STEPS} steps of "
            f"{take.spec.step_s:g} s in a row with commands; for a slow camera raise --step"
        )
        return
    pictures, before = take.frames([index for run in runs for index in run]), None
    for run in runs:
        for broken, stretch in groupby(zip(run, pictures, strict=False), lambda pair: isinstance(pair[1], InputError)):
            if broken:
                note = f"{take.name}: frames left out: {next(stretch)[1]}"
                notes += [note] * (note not in notes)
                continue
            for indices, frames in _pieces(stretch, side, len(run)):  # type: ignore[arg-type]
                actions = step_actions(take, indices)
                source = f"{take.name} {hashlib.sha256(frames.tobytes() + actions.tobytes()).hexdigest()[:16]}"
                gap_s = 0 if before is None else abs(take.times[indices[0]] - before)
                before = take.times[indices[-1]]
                timing = Timing(take.times[indices[0] : indices[-1] + 1], gap_s)
                yield Episode(frames, actions, take.task, source), timing


def _pieces(stretch: Iterator[tuple[int, Image]], side: int, length: int) -> Iterator[tuple[list[int], Array]]:
    """Even shares of a long stretch. Each begins with the frame that ends the one before."""
    steps = np.ceil((length - 1) / np.ceil((length - 1) / MAX_STEPS))
    indices, frames = [], []
    for index, picture in stretch:
        indices.append(index)
        frames.append(shrink(picture, side))
        if len(indices) > steps:
            yield indices, np.array(frames)
            indices, frames = indices[-1:], frames[-1:]
    if len(indices) > MIN_STEPS:
        yield indices, np.array(frames)

"""`configwm import`: read the sources, and add the episodes that the dataset does not have yet."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from configwm_core.data.account import Account
from configwm_core.data.compatibility import check_limits, conformed, difference
from configwm_core.data.dataset import Dataset, Episode, Header, Timing
from configwm_core.data.frame_format import FrameFormat, frame_formats
from configwm_core.data.known import Known
from configwm_core.data.ledger import KNOWN
from configwm_core.data.resampling import Resampler
from configwm_core.data.sources.finding import read_sources
from configwm_core.data.sources.take import ImportSettings, Take
from configwm_core.errors import InputError
from configwm_core.files import locked
from configwm_core.progress import progress

SAME_ACTIONS = (
    "its actions are exactly those of an earlier episode, but its pictures differ: if it is a copy, delete it"
)


def import_data(sources: Sequence[Path], out: Path, settings: ImportSettings) -> Account:
    """Nothing is left at `out` unless there is an episode to put there."""
    account = Account()
    with _reserved(out):
        dataset = Dataset(out) if (out / "dataset.json").exists() else None
        if takes := read_sources(sources, settings, account):
            _add(takes, dataset, out, settings, account)
    if not account.episodes + account.known:
        raise InputError(f"nothing could be imported. {'. '.join(account.notes[:3]) or f'{sources[0]} is empty'}")
    return account


@contextmanager
def _reserved(out: Path) -> Iterator[None]:
    """Hold the lock on `out`, which needs the folder to exist."""
    if out.is_file():
        raise InputError(f"{out} exists and is not a dataset: choose a new or empty folder")
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        try:
            yield
        finally:
            if is_new and not any(out.iterdir()):
                out.rmdir()


def _add(takes: list[Take], dataset: Dataset | None, out: Path, settings: ImportSettings, account: Account) -> None:
    first = max(takes, key=lambda take: (bool(take.robot), len(take.sizes)))
    header = dataset.header if dataset else _header(first)
    takes = [conformed(take, header.action, keep_step=bool(settings.step_s)) for take in takes]
    takes = list(_fitting(takes, header, out if dataset else first.name, account))
    formats = frame_formats(header, dataset, settings.size)
    side = max(formats[0].width, formats[0].height)
    if dataset and side != settings.size and "size" in settings.model_fields_set:
        account.note(out, f"it keeps its frames of {side} pixels: for another --size, choose a new folder")

    known, number = Known(dataset), dataset.next_number() if dataset else 0
    for episode, timing in _new_episodes(takes, formats, known, account):
        if not header.robot:  # nothing would say which joints they are
            episode = replace(episode, joints=None)
        dataset = dataset or Dataset.create(out, header)
        dataset.write_timing(number, timing)
        dataset.write_episode(number, episode)
        known.add(number, episode.source, episode.actions, timing)
        account.episodes += 1
        number += 1
    account.known = len(known.met)


def _fitting(takes: Sequence[Take], header: Header, model: object, account: Account) -> Iterator[Take]:
    """One that does not fit `model`, which has this `header`, ends the import. A plain video is only left out."""
    for take in takes:
        if not (other := difference(_header(take), header)):
            check_limits(take, header.action)
            yield take
        elif take.spec.channels:
            raise InputError(f"{take.name} does not fit {model}: it has {other}: choose a new folder")
        else:
            account.skip(take.name, f"it has {other}: choose a new folder", len(take.times))


def _header(take: Take) -> Header:
    return Header(action=take.spec, robot=take.robot, sizes=take.sizes)


def _new_episodes(
    takes: Sequence[Take], formats: Sequence[FrameFormat], known: Known, account: Account
) -> Iterator[tuple[Episode, Timing]]:
    """Progress is counted in camera frames, since one bag can hold hours."""
    with progress((), "importing", sum(len(take.times) for take in takes)) as bar:
        for take in takes:
            resampler = Resampler(take, formats, account)
            for indices, episode, timing in resampler.episodes(known.frames(take)):
                bar.update(len(timing.times) - 1)
                if known.has(episode):
                    resampler.ledger.leave_out(range(indices[0], indices[-1] + 1), KNOWN)
                    continue
                if known.has_actions(episode):
                    account.note(take.name, SAME_ACTIONS)
                resampler.ledger.keep(indices)
                yield episode, timing
            resampler.ledger.settle(account)

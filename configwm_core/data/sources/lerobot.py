"""LeRobot datasets, v2.0, v2.1 and v3: rows in Parquet files, and pictures in those or in videos."""

from collections import Counter
from pathlib import Path

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.account import Account
from configwm_core.data.sources.columns import Columns
from configwm_core.data.sources.kinds import Evidence
from configwm_core.data.sources.lerobot_files import Episodes, LeRobotFiles, Rows
from configwm_core.data.sources.lerobot_frames import LeRobotFrames
from configwm_core.data.sources.motors import Motors
from configwm_core.data.sources.tables import fitted_spec, robot_actions, row_spans
from configwm_core.data.sources.take import (
    NO_ARM,
    Damaged,
    ImportSettings,
    Take,
    choose,
    matches,
    note_others,
    sizes_of,
)
from configwm_core.errors import InputError
from configwm_core.progress import progress

IMAGES = "observation.images."
STATES = ("observation.state", "state")
RATE_TOLERANCE = 0.02
MAX_RATE_RATIO = 4  # timestamps that are further from `fps` are not in seconds


def read_lerobot(folder: Path, settings: ImportSettings, account: Account) -> list[Take]:
    files, robot = LeRobotFiles(folder, account), settings.stepped_robot
    cameras = _cameras(files, settings, account)
    command = _command(files, settings, account)
    states = [key for key in STATES if key in files.info.features][:1]
    if not (episodes := _episodes(files, [command, *states], account)):
        return []

    lengths = [len(rows) for _, rows in episodes]
    commands = _columns(files, episodes, command, account)
    state = _columns(files, episodes, states[0], account) if states else None
    evidence = Evidence(commands, state, np.repeat(range(len(lengths)), lengths), files.info.fps)
    if robot:
        motors = Motors(robot, settings.units, settings.calibration)
        spec, actions, joints = robot.action, robot_actions(evidence, motors, files.name, account), motors.joints(state)
    else:
        spec, actions, joints = fitted_spec(evidence, "position", settings, files.name, account), commands.values, None
        if state:
            account.note(files.name, NO_ARM)

    takes, frames = [], LeRobotFrames(files, episodes, account)
    sizes: dict[str, tuple[int, int]] = {}
    for (entry, rows), length, end in zip(progress(episodes, "reading"), lengths, np.cumsum(lengths), strict=True):
        name, span = f"{files.name}:{entry.episode_index}", slice(end - length, end)
        times = _times(rows, files.info.fps, name, account)
        try:
            videos = {at: frames.video(key, entry, rows, times, rows.columns[command]) for at, key in cameras.items()}
        except Damaged as damage:
            account.skip(f"{name} ({damage.path})", damage.reason, length, length)
            continue
        sizes = sizes if len(sizes) == len(videos) else sizes_of(videos)
        take = Take(
            name=name,
            spec=spec,
            video=videos.pop(next(iter(robot.fixed_cameras if robot else cameras))),
            actions=actions[span][:-1],
            commands=row_spans(times),
            task=entry.task,
            robot=robot,
            sizes=sizes,
            views=videos,
            joints=None if joints is None else joints[span],
        )
        takes.append(take)
    return takes


def _cameras(files: LeRobotFiles, settings: ImportSettings, account: Account) -> dict[str, str]:
    """The feature that holds each of the robot's cameras."""
    found = [key for key, feature in files.info.features.items() if feature.dtype in ("video", "image")]
    named = {name: matches(name, found) for name in (settings.robot.cameras if settings.robot else ["camera"])}
    if len(named) == 1:
        ((name, keys),) = named.items()
        own = keys[0] if settings.robot and len(keys) == 1 else None
        named[name] = [choose("camera", settings.camera or own, found, files.folder)]
    if missing := [name for name, keys in named.items() if len(keys) != 1]:
        names = ", ".join(key.removeprefix(IMAGES) for key in found) or "none"
        raise InputError(
            f"{files.folder} has no {IMAGES}{missing[0]}: give the robot file's cameras its names ({names})"
        )
    note_others("cameras", [key for key in found if [key] not in named.values()], files.name, account)
    return {name: keys[0] for name, keys in named.items()}


def _command(files: LeRobotFiles, settings: ImportSettings, account: Account) -> str:
    """The feature that holds the actions."""
    numeric = [key for key, feature in files.info.features.items() if feature.dtype.startswith(("float", "int"))]
    found = [key for key in numeric if key.startswith("action")]
    wanted = settings.command or ("action" if "action" in found else None)
    command = choose("command", wanted, numeric if settings.command or not found else found, files.folder)
    note_others("actions", [key for key in found if key != command], files.name, account)
    return command


def _episodes(files: LeRobotFiles, keys: list[str], account: Account) -> Episodes:
    """Those that have both a description and rows."""
    entries, found, episodes = files.entries(), files.rows(keys), []
    for number in sorted({*entries, *found, *range(files.info.total_episodes if files.is_shared else 0)}):
        name, copies = f"{files.name}:{number}", found.get(number, {})
        if number not in entries:
            count = sum(len(rows) for rows in copies.values())
            account.skip(name, f"{files.folder / 'meta'} does not describe the episode", count, count)
            continue
        entry = entries[number]
        try:
            rows = _own_rows(files.locate(entry), copies, account)
        except Damaged as damage:
            if not account.is_skipped(str(damage.path)):  # or else its rows are counted already
                account.skip(f"{name} ({damage.path})", damage.reason, entry.length or 0, entry.length or 0)
            continue
        if rows.has_repeats:
            account.skip(f"{name} ({rows.path})", "the rows number some frames twice", len(rows), len(rows))
            continue
        if entry.length not in (None, len(rows)):
            account.note(name, "it has more or fewer rows than its stated 'length'")
        episodes.append((entry, rows))
    return _of_usual_width(episodes, keys, files.name, account)


def _own_rows(stated: Path, copies: dict[Path, Rows], account: Account) -> Rows:
    """Those in the file that the metadata names, or else in the only file that has any."""
    if stated not in copies and len(copies) != 1:
        raise Damaged(stated, "the rows are missing or damaged")
    own = copies.get(stated) or next(iter(copies.values()))
    for path, rows in copies.items():
        if rows is not own:
            account.skip(str(path), "the episode's number is taken by another file", len(rows), len(rows))
    return own


def _of_usual_width(episodes: Episodes, keys: list[str], source: str, account: Account) -> Episodes:
    widths = [tuple(rows.columns[key].shape[1] for key in keys) for _, rows in episodes]
    usual, kept = Counter(widths).most_common(1), []
    for (entry, rows), width in zip(episodes, widths, strict=True):
        if width == usual[0][0]:
            kept.append((entry, rows))
        else:
            name, count = f"{source}:{entry.episode_index} ({rows.path})", len(rows)
            account.skip(name, "the rows have other columns than the other episodes'", count, count)
    return kept


def _columns(files: LeRobotFiles, episodes: Episodes, key: str, account: Account) -> Columns:
    """Of all the episodes, end to end. Many datasets give one name for the whole feature, which says nothing."""
    values, names = np.vstack([rows.columns[key] for _, rows in episodes]), files.info.features[key].column_names
    if len(names) == len(set(names)) == values.shape[1]:
        return Columns(key, names, values)
    if len(names) > 1:
        problem = f"it has {len(set(names))} names for the {values.shape[1]} columns of {key}, so they are not used"
        account.note(files.folder / "meta/info.json", problem)
    return Columns(key, [], values)


def _times(rows: Rows, fps: float, name: str, account: Account) -> Array:
    """The timestamps say when the rows were taken, and `fps` only how often that was meant to be."""
    times = rows.columns["timestamp"][:, 0].astype(float)
    if len(times) < 2:
        return np.zeros(1)
    ratio = np.median(np.diff(times)) * fps
    if not (np.isfinite(times).all() and 1 / MAX_RATE_RATIO < ratio < MAX_RATE_RATIO):
        account.note(name, f"the timestamps are not usable as seconds, so the stated {fps:g} fps is used")
        return np.arange(len(times)) / fps
    if abs(ratio - 1) > RATE_TOLERANCE:
        side = "slower" if ratio > 1 else "faster"
        account.note(name, f"the timestamps show a {side} rate than the stated {fps:g} fps, and they are used")
    return times

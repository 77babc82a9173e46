"""Bags that rosbag2 has split into several files."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from configwm_core.data.account import Account
from configwm_core.data.sources.bag import Bag

MAX_PAUSE_S, MAX_OVERLAP_S = 1.0, 0.1  # between one file's last message and the next one's first


def join_files(files: Sequence[Bag]) -> list[Bag]:
    """Files of one folder that follow each other without a pause are one recording, whatever their names."""
    bags: list[Bag] = []
    for file in sorted(files, key=lambda file: file.start):
        if earlier := next((bag for bag in bags if _continues(bag, file)), None):
            earlier.extend(file)
        else:
            bags.append(file)
    return sorted(bags, key=files.index)


def listed_files(folder: Path) -> list[Path]:
    """Those that a bag's metadata.yaml lists, whether they exist or not."""
    stated = _read_metadata(folder / "metadata.yaml")
    return stated[0] if stated else []


def check_metadata(files: Sequence[Bag], account: Account) -> None:
    """Name the messages that a bag's metadata.yaml promises and its files do not hold."""
    counts = {file.path: file.count for file in files}
    for folder in dict.fromkeys(path.parent for path in counts):
        if stated := _read_metadata(path := folder / "metadata.yaml"):
            parts, promised = stated
            if all(part in counts for part in parts) and (found := sum(counts[part] for part in parts)) < promised:
                account.note(path, f"it counts {promised:,} messages, and only {found:,} can be read")
        elif path.exists():
            account.note(path, "it is damaged, so the bag's files are read without it")


def _read_metadata(path: Path) -> tuple[list[Path], int] | None:
    """A bag's files and its number of messages, if `path` says."""
    try:
        stated = yaml.safe_load(path.read_bytes())["rosbag2_bagfile_information"]
        return [path.with_name(Path(name).name) for name in stated["relative_file_paths"]], int(stated["message_count"])
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return None


def _continues(bag: Bag, file: Bag) -> bool:
    """Each of the recorder's own files is an episode."""
    if bag.about or file.about or bag.path.parent != file.path.parent:
        return False
    return bag.start < file.start and -MAX_OVERLAP_S < file.start - bag.end < MAX_PAUSE_S

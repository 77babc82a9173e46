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


def check_metadata(files: Sequence[Bag], account: Account) -> None:
    """Name what a bag's metadata.yaml promises and its files do not hold."""
    counts = {file.path: file.count for file in files}
    for folder in dict.fromkeys(path.parent for path in counts):
        if not (path := folder / "metadata.yaml").is_file():
            continue
        try:
            stated = yaml.safe_load(path.read_bytes())["rosbag2_bagfile_information"]
            parts = [folder / Path(name).name for name in stated["relative_file_paths"]]
            promised = int(stated["message_count"])
        except (yaml.YAMLError, KeyError, TypeError, ValueError):
            account.note(path, "it is damaged, so the bag's files are read without it")
            continue
        for part in parts:
            if not part.exists():
                account.skip(str(part), "metadata.yaml lists it, but it is missing")
        if all(part in counts for part in parts) and (found := sum(counts[part] for part in parts)) < promised:
            account.note(path, f"it counts {promised:,} messages, and only {found:,} can be read")


def _continues(bag: Bag, file: Bag) -> bool:
    """Each of the recorder's own files is an episode."""
    if bag.about or file.about or bag.path.parent != file.path.parent:
        return False
    return bag.start < file.start and -MAX_OVERLAP_S < file.start - bag.end < MAX_PAUSE_S

"""The columns of a table's actions or states, and what their names say."""

import re
from dataclasses import dataclass

from configwm_core.arrays import Array
from configwm_core.errors import InputError

KIND_WORDS = {
    "velocity": {"vel", "velocity", "qvel", "speed", "delta"},
    "torque": {"effort", "torque", "tau"},
    "grip": {"grip", "gripper"},
    "position": {"pos", "position", "qpos"},
}
UNIT_WORDS = {"degrees": {"deg", "degrees"}, "radians": {"rad", "radians"}}
# These say nothing of which joint it is. LeRobot's first SO-100 datasets call the only arm `main`.
FILLERS = {"joint", "main"}.union(*UNIT_WORDS.values(), *KIND_WORDS.values()) - KIND_WORDS["grip"]


@dataclass(frozen=True)
class Columns:
    """One feature of a dataset, such as `action`."""

    feature: str
    names: list[str]  # such as shoulder_pan.pos; none if the dataset gives none
    values: Array  # (N, columns)

    @property
    def labels(self) -> list[str]:
        return self.names or [f"action_{column}" for column in range(self.values.shape[1])]

    @property
    def is_numbered(self) -> bool:
        """Whether the names, such as motor_0 and motor_1, say no more than the order does."""
        words = {re.sub(r"\d+", "", name) for name in self.names}
        numbers = [[int(digits) for digits in re.findall(r"\d+", name)] for name in self.names]
        return len(words) <= 1 and all(numbers) and numbers == sorted(numbers)

    def find(self, *wanted: str | None, kind: str = "position") -> int | None:
        """The column of a channel or joint, with or without such words as `pos` and `joint`. `kind` breaks a tie."""
        for name in filter(None, wanted):
            found = [column for column, own in enumerate(self.names) if _stem(own) == _stem(name)]
            if found:
                return max(found, key=lambda at: (named_kind(self.names[at]) in (kind, None), self.names[at] == name))
        return None

    def lacks(self, name: str) -> InputError:
        found = ", ".join(self.names) or "without names"
        return InputError(
            f"the data's {self.feature} has no column for {name}: its columns are {found}: "
            "give each channel in the robot file its column's name as 'name'"
        )


def named_kind(name: str) -> str | None:
    return next((kind for kind, words in KIND_WORDS.items() if words.intersection(_words(name))), None)


def named_units(name: str) -> str | None:
    return next((units for units, words in UNIT_WORDS.items() if words.intersection(_words(name))), None)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name.lower())


def _stem(name: str) -> list[str]:
    return [word for word in _words(name) if word not in FILLERS] or [name]

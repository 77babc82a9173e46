"""The datasets that an arm's model goes on with, in groups that have masks of the same objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from configwm_core.data.dataset import Dataset
from configwm_core.learn.arm.moves import Moves, find_moves
from configwm_core.learn.arm.play import Play, read_play
from configwm_core.learn.arm.resets import find_robot_moves
from configwm_core.model.arm_fit import GripFit
from configwm_core.robot.hand import Tool

IDLE = 0.1  # of the way from open to closed: fingers that move less have grasped nothing


@dataclass(frozen=True)
class Recording:
    datasets: Sequence[Dataset]
    play: Play
    tool: Tool
    found: Moves

    @classmethod
    def read(cls, datasets: Sequence[Dataset], grip: GripFit | None = None) -> "Recording":
        """With a known `grip`, the noise of idle fingers is not taken for grasps of what a person moves."""
        play = read_play(datasets)
        tool = Tool(play.robot)
        if grip and np.ptp(play.joints[:, tool.grip_joint]) < IDLE * abs(grip.closed - grip.open):
            return cls(datasets, play, tool, find_moves(replace(play, joints=np.zeros_like(play.joints)), tool))
        return cls(datasets, play, tool, find_robot_moves(play, tool))


def by_objects(datasets: Sequence[Dataset]) -> list[list[Dataset]]:
    groups: dict[tuple[str, ...], list[Dataset]] = {}
    for dataset in datasets:
        number = next(filter(dataset.is_labelled, dataset.numbers()), None)
        groups.setdefault(() if number is None else dataset.labels(number).objects, []).append(dataset)
    return list(groups.values())

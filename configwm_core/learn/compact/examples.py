"""What training keeps of a dataset: every state, and a bounded sample of the frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.compositor import Scene
from configwm_core.data.dataset import Dataset, Labels
from configwm_core.errors import InputError
from configwm_core.learn.compact.targets import Descriptor
from configwm_core.learn.compact.turns import table_plane, turned
from configwm_core.model.manifest import Part
from configwm_core.model.memory import Track
from configwm_core.pixels import shrink
from configwm_core.progress import progress

HELD_OUT = 20  # one episode in this many validates
MIN_STEPS = 10


@dataclass
class Examples:
    tracks: list[Track] = field(default_factory=list)
    scenes: list[Scene] = field(default_factory=list)
    states: list[Array] = field(default_factory=list)  # (D,) for each scene
    cells: list[Array] = field(default_factory=list)  # (P, S / 4, S / 4) for each scene: its parts' coarse masks


@dataclass(frozen=True)
class Material:
    parts: tuple[Part, ...]
    training: Examples
    validation: Examples
    turned: list[Track] = field(default_factory=list)

    @property
    def objects(self) -> tuple[str, ...]:
        return tuple(sorted({track.name for track in self.training.tracks}))


def read(datasets: Sequence[Dataset], side: int, frames: int, turns: int = 0) -> Material:
    """One pass over the episodes, keeping about `frames` frames."""
    episodes = [(d, n) for d in datasets for n in d.numbers() if d.is_labelled(n) and len(d.actions(n)) >= MIN_STEPS]
    if len(episodes) < 2:
        raise InputError(
            f"training needs 2 labelled episodes of {MIN_STEPS} steps or more, and {datasets[0].folder} has "
            f"{len(episodes)}: add episodes, and run 'configwm label' on recordings"
        )
    sample = [dataset.labels(number) for dataset, number in episodes[:: len(episodes) // 60 + 1]]
    layout = (sample[0].robot_parts, sample[0].parts_per_object)
    descriptors = _descriptors(sample, side)
    parts = tuple(Part(role="robot" if i < layout[0] else "object", size=d.size) for i, d in enumerate(descriptors))
    material = Material(parts, Examples(), Examples())
    share = frames / sum(len(d.actions(n)) + 1 for d, n in episodes) / len(sample[0].objects)
    rng = np.random.default_rng(0)
    for i, (dataset, number) in enumerate(progress(episodes, "read")):
        episode, labels = dataset.episode(number), dataset.labels(number)
        if (labels.robot_parts, labels.parts_per_object) != layout or len(labels.masks) != len(episode.frames):
            raise InputError(f"the labels of episode {number} in {dataset.folder} do not fit: run 'configwm label'")
        examples = material.validation if i % HELD_OUT == 1 else material.training
        for name, masks in _views(labels, side):
            states = np.hstack([describe(masks[:, part]) for part, describe in enumerate(descriptors)])
            examples.tracks.append(Track(name, states, episode.actions))
            for t in rng.choice(len(states), min(len(states), int(np.ceil(share * len(states)))), replace=False):
                robot, target = (m.sum(0).clip(0, 255).astype(np.uint8) for m in np.split(masks[t], [layout[0]]))
                frame = shrink(episode.frames[t], side).copy()
                examples.scenes.append(Scene(frame, robot, target, name, labels.objects))
                examples.states.append(states[t])
                examples.cells.append(np.array([shrink(mask, side // 4) for mask in masks[t]]))
    if not material.training.tracks or not material.validation.tracks:
        raise InputError(f"the masks in {datasets[0].folder} are mostly empty: run 'configwm label' again")
    if turns:
        plane = table_plane(material.training.tracks, datasets[0].header.action, layout[0])
        for dataset, number in progress([pair for i, pair in enumerate(episodes) if i % HELD_OUT != 1], "turn"):
            for name, masks in _views(dataset.labels(number), side):
                angles = 2 * np.pi * (np.arange(turns) + rng.random()) / turns
                material.turned.extend(turned(name, masks, dataset.actions(number), descriptors, plane, angles))
    return material


def _views(labels: Labels, side: int) -> list[tuple[str, Array]]:
    """For each object that is mostly in view with the robot: its name and the masks (T, P, S, S) of both."""
    masks = labels.masks
    if masks.shape[2:] != (side, side):
        masks = np.array([[shrink(mask, side) for mask in moment] for moment in masks])
    views = [(name, masks[:, labels.channels(name)]) for name in labels.objects]
    return [(name, view) for name, view in views if view.any((2, 3)).mean(0).min() > 0.5]


def _descriptors(sample: Sequence[Labels], side: int) -> list[Descriptor]:
    views = [
        np.stack([view[:-3], view[3:]], 2)[:: len(view) // 50 + 1] for each in sample for _, view in _views(each, side)
    ]
    if not views or len({view.shape[1] for view in views}) > 1:
        raise InputError("the episodes' masks are empty or show different parts: run 'configwm label' again")
    return [Descriptor.fit(pairs[pairs.any((2, 3)).all(1)]) for pairs in np.concatenate(views).swapaxes(0, 1)]

"""What training keeps of a dataset: every state, and a bounded sample of the frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.compositor import Scene
from configwm_core.data.dataset import Dataset, Episode, Labels
from configwm_core.errors import InputError
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.compact.targets import Describer, fit_describers, group_by_shape, measure
from configwm_core.learn.push.fitting import Play, Pusher, fit_pusher
from configwm_core.learn.push.plane import is_planar
from configwm_core.learn.resets import find_resets, undisturbed
from configwm_core.model.manifest import Part
from configwm_core.model.memory import Track
from configwm_core.pixels import shrink
from configwm_core.progress import progress

HELD_OUT = 20  # one episode in this many validates
MIN_STEPS = 10
PUSH_FRAMES = 25_000
MEASURED = 8  # frames of each episode in which an object's shape is measured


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
    shapes: dict[str, int]  # objects with the same number have the same size and shape
    pusher: Pusher
    left_out_s: float  # of the tracks, since somebody else moved an object

    @property
    def objects(self) -> tuple[str, ...]:
        return tuple(sorted({track.name for track in self.training.tracks}))


def read(datasets: Sequence[Dataset], settings: CompactSettings) -> Material:
    """One pass over the episodes, keeping about as many frames as the encoder asks for."""
    steps = {(data, number): count for data in datasets for number, count in data.labelled(MIN_STEPS).items()}
    if len(episodes := list(steps)) < 2:
        raise InputError(
            f"training needs 2 labelled episodes of {MIN_STEPS} steps or more, and {datasets[0].folder} has "
            f"{len(episodes)}: add episodes, and run 'configwm label' on recordings"
        )
    dataset, number = episodes[0]
    side, first = settings.image_size, dataset.labels(number)
    robot_parts = first.robot_parts
    step_s = dataset.header.action.step_s
    resets = {(data, number): find_resets(data.labels(number), step_s) for data, number in progress(episodes, "resets")}
    stretches = {key: undisturbed(is_reset, MIN_STEPS) for key, is_reset in resets.items()}
    left_out = sum(steps.values()) - sum(len(frames) - 1 for kept in stretches.values() for frames in kept)
    pusher = _pusher(resets, first, settings)
    shapes, describers = (pusher.fit.objects, pusher.describers) if pusher.fit else _describe(episodes, first, settings)
    sizes = describers[0].sizes
    parts = (Part(role="robot" if i < robot_parts else "object", size=size) for i, size in enumerate(sizes))
    material = Material(tuple(parts), Examples(), Examples(), shapes, pusher, round(left_out * step_s, 1))
    share = settings.encoder.frames / sum(count + 1 for count in steps.values()) / len(first.objects)
    rng = np.random.default_rng(0)
    for i, (dataset, number) in enumerate(progress(episodes, "read")):
        episode, labels = dataset.with_labels(number)
        examples = material.validation if i % HELD_OUT == 1 else material.training
        picture = cache(partial(_picture, episode, side))
        for name, masks in _views(labels, side):
            states = describers[shapes[name]](masks)
            examples.tracks += [Track(name, states[it], episode.actions[it[:-1]]) for it in stretches[dataset, number]]
            for t in rng.choice(len(states), min(len(states), int(np.ceil(share * len(states)))), replace=False):
                robot, target = (m.sum(0).clip(0, 255).astype(np.uint8) for m in np.split(masks[t], [robot_parts]))
                examples.scenes.append(Scene(picture(t), robot, target, name, labels.objects))
                examples.states.append(states[t])
                examples.cells.append(np.array([shrink(mask, side // 4) for mask in masks[t]]))
    if not material.training.tracks or not material.validation.tracks:
        raise InputError(f"the masks in {datasets[0].folder} are mostly empty, or jump: run 'configwm label' again")
    return material


def _picture(episode: Episode, side: int, frame: int) -> Image:
    return shrink(episode.frames[frame], side).copy()


def _pusher(resets: dict[tuple[Dataset, int], Array], first: Labels, settings: CompactSettings) -> Pusher:
    """From an even sample of the episodes, and the first of each object."""
    spec = next(iter(resets))[0].header.action
    if not is_planar(spec) or (first.robot_parts, first.parts_per_object) != (1, 1):
        return Pusher({})
    steps = sum(len(is_reset) - 1 for is_reset in resets.values())
    plays, names, every = [], set[str](), steps * len(first.objects) // PUSH_FRAMES + 1
    for index, (dataset, number) in enumerate(progress(resets, "pushes")):
        views = _views(_labels(dataset, number, first), settings.image_size)
        objects = {name: masks[:, 1] for name, masks in views}
        if views and (index % every == 0 or objects.keys() - names):
            plays.append(Play(dataset.actions(number), views[0][1][:, 0], objects, resets[dataset, number]))
            names |= objects.keys()
    return fit_pusher(plays, spec, settings.unit_m) if plays else Pusher({})


def _describe(
    episodes: Sequence[tuple[Dataset, int]], first: Labels, settings: CompactSettings
) -> tuple[dict[str, int], list[Describer]]:
    """The number of each object's shape, and each shape's describer."""
    side, robot_parts = settings.image_size, first.robot_parts
    measures: dict[str, list[Array]] = {}
    in_view: list[list[str]] = []
    for dataset, number in progress(episodes, "measure"):
        labels = _labels(dataset, number, first)
        in_view.append([])
        for name, masks in _views(labels, side):
            whole = np.flatnonzero(masks[:, robot_parts:].any((2, 3)).all(-1))
            moments = masks[whole[:: len(whole) // MEASURED + 1], robot_parts:]
            measures.setdefault(name, []).extend(np.hstack([measure(mask) for mask in moment]) for moment in moments)
            in_view[-1].append(name)
    if not measures:
        raise InputError(f"the masks in {episodes[0][0].folder} are mostly empty: run 'configwm label' again")
    shapes = group_by_shape(measures)

    def sample(shape: int) -> Iterator[Array]:
        """The masks of up to 60 episodes, one object's at a time."""
        own = [pair for pair, names in zip(episodes, in_view, strict=True) if shape in map(shapes.get, names)]
        for dataset, number in own[:: len(own) // 60 + 1]:
            yield from (masks for name, masks in _views(dataset.labels(number), side) if shapes[name] == shape)

    return shapes, fit_describers(sample, len(set(shapes.values())), robot_parts, settings.lift)


def _labels(dataset: Dataset, number: int, first: Labels) -> Labels:
    labels = dataset.labels(number)
    if (labels.robot_parts, labels.parts_per_object) != (first.robot_parts, first.parts_per_object):
        raise InputError(f"episode {number} in {dataset.folder} shows other parts: run 'configwm label' again")
    return labels


def _views(labels: Labels, side: int) -> list[tuple[str, Array]]:
    """For each object that is mostly in view with the robot: its name and the masks (T, P, S, S) of both."""
    masks = labels.masks
    if masks.shape[2:] != (side, side):
        masks = np.array([[shrink(mask, side) for mask in moment] for moment in masks])
    views = [(name, masks[:, labels.channels(name)]) for name in labels.objects]
    return [(name, view) for name, view in views if view.any((2, 3)).mean(0).min() > 0.5]

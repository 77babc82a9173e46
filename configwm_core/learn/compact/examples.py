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
from configwm_core.learn.compact.stored_states import Definition, read_states
from configwm_core.learn.compact.targets import Describer, fit_describers, group_by_shape, measure
from configwm_core.learn.job import OldModel
from configwm_core.learn.push.fitting import Play, Pusher, fit_pusher
from configwm_core.learn.push.going_on import aligned, has_same_states
from configwm_core.learn.push.plane import is_planar
from configwm_core.learn.record import STATES, Record, episode_id
from configwm_core.learn.resets import find_resets, undisturbed
from configwm_core.model.manifest import PUSH_FIT, Part
from configwm_core.model.memory import Track
from configwm_core.model.push_fit import PushFit, read_push_fit
from configwm_core.pixels import shrink
from configwm_core.progress import progress

HELD_OUT = 20  # one episode in this many validates
MIN_STEPS = 10
PUSH_FRAMES = 25_000
MEASURED = 8  # frames of each episode in which an object's shape is measured

Key = tuple[Dataset, int]  # an episode


@dataclass
class Examples:
    episodes: list[str] = field(default_factory=list, kw_only=True)  # the `episode_id` of each
    tracks: list[Track] = field(default_factory=list)
    scenes: list[Scene] = field(default_factory=list)
    states: list[Array] = field(default_factory=list)  # (D,) for each scene
    cells: list[Array] = field(default_factory=list)  # (P, S / 4, S / 4) for each scene: its parts' coarse masks


@dataclass(frozen=True)
class StateSpace:
    shapes: dict[str, int]  # objects with the same number have the same size and shape
    pusher: Pusher
    describers: Sequence[Describer] = ()  # one for each shape, unless the pusher has them
    is_old: bool = False  # its states mean what those of the model that training goes on from do
    trial_fit: PushFit | None = None  # without the held-out episodes, to compare with that model's


@dataclass(frozen=True)
class Material:
    parts: tuple[Part, ...]
    training: Examples
    validation: Examples
    space: StateSpace
    left_out_s: float  # of the tracks, since somebody else moved an object

    @property
    def shapes(self) -> dict[str, int]:
        return self.space.shapes

    @property
    def pusher(self) -> Pusher:
        return self.space.pusher

    @property
    def objects(self) -> tuple[str, ...]:
        return tuple(sorted({track.name for track in self.training.tracks}))


def read(datasets: Sequence[Dataset], settings: CompactSettings, old: OldModel | None = None) -> Material:
    """One pass over the episodes, keeping about as many frames as the encoder asks for.

    The states are those of the `old` model, if its folder defines them and they still suit the data.
    """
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
    ids = {key: episode_id(*key) for key in episodes}
    held_out = _held_out(ids, old.record if old else Record())
    if old:
        _require_known(old, episodes, first)
    space = _define_states(resets, held_out, first, settings, old)
    shapes, describers = space.shapes, space.pusher.describers or space.describers
    sizes = describers[0].sizes
    parts = (Part(role="robot" if i < robot_parts else "object", size=size) for i, size in enumerate(sizes))
    material = Material(tuple(parts), Examples(), Examples(), space, round(left_out * step_s, 1))
    share = settings.encoder.frames / sum(count + 1 for count in steps.values()) / len(first.objects)
    rng = np.random.default_rng(0)
    for dataset, number in progress(episodes, "read"):
        episode, labels = dataset.with_labels(number)
        examples = material.validation if (dataset, number) in held_out else material.training
        examples.episodes.append(ids[dataset, number])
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


def _held_out(ids: dict[Key, str], record: Record) -> set[Key]:
    """Episodes that no training has seen: those that the old model held out, and some of the new ones."""
    known, unseen = set(record.episodes), set(record.held_out)
    new = [key for key, name in ids.items() if name not in known]
    chosen = {key for key, name in ids.items() if name in unseen} | set(new[1::HELD_OUT])
    return chosen if 0 < len(chosen) < len(ids) else set(list(ids)[1::HELD_OUT])


def _require_known(old: OldModel, episodes: Sequence[Key], first: Labels) -> None:
    """The encoder has weights for each object, and the states have dimensions for each part."""
    names = {name for dataset, number in episodes for name in dataset.labels(number).objects}
    if len(old.manifest.parts) != first.robot_parts + first.parts_per_object:
        raise InputError(f"the masks show other parts than {old.folder} has learned: train without --from")
    if lacking := set(old.manifest.objects) - names:
        raise InputError(f"the data lacks the {min(lacking)}, which would be forgotten: give the old dataset too")
    if new := names - set(old.manifest.objects):
        raise InputError(
            f"{old.folder} does not know the {min(new)}, and only an arm's model can take a new object: label it in "
            "the model's dataset, and train without --from"
        )


def _define_states(
    resets: dict[Key, Array], held_out: set[Key], first: Labels, settings: CompactSettings, old: OldModel | None
) -> StateSpace:
    pusher = _pusher(resets, first, settings)
    if not pusher.fit:
        path = old and old.file(STATES)
        parts = first.robot_parts + first.parts_per_object
        shapes, describers = read_states(path, parts) if path else _describe(list(resets), first, settings)
        return StateSpace(shapes, pusher, describers, is_old=bool(path))
    old_fit = read_push_fit(old.folder) if old and PUSH_FIT in old.manifest.files else None
    if not old_fit or not has_same_states(pusher.fit, old_fit):
        return StateSpace(pusher.fit.objects, pusher)
    trial = _pusher({key: it for key, it in resets.items() if key not in held_out}, first, settings)
    trial_fit = aligned(trial, old_fit).fit if trial.fit and has_same_states(trial.fit, old_fit) else None
    return StateSpace(pusher.fit.objects, aligned(pusher, old_fit), is_old=True, trial_fit=trial_fit)


def _picture(episode: Episode, side: int, frame: int) -> Image:
    return shrink(episode.frames[frame], side).copy()


def _pusher(resets: dict[Key, Array], first: Labels, settings: CompactSettings) -> Pusher:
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


def _describe(episodes: Sequence[Key], first: Labels, settings: CompactSettings) -> Definition:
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

"""A recording without its pictures: all episodes end to end, N frames in all, with K objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.dataset import Dataset
from configwm_core.errors import InputError
from configwm_core.progress import progress
from configwm_core.robot.description import Robot

CLEAR = 0.8  # of the area that an object has when nothing hides it
STILL = 0.06  # of its side, in a step


@dataclass(frozen=True)
class Outlines:
    """The masks of one camera. Places and lengths are in its cropped picture, which runs from -1 to 1."""

    centres: Array  # (N, K, 2)
    extents: Array  # (N, K, 2) width and height
    areas: Array  # (N, K)
    shown: Array  # (N, K) the share of the object that shows
    at_rest: Array  # (N, K) it is in full view, and does not move


@dataclass(frozen=True)
class Play:
    robot: Robot
    sizes: dict[str, tuple[int, int]]
    objects: tuple[str, ...]
    episodes: list[tuple[Dataset, int, range]]  # the dataset, the episode's number there, and its frames here
    actions: Array  # (N, A); an episode's last frame repeats its last action
    joints: Array  # (N, J)
    poses: Array  # (N, 7); zero without a pose topic
    outlines: dict[str, Outlines]  # by camera

    def name_of(self, frame: int) -> str:
        dataset, number, _ = next(episode for episode in self.episodes if frame in episode[2])
        return f"episode {number} of {dataset.folder.name}"


def read_play(datasets: Sequence[Dataset]) -> Play:
    header = datasets[0].header
    assert header.robot
    if any((it.header.robot, it.header.sizes) != (header.robot, header.sizes) for it in datasets):
        raise InputError("these datasets have different robot files or cameras: train one model for each robot")
    numbered = [(dataset, number) for dataset in datasets for number in dataset.numbers()]
    if not numbered or not all(view.is_labelled(n) for it, n in numbered for view in it.by_camera().values()):
        raise InputError("some episodes have no masks yet: run 'configwm label' on the dataset")
    objects = numbered[0][0].labels(numbered[0][1]).objects
    episodes: list[tuple[Dataset, int, range]] = []
    actions, joints, poses = [], [], []
    moments: dict[str, list[Array]] = {name: [] for name in header.robot.fixed_cameras}
    for dataset, number in progress(numbered, "reading"):
        motion, start = dataset.motion(number), sum(len(frames) for _, _, frames in episodes)
        if motion.joints is None:
            raise InputError(f"episode {number} of {dataset.folder} has no joint states: record and import it again")
        episodes.append((dataset, number, range(start, start + len(motion.joints))))
        actions.append(np.vstack([motion.actions, motion.actions[-1:]]))
        joints.append(motion.joints)
        poses.append(np.zeros((len(motion.joints), 7)) if motion.poses is None else motion.poses)
        for name, view in dataset.by_camera().items():
            labels = view.labels(number)
            if labels.objects != objects or len(labels.masks) != len(motion.joints):
                raise InputError(f"the labels of episode {number} in {dataset.folder} do not fit: run 'configwm label'")
            moments[name].append(_moments(labels.masks[:, labels.robot_parts :]))
    outlines = {name: _outlines(np.concatenate(rows)) for name, rows in moments.items()}
    motions = (np.concatenate(rows).astype(float) for rows in (actions, joints, poses))
    return Play(header.robot, header.sizes, objects, episodes, next(motions), next(motions), next(motions), outlines)


def _moments(masks: Array) -> Array:
    """(T, K, 5): centre, extent and area."""
    height, width = masks.shape[2:]
    axes = {along: (np.arange(side) + 0.5) * 2 / side - 1 for along, side in ((2, width), (3, height))}
    mass = masks.sum((2, 3), np.float32)
    centre = [masks.sum(along, np.float32) @ axis / np.maximum(mass, 1) for along, axis in axes.items()]
    extent = [masks.max(along).sum(2) / 255 * 2 / len(axis) for along, axis in axes.items()]
    return np.stack([*centre, *extent, mass / 255 * 4 / (height * width)], 2)


def _outlines(moments: Array) -> Outlines:
    centres, extents, areas = moments[..., :2], moments[..., 2:4], moments[..., 4]
    steps = np.linalg.norm(np.diff(centres, axis=0, append=centres[-1:]), axis=2)
    is_still = (np.maximum(steps, np.roll(steps, 1, 0)) < STILL * np.sqrt(areas)) & (areas > 0)
    whole = [_whole_area(centres[:, k], areas[:, k], is_still[:, k]) for k in range(areas.shape[1])]
    shown = areas / np.stack(whole, 1)
    return Outlines(centres, extents, areas, shown, is_still & (shown > CLEAR) & (shown < 1.5))


def _whole_area(centres: Array, areas: Array, is_still: Array) -> Array:
    """(N,) an object's area at each of its places if nothing hid it: perspective, fitted to its fuller outlines."""
    if not is_still.any():
        return np.full(len(areas), np.inf)
    inputs = np.c_[np.ones(len(centres)), centres]
    whole = np.full(len(areas), np.quantile(areas[is_still], 0.75))
    for least in (0.6, 0.75, 0.85):
        used = is_still & (areas > least * whole) & (areas < 1.6 * whole)
        ridge = np.diag([1e-9, 0.005, 0.005]) * max(used.sum(), 1)
        weights = np.linalg.solve(inputs[used].T @ inputs[used] + ridge, inputs[used].T @ np.log(areas[used]))
        whole = np.exp(inputs @ weights)
    return whole

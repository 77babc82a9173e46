"""A labelled dataset in memory, cluttered on demand: pairs for the encoder, and whole clips for the dynamics."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.compositor import MAX_CLUTTER, Compositor, Cutout, Scene
from configwm_core.data.dataset import Dataset, Episode, Labels
from configwm_core.errors import InputError
from configwm_core.learn.paper.pairs import Pair
from configwm_core.learn.paper.settings import PaperSettings
from configwm_core.learn.resets import find_resets, undisturbed
from configwm_core.pixels import shrink
from configwm_core.progress import progress

HELD_OUT = 20  # one episode in this many checks the model, and neither stage learns from it
WINDOW = 5  # neighbouring frames in a batch are each other's hard negatives


@dataclass(frozen=True)
class Clip:
    """One episode, or a stretch of it between resets, as a query for one object sees it."""

    name: str
    rows: range  # of `Footage.scenes`
    actions: Array  # (len(rows) - 1, A)


class Footage:
    def __init__(self, datasets: Sequence[Dataset], settings: PaperSettings) -> None:
        self.header = datasets[0].header
        self.scenes: list[Scene] = []
        self.clips: list[Clip] = []
        self._others: list[Array] = []  # for each scene, the coverage of the named objects that are not asked for
        self._side, self._query_share = settings.image_size, settings.encoder.query_share
        shortest = max(WINDOW, settings.dynamics.history * settings.dynamics.stride)
        self.left_out_s = 0.0  # since somebody else moved an object
        episodes: list[list[Clip]] = []
        for dataset in datasets:
            for number in progress(_evenly(dataset.labelled(shortest), settings.frames), "read"):
                episode, labels = dataset.with_labels(number)
                stretches = undisturbed(find_resets(labels, step_s := self.header.action.step_s), shortest)
                self.left_out_s += step_s * (len(episode.actions) - sum(len(frames) - 1 for frames in stretches))
                first = len(self.clips)
                for frames in stretches:
                    self._read(episode, labels, frames)
                episodes += [self.clips[first:]] if self.clips[first:] else []
        if not any(scene.target.any() for scene in self.scenes):
            raise InputError(
                f"{datasets[0].folder} has no labelled episode of {shortest} steps or more: "
                "add episodes, and run 'configwm label' on recordings"
            )
        self.training, self.held_out = _split(episodes)
        self.names = tuple(sorted({clip.name for clip in self.clips}))
        self._named = {name: [clip for clip in self.training if clip.name == name] for name in self.names}
        self._compositor = Compositor([self.scenes[row] for clip in self.training for row in clip.rows])
        self._cutout = cache(lambda row: Cutout.of(self.scenes[row]))

    def draw(self, count: int, rng: np.random.Generator) -> list[Pair]:
        """First some frames that are asked for each object in them, then runs of frames at one level of clutter."""
        pairs: list[Pair] = []
        while len(pairs) < self._query_share * count:
            clip = self.training[rng.integers(len(self.training))]
            row, *guests = (c.rows[rng.integers(len(c.rows))] for c in [clip, *self._guests(clip, MAX_CLUTTER, rng)])
            crowded = cache(partial(self._crowd, row, guests, rng.random(len(guests)) < 0.5))
            pairs += [self._pair(crowded, row, asked) for asked in (row, *guests)]
        while len(pairs) < count:
            clip, level = self.training[rng.integers(len(self.training))], int(rng.integers(MAX_CLUTTER + 1))
            for row in clip.rows[rng.integers(len(clip.rows) - WINDOW + 1) :][:WINDOW]:
                pairs.append(self._pair(partial(self._cluttered, row, level, int(rng.integers(2**63))), row, row))
        return pairs[:count]

    def play(self, clip: Clip, distractors: int, rng: np.random.Generator) -> Array:
        """The clip's frames (T, S, S, 3), among objects that follow their own episodes' paths to and fro."""
        paths = np.zeros((len(clip.rows), 0), int)
        for guest in self._guests(clip, distractors, rng):
            loop = np.roll([*guest.rows, *guest.rows[::-1]], rng.integers(2 * len(guest.rows)))
            paths = np.c_[paths, np.resize(loop, len(clip.rows))]
        on_top = rng.random(paths.shape[1]) < 0.5
        return np.array(
            [self._crowd(row, guests, on_top) for row, guests in zip(clip.rows, paths.tolist(), strict=True)]
        )

    def _read(self, episode: Episode, labels: Labels, stretch: range) -> None:
        def coverage(channels: Sequence[int]) -> list[Array]:
            union = labels.masks[stretch.start : stretch.stop, channels].max(1, initial=0)
            return [shrink(mask, self._side) for mask in union]

        frames, robot = [shrink(episode.frames[at], self._side) for at in stretch], range(labels.robot_parts)
        for name in labels.objects:
            kept, first = labels.channels(name), len(self.scenes)
            views = zip(frames, coverage(robot), coverage(kept[len(robot) :]), strict=True)
            self.scenes += [Scene(*view, name, labels.objects) for view in views]
            self._others += coverage([i for i in range(labels.masks.shape[1]) if i not in kept])
            self.clips.append(Clip(name, range(first, len(self.scenes)), episode.actions[stretch[:-1]]))

    def _guests(self, clip: Clip, count: int, rng: np.random.Generator) -> list[Clip]:
        """Clips of up to `count` different objects that `clip` does not show."""
        absent = [self._named[name] for name in self.names if name not in self.scenes[clip.rows[0]].present]
        return [absent[i][rng.integers(len(absent[i]))] for i in rng.permutation(len(absent))[:count]]

    def _pair(self, seen: Callable[[], Image], row: int, asked: int) -> Pair:
        return Pair(self.scenes[asked].name, row * len(self.scenes) + asked, lambda: (seen(), self._alone(row, asked)))

    def _cluttered(self, row: int, level: int, seed: int) -> Image:
        return self._compositor.clutter(self.scenes[row], np.random.default_rng(seed), level).image

    def _crowd(self, row: int, guests: Sequence[int], on_top: Array) -> Image:
        scene = self.scenes[row]
        image, own = scene.frame.copy(), np.maximum(scene.robot, scene.target)
        for guest, over in zip(guests, on_top, strict=True):
            self._paste(image, guest, scene.robot if over else own)
        return image

    def _alone(self, row: int, asked: int) -> Image:
        """The frame in `row` with one object only: its own, or the one in `asked`."""
        scene = self.scenes[row]
        unwanted = self._others[row] if asked == row else np.maximum(self._others[row], scene.target)
        if asked == row and not unwanted.any():
            return scene.frame
        doomed = replace(scene, target=unwanted, present=self.names)  # with no other name to ask for, it is wiped out
        image = self._compositor.without_target(doomed, np.random.default_rng(0)).frame
        self._paste(image, asked, scene.robot)
        return image

    def _paste(self, image: Image, row: int, beneath: Array) -> None:
        if self.scenes[row].target.any():
            cutout = self._cutout(row)
            (top, left), (rows, columns) = cutout.corner, cutout.alpha.shape
            window = np.s_[top : top + rows, left : left + columns]
            alpha = cutout.alpha * (1 - beneath[window] / np.float32(255))
            image[window] = image[window] + alpha[..., None] * (cutout.pixels - image[window]) + 0.5


def _split(episodes: Sequence[list[Clip]]) -> tuple[list[Clip], list[Clip]]:
    """Clips to learn from, and those of the last episodes that can be spared: each object must stay to be learned."""
    names = [{clip.name for clip in clips} for clips in episodes]
    left, spared = Counter(name for shown in names for name in shown), set[int]()
    for number in reversed(range(len(episodes))):
        if len(spared) < max(1, len(episodes) // HELD_OUT) and all(left[name] > 1 for name in names[number]):
            left.subtract(names[number])
            spared.add(number)
    training = [clip for number, clips in enumerate(episodes) if number not in spared for clip in clips]
    return training, [clip for number in sorted(spared) for clip in episodes[number]]


def _evenly(steps: Mapping[int, int], frames: int) -> list[int]:
    """Evenly spaced episodes with about that many frames in all, from the steps of each by its number."""
    numbers, share = list(steps), frames / max(frames, sum(steps.values()) + len(steps))
    return [numbers[round(at)] for at in np.linspace(0, len(numbers) - 1, math.ceil(share * len(numbers)))]

"""What a model keeps of how its recording looked, so that it notices another view, other light and look-alikes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.dataset import Dataset
from configwm_core.model.manifest import Manifest
from configwm_core.model.view import OTHER, View, write_views
from configwm_core.perception.landmarks import SIDE, Landmarks, soften
from configwm_core.perception.lookalikes import WHOLE, Lookalikes, Palette, blobs
from configwm_core.perception.rail import learn_rail
from configwm_core.perception.registration import BETTER
from configwm_core.pixels import shrink

FRAMES, EPISODES = 1500, 150
BACKGROUND_SIDE = 192
SAME_COLOUR = 20  # grey levels
STEADY, LEAST_CONTRAST = 0.7, 12  # the share of frames in which a place shows the background; grey levels
LINGERS = 0.45  # of the frames
PAIRS, STEADY_PLACES = 128, 100
LEAST_MATCH, GOOD_MATCH = 0.65, 0.8  # of the recording's poorest, and of its usual
SEARCHES, FALSE_MARGIN = 150, 1.05
LEAST_SPREAD = 0.3  # of the landmarks: any closer together, and one thing may hide them all
MAX_MISTAKES = 0.01  # of the recording's frames, in which an object may be taken for a look-alike
FLATTEST, FLATTER = 0.05, 0.3  # a quantile of an object's relief in the recording, and the share of that to ask for
LEAST_RELIEF, ABOVE_NOISE = 0.01, 3  # what its usual relief must exceed to be shading: a share, and times the noise


@dataclass(frozen=True)
class Sample:
    frame: Image  # a square, no larger than the background
    masks: dict[int, Array]  # bool, at the model's side, by the object's number in the manifest


def learn_views(
    datasets: Sequence[Dataset], manifest: Manifest, folder: Path, unmeasured: Collection[str] = ()
) -> list[str]:
    """Write view.npz, and return advice for the training report. `unmeasured` objects get no check for look-alikes."""
    views = [fit_view(samples, manifest, aspect) for samples, aspect in _cameras(datasets, manifest)]
    for view in views:
        view.outlines[[name in unmeasured for name in manifest.objects]] = np.nan
    write_views(folder, views)
    return view_advice(views)


def extend_views(old: Sequence[View], datasets: Sequence[Dataset], manifest: Manifest, folder: Path) -> list[str]:
    """As `learn_views`, but the `old` ones only gain the colours of the objects that they lack."""
    views, side = [], manifest.image_size
    for view, (samples, _) in zip(old, _cameras(datasets, manifest), strict=True):
        known, added = len(view.outlines), len(manifest.objects) - len(view.outlines)
        pictures = [shrink(it.frame, side) for it in samples]
        colours, owners = _colours(pictures, samples, shrink(view.background, side), len(manifest.objects))
        views.append(
            replace(
                view,
                colours=np.vstack([view.colours, colours[owners >= known]]),
                owners=np.append(view.owners, owners[owners >= known]),
                outlines=np.vstack([view.outlines, np.full((added, 2, 2), np.nan)]),
                relief=None if view.relief is None else np.append(view.relief, np.zeros(added)),
            )
        )
    write_views(folder, views)
    return view_advice(views)


def _cameras(datasets: Sequence[Dataset], manifest: Manifest) -> Iterator[tuple[list[Sample], float]]:
    """For each camera that the model uses: samples, and its picture's width over its height."""
    for camera in list(datasets[0].by_camera())[: None if manifest.family == "arm" else 1]:
        width, height = manifest.sizes.get(camera, (1, 1))
        left, top, right, bottom = manifest.robot.cameras[camera].crop if manifest.robot else (0, 0, 1, 1)
        samples = _sample([dataset.by_camera()[camera] for dataset in datasets], manifest)
        yield samples, width * (right - left) / (height * (bottom - top))


def view_advice(views: Sequence[View]) -> list[str]:
    advice = (
        "the background is too bare to show a camera that has moved, and the robot may then say 'reached' in the "
        "wrong place: stick a few markers on the table, far apart, and record again"
    )
    return [advice] if any(view.is_bare for view in views) else []


def fit_view(samples: list[Sample], manifest: Manifest, aspect: float) -> View:
    rng, side = np.random.default_rng(0), manifest.image_size
    background = np.median([it.frame for it in samples[:: len(samples) // 100 + 1]], 0).astype(np.uint8)
    background = shrink(background, BACKGROUND_SIDE)
    lingering = _lingering(samples, side)
    background = cv2.inpaint(background, shrink(lingering, BACKGROUND_SIDE), 3, cv2.INPAINT_TELEA)
    known, softened = soften(background), np.array([soften(shrink(it.frame, BACKGROUND_SIDE)) for it in samples])
    steadiness = (np.abs(softened - known).max(3) < SAME_COLOUR).mean(0)
    is_steady = (steadiness >= min(STEADY, np.median(steadiness))) & (shrink(lingering, SIDE) == 0)
    steady = _places(rng.choice(np.argwhere(is_steady), STEADY_PLACES))
    pictures = [shrink(it.frame, side) for it in samples]
    colours, owners = _colours(pictures, samples, shrink(background, side), len(manifest.objects))
    outlines = np.full((len(manifest.objects), 2, 2), np.nan)
    zero = np.zeros(())
    view = View(
        background, np.array(aspect), steady, _pairs(known, is_steady, rng), zero, zero, colours, owners, outlines
    )
    if len(view.landmarks):
        landmarks, is_spread = Landmarks(view), view.landmarks.std((0, 1)).max() > LEAST_SPREAD
        matches = [landmarks.match(soft, np.zeros((1, 4)))[0] for soft in softened]
        view = replace(
            view, least_match=is_spread * LEAST_MATCH * np.min(matches), good_match=GOOD_MATCH * np.median(matches)
        )
        view = replace(view, false_match=_false_match(landmarks, softened, view))
    else:
        view = replace(view, rail=learn_rail(pictures, aspect))
    view = replace(view, outlines=_outlines(view, pictures, samples))
    return replace(view, relief=_relief(view, pictures, samples))


def _sample(datasets: Sequence[Dataset], manifest: Manifest) -> list[Sample]:
    episodes = [(dataset, number) for dataset in datasets for number in dataset.labelled(1)]
    episodes, samples, side = episodes[:: len(episodes) // EPISODES + 1], [], 0
    for dataset, number in episodes:
        episode, labels = dataset.with_labels(number)
        side = side or min(BACKGROUND_SIDE, episode.frames.shape[1])  # enlarging would blur what is measured
        names = {manifest.objects.index(name): name for name in labels.objects if name in manifest.objects}
        for at in np.unique(np.linspace(0, len(episode.frames) - 1, FRAMES // len(episodes)).astype(int)):
            parts = {
                index: labels.masks[at, labels.channels(name)[labels.robot_parts :]] for index, name in names.items()
            }
            masks = {index: shrink(masks.max(0), manifest.image_size) > 127 for index, masks in parts.items()}
            samples.append(Sample(shrink(episode.frames[at], side).copy(), masks))
    return samples


def _lingering(samples: list[Sample], side: int) -> Array:
    """A mask round the places where objects mostly stood. They are no background, since they may be moved later."""
    cover = np.mean([np.any([np.zeros((side, side)), *it.masks.values()], 0) for it in samples], 0)
    return cv2.dilate(np.uint8(255) * (cover > LINGERS), np.ones((3, 3), np.uint8), iterations=side // 20)


def _places(cells: Array) -> Array:
    """From rows and columns (..., 2) of a softened picture."""
    return ((cells[..., ::-1] + 0.5) * 2 / SIDE - 1).astype(np.float32)


def _pairs(known: Array, is_steady: Array, rng: np.random.Generator) -> Array:
    """Near places across the background's edges, the strongest of each neighbourhood first."""
    first = rng.choice(np.argwhere(is_steady), 200_000)
    second = (first + rng.integers(-3, 4, first.shape)).clip(0, SIDE - 1)
    contrast = np.linalg.norm(known[tuple(first.T)] - known[tuple(second.T)], axis=1) * is_steady[tuple(second.T)]
    strongest = np.argsort(-contrast)[: np.count_nonzero(contrast > LEAST_CONTRAST * 3**0.5)]
    for size in (4, 2, 1):
        chosen = strongest[np.unique(first[strongest] // size, axis=0, return_index=True)[1]]
        if len(chosen) >= PAIRS:
            break
    chosen = rng.permutation(chosen[np.argsort(-contrast[chosen])[: 4 * PAIRS]])[:PAIRS]
    return _places(np.stack([first[chosen], second[chosen]], 1)[: None if len(chosen) >= PAIRS // 8 else 0])


def _false_match(landmarks: Landmarks, softened: Array, view: View) -> Array:
    """How well a search does where it should find nothing: on frames with hidden landmarks."""
    best, still = 0.0, np.zeros(4)
    hidden = [soft for soft in softened if landmarks.match(soft, still[None])[0] < view.good_match - BETTER]
    for soft in hidden[:: len(hidden) // SEARCHES + 1]:
        unmoved, found = landmarks.match(soft, np.array([still, landmarks.search(soft)]))
        best = max(best, found if found > unmoved + BETTER else 0)
    return np.array(FALSE_MARGIN * best)


def _colours(pictures: list[Image], samples: list[Sample], background: Image, count: int) -> tuple[Array, Array]:
    """A few colours for the background, for each object, and for whatever else moves."""
    pixels: dict[int, list[Array]] = {OTHER - 1: [background.reshape(-1, 3)]}  # apart, since it would swamp the rest
    kernel = np.ones((3, 3), np.uint8)
    for picture, sample in zip(pictures, samples, strict=True):
        rest = cv2.absdiff(picture, background).max(2) > SAME_COLOUR
        for index, mask in sample.masks.items():
            pixels.setdefault(index, []).append(picture[cv2.erode(mask.view(np.uint8), kernel) > 0])
            rest &= cv2.dilate(mask.view(np.uint8), kernel) == 0
        pixels.setdefault(OTHER, []).append(picture[cv2.erode(rest.view(np.uint8), kernel) > 0])
    colours, owners = [], []
    for owner, rows in pixels.items():
        own, wanted = np.concatenate(rows).astype(np.float32), 3 if owner >= 0 else 6
        if len(own) >= 10 * wanted:
            cv2.setRNGSeed(0)
            until = (cv2.TERM_CRITERIA_MAX_ITER, 20, 0)
            colours += list(cv2.kmeans(own[:: len(own) // 9000 + 1], wanted, None, until, 1, cv2.KMEANS_PP_CENTERS)[2])  # type: ignore[call-overload]
            owners += [max(owner, OTHER)] * wanted
    return np.array(colours), np.array(owners)


def _outlines(view: View, pictures: list[Image], samples: list[Sample]) -> Array:
    """How each object's patch of colour looks in the open. One that its own recording would refuse gets none."""
    palette, outlines = Palette(view.colours, view.owners), view.outlines.copy()
    background = shrink(view.background, len(pictures[0]))
    measures: dict[int, list[tuple[float, float]]] = {}
    for picture, sample in zip(pictures, samples, strict=True):
        owners = palette(picture)
        for index, mask in sample.masks.items():
            for blob in blobs(owners, index, 0.4 * mask.mean()):
                if mask[blob.mask > 0].mean() > 0.5 and blob.is_in_the_open(picture, background):
                    measures.setdefault(index, []).append((blob.area, blob.sprawl))
    for index, rows in measures.items():
        outlines[index] = np.quantile(rows, [0.02, 0.99], axis=0).T if len(rows) >= 5 else np.nan
    lookalikes = Lookalikes(replace(view, outlines=outlines.copy()), palette)
    for index in measures:
        mistakes = []
        for picture, sample in zip(pictures, samples, strict=True):
            if index in sample.masks:
                changed = (lookalikes.remove(picture, {index: None}) != picture).any()
                mistakes.append(changed or bool(lookalikes.ambiguous))
        if np.mean(mistakes) > MAX_MISTAKES:
            outlines[index] = np.nan
    return outlines


def _relief(view: View, pictures: list[Image], samples: list[Sample]) -> Array:
    """Below which relief a patch is not the object. It is 0 for one that can look flat, or whose relief is noise."""
    palette, relief = Palette(view.colours, view.owners), np.zeros(len(view.outlines))
    measures: dict[int, list[float]] = {}
    for picture, sample in zip(pictures, samples, strict=True):
        owners = palette(picture)
        for index, mask in sample.masks.items():
            for blob in blobs(owners, index, WHOLE * view.outlines[index, 0, 0]):
                if mask[blob.mask > 0].mean() > 0.5 and np.isfinite(measure := blob.relief(picture)):
                    measures.setdefault(index, []).append(measure)
    background = shrink(view.background, len(pictures[0])).sum(2, dtype=int)
    changes = [picture.sum(2, dtype=int) - background for picture in pictures[:: len(pictures) // 20 + 1]]
    noise = np.median(np.abs(np.diff(changes)))  # about its standard deviation
    for index, rows in measures.items():
        brightness = view.colours[view.owners == index].sum(1).mean()
        least = FLATTER * np.quantile(rows, FLATTEST)
        is_shaded = np.median(rows) > max(LEAST_RELIEF, ABOVE_NOISE * noise / brightness)
        relief[index] = least if is_shaded and len(rows) * FLATTEST >= 1 else 0
    return relief

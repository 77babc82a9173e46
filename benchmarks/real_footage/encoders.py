"""The encoder that `train` would make of a labelled dataset, tried on stretches that it has not seen.

The footage is too short for a whole model, or has no actions, so only the encoder is trained, with its defaults.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.dataset import Dataset, Episode
from configwm_core.data.trails import Trails
from configwm_core.learn.arm.crops import read_examples
from configwm_core.learn.arm.moves import find_moves
from configwm_core.learn.arm.play import read_play
from configwm_core.learn.arm.train import ArmTrainingSettings, learn_encoder
from configwm_core.learn.compact.examples import read
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.compact.train import learn_sight
from configwm_core.model.arm_fit import ArmFit, Shape
from configwm_core.model.graph import Graph
from configwm_core.model.language import Language, write_language
from configwm_core.perception.detector import FOUND
from configwm_core.pixels import shrink
from configwm_core.robot.hand import Tool

STRETCH_S, HELD_OUT = 4, 5  # one stretch in so many
IN_VIEW = 0.5  # of its usual area
Stretch = tuple[int, slice]  # an episode, and some of its frames
Encoder = Callable[[Image], tuple[Array, Array]]  # each object's place from -1 to 1, and whether it is present


def stretches(dataset: Dataset, unseen: list[int], held_out: bool) -> Iterator[Stretch]:
    """Every fifth stretch of four seconds, or the runs between those, in all but the `unseen` episodes."""
    length, start = round(STRETCH_S / dataset.header.action.step_s), 0
    for number in (it for it in dataset.numbers() if it not in unseen):
        count = len(dataset.actions(number)) + 1
        is_chosen = ((start + np.arange(count)) // length % HELD_OUT == HELD_OUT // 2) == held_out
        edges = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False))
        yield from ((number, slice(first, stop)) for first, stop in edges.reshape(-1, 2) if stop > first + 1)
        start += count


def excerpt(dataset: Dataset, chosen: Iterable[Stretch], folder: Path) -> Dataset:
    """A dataset with an episode for each of the `chosen` stretches."""
    shutil.rmtree(folder, ignore_errors=True)
    kept, views = Dataset.create(folder, dataset.header), dataset.by_camera().values()
    with kept.relabelling() as draft:
        for index, (number, part) in enumerate(chosen):
            frames, motion = {it.view: it.episode(number).frames[part] for it in views}, dataset.motion(number)
            states = {key: it[part] for key in ("joints", "poses") if (it := getattr(motion, key)) is not None}
            kept.write_episode(
                index, Episode(frames.pop(""), motion.actions[part.start : part.stop - 1], views=frames, **states)
            )
            for view in views:
                labels = view.labels(number)
                Dataset(folder, view.view).draft_labels(draft, index, replace(labels, masks=labels.masks[part]))
    return kept


def arm_encoder(dataset: Dataset, work: Path) -> Encoder:
    """With no calibration, nothing is pasted as a stack, and a carried object is placed by its mask."""
    play, settings = read_play([dataset]), ArmTrainingSettings()
    found = replace(find_moves(play, Tool(play.robot)), moves=[])
    shapes = dict.fromkeys(play.objects, Shape(width=1, height=1, movable=False))
    fit = ArmFit.model_construct(cameras=dict.fromkeys(play.outlines, np.eye(4)[:3]), shapes=shapes)
    side = settings.image_size
    if not (work / "model/encoder.onnx").exists():
        learn_encoder(read_examples(play, found, fit, play.poses, side, settings.encoder.frames), fit, settings, work)
    graph = Graph(work / "model/encoder.onnx", "cpu")

    def encode(frame: Image) -> tuple[Array, Array]:
        places, _, presences, _ = graph(image=shrink(frame, side))
        return places, presences > FOUND

    return encode


def compact_encoder(dataset: Dataset, work: Path) -> Encoder:
    settings, names = CompactSettings(), dataset.labels(0).objects
    material = read([dataset], settings)
    if not (work / "model/encoder.onnx").exists():
        write_language(work / "model", material.objects)
        learn_sight(material, settings, work)
    graph, language = Graph(work / "model/encoder.onnx", "cpu"), Language(work / "model")
    first = sum(part.size for part in material.parts if part.role == "robot")

    def encode(frame: Image) -> tuple[Array, Array]:
        sights = [graph(image=shrink(frame, settings.image_size), query=language.embeddings(it)[0]) for it in names]
        return np.array([it[0][first : first + 2] for it in sights]), np.array([it[2] > 0.5 for it in sights])

    return encode


def score(data: Path, work: Path, unseen: list[int], elsewhere: list[Image], lacking: list[str]) -> dict[str, Any]:
    """On the held-out stretches, on the `unseen` episodes, and on pictures from `elsewhere` that lack some objects."""
    dataset = Dataset(data)
    (work / "model").mkdir(parents=True, exist_ok=True)
    training = excerpt(dataset, stretches(dataset, unseen, held_out=False), work / "data")
    encoder = (arm_encoder if dataset.header.robot else compact_encoder)(training, work)
    result = {"stretches": _counts(dataset, list(stretches(dataset, unseen, held_out=True)), encoder)}
    if unseen:
        result["unseen"] = _counts(dataset, [(number, slice(None)) for number in unseen], encoder)
    if elsewhere:
        said = dict(zip(dataset.labels(0).objects, sum(encoder(it)[1].astype(int) for it in elsewhere), strict=True))
        result["elsewhere"] = {"frames": len(elsewhere), "said_present": {name: int(said[name]) for name in lacking}}
    return result


def _counts(dataset: Dataset, chosen: list[Stretch], encoder: Encoder) -> dict[str, Any]:
    """An object's width is the root of its usual area in that camera. It is absent where it has no mask."""
    rows = []
    for view in dataset.by_camera().values():
        usual = _usual_areas(view)
        for number, part in chosen:
            episode, labels = view.with_labels(number)
            trails = Trails.of(labels.masks[part, labels.robot_parts :])
            size = np.array(episode.frames.shape[2:0:-1])
            places, is_present = map(np.array, zip(*map(encoder, episode.frames[part]), strict=True))
            errors = np.linalg.norm(((places + 1) / 2 - trails.centres) * size, axis=2)
            rows.append((trails.areas / usual, is_present, errors / np.sqrt(usual * size.prod())))
    shown, is_present, widths = (np.concatenate(column) for column in zip(*rows, strict=True))
    is_found = (shown > IN_VIEW) & is_present & (widths < 0.5)
    shares = is_found.sum(0) / np.maximum((shown > IN_VIEW).sum(0), 1)
    return {
        "in_view": int((shown > IN_VIEW).sum()),
        "found": int(is_found.sum()),
        "misplaced": int(((shown > IN_VIEW) & is_present & ~is_found).sum()),
        "absent": int((shown == 0).sum()),
        "said_present": int(is_present[shown == 0].sum()),
        "found_by_object": dict(zip(labels.objects, shares.round(2).tolist(), strict=True)),
    }


def _usual_areas(view: Dataset) -> Array:
    areas = np.concatenate([Trails.of(it.masks[:, it.robot_parts :]).areas for it in map(view.labels, view.numbers())])
    return np.array([np.median(own[own > 0]) for own in areas.T])

"""What a model's states and features hold: linear probes, retrieval, and patch-level average precision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import cv2
import numpy as np

from configwm_core.agent import Agent
from configwm_core.arrays import Array, Image
from configwm_core.data.dataset import Labels
from configwm_core.pixels import shrink
from configwm_core.progress import progress

FIT_RATIO = 4  # frames that fit the probes, for each frame that tests them
FIT_STRIDE, FIT_PER_EPISODE = 12, 8  # steps between those frames, and how many one episode gives
PATCH_FRAMES = 100  # of each kind also keep their feature maps
REGION_SHARE = 0.05  # of a patch, for it to belong to a region
PICTURE_SIDE = 64


@dataclass(frozen=True)
class Sample:
    """One moment of a world, with and without its distractors."""

    state: Array
    clean_state: Array
    clean: Image  # (PICTURE_SIDE, PICTURE_SIDE, 3)
    truth: dict[str, Array]
    features: dict[str, Array]  # (C, rows, columns), with the query and without
    regions: dict[str, Array]  # bool (rows, columns), of the task and of distractors


def features_without_query(agent: Agent, image: Image) -> Array:
    """The encoder's map when its query input is all zeros: no embedding, or only padding tokens."""
    encoder = agent.model.graphs["encoder"]
    return encoder(image=agent.pixels(image), query=np.zeros_like(encoder.example["query"]))[-1]


def gather_samples(agent: Agent, env: Any, frames: int, seed: int) -> tuple[list[Sample], list[Sample]]:
    """Frames of the data policy to fit probes on, and the starts of `frames` evaluation episodes to test them."""

    def episodes() -> Iterator[None]:
        for number in count():
            env.reset(seed=seed * 1_000_000 + number)
            for _ in range(FIT_PER_EPISODE):
                yield
                for _ in range(FIT_STRIDE):
                    env.advance(env.expert())

    starts = (env.reset(seed=seed * 1_000_000 + number, options={"offset": 25}) for number in count())
    fit, test = (
        [_sample(agent, env, i < PATCH_FRAMES) for i, _ in enumerate(progress(islice(moments, size), "frames", size))]
        for moments, size in ((episodes(), FIT_RATIO * frames), (starts, frames))
    )
    return fit, test


def measure(fit: Sequence[Sample], test: Sequence[Sample]) -> dict[str, Any]:
    known, states = (np.array([sample.state for sample in samples]) for samples in (fit, test))
    probes = {
        name: pearson(
            ridge(known, np.array([s.truth[name] for s in fit]), states), np.array([s.truth[name] for s in test])
        )
        for name in test[0].truth
    }
    row: dict[str, Any] = {"probe_r": float(np.mean(list(probes.values()))) if probes else None, "probes": probes}
    for prefix, cosine in (("retrieval", True), ("euclidean", False)):
        places = ranks(states, np.array([sample.clean_state for sample in test]), cosine)
        figures = {"top1": places <= 1, "top5": places <= 5, "mrr": 1 / places}
        row |= {f"{prefix}_{name}": float(values.mean()) for name, values in figures.items()}
    return row | {
        "patch_ap": {name: _patch_probe(fit[:PATCH_FRAMES], test[:PATCH_FRAMES], name) for name in test[0].regions}
    }


def ridge(inputs: Array, targets: Array, queries: Array) -> Array:
    """The predictions for `queries` of a linear map, barely regularised, from standardised `inputs` to `targets`."""
    mean, scale = inputs.mean(0, dtype=float), inputs.std(0, dtype=float) + 1e-9
    inputs = (inputs - mean) / scale
    weights = np.linalg.solve(inputs.T @ inputs + 1e-4 * len(inputs) * np.eye(len(mean)), inputs.T @ targets)
    return (queries - mean) / scale @ weights + targets.mean(0)


def pearson(guesses: Array, truth: Array) -> float:
    """The mean correlation over the columns of (N, K) arrays. A constant column scores 0."""
    guesses, truth = ((array - array.mean(0)) / (array.std(0) + 1e-12) for array in (guesses, truth))
    return float((guesses * truth).mean())


def ranks(states: Array, twins: Array, cosine: bool) -> Array:
    """Where each state's own twin comes among all `twins`, from 1. Ties count against it."""
    states, twins = states.astype(float), twins.astype(float)
    if cosine:
        states, twins = (array / (np.linalg.norm(array, axis=1, keepdims=True) + 1e-12) for array in (states, twins))
    distances = (np.square(twins - state).sum(1) for state in states)
    return np.array([(row <= row[i]).sum() for i, row in enumerate(distances)])


def average_precision(scores: Array, labels: Array) -> float:
    """The mean, over the positives, of the precision among everything that scores at least as high."""
    everything, positives = np.sort(-scores), np.sort(-scores[labels])
    return float(np.mean(positives.searchsorted(positives, "right") / everything.searchsorted(positives, "right")))


def _patch_probe(fit: Sequence[Sample], test: Sequence[Sample], region: str) -> dict[str, float] | None:
    known, labels = (np.concatenate([s.regions[region].ravel() for s in samples]) for samples in (fit, test))
    if not labels.any():
        return None
    figures = {"chance": float(labels.mean())}
    for kind in test[0].features:
        inputs, queries = (
            np.hstack([s.features[kind].reshape(len(s.features[kind]), -1) for s in samples]).T
            for samples in (fit, test)
        )
        figures[kind] = average_precision(ridge(inputs, known.astype(float), queries), labels)
    return figures


def _sample(agent: Agent, env: Any, with_patches: bool) -> Sample:
    info, image, clean = env.info(), env.render(), env.clean_image()
    sight, features, regions = agent.see(image, info["query"]), {}, {}
    if with_patches and (masks := env.labels()) is not None:
        features = {"with_query": sight.features, "without_query": features_without_query(agent, image)}
        kept = Labels(masks[None], env.objects, len(env.object_bodies[0])).channels(info["object"])
        for name, mask in (("task", masks[kept].max(0)), ("distractor", env.distractor_mask())):
            coverage = cv2.resize(np.float32(mask), sight.features.shape[:0:-1], interpolation=cv2.INTER_AREA)
            regions[name] = coverage > 255 * REGION_SHARE
    clean_state = agent.encode(clean, info["query"])
    return Sample(sight.state, clean_state, shrink(clean, PICTURE_SIDE), info["state"], features, regions)

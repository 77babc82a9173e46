"""push.json, for a recording of a robot that moves in x and y and pushes rigid things. It needs no setting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.dataset import Dataset
from configwm_core.learn.push.contact import Stretches, fit_contact
from configwm_core.learn.push.outline import fit_outline
from configwm_core.learn.push.plane import SPAN, WARM_UP, fit_plane, is_planar
from configwm_core.model.graph import Graph
from configwm_core.model.language import Language
from configwm_core.model.manifest import PUSH_FIT, Manifest
from configwm_core.model.push_fit import NORMALS, Contact, PushFit, Shape, monomials, to_pairs, to_plane
from configwm_core.perception.visibility import FOUND
from configwm_core.pixels import shrink
from configwm_core.planning.push.body import Body, Pose
from configwm_core.progress import progress

FRAMES, MASKS = 25_000, 2500  # that the encoder reads, and from which a shape is fitted
STILL = 0.004  # of the picture, which is 2 wide, in a step
WHOLE = 0.2  # a mask whose area is further from the usual one than this share shows a part of the object, or more
FEATURE_NOISE = 0.002  # that the readout must bear
MAX_ROBOT_MISS, MAX_OBJECT_MISS = 0.15, 0.5  # shares of their motion that the fit may leave unexplained
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}


@dataclass(frozen=True)
class Track:
    """One object in one episode, as the encoder reads it."""

    name: str
    episode: int
    robot: Array  # (T + 1, 2) in the picture
    states: Array  # (T + 1, D) of the object, its place in the picture first
    is_seen: Array  # (T + 1,)
    actions: Array
    masks: Array  # (T + 1, 2, S, S) of the robot and the object


def learn_pushing(
    datasets: Sequence[Dataset], manifest: Manifest, folder: Path, kinds: Mapping[str, int], unit_m: float | None
) -> dict[str, Any]:
    """Write push.json beside the encoder, if it explains the recording. Returns figures for the report.

    Objects with one number in `kinds` have one shape. `unit_m` is the metres in an action's unit, if known otherwise.
    """
    if not is_planar(manifest.action) or [part.role for part in manifest.parts] != ["robot", "object"]:
        return {}
    if not (tracks := _read(datasets, manifest, folder)):
        return {}
    channel = manifest.action.channels[0]
    episodes = [[it for it in tracks if it.episode == number] for number in sorted({it.episode for it in tracks})]
    is_free = [np.all([it.is_seen & _is_still(it) for it in own], 0) for own in episodes]
    points, actions = [own[0].robot for own in episodes], [own[0].actions for own in episodes]
    plane, servo, robot_miss = fit_plane(points, actions, is_free, channel.is_held)
    figures = {"robot_motion_unexplained": round(robot_miss, 3)}
    by_shape = [[it for it in tracks if kinds[it.name] == kind] for kind in range(max(kinds.values()) + 1)]
    if robot_miss > MAX_ROBOT_MISS or not all(by_shape):
        return figures | {"pushes": False}

    shapes = [_rough_shape(own, plane) for own in by_shape]
    stretches = [_stretches(own, Body(shape), plane) for own, shape in zip(by_shape, shapes, strict=True)]
    if min(len(it.robot) for it in stretches) < 40:
        return figures | {"pushes": False}
    parallax = complex(np.mean([fit_contact(*pair)[1] for pair in zip(stretches, shapes, strict=True)]))
    shapes = [fit_contact(*pair, parallax)[0] for pair in zip(stretches, shapes, strict=True)]
    miss = max(it.unexplained(Body(shape), parallax) for it, shape in zip(stretches, shapes, strict=True))
    figures |= {"object_motion_unexplained": round(miss, 3), "pushes": miss <= MAX_OBJECT_MISS}
    if miss > MAX_OBJECT_MISS:
        return figures

    paths = [to_plane(plane, it.robot) + parallax for it in tracks]
    steps = np.concatenate([np.abs(np.diff(path, append=path[-1])) for path in paths])
    is_seen = np.concatenate([it.is_seen & np.roll(it.is_seen, -1) for it in tracks])
    is_pushing = ~np.concatenate([_is_still(it) for it in tracks])
    reach = _extent(np.concatenate(paths)[is_seen])
    unit_m = unit_m or METRES.get(channel.unit.removesuffix("/s"))
    fit = PushFit(
        plane=plane.tolist(),
        metres=unit_m and unit_m * (1 if channel.is_held else manifest.action.step_s),
        servo=servo,
        parallax=(parallax.real, parallax.imag),
        speed=np.quantile(steps[is_seen], 0.97),
        push_speed=np.quantile(steps[is_seen & is_pushing], 0.85),
        reach=reach.tolist(),
        bounds=(reach + min(shape.contact.standoff for shape in shapes)).tolist(),
        shapes=tuple(shapes),
        objects={name: kinds[name] for name in manifest.objects},
    )
    (folder / PUSH_FIT).write_text(fit.model_dump_json() + "\n")
    return figures


def _read(datasets: Sequence[Dataset], manifest: Manifest, folder: Path) -> list[Track]:
    encoder, language, side = Graph(folder / "encoder.onnx", "cpu"), Language(folder), manifest.image_size
    steps = {(data, number): count for data in datasets for number, count in data.labelled(2 * WARM_UP + SPAN).items()}
    tracks, first = [], manifest.parts[0].size
    for index, (dataset, number) in enumerate(progress(list(steps)[:: sum(steps.values()) // FRAMES + 1], "poses")):
        episode, labels = dataset.with_labels(number)
        frames = [np.ascontiguousarray(shrink(frame, side)) for frame in episode.frames]
        for name in set(labels.objects) & set(manifest.objects):
            query = language.embeddings(name)[0]
            states, _, presence = map(
                np.array, zip(*(encoder(image=it, query=query)[:3] for it in frames), strict=True)
            )
            masks = np.array([[shrink(it, side) for it in both] for both in labels.masks[:, labels.channels(name)]])
            is_seen = (presence > FOUND) & masks.any((2, 3)).all(1)
            if is_seen.mean() > 0.5:
                tracks.append(Track(name, index, states[:, :2], states[:, first:], is_seen, episode.actions, masks))
    return sorted(tracks, key=lambda it: (it.episode, it.name))


def _is_still(track: Track) -> Array:
    """(T + 1,): whether the object stays where it is until the next frame."""
    return np.linalg.norm(np.diff(track.states[:, :2], axis=0, append=track.states[-1:, :2]), axis=1) < STILL


def _rough_shape(tracks: Sequence[Track], plane: Array) -> Shape:
    """With a first guess of its contact: the robot is as wide as it looks, and the object's weight is even."""
    every = sum(it.is_seen.sum() for it in tracks) // MASKS + 1
    masks = np.concatenate([it.masks[it.is_seen][::every] for it in tracks])
    states = np.concatenate([it.states[it.is_seen][::every] for it in tracks])
    robot_area, areas = masks.sum((2, 3)).T * abs(np.linalg.det(plane)) * 4 / 255 / masks[0, 0].size
    areas /= np.abs(states[:, :2] @ plane[2, :2] + 1) ** 3
    is_whole = np.abs(areas / np.quantile(areas, 0.5, method="lower") - 1) < WHOLE
    outline = fit_outline(masks[is_whole, 1], plane)
    standoff = np.sqrt(np.median(robot_area) / np.pi)
    return Shape(
        outline=to_pairs(outline.corners).round(6).tolist(),
        radius=outline.radius,
        symmetry=outline.symmetry,
        readout=_readout(states[is_whole], outline.symmetry * outline.yaws).round(6).tolist(),
        contact=Contact(standoff=standoff, inertia=outline.radius, friction=0.4),
    )


def _readout(states: Array, angles: Array) -> Array:
    """Least squares on noisy copies, and again without the frames that fit worst."""
    noisy = np.tile(states, (4, 1))
    noisy += np.random.default_rng(0).normal(0, FEATURE_NOISE, noisy.shape)
    inputs, wanted = monomials(noisy), np.tile(to_pairs(np.exp(1j * angles)), (4, 1))
    is_usual = np.ones(len(inputs), bool)
    for _ in range(3):
        weights = np.linalg.lstsq(inputs[is_usual], wanted[is_usual], rcond=None)[0]
        misses = np.linalg.norm(inputs @ weights - wanted, axis=1)
        is_usual = misses <= 5 * np.median(misses)
    return weights


def _stretches(tracks: Sequence[Track], body: Body, plane: Array) -> Stretches:
    def poses(track: Track) -> Pose:
        return body.read(to_plane(plane, track.states[:, :2]), track.states)

    return Stretches.of([(to_plane(plane, it.robot), poses(it), it.is_seen) for it in tracks], body)


def _extent(places: Array) -> Array:
    """How far they reach along each of `NORMALS`, but for a few that were misread."""
    return np.quantile((places[:, None] * NORMALS.conj()).real, 0.9995, axis=0)

"""Whether a recording shows a robot that moves in x and y and pushes rigid things, and if so its `PushFit`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter

from configwm_core.actions import ActionSpec
from configwm_core.arrays import Array
from configwm_core.learn.compact.targets import group_by_shape, measure
from configwm_core.learn.push.contact import Stretches, fit_contact
from configwm_core.learn.push.outline import Outline, centroids, from_above
from configwm_core.learn.push.plane import fit_plane
from configwm_core.model.push_fit import NORMALS, Contact, PushFit, Shape, to_pairs, to_plane
from configwm_core.planning.push.body import Body

MASKS = 1500  # from which an outline is fitted
MEASURED_CELL = 0.05  # of the picture, which is 2 wide
STILL = 0.004  # of the picture, which is 2 wide, in a step
MAX_ROBOT_MISS, MAX_OBJECT_MISS = 0.15, 0.5  # shares of their motion that the fit may leave unexplained
MAX_SQUASH = 10  # of the plane: beyond this, the robot has only moved along a line
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}


@dataclass(frozen=True)
class Play:
    """One episode."""

    actions: Array
    robot: Array  # its masks (T + 1, S, S)
    objects: dict[str, Array]  # and theirs
    is_reset: Array | bool = False  # (T + 1,) somebody else is moving things


@dataclass(frozen=True)
class PoseDescriber:
    """Turns an episode's masks (T, 2, S, S) into its states: the robot's place, then the object's pose."""

    outline: Outline
    sizes = (2, 4)

    def __call__(self, masks: Array) -> Array:
        return np.hstack([centroids(masks[:, 0]), self.outline(masks[:, 1])], dtype=np.float32)


@dataclass(frozen=True)
class Pusher:
    figures: dict[str, Any]  # for the report
    fit: PushFit | None = None  # none if it does not explain the recording
    describers: Sequence[PoseDescriber] = ()  # one for each of its shapes


def fit_pusher(plays: Sequence[Play], spec: ActionSpec, unit_m: float | None) -> Pusher:
    """`unit_m` is the metres, or metres a second, in an action of 1, if its unit does not say."""
    channel, points = spec.channels[0], [centroids(play.robot) for play in plays]
    is_seen: list[Any] = [play.robot.any((1, 2)) & np.logical_not(play.is_reset) for play in plays]
    is_idle = [np.all([_steps(centroids(it) @ [1, 1j]) < STILL for it in play.objects.values()], 0) for play in plays]
    is_free = [seen & idle & ~_is_touching(play) for play, seen, idle in zip(plays, is_seen, is_idle, strict=True)]
    plane, servo, robot_miss = fit_plane(points, [play.actions for play in plays], is_free, channel.is_held)
    figures = {"robot_motion_unexplained": round(robot_miss, 3), "pushes": False}
    if robot_miss > MAX_ROBOT_MISS or not np.linalg.cond(plane[:2, :2]) < MAX_SQUASH:
        return Pusher(figures)

    paths, kinds = [to_plane(plane, it) for it in points], _kinds(plays, plane)
    standoff = _radius(plays[0].robot, plane)
    outlines, shapes, stretches = [], [], []
    for kind in range(max(kinds.values()) + 1):
        own = [
            (index, masks)
            for index, play in enumerate(plays)
            for name, masks in play.objects.items()
            if kinds[name] == kind
        ]
        outlines.append(outline := Outline.fit(_sample([masks for _, masks in own]), plane))
        shapes.append(_rough_shape(outline, standoff))
        body = Body(shapes[-1])
        tracks = [(paths[at], body.read(plane, outline(masks)), is_seen[at] & masks.any((1, 2))) for at, masks in own]
        stretches.append(Stretches.of(tracks, body))
    pushed = [kind for kind, it in enumerate(stretches) if it.are_enough]  # the others keep their first guess
    if not pushed:
        return Pusher(figures)
    parallax = complex(np.mean([fit_contact(stretches[kind], shapes[kind])[1] for kind in pushed]))
    for kind in pushed:
        shapes[kind] = fit_contact(stretches[kind], shapes[kind], parallax)[0]
    miss = max(stretches[kind].unexplained(Body(shapes[kind]), parallax) for kind in pushed)
    figures |= {"object_motion_unexplained": round(miss, 3), "pushes": miss <= MAX_OBJECT_MISS}
    if miss > MAX_OBJECT_MISS:
        return Pusher(figures)

    seen, steps = np.concatenate(is_seen), np.concatenate([_steps(path) for path in paths])
    reach = np.quantile(((np.concatenate(paths)[seen, None] + parallax) * NORMALS.conj()).real, 0.9995, axis=0)
    unit_m = unit_m or METRES.get(channel.unit.removesuffix("/s"))
    fit = PushFit(
        plane=plane.tolist(),
        metres=unit_m and unit_m * (1 if channel.is_held else spec.step_s),
        servo=servo,
        parallax=(parallax.real, parallax.imag),
        speed=np.quantile(steps[seen], 0.97),
        push_speed=np.quantile(steps[seen & ~np.concatenate(is_idle)], 0.85),
        reach=reach.tolist(),
        bounds=(reach + min(shape.contact.standoff for shape in shapes)).tolist(),
        shapes=tuple(shapes),
        objects=kinds,
    )
    return Pusher(figures, fit, [PoseDescriber(outline) for outline in outlines])


def _is_touching(play: Play) -> Array:
    """(T + 1,) An object that does not give way may be holding the robot back."""
    around = maximum_filter(play.robot > 127, size=(1, 3, 3))
    return np.any([(around & (masks > 127)).any((1, 2)) for masks in play.objects.values()], 0)


def _steps(path: Array) -> Array:
    return np.abs(np.diff(path, append=path[-1]))


def _kinds(plays: Sequence[Play], plane: Array) -> dict[str, int]:
    """Objects that look alike from above share a number, and so their pushes.

    Each is measured once in each place, so that a long stay in a poorly seen corner does not decide its shape.
    """
    views: dict[str, dict[tuple[float, ...], Array]] = {}
    for play in plays:
        for name, masks in play.objects.items():
            shown = masks[masks.any((1, 2))]
            cells = map(tuple, np.round(centroids(shown) / MEASURED_CELL))
            views.setdefault(name, {}).update(zip(cells, shown, strict=True))
    return group_by_shape(
        {name: [measure(from_above(it, plane)) for it in own.values()] for name, own in views.items()}
    )


def _sample(episodes: Sequence[Array]) -> Array:
    every = sum(map(len, episodes)) // MASKS + 1
    masks = np.concatenate([it[::every] for it in episodes])
    return masks[masks.any((1, 2))]


def _radius(masks: Array, plane: Array) -> float:
    """Of a disc of their usual area."""
    area = np.median(masks[masks.any((1, 2))].mean((1, 2))) / 255 * 4 * abs(np.linalg.det(plane))
    return float(np.sqrt(area / np.pi))


def _rough_shape(outline: Outline, standoff: float) -> Shape:
    """With a first guess of its contact."""
    contact = Contact(standoff=standoff, inertia=outline.radius, friction=0.4)
    corners = to_pairs(outline.corners).round(6).tolist()
    return Shape(outline=corners, radius=outline.radius, symmetry=outline.symmetry, contact=contact)

"""A new pushing fit beside an old one: in the same states, and tried on the same pushes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from configwm_core.arrays import Array
from configwm_core.learn.push.contact import MOVED, STEPS, Stretches
from configwm_core.learn.push.fitting import PoseDescriber, Pusher
from configwm_core.model.memory import Track
from configwm_core.model.push_fit import PushFit, to_pairs, to_plane
from configwm_core.planning.push.body import Body


def has_same_states(new: PushFit, old: PushFit) -> bool:
    """Whether each object still has its symmetry, and shares its outline with the same others."""
    if new.objects.keys() != old.objects.keys():
        return False
    pairs = {(kind, old.objects[name]) for name, kind in new.objects.items()}
    is_grouped_alike = len(pairs) == len(new.shapes) == len(old.shapes)
    return is_grouped_alike and all(new.shapes[own].symmetry == old.shapes[other].symmetry for own, other in pairs)


def aligned(pusher: Pusher, old: PushFit) -> Pusher:
    """Each fit chooses its own yaw of 0. This turns every outline to where the `old` one lies at that yaw."""
    assert pusher.fit
    olds = {kind: old.shapes[old.objects[name]] for name, kind in pusher.fit.objects.items()}
    shapes, describers = [], []
    for kind, (shape, describer) in enumerate(zip(pusher.fit.shapes, pusher.describers, strict=True)):
        turn = describer.outline.turn_to(np.array(olds[kind].outline) @ [1, 1j])
        describers.append(PoseDescriber(outline := describer.outline.turned(turn)))
        centre = complex(*shape.contact.centre) * turn
        contact = shape.contact.model_copy(update={"centre": (centre.real, centre.imag)})
        corners = tuple(map(tuple, to_pairs(outline.corners).round(6).tolist()))
        shapes.append(shape.model_copy(update={"outline": corners, "contact": contact}))
    return replace(pusher, fit=pusher.fit.model_copy(update={"shapes": tuple(shapes)}), describers=describers)


def push_errors(fit: PushFit, tracks: Sequence[Track], judge: PushFit) -> Array:
    """In radii of gyration, up to 1, over each short stretch in which the `judge` sees the object move."""
    errors = [np.zeros(0)]
    for track in tracks:
        windows = track.states[np.arange(0, len(track.states) - STEPS, STEPS)[:, None] + np.arange(STEPS + 1)]
        stretches, body = _stretches(judge, track.name, windows)
        if len(windows := windows[body.distance(stretches.start, stretches.end) > MOVED * body.radius]):
            stretches, body = _stretches(fit, track.name, windows)
            errors.append(np.linalg.norm(stretches.misses(body, body.contact, complex(*fit.parallax)), axis=1))
    return np.concatenate(errors).clip(max=1)


def _stretches(fit: PushFit, name: str, windows: Array) -> tuple[Stretches, Body]:
    """From states (N, STEPS + 1, 6)."""
    plane, body = np.array(fit.plane), Body(fit.shapes[fit.objects[name]])
    start, end = (body.read(plane, windows[:, at, 2:]) for at in (0, -1))
    return Stretches(to_plane(plane, windows[..., :2]), start, end, True), body

"""Can this model steer? Checks of the exported graphs on held-out episodes, with no simulator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.compositor import Compositor
from configwm_core.learn.compact.examples import Examples, Material
from configwm_core.learn.comparison import compare
from configwm_core.learn.push.going_on import push_errors
from configwm_core.model.language import Language, Query
from configwm_core.model.manifest import PUSH_FIT, Part
from configwm_core.model.memory import Memory
from configwm_core.model.push_fit import read_push_fit
from configwm_core.model.world_model import History, WorldModel
from configwm_core.planning.metric import Metric, roles

SAMPLES = 400
LOST = 0.05  # of the picture: in a comparison, a larger error counts as this much


def on_held_out(model: WorldModel, examples: Examples) -> dict[str, Any]:
    """Errors are means, in pixels of the model's image."""
    rng = np.random.default_rng(0)
    states, truths, changes = _sight(model, examples, rng)
    errors = Metric(model.manifest.parts, 0)(states, truths) * model.manifest.image_size / 2
    # The mean is ruled by frames in which the object is covered, and the agent rides those out.
    means = {"encoder_error_px": errors.mean(), "median_encoder_error_px": np.median(errors)}
    means |= {"query_changes_state": np.mean(changes)} if changes else {}
    means |= {name: it.mean() for name, it in _motion(model, examples, rng).items()}
    figures = {name: round(float(mean), 3) for name, mean in means.items()}
    error = 0 if PUSH_FIT in model.manifest.files else figures["prediction_error_px"]  # a pusher plans with its fit
    faults = {
        "it predicts little better than 'nothing changes': record more episodes in which the object moves": (
            error > 0.7 * figures["nothing_changes_error_px"]
        ),
        "it predicts nearly as well with the wrong actions: check the command topic and the delay with 'inspect'": (
            error > 0.7 * figures["shuffled_actions_error_px"]
        ),
        "it places the object poorly: check the masks, or train the encoder for more steps": (
            figures["median_encoder_error_px"] > 0.03 * model.manifest.image_size
        ),
        "another object's name hardly changes what it sees: label more episodes with each object": (
            figures.get("query_changes_state", 1) < 0.9
        ),
    }
    problems = [advice for advice, found in faults.items() if found]
    return figures | {"can_steer": not problems, "problems": problems}


def against(old: WorldModel, new: WorldModel, material: Material) -> dict[str, Any]:
    """Of models with other states, only the object's place can be compared."""
    examples, space, errors = material.validation, material.space, []
    for model in (old, new):
        states, truths, _ = _sight(model, examples, np.random.default_rng(0))
        if space.is_old:
            misses = Metric(material.parts, 0)(states, truths)
        else:
            misses = np.linalg.norm(_place(states, model.manifest.parts) - _place(truths, material.parts), axis=1)
        own = {"encoder_error_px": misses.clip(max=2 * LOST) * model.manifest.image_size / 2}
        if space.trial_fit:
            fit = read_push_fit(old.folder) if model is old else space.trial_fit
            own["push_error_radii"] = push_errors(fit, examples.tracks, space.trial_fit)
        elif space.is_old and not space.pusher.fit:
            own["prediction_error_px"] = _motion(model, examples, np.random.default_rng(0))["prediction_error_px"]
        errors.append(own)
    return compare(*errors)


def _place(states: Array, parts: Sequence[Part]) -> Array:
    return states[:, roles(parts)][:, :2]


def _sight(model: WorldModel, examples: Examples, rng: np.random.Generator) -> tuple[Array, Array, list[bool]]:
    """States (N, D) of cluttered frames, those of their masks, and whether another name gives another state."""
    manifest, language, compositor = model.manifest, Language(model.folder), Compositor(examples.scenes)
    queries = {name: Query(name, language.embeddings(name)[0]) for name in manifest.objects}
    metric, states, truths, changes = Metric(manifest.parts, 0), [], [], []
    for i in rng.choice([i for i, scene in enumerate(examples.scenes) if scene.name in queries] or [0], SAMPLES):
        scene = examples.scenes[i]
        image = compositor.clutter(scene, rng, int(rng.integers(9))).image
        sight = model.encode(image, queries.get(scene.name, queries[manifest.objects[0]]))
        states.append(sight.state)
        truths.append(examples.states[i])
        if others := [query for name, query in queries.items() if name != scene.name]:
            other = model.encode(image, others[rng.integers(len(others))])
            changes.append(bool(other.presence < 0.5 or metric(other.state, sight.state) > 0.04))
    return np.array(states), np.array(truths), changes


def _motion(model: WorldModel, examples: Examples, rng: np.random.Generator) -> dict[str, Array]:
    """The object's errors one block of steps ahead."""
    manifest, memory = model.manifest, Memory.of(examples.tracks)
    metric, errors = Metric(manifest.parts, 0), []
    for row, other in rng.choice(np.flatnonzero(memory.steps_left > manifest.block), (SAMPLES, 2)):
        history = History(memory.states[row : row + 2], memory.actions[row : row + 1])
        actions = np.stack([memory.actions[start + 1 :][: manifest.block] for start in (row, other)])
        guesses = np.vstack([model.predict(history, actions)[:, -1], history.states[-1:]])
        errors.append(metric(guesses, memory.states[row + 1 + manifest.block]) * manifest.image_size / 2)
    names = "prediction_error_px", "shuffled_actions_error_px", "nothing_changes_error_px"
    return dict(zip(names, np.transpose(errors), strict=True))

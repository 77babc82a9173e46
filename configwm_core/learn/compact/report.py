"""Can this model steer? Checks of the exported graphs on held-out episodes, with no simulator."""

from typing import Any

import numpy as np

from configwm_core.data.compositor import Compositor
from configwm_core.learn.compact.examples import Examples
from configwm_core.model.language import Language, Query
from configwm_core.model.manifest import PUSH_FIT
from configwm_core.model.memory import Memory
from configwm_core.model.world_model import History, WorldModel
from configwm_core.planning.metric import Metric

SAMPLES = 400


def on_held_out(model: WorldModel, examples: Examples) -> dict[str, Any]:
    """Errors are means, in pixels of the model's image."""
    rng = np.random.default_rng(0)
    figures = {
        name: round(float(x), 3) for name, x in (_sight(model, examples, rng) | _motion(model, examples, rng)).items()
    }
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


def _sight(model: WorldModel, examples: Examples, rng: np.random.Generator) -> dict[str, Any]:
    manifest, language, compositor = model.manifest, Language(model.folder), Compositor(examples.scenes)
    queries = {name: Query(name, language.embeddings(name)[0]) for name in manifest.objects}
    metric, errors, changes = Metric(manifest.parts, 0), [], []
    for i in rng.choice([i for i, scene in enumerate(examples.scenes) if scene.name in queries] or [0], SAMPLES):
        scene = examples.scenes[i]
        image = compositor.clutter(scene, rng, int(rng.integers(9))).image
        sight = model.encode(image, queries.get(scene.name, queries[manifest.objects[0]]))
        errors.append(metric(sight.state, examples.states[i]) * manifest.image_size / 2)
        if others := [query for name, query in queries.items() if name != scene.name]:
            other = model.encode(image, others[rng.integers(len(others))])
            changes.append(bool(other.presence < 0.5 or metric(other.state, sight.state) > 0.04))
    # The mean is ruled by frames in which the object is covered, and the agent rides those out.
    figures = {"encoder_error_px": np.mean(errors), "median_encoder_error_px": np.median(errors)}
    return figures | ({"query_changes_state": np.mean(changes)} if changes else {})


def _motion(model: WorldModel, examples: Examples, rng: np.random.Generator) -> dict[str, Any]:
    """The object's error one block of steps ahead."""
    manifest, memory = model.manifest, Memory.of(examples.tracks)
    metric, errors = Metric(manifest.parts, 0), []
    for row, other in rng.choice(np.flatnonzero(memory.steps_left > manifest.block), (SAMPLES, 2)):
        history = History(memory.states[row : row + 2], memory.actions[row : row + 1])
        actions = np.stack([memory.actions[start + 1 :][: manifest.block] for start in (row, other)])
        guesses = np.vstack([model.predict(history, actions)[:, -1], history.states[-1:]])
        errors.append(metric(guesses, memory.states[row + 1 + manifest.block]) * manifest.image_size / 2)
    names = "prediction_error_px", "shuffled_actions_error_px", "nothing_changes_error_px"
    return dict(zip(names, np.mean(errors, 0), strict=True))

"""What a hand in the recording does to a pusher's model, with its resets learned from and with them left out.

    python benchmarks/resets/pushing.py mat out/resets

The masks are the simulator's, less what the hand hides. Errors are on another recording, which has no hand.
"""

import sys
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch
import typer

sys.path.append(str(Path(__file__).parents[1] / "new_robot"))

from scene import STEP_S, Scene  # isort: skip  (it chooses MuJoCo's GL library)

from person import Person

from configwm_core.arrays import Array
from configwm_core.data.dataset import Dataset, Episode, Header, Labels
from configwm_core.evaluation.report import markdown
from configwm_core.learn.compact.drills import Drills
from configwm_core.learn.compact.dynamics import BLOCK, Mover
from configwm_core.learn.compact.examples import Material, read
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.loop import fit
from configwm_core.learn.push.contact import Stretches
from configwm_core.learn.resets import find_resets
from configwm_core.model.memory import Memory, Track
from configwm_core.model.push_fit import to_plane
from configwm_core.planning.push.body import Body
from configwm_core.robot.description import load_robot

EPISODE_STEPS = 600
ROOM_M = 0.13  # between where the person puts an object and anything else


def record(name: str, folder: Path, minutes: int, seed: int, every_s: float | None) -> Dataset:
    """Beside each episode, `carried` holds the frames in which the person moved an object."""
    if folder.exists():
        return Dataset(folder)
    scene, rng = Scene(name, [seed]), np.random.default_rng([seed, 1])
    robot = load_robot(Path(__file__).parents[1] / "new_robot" / "robot.yaml")
    dataset, carried = Dataset.create(folder, Header(action=robot.action)), []
    with closing(Person(scene.model, scene.data, "camera", scene.bodies)) as person:
        for number in range(minutes):
            masks, actions, joystick = [], [], scene.operator()
            for _ in range(EPISODE_STEPS + 1):
                masks.append(person.masks())
                carried.append(person.is_carrying)
                if every_s and not person.is_busy and rng.random() < STEP_S / every_s:
                    person.reach_for(str(rng.choice(scene.names)), free_place(scene, rng), rng)
                actions.append(next(joystick))
                person.step(partial(scene.advance, actions[-1], STEP_S))
            dataset.write_episode(number, Episode(np.zeros((len(masks), 8, 8, 3), np.uint8), np.array(actions[:-1])))
            dataset.write_labels(number, Labels(np.array(masks), tuple(scene.names)))
            person.leave()
            scene.scatter()
    np.save(folder / "carried.npy", carried)
    return dataset


def free_place(scene: Scene, rng: np.random.Generator) -> Array:
    places, taken = rng.uniform(-0.17, 0.17, (200, 2)), np.vstack([scene.poses()[:, :2], scene.data.qpos[:2]])
    return places[np.linalg.norm(places[:, None] - taken, axis=2).min(1).clip(max=ROOM_M).argmax()]


def tracks_of(material: Material, dataset: Dataset) -> list[Track]:
    """Another recording, in the states of this material."""
    tracks = []
    for number in dataset.numbers():
        labels = dataset.labels(number)
        for name in labels.objects:
            states = material.pusher.describers[material.shapes[name]](labels.masks[:, labels.channels(name)])
            tracks.append(Track(name, states, dataset.actions(number)))
    return tracks


def contact_figures(material: Material, tracks: list[Track]) -> list[str]:
    """For each object the robot's radius, the friction, and the share of its motion that the fit misses."""
    pushes, cells = material.pusher.fit, []
    assert pushes and pushes.metres
    plane = np.array(pushes.plane)
    for name, kind in pushes.objects.items():
        body, own = Body(pushes.shapes[kind]), [track.states for track in tracks if track.name == name]
        seen = [(to_plane(plane, it[:, :2]), body.read(plane, it[:, 2:]), np.ones(len(it), bool)) for it in own]
        miss = Stretches.of(seen, body).unexplained(body, complex(*pushes.parallax))
        cells.append(f"{1e3 * body.contact.standoff * pushes.metres:.1f} mm, {body.contact.friction:.2f}, {miss:.1%}")
    return [*cells, f"{pushes.push_speed * pushes.metres / STEP_S:.3f}"]


def dynamics_error_px(material: Material, dataset: Dataset, tracks: list[Track], settings: CompactSettings) -> float:
    """The learned dynamics' mean error in the object's place, a block of steps ahead."""
    torch.manual_seed(0)
    memory, held_out, weights = Memory.of(material.training.tracks), Memory.of(tracks), np.zeros(1)
    mover = Mover(material.parts, dataset.header.action, memory, settings.dynamics.width, settings.proposal.width)
    with TemporaryDirectory() as work:
        fit(mover.dynamics, Drills(mover, memory, settings, weights).prediction, settings.dynamics, Path(work) / "s", 0)
    rows = np.flatnonzero(held_out.steps_left > BLOCK)
    *inputs, future = Drills(mover, held_out, settings, weights).windows(rows, 0)
    return (mover(*inputs) - future)[:, -1, 2:4].norm(dim=1).mean().item() * settings.image_size / 2


def main(name: str, out: Path, minutes: int = 10, seed: int = 40, every_s: float = 20, steps: int = 6000) -> None:
    """NAME is a scene of benchmarks/new_robot. --steps are those of the learned dynamics."""
    settings = CompactSettings.model_validate({"encoder": {"frames": 10}, "dynamics": {"steps": steps}})
    calm = record(name, out / f"{name}-{seed}-calm", minutes, seed, None)
    visited = record(name, out / f"{name}-{seed}-visited", minutes, seed, every_s)
    held_out = record(name, out / f"{name}-{seed}-held-out", 3, seed + 1, None)
    blind = patch("configwm_core.learn.compact.examples.find_resets", lambda it, _: np.zeros(len(it.masks), bool))
    rows = []
    for case, dataset in {"No hand": calm, "Learned from": visited, "Left out": visited}.items():
        with blind if case == "Learned from" else nullcontext():
            material = read([dataset], settings)
        tracks = tracks_of(material, held_out)
        error = dynamics_error_px(material, dataset, tracks, settings)
        rows.append([case, str(material.left_out_s), *contact_figures(material, tracks), f"{error:.2f}"])
    names = [f"{it}: radius, friction, miss" for it in calm.labels(0).objects]
    print(markdown(["Resets", "Left out, s", *names, "Push speed, m/s", "Dynamics error, px"], rows))
    found = np.concatenate([find_resets(visited.labels(number), STEP_S) for number in visited.numbers()])
    carried = np.load(visited.folder / "carried.npy")
    carries = np.flatnonzero(np.diff(np.r_[False, carried, False])).reshape(-1, 2)
    print(f"{sum(found[start:stop].all() for start, stop in carries)} of {len(carries)} resets were left out whole.")


if __name__ == "__main__":
    typer.run(main)

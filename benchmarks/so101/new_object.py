"""Show a trained arm a new object for a minute, and see whether it moves that and still moves the old ones.

    python benchmarks/so101/new_object.py out/so101 --thing "purple cylinder"

The old model comes from 15 minutes of play without the object, unless --model names one. The new one is made from that
folder and the minute alone, with one click. A stage whose result is in the folder is not repeated.
"""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import typer
from simulated import make_model
from stages import Stages, configwm

from configwm_core.arrays import Array
from configwm_core.data.dataset import Dataset, Episode
from configwm_core.evaluation.episode import Trial
from configwm_core.evaluation.report import markdown, percent
from configwm_core.evaluation.runner import evaluate
from configwm_core.pixels import shrink
from configwm_sim.collect import ARM_SIDE, arm_header
from configwm_sim.so101 import SO101
from configwm_sim.so101.scene import BOWL, CUBES, Block, turn_about_z
from configwm_sim.so101.tasks import Layout, free_spot

# isort: split
import mujoco

THINGS = {
    block.name: block
    for block in (
        Block("purple cylinder", (0.5, 0.2, 0.75), (0.013, 0.013, 0.016), is_cylinder=True),
        Block("orange bar", (0.98, 0.45, 0.08), (0.018, 0.011, 0.009)),
        Block("pink block", (0.98, 0.42, 0.66), (0.02, 0.01, 0.01)),  # the one for development
    )
}
PLACES = 8  # in which the object stands; they take a minute
REST, REACH, CARRY = 35, 10, 20  # steps; the hand takes as long to go as to come
AWAY, LIFT_M = np.array([0.1, -0.35, 0.2]), 0.06  # from the object to where the hand waits, and how high it carries


class WithThing(SO101):
    """`move` asks for the new object, or for one of the old."""

    def __init__(self, thing: str, asks_for_it: bool = True) -> None:
        self.blocks = (*CUBES, THINGS[thing])  # type: ignore[misc]
        self._asked = [len(CUBES)] if asks_for_it else list(range(len(CUBES)))
        super().__init__()

    def _draw(self, task: str | None, asked: int) -> tuple[Layout, Layout | None]:
        asked = int(self.rng.choice(self._asked))
        self._query = f"the {self.objects[asked]}"
        return super()._draw(task, asked)


class Showing(WithThing):
    """The arm is parked. A hand, which hides things and touches none, sets the new object down here and there."""

    def _scene(self) -> mujoco.MjSpec:
        spec = super()._scene()
        hand = spec.worldbody.add_body(name="hand", mocap=True, pos=[0, 0, -1])
        skin = {"type": mujoco.mjtGeom.mjGEOM_CAPSULE, "rgba": [0.87, 0.66, 0.54, 1], "contype": 0, "conaffinity": 0}
        hand.add_geom(fromto=[0, -0.03, 0.07, 0.05, -0.35, 0.2], size=[0.028, 0, 0], **skin)
        for side in (-1, 1):
            hand.add_geom(fromto=[0.017 * side, 0, 0.005, 0.02 * side, -0.02, 0.06], size=[0.008, 0, 0], **skin)
        return spec

    def show(self) -> Episode:
        thing, action = self.blocks[-1], self.servos.commanded()
        joint, frames, joints = self.data.joint(thing.name), [], []

        def step(hand: Array, carried: Array | None = None) -> None:
            joint.qpos[2] += carried is not None  # out of the way of the physics
            self.data.mocap_pos[1] = hand
            self.advance(action)
            if carried is not None:
                joint.qpos, joint.qvel = carried, 0
                mujoco.mj_kinematics(self.model, self.data)
            frames.append(shrink(self.render(), ARM_SIDE))
            joints.append(self.servos.positions())

        for _ in range(PLACES):
            start, others = joint.qpos.copy(), np.array([self.data.body(it.name).xpos for it in CUBES])
            spot = free_spot(self.rng, others, self.data.body(BOWL).xpos[:2])
            end = np.r_[start[:2] if spot is None else spot, start[2], turn_about_z(self.rng.uniform(-np.pi, np.pi))]
            for share in [1.0] * REST + np.linspace(1, 0, REACH).tolist():
                step(start[:3] + share * AWAY)
            for share in np.linspace(0, 1, CARRY):
                pose = start + share * (end - start)
                pose[2] += LIFT_M * np.sin(np.pi * share)
                pose[3:] /= np.linalg.norm(pose[3:])
                step(pose[:3], pose)
            for share in np.linspace(0, 1, REACH):
                step(end[:3] + share * AWAY)
        return Episode(np.array(frames), np.tile(action, (len(frames) - 1, 1)), joints=np.array(joints))


def record(data: Path, thing: str, seed: int) -> dict[str, Any]:
    with closing(Showing(thing)) as env:
        env.reset(seed=seed, options={"parked": True})
        click = [int(ARM_SIDE * it) for it in env.clicks()[thing]]
        Dataset.create(data, arm_header(env, world=None)).write_episode(0, env.show())
        return {"click": click}


def make_world(world: str, distractors: int) -> SO101:
    asked, _, thing = world.partition(":")
    return WithThing(thing, asked == "new") if thing else SO101()


def move(model: Path, world: str, episodes: int, seed: int, jobs: int) -> dict[str, Any]:
    trial = Trial(model=str(model), world=world, task="move", seeds=(seed,), episodes=episodes)
    (result,) = evaluate([trial], make_world, jobs)
    return result.row() | {
        "failures": {it.seed: f"{it.status}: {it.reason}" for it in result.outcomes if not it.settled}
    }


def main(
    out: Path,
    thing: str = "purple cylinder",
    model: Path | None = None,
    episodes: int = 100,
    seed: int = 40,
    jobs: int = 2,
    old_objects: bool = True,
) -> None:
    stages, name = Stages(out), f"{thing.replace(' ', '-')}-{seed}"
    old, data = model or make_model(out, "so101", 15), out / f"{name}-data"
    new = out / f"{old.name}-{name}"
    x, y = stages.run(f"record {data.name}", record, data, thing, seed)["click"]
    times = [
        stages.run(f"label {data.name}", configwm, "label", data, f"--object={thing}={x},{y}"),
        stages.run(f"train {new.name}", configwm, "train", data, "--out", new, "--from", old),
    ]
    cases = {f"The {thing}": (new, f"new:{thing}")}
    if old_objects:
        cases |= {"The cubes, before": (old, "so101"), "The cubes, after": (new, "so101")}
        cases[f"The cubes, after, beside the {thing}"] = new, f"old:{thing}"
    lines = []
    for case, (own, world) in cases.items():
        row = stages.run(f"move {own.name} {world} {episodes} {seed}", move, own, world, episodes, seed, jobs)
        lines.append([case, percent(row, "settled"), f"{100 * row['false_reached']:.0f}"])
    print(markdown(["Asked for", "Settled, %", "False reached, %"], lines))
    for command, said in zip(("label", "train"), times, strict=True):
        print(f"{command}: {said['wall_s']:.0f} s, and {said['cpu_s']:.0f} s of processor time")


if __name__ == "__main__":
    typer.run(main)

"""OGBench's five official cube goals with one to four cubes, from 15 minutes of its oracle's play.

pip install ogbench
python benchmarks/ogbench_cubes/run.py out/ogbench

It records, labels and trains unless the folder has those results already, and then runs the trials.
"""

import json
import subprocess
import sys
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
import typer
from joblib import Parallel, delayed
from ur5e import ROBOT, SCENES, SIDE, SUBSTEPS, Ur5e

from configwm_core.agent import Agent
from configwm_core.data.dataset import Dataset, Episode, Header
from configwm_core.evaluation.report import markdown
from configwm_core.progress import progress

EPISODES, STEPS = 18, 500  # 15 minutes
GOALS = range(1, 6)


def record(folder: Path) -> dict[str, list[int]]:
    """Play with four cubes, with the oracle's settings for OGBench's own play datasets. Returns the clicks."""
    from ogbench.manipspace.oracles.plan.cube_plan import CubePlanOracle

    dataset = Dataset.create(folder, Header(action=ROBOT.action, robot=ROBOT, sizes={"camera": (SIDE, SIDE)}))
    np.random.seed(0)  # noqa: NPY002  (the oracle draws from it)
    with closing(Ur5e(4, mode="data_collection", terminate_at_goal=False, max_episode_steps=10**6)) as arm:
        oracle = CubePlanOracle(env=arm.env, noise=0.1, noise_smoothing=0.5)
        for number in progress(range(EPISODES), "recording"):
            state, arm.info = arm.env.reset(seed=number)
            oracle.reset(state, arm.info)
            if number == 0:
                clicks = arm.clicks()
            stacking = np.random.default_rng(number).uniform(0.1, 0.5)
            seen, actions = [(arm.picture(), arm.joints, arm.pose)], []
            for substep in range(1, STEPS * SUBSTEPS + 1):
                action = np.clip(oracle.select_action(state, arm.info), -1, 1)
                actions.append(arm.to_robot(action))
                state, _, _, _, arm.info = arm.env.step(action)
                if oracle.done:
                    oracle.reset(*arm.env.unwrapped.set_new_target(p_stack=stacking))
                if substep % SUBSTEPS == 0:
                    seen.append((arm.picture(), arm.joints, arm.pose))
            frames, joints, poses = map(np.array, zip(*seen, strict=True))
            means = np.reshape(actions, (STEPS, SUBSTEPS, -1)).mean(1)
            dataset.write_episode(number, Episode(frames, means, joints=joints, poses=poses))
    return clicks


def attempt(arm: Ur5e, agent: Agent, goal: int, seed: int) -> bool:
    """One episode, under OGBench's step limit and success rule."""
    arm.info = arm.env.reset(seed=seed, options={"task_id": goal})[1]
    agent.reseed(seed)
    agent.set_task("everything", arm.goal_picture())
    applied = None
    while True:
        applied = agent.step(arm.picture(), applied, joints=arm.joints, pose=arm.pose).actions[0]
        for _ in range(SUBSTEPS):
            _, _, ended, cut, arm.info = arm.env.step(arm.from_robot(applied))
            if ended or cut:
                if not arm.info["success"]:
                    print(f"{len(arm.names)} cubes, goal {goal}, seed {seed}: {agent.status} - {agent.reason}")
                return bool(arm.info["success"])


def successes(model: Path, cubes: int, goal: int, seeds: range, search: bool) -> int:
    agent = Agent.load(model, arm={"search": search})
    with closing(Ur5e(cubes)) as arm:
        return sum(attempt(arm, agent, goal, 100 * seed + goal) for seed in seeds)


def configwm(*words: object) -> None:
    subprocess.run([Path(sys.executable).with_name("configwm"), *map(str, words)], check=True)


def main(out: Path, episodes: int = 10, first_seed: int = 200, search: bool = True, jobs: int = 2) -> None:
    data, model, clicks = out / "data", out / "model", out / "clicks.json"
    if not clicks.exists():
        clicks.write_text(json.dumps(record(data)))
    if not Dataset(data).is_labelled(EPISODES - 1):
        configwm(
            "label", data, *(f"--object={name}={x},{y}" for name, (x, y) in json.loads(clicks.read_text()).items())
        )
    if not (model / "manifest.json").exists():
        configwm("train", data, "--out", model)
    seeds = range(first_seed, first_seed + episodes)
    work = (delayed(successes)(model, cubes, goal, seeds, search) for cubes, goal in product(SCENES, GOALS))
    counts = np.reshape(Parallel(jobs)(work), (len(SCENES), len(GOALS)))
    lines = [[cubes, *row, f"{100 * row.mean() / episodes:.0f}"] for cubes, row in zip(SCENES, counts, strict=True)]
    print(markdown(["Cubes", *(f"Goal {goal}, of {episodes}" for goal in GOALS), "Success %"], lines))


if __name__ == "__main__":
    typer.run(main)

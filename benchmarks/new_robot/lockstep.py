"""The same scenes without ROS, so that a busy machine gives the same result: record, label, train, and count.

    python benchmarks/new_robot/lockstep.py workbench out/workbench

The camera keeps its noise and its delay, and takes one frame a step. A step whose result exists is not repeated.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import typer
from scene import DELAY_S, HEIGHT, LIMIT_S, STEP_S, WIDTH, Scene

from configwm_core.agent import Agent
from configwm_core.data.dataset import Dataset, Episode, Header
from configwm_core.data.jpegs import Jpegs, encode
from configwm_core.evaluation.episode import FINAL
from configwm_core.progress import progress
from configwm_core.robot.camera import decode_compressed
from configwm_core.robot.description import load_robot
from configwm_core.status import Status

EPISODE_STEPS = 300


def record(scene: Scene, data: Path, minutes: float) -> list[str]:
    """Returns the clicks on the first frame, as options of `label`."""
    robot = load_robot(Path(__file__).with_name("robot.yaml"))
    dataset = Dataset.create(data, Header(action=robot.action, robot=robot, sizes={"camera": (WIDTH, HEIGHT)}))
    robot_at, *places = ("{:.0f},{:.0f}".format(*scene.pixel(name) * (WIDTH, HEIGHT)) for name in scene.bodies)
    for number in progress(range(round(60 * minutes / STEP_S / EPISODE_STEPS)), "recording"):
        frames, actions, joystick = [], [], scene.operator()
        for _ in range(EPISODE_STEPS + 1):
            frames.append(encode(decode_compressed(scene.photograph(), "jpeg")))
            actions.append(next(joystick))
            scene.advance(actions[-1], STEP_S)
        dataset.write_episode(number, Episode(Jpegs(frames), np.array(actions[:-1])))
        scene.scatter()
    return ["--robot", robot_at, *(f"--object={name}={at}" for name, at in zip(scene.names, places, strict=True))]


def trial(scene: Scene, agent: Agent) -> dict[str, Any]:
    query, goal = scene.draw_trial()
    agent.set_task(query, decode_compressed(goal, "jpeg"))
    applied = playing = np.zeros(2)
    for step in range(round(LIMIT_S / STEP_S)):  # noqa: B007
        image = decode_compressed(scene.photograph(), "jpeg")
        plan = agent.step(image, applied, delay_s=DELAY_S, meanwhile=playing[None])
        scene.advance(playing, DELAY_S)
        scene.advance(plan.actions[0], STEP_S - DELAY_S)
        applied, playing = playing + (plan.actions[0] - playing) * (1 - DELAY_S / STEP_S), plan.actions[0]
        if plan.status in FINAL:
            break
    scene.advance(np.zeros(2), 1)
    said = plan.status is Status.REACHED
    return {"reached": said, "error": round(scene.error(), 2), "seconds": round(step * STEP_S), "reason": plan.reason}


def configwm(*words: object) -> None:
    subprocess.run([sys.executable, "-c", "from configwm_ros.cli import main; main()", *map(str, words)], check=True)


def main(name: str, out: Path, minutes: float = 10, trials: int = 30, seed: int = 40, clutter: bool = False) -> None:
    """NAME is a scene beside this file."""
    data, model = out / "data", out / "model"
    if not data.exists():
        configwm("label", data, *record(Scene(name, [0]), data, minutes))
    if not trials:
        return
    if not (model / "manifest.json").exists():
        configwm("train", data, "--out", model)
    agent, rows = Agent.load(model), []
    scene = Scene(name, [seed, 1], clutter)
    for number in range(trials):
        scene.rng = np.random.default_rng([seed, number])
        rows.append(trial(scene, agent))
        print(number, rows[-1], flush=True)
    settled = sum(row["reached"] and row["error"] < 1 for row in rows)
    print(f"settled: {settled} of {trials}; false reached: {sum(row['reached'] for row in rows) - settled}")


if __name__ == "__main__":
    typer.run(main)

"""The `workbench` scene of benchmarks/new_robot, after one minute of play."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from configwm_core.agent import Agent
from configwm_ros.client import Client

sys.path.insert(0, str(Path(__file__).parents[1] / "new_robot"))

import lockstep
from hardware import Hardware
from scene import Scene

FOLDER = Path(lockstep.__file__).parent
ROBOT, SCENE = str(FOLDER / "robot.yaml"), "workbench"


def first_model(out: Path) -> Path:
    subprocess.run([sys.executable, FOLDER / "run.py", SCENE, out / "play", "--minutes=1", "--until=train"], check=True)
    if not (out / "data").exists():
        (out / "data").symlink_to("play/data")
    return out / "play/model"


@contextmanager
def hardware(client: Client, seed: int) -> Iterator[None]:
    Hardware(client.node, Scene(SCENE, [seed]))
    yield


def world() -> Scene:
    return Scene(SCENE, [0])


def trial(scene: Scene, agent: Agent, seed: int) -> dict[str, Any]:
    scene.rng = np.random.default_rng(seed)
    return lockstep.trial(scene, agent)

"""The SO-101 of benchmarks/so101/as_hardware.py, after two minutes of play."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import as_hardware
from webcam import DELAY_S, WoodenTable

from configwm_core.agent import Agent
from configwm_core.evaluation.episode import FINAL
from configwm_core.robot.camera import decode_compressed
from configwm_core.status import Status
from configwm_ros.client import Client

ROBOT, world = as_hardware.ROBOT, WoodenTable


def first_model(out: Path) -> Path:
    as_hardware.record(out / "play", episodes=2)
    as_hardware.learn(out / "play")
    if not (out / "data").exists():
        (out / "data").symlink_to("play/data")
    return out / "play/model"


def hardware(_: Client, seed: int) -> AbstractContextManager[None]:
    return as_hardware.hardware(f"--first-seed={seed}", "--task=move")


def trial(table: WoodenTable, agent: Agent, seed: int) -> dict[str, Any]:
    _, info = table.reset(seed=seed, options={"task": "move"})
    agent.set_task(info["query"], decode_compressed(table.jpeg(info["goal_image"]), "jpeg"))
    playing, step_s = table.servos.commanded(), table.action_spec.step_s
    for _ in range(round(table.time_limit_s / step_s)):
        image = decode_compressed(table.jpeg(table.render()), "jpeg")
        table.advance(playing, DELAY_S)
        plan = agent.step(image, playing, joints=table.servos.positions(), delay_s=DELAY_S)
        table.advance(playing := plan.actions[0], step_s - DELAY_S)
        if plan.status in FINAL:
            break
    table.advance(playing, 1)
    return {"reached": plan.status is Status.REACHED, "error": table.info()["error"], "reason": plan.reason}

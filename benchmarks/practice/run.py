"""Success against the robot's own minutes of practice, from a model that had too little play.

    python benchmarks/practice/run.py arm out/practice_arm
    python benchmarks/practice/run.py pusher out/practice_pusher

Play and practice go through ROS topics in real time, so give them an otherwise idle machine. Nobody touches the scene
during a round of practice. The trials have the same camera and delay, but the world waits for each plan. A stage whose
result is in the folder is not repeated.
"""

import importlib
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
os.environ["ROS_LOCALHOST_ONLY"] = "1" if os.environ.get("ROS_DISTRO") == "humble" else ""
sys.path.append(str(Path(__file__).parents[1] / "so101"))

import typer
from stages import Stages, configwm
from std_srvs.srv import SetBool, Trigger

from configwm_core.agent import Agent
from configwm_core.progress import progress
from configwm_ros.client import Client
from configwm_ros.graph import Running, plan_graph


def practise(bench: Any, model: Path, bags: Path, minutes: float, seed: int) -> dict[str, Any]:
    nodes = Running(plan_graph(str(model), bench.ROBOT, practice_s=60 * minutes, out=str(bags)), "warn")
    with nodes, Client() as client, bench.hardware(client, seed):
        client.until(lambda: client.listen(0.2) or client.call(SetBool, "enable", data=True).success)
        client.until(lambda: client.listen(0.2) or client.call(Trigger, "practice").success)
        began = client.node.get_clock().now()
        client.until(lambda: "practice ended" in client.statuses[-1], 60 * minutes + 600)
        return {"minutes": (client.node.get_clock().now() - began).nanoseconds / 60e9, "status": client.statuses[-1]}


def score(bench: Any, model: Path, trials: int, seed: int) -> dict[str, Any]:
    """`settled`: it said `reached`, and every object was within tolerance a second later."""
    agent, world = Agent.load(model), bench.world()
    rows = [bench.trial(world, agent, 1000 * seed + number) for number in progress(range(trials), "trials")]
    return {
        "settled": sum(row["reached"] and row["error"] < 1 for row in rows),
        "false_reached": sum(row["reached"] and row["error"] >= 1 for row in rows),
        "trials": trials,
        "failures": Counter(row["reason"] for row in rows if not row["reached"]),
    }


def main(robot: str, out: Path, rounds: str = "10,10,10", trials: int = 30, seed: int = 40) -> None:
    """ROBOT is arm or pusher. --rounds are the minutes of practice before each new training."""
    bench, stages, data = importlib.import_module(robot), Stages(out), out / "data"
    model = bench.first_model(out)
    stages.run("trials 0", score, bench, model, trials, seed)
    for number, minutes in enumerate(map(float, filter(None, rounds.split(","))), 1):
        old, model, bags = model, out / f"model_{number}", out / f"practice_{number}"
        stages.run(f"practice {number}", practise, bench, old, bags, minutes, 100 + number)
        stages.run(f"import {number}", configwm, "import", bags, "--out", data)
        stages.run(f"label {number}", configwm, "label", data)
        stages.run(f"train {number}", configwm, "train", data, "--out", model, "--from", old)
        stages.run(f"trials {number}", score, bench, model, trials, seed)


if __name__ == "__main__":
    typer.run(main)

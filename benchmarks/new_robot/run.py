"""The tutorial's path on a robot that the project has never seen: record, label, train, deploy, and count.

    python benchmarks/new_robot/run.py workbench out/workbench

It runs in real time, so give it an otherwise idle machine. A step whose result is in the folder is not repeated.
"""

import itertools
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
os.environ["ROS_LOCALHOST_ONLY"] = "1" if os.environ.get("ROS_DISTRO") == "humble" else ""

import numpy as np
import typer
from geometry_msgs.msg import Twist, Vector3
from hardware import Hardware
from scene import LIMIT_S, STEP_S, Scene
from sensor_msgs.msg import Image
from std_srvs.srv import SetBool, Trigger

from configwm_core.data.dataset import Dataset
from configwm_core.progress import progress
from configwm_core.robot.camera import decode_compressed
from configwm_ros.client import Client
from configwm_ros.graph import Running, plan_graph, record_graph
from configwm_ros.wiring.messages import LATCHED, image_message

ROBOT = str(Path(__file__).with_name("robot.yaml"))
EPISODE_S = 30.0


def succeed(client: Client, kind: Any, service: str, **fields: Any) -> None:
    client.until(lambda: client.listen(0.1) or client.call(kind, service, **fields).success)  # type: ignore[func-returns-value]


def record(scene: Scene, out: Path, minutes: float) -> dict[str, Any]:
    """Teleoperate, with the objects put back between episodes, and note where things are in each frame."""
    count = max(3, round(60 * minutes / EPISODE_S))
    with Client() as client, Running(record_graph(ROBOT, str(out / "bags")), stderr=subprocess.DEVNULL):
        hardware = Hardware(client.node, scene)
        joystick, moves = client.node.create_publisher(Twist, "/cmd_vel", 1), itertools.repeat(np.zeros(2))

        def drive() -> None:
            x, y = next(moves)
            joystick.publish(Twist(linear=Vector3(x=x, y=y)))

        client.node.create_timer(STEP_S, drive)
        for _ in progress(range(count), "recording"):
            succeed(client, Trigger, "recorder/start")
            client.listen(0.3)
            moves = scene.operator()  # type: ignore[assignment]
            client.listen(60 * minutes / count - 0.4)
            moves = itertools.repeat(np.zeros(2))
            client.call(Trigger, "recorder/stop")
            scene.scatter()
            client.listen(0.2)
    (out / "places.json").write_text(json.dumps(hardware.places))
    return {"episodes": count, "frames": len(hardware.places)}


def clicks(out: Path) -> dict[str, str]:
    """Where a person would click on the dataset's first frame, which after a gap is not the recording's first."""
    dataset, places = Dataset(out / "data"), json.loads((out / "places.json").read_text())
    timing, (_, height, width, _) = dataset.timing(0), dataset.episode(0).frames.shape
    assert timing
    stamp = min(places, key=lambda stamp: abs(float(stamp) - timing.times[0]))
    return {name: f"{x * width:.0f},{y * height:.0f}" for name, (x, y) in places[stamp].items()}


def deploy(scene: Scene, model: Path, trials: int, limit_s: float) -> dict[str, Any]:
    """`success`: within tolerance at some time. `settled`: it said `reached`, and was within tolerance a second on."""
    rows = []
    with Client() as client, Running(plan_graph(str(model), ROBOT, trace=False), stderr=subprocess.DEVNULL):
        hardware, began = Hardware(client.node, scene), time.monotonic()
        goals = client.node.create_publisher(Image, "goal_image", LATCHED)
        succeed(client, SetBool, "enable", data=True)
        for _ in progress(range(trials), "trials"):
            query, goal = scene.draw_trial()
            goals.publish(image_message(decode_compressed(goal, "jpeg")))
            client.listen(0.5)
            client.ask(query)
            start, arrived_s = time.monotonic(), np.inf
            while (spent_s := time.monotonic() - start) < limit_s and client.status in ("moving", "target_lost"):
                client.listen(STEP_S / 2)
                arrived_s = min(arrived_s, spent_s) if scene.error() < 1 else arrived_s
            status = client.statuses[-1]
            client.call(Trigger, "cancel")
            client.listen(1)
            rows.append({"query": query, "status": status, "arrived_s": arrived_s, "error": scene.error()})
        camera_hz = len(hardware.places) / (time.monotonic() - began)
    return {
        "success": sum(row["arrived_s"] < limit_s for row in rows),
        "settled": sum(row["status"].startswith("reached") and row["error"] < 1 for row in rows),
        "trials": trials,
        "camera_hz": camera_hz,
        "rows": rows,
    }


def configwm(*words: object) -> dict[str, Any]:
    program = [sys.executable, "-c", "from configwm_ros.cli import main; main()"]
    start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    said = subprocess.run([*program, *map(str, words), "--json"], check=True, stdout=subprocess.PIPE).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(said) | {"wall_s": time.monotonic() - start, "cpu_s": sum(after[:2]) - sum(before[:2])}


def main(
    name: str,
    out: Path,
    minutes: float = 10,
    trials: int = 30,
    limit_s: float = LIMIT_S,
    seed: int = 40,
    tiny: bool = False,
    until: str = "",
) -> None:
    """NAME is a scene beside this file. --tiny labels and trains only enough to show that the path works."""

    def scene(stream: int, cluttered: bool = False) -> Scene:
        return Scene(name, [seed, stream], cluttered)

    def label() -> dict[str, Any]:
        places = clicks(out)
        marks = ["--robot", places.pop("robot"), *(f"--object={thing}={at}" for thing, at in places.items())]
        return configwm("label", data, *marks, *(["--keyframes=2", "--steps=180"] if tiny else []))

    data, model, path = out / "data", out / "model", out / "results.json"
    config = ["--config", Path(__file__).with_name("tiny.yaml")] if tiny else []
    steps = {
        "record": lambda: record(scene(0), out, minutes),
        "import": lambda: configwm("import", out / "bags", "--out", data),
        "label": label,
        "inspect": lambda: configwm("inspect", data),
        "train": lambda: configwm("train", data, "--out", model, *config),
        "clean": lambda: deploy(scene(1), model, trials, limit_s),
        "cluttered": lambda: deploy(scene(2, cluttered=True), model, trials, limit_s),
    }
    results = json.loads(path.read_text()) if path.exists() else {}
    for step, work in steps.items():
        if step not in results:
            results[step] = work()
            path.write_text(json.dumps(results, indent=1))
        print(step, {key: value for key, value in results[step].items() if key != "rows"}, flush=True)
        if step == until:
            break


if __name__ == "__main__":
    typer.run(main)

"""The arm tutorial on a simulated SO-101 that the product takes for a real one.

    python benchmarks/so101/as_hardware.py record out/hardware   # a leader arm, through the recorder
    python benchmarks/so101/as_hardware.py learn out/hardware    # import, label, train
    python benchmarks/so101/as_hardware.py trials out/hardware   # tidy, through the planner and the guard

`record` and `trials` run in real time, so give them an otherwise idle machine. Each goes on where it was stopped.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
os.environ["ROS_LOCALHOST_ONLY"] = "1" if os.environ.get("ROS_DISTRO") == "humble" else ""

import typer
from sensor_msgs.msg import CompressedImage, Image
from stages import Stages, configwm
from std_srvs.srv import SetBool, Trigger

from configwm_core.data.dataset import Dataset
from configwm_core.robot.camera import decode
from configwm_ros.client import Client
from configwm_ros.graph import Running, plan_graph, record_graph
from configwm_ros.wiring.messages import LATCHED, image_message

HERE = Path(__file__).parent
ROBOT = str(HERE / "robot.yaml")
HOLD_S = 1.0

app = typer.Typer(help=__doc__, add_completion=False)


@contextmanager
def hardware(*options: str) -> Iterator[None]:
    with subprocess.Popen([sys.executable, HERE / "hardware.py", *options]) as process:
        try:
            yield
        finally:
            process.kill()


def bench(client: Client, service: str) -> dict[str, Any]:
    return json.loads(client.call(Trigger, f"/bench/{service}").message)


def succeed(client: Client, kind: Any, service: str, **fields: Any) -> str:
    """Call until the node is ready to say yes, and return its answer."""
    end = time.monotonic() + 60
    while not (answer := client.call(kind, service, **fields)).success:
        if time.monotonic() > end:
            raise SystemExit(f"{service} keeps refusing: {answer.message}")
        client.listen(0.2)
    return str(answer.message)


def record_episode(client: Client, seconds: float) -> dict[str, Any]:
    scene = bench(client, "next_scene")
    client.listen(1.0)
    bag = Path(succeed(client, Trigger, "recorder/start").partition(" - ")[2])
    client.listen(0.5)
    bench(client, "play")
    client.listen(seconds - 0.5)
    said = client.call(Trigger, "recorder/stop").message
    return scene | bench(client, "score") | {"bag": bag.name, "recorder": said}


def try_goal(client: Client, limit_s: float) -> dict[str, Any]:
    """`settled`: it said `reached`, and every object was within tolerance then and throughout the next second."""
    succeed(client, SetBool, "enable", data=False)
    client.listen(1.0)
    scene = bench(client, "next_scene")
    client.listen(1.5)
    succeed(client, SetBool, "enable", data=True)
    began = time.monotonic()
    client.ask(scene["query"])
    while client.status in ("moving", "target_lost") and time.monotonic() < began + limit_s:
        client.listen(0.05)
    seconds, status, reached = time.monotonic() - began, client.statuses[-1], client.status == "reached"
    inside = []
    while time.monotonic() < began + seconds + HOLD_S:
        score = bench(client, "score")
        inside.append(max(score["errors"].values()) < 1)
        client.listen(0.1)
    client.call(Trigger, "cancel")
    outcome = {"settled": reached and all(inside), "false_reached": reached and not inside[0]}
    return outcome | {"seed": scene["seed"], "status": status, "seconds": seconds} | score


@app.command()
def record(out: Path, episodes: int = 15, seconds: float = 60, camera_hz: float = 15) -> None:
    stages = Stages(out)
    missing = [number for number in range(episodes) if f"episode {number}" not in stages.results]
    if not missing:
        return
    arm = hardware(f"--first-seed={missing[0]}", f"--camera-hz={camera_hz}")
    with arm, Running(record_graph(ROBOT, str(out / "bags")), "warn"), Client() as client:
        for number in missing:
            stages.run(f"episode {number}", record_episode, client, seconds)


@app.command()
def learn(out: Path) -> None:
    stages, data = Stages(out), out / "data"
    if "episode 0" not in stages.results:
        raise SystemExit(f"nothing is recorded in {out}: run 'record' first")
    whole = [out / "bags" / result["bag"] for name, result in stages.results.items() if name.startswith("episode")]
    stages.run("import", configwm, "import", *whole, "--out", data)
    height, width = Dataset(data).episode(0).frames.shape[1:3]
    fractions = stages.results["episode 0"]["clicks"]
    stages.learn(data, out / "model", {name: (int(x * width), int(y * height)) for name, (x, y) in fractions.items()})


@app.command()
def trials(out: Path, count: int = 20, first_seed: int = 400, limit_s: float = 90, camera_hz: float = 15) -> None:
    """Tune with another --first-seed than the one that you report."""
    stages, names = Stages(out), {f"trial {seed}": seed for seed in range(first_seed, first_seed + count)}
    if missing := [name for name in names if name not in stages.results]:
        nodes = Running(plan_graph(str(out / "model"), ROBOT, trace=False), "warn")
        arm = hardware(f"--first-seed={names[missing[0]]}", "--task=tidy", f"--camera-hz={camera_hz}")
        with arm, nodes, Client() as client:
            goals = client.node.create_publisher(Image, "goal_image", LATCHED)
            client.node.create_subscription(
                CompressedImage, "/bench/goal", lambda goal: goals.publish(image_message(decode(goal))), LATCHED
            )
            client.until(lambda: client.statuses)
            for name in missing:
                stages.run(name, try_goal, client, limit_s)
    settled, false = (sum(stages.results[name][key] for name in names) for key in ("settled", "false_reached"))
    print(f"tidy: {settled} of {count} settled, and {false} said reached falsely.")


if __name__ == "__main__":
    app()

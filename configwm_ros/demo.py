"""One goal through the real nodes, and a GIF of it."""

import os
import secrets
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from sensor_msgs.msg import Image as ImageMessage

from configwm_core.arrays import Image
from configwm_core.errors import InputError
from configwm_core.gif import write_gif
from configwm_core.goals.clause import needs_point
from configwm_core.model.language import Language
from configwm_core.model.manifest import locate, read_manifest
from configwm_core.robot.camera import decode
from configwm_core.status import Status
from configwm_ros.client import Client
from configwm_ros.graph import Running, plan_graph
from configwm_ros.nodes.planner.goals import Goals, SavedGoals
from configwm_ros.nodes.planner.pilot import LOST_S
from configwm_ros.wiring.guard_check import require_no_guard
from configwm_ros.wiring.messages import NEWEST, seconds

FRAME_S, ARM_FRAME_S = 0.1, 0.2  # between the frames of the GIF; an arm's task is longer
SETTLE_S, ATTEMPTS = 1.0, 3
OUTCOME_S = 300.0


def run_demo(world: str, query: str | None, seed: int, out: Path) -> dict[str, Any]:
    """`success` is None unless the query is about the goal image, the only goal that the simulator scores."""
    planner, guard, sim = plan_graph(world=world, seed=seed)
    language = Language(locate(sim.parameters["model"]), goals=SavedGoals(Goals(), ["camera"]))
    is_arm = read_manifest(sim.parameters["model"]).family == "arm"
    if query is None:
        query = "everything" if is_arm else f"the {language.objects[0]}"
    clauses = language.understand(query)
    if needs_point(clauses):
        raise InputError("the demo takes no click: say where the object goes, or use plan.launch.py")
    names = [name for clause in clauses for name in clause.objects or language.objects]
    is_scored = all(clause.needs_image for clause in clauses)
    frame_s = ARM_FRAME_S if is_arm else FRAME_S
    out.mkdir(parents=True, exist_ok=True)
    print("Starting the planner, the guard and the simulator, unless a robot's guard is running.", file=sys.stderr)
    _keep_to_ourselves()

    frames: dict[int, Image] = {}
    planner = replace(planner, parameters=planner.parameters | {"trace.folder": str(runs := out.absolute() / "runs")})
    specs = [planner, guard, sim if is_arm else replace(sim, parameters=sim.parameters | {"object": names[0]})]
    with Running(specs, "warn", stdout=sys.stderr, stdin=subprocess.DEVNULL) as nodes, Client() as client:

        def check() -> None:
            for node, process in nodes.processes.items():
                if process.poll() is not None:
                    raise ChildProcessError(f"the {node} node stopped: see its message above, or run 'configwm doctor'")

        def keep(view: ImageMessage) -> None:
            frames.setdefault(int(seconds(view.header.stamp) / frame_s), decode(view))

        client.node.create_timer(0.5, check)
        client.node.create_subscription(ImageMessage, "view", keep, NEWEST)
        client.until(lambda: client.truth and len(frames) > 5 and client.queries.get_subscription_count())
        for moment in sorted(frames)[:-2]:
            del frames[moment]
        for _ in range(ATTEMPTS):  # a busy machine can starve a node, and the guard then ends the task
            print(f"Asking for {query!r}.", file=sys.stderr)
            client.ask(query)
            client.until(lambda: "waiting for a goal" not in client.statuses[-1])
            if (status := _outcome(client)) != Status.FAULT:
                break
            print(client.statuses[-1], file=sys.stderr)
            client.listen(SETTLE_S)
        client.listen(SETTLE_S)
    errors = client.truth["errors"] if is_scored else {}
    error = max((error for name, error in errors.items() if name in names), default=None)
    write_gif(list(frames.values()), gif := out / "demo.gif", frame_s)
    return {
        "status": status,
        "reason": client.statuses[-1].partition(" - ")[2],
        "success": (error is not None and error < 1) if is_scored else None,
        "error": error,
        "query": query,
        "gif": str(gif),
        "runs": str(runs),
    }


def _outcome(client: Client) -> str:
    """The task goes on after `target_lost` if what was hidden shows again in time."""
    while (status := client.outcome(OUTCOME_S)) == Status.TARGET_LOST:
        try:
            client.until(lambda: client.status != Status.TARGET_LOST, LOST_S)
        except TimeoutError:
            break
    return status


def _keep_to_ourselves() -> None:
    """Stay on this machine, and in a domain of our own unless the user chose one."""
    os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    if os.environ.get("ROS_DOMAIN_ID"):
        require_no_guard(None)
    else:
        os.environ["ROS_DOMAIN_ID"] = str(50 + secrets.randbelow(50))
        require_no_guard(None, 0)

"""The figures of docs/performance.md and docs/traces.md that come from real nodes in real time.

Each prints one JSON object:
python benchmarks/nodes.py start | goals | stops | latency | tracing | soak   (see --help)
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

import numpy as np
import psutil
import typer
from rig import as_hardware, robot_file, running, with_parameters
from scipy import stats
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from configwm_core.data.sources.bag import Bag
from configwm_core.trace.folder import default_folder, runs_in
from configwm_ros.graph import Running, plan_graph
from configwm_ros.wiring.messages import seconds

PROFILE = str(Path(__file__).parents[1] / "config" / "fastdds.xml")
app = typer.Typer(add_completion=False)
BUDGET_S = 5.0  # the protocol's: twice the offset of 25 steps


def report(**figures):
    print(json.dumps(figures | {"load": round(os.getloadavg()[0], 1)}))


def spread(seconds_each):
    values = np.percentile(seconds_each, [50, 95, 100]) * 1e3
    return dict(zip(("median_ms", "p95_ms", "max_ms"), values.round(1).tolist(), strict=True))


def push_t(**sim):
    return with_parameters(plan_graph(world="push_t"), sim=sim)


@contextmanager
def with_large_frames(seed=0, **trace):
    """640x480, with the DDS profile where the docs put it: on the camera's process alone."""
    *nodes, sim = push_t(width=640, height=480, seed=seed)
    with running(with_parameters(nodes, planner={f"trace.{key}": it for key, it in trace.items()}), quiet=True) as rig:
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = PROFILE
        with Running([sim], "warn"):
            del os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"]
            yield rig


def attempt(rig):
    """One goal under the protocol: (success, settled, status)."""
    query = rig.new_scene()
    name, errors = query.removeprefix("the "), []
    rig.ask(query)
    end = time.monotonic() + BUDGET_S
    rig.until(lambda: errors.append(rig.truth["errors"][name]) or time.monotonic() > end or rig.status == "reached")
    status, success, errors, end = rig.status, min(errors) < 1, [], time.monotonic() + 1
    rig.call(Trigger, "cancel")
    rig.until(lambda: errors.append(rig.truth["errors"][name]) or time.monotonic() > end)
    return success, status == "reached" and max(errors) < 1, status


@app.command()
def start(trials: int = 30):
    """From starting all three processes to the first command, at a client with Fast DDS's defaults."""
    times = []
    for _ in range(trials):
        began = time.monotonic()
        with running(plan_graph(), quiet=True) as rig:
            rig.ask("the red block")
            rig.until(lambda: rig.commands)
            times.append(rig.commands[0][0] - began)
    report(trials=trials, **spread(times))


@app.command()
def goals(
    count: int = 20, distractors: int = 8, rate_hz: float = 30, delay_s: float = 0, drop: float = 0, seed: int = 40
):
    """Push-T goals, with a camera that may be slow, be late and lose frames. A pause is a stop that motion follows."""
    specs = push_t(distractors=distractors, rate_hz=rate_hz, delay_s=delay_s, drop=drop, seed=seed)
    outcomes, pauses = [], 0
    with running(specs, quiet=True) as rig:
        for _ in range(count):
            rig.commands.clear()
            outcomes.append(attempt(rig))
            pauses += int((np.diff(np.flatnonzero(moving(rig))) > 1).sum())
    success, settled, statuses = zip(*outcomes, strict=True)
    counts = {status: statuses.count(status) for status in statuses}
    report(goals=count, success=sum(success), settled=sum(settled), pauses=pauses, statuses=counts)


def moving(rig):
    """For each command so far, whether it moves the robot."""
    return [bool(it.twist.linear.x or it.twist.linear.y) for _, it in rig.commands]


def stop_time(rig, node, number):
    """Seconds from a signal until the stop that no other command follows. None if nothing was moving."""
    rig.new_scene()
    rig.ask("the red block")
    rig.listen(random.uniform(0.2, 0.4))
    if not rig.speed:
        rig.call(Trigger, "cancel")
        return None
    failed = time.monotonic()
    rig.signal(node, number)
    rig.until(lambda: rig.status == "fault")
    rig.until_quiet()
    return rig.commands[np.flatnonzero(moving(rig))[-1] + 1][0] - failed


@app.command()
def stops(trials: int = 30, only: str = ""):
    """From a failure in mid-motion until the stop is received."""
    failures = {
        "planner_killed": ("planner", signal.SIGKILL),
        "planner_suspended": ("planner", signal.SIGSTOP),
        "camera_cut": ("sim", signal.SIGSTOP),
    }
    times = {name: [] for name in failures if only in name}
    with tempfile.TemporaryDirectory() as folder:
        for name, found in times.items():
            node, number = failures[name]
            while len(found) < trials:
                with running(as_hardware(robot_file(Path(folder)), offset=60, seed=len(found)), quiet=True) as rig:
                    while len(found) < trials and rig.nodes.processes[node].poll() is None:
                        rig.arm()
                        found += filter(None, [stop_time(rig, node, number)])
                        rig.signal(node, signal.SIGCONT)
    report(trials=trials, **{name: spread(found) for name, found in times.items()})


def frame_to_command(count, seed=0, **trace):
    """The seconds of each frame that can be told, and the camera's rate."""
    published, plans = {}, []
    with with_large_frames(seed, **trace) as rig:
        rig.node.create_subscription(
            Image,
            "image",
            lambda it, info: published.update({seconds(it.header.stamp): info["source_timestamp"] / 1e9}),
            10,
        )
        rig.node.create_subscription(JointTrajectory, "plan", plans.append, 100)
        for _ in range(count):
            attempt(rig)
    stamps, offset, received = np.array(list(published)), time.time() - time.monotonic(), {}
    for at, command in rig.commands:
        received.setdefault((command.twist.linear.x, command.twist.linear.y), at + offset)
    times = []
    for plan in plans:
        first = tuple(plan.points[0].positions) if plan.points else ()
        if first in received and 0 < np.abs(first).min() < 1:  # values at rest or at both limits identify no plan
            frame = stamps[np.abs(stamps - seconds(plan.header.stamp)).argmin()]
            times.append(received[first] - published[frame])
    times = [it for it in times if it > 0]  # nor do values that an earlier plan had
    return times, round(1 / np.median(np.diff(stamps)), 1)


@app.command()
def latency(count: int = 20):
    """From the publishing of a 640x480 frame until the command planned from it is received."""
    times, camera_hz = frame_to_command(count)
    report(frames=len(times), camera_hz=camera_hz, **spread(times))


@app.command()
def tracing(pairs: int = 8, count: int = 4):
    """Frame to command with traces on, over that with them off. Each pair has the same goals, in alternating order."""
    times = {True: [], False: []}
    for pair in range(pairs):
        for is_on in (True, False) if pair % 2 else (False, True):
            times[is_on].append(frame_to_command(count, 100 * pair, enabled=is_on)[0])
    logs = np.log([np.median(on) / np.median(off) for on, off in zip(times[True], times[False], strict=True)])
    low, high = np.exp(stats.t.interval(0.95, pairs - 1, logs.mean(), stats.sem(logs))).round(2).tolist()
    on, off = (np.concatenate(times[is_on]) for is_on in (True, False))
    report(
        ratio=round(float(np.exp(logs.mean())), 2),
        interval=[low, high],
        pairs=np.exp(logs).round(2).tolist(),
        on={"frames": len(on), **spread(on)},
        off={"frames": len(off), **spread(off)},
    )


@app.command()
def soak(minutes: float = 15, max_mb: float = 20):
    """Resident memory over goal after goal at 640x480, and the disk that their runs take under a limit of `max_mb`.

    Growth counts from the end of the first minute.
    """
    samples, sizes, most_bytes, began = [], {}, 0, time.monotonic()

    def weigh():
        nonlocal most_bytes
        sizes.update(runs := runs_in(default_folder()))
        most_bytes = max(most_bytes, sum(size for _, size in runs))

    with with_large_frames(max_mb=max_mb) as rig:
        rig.node.create_timer(0.5, weigh)
        processes = {name: psutil.Process(rig.nodes.processes[name].pid) for name in ("planner", "guard")}
        while time.monotonic() < began + 60 * minutes:
            success = attempt(rig)[0]
            rig.commands.clear()
            samples.append(
                (time.monotonic() - began, success, *(it.memory_info().rss / 1e6 for it in processes.values()))
            )
    when, success, *memory = np.array(samples).T
    figures = {
        name: {
            "max_mb": round(mb.max()),
            "growth_percent": round(100 * (mb[-1] / mb[when > 60][0] - 1), 1),
            "by_minute_mb": np.interp(60 * np.arange(1, minutes + 1), when, mb).round().tolist(),
        }
        for name, mb in zip(processes, memory, strict=True)
    }
    runs = {
        "written": len(sizes),
        "written_mb": round(sum(sizes.values()) / 1e6, 1),
        "max_mb": round(most_bytes / 1e6, 2),
        "dropped_messages": sum(int(Bag(path).dropped or 0) for path, _ in runs_in(default_folder())),
    }
    report(minutes=minutes, goals=len(success), success=int(success.sum()), **figures, runs=runs)


if __name__ == "__main__":
    os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
    os.environ.setdefault("ROS_DOMAIN_ID", "17")
    subprocess.run([sys.executable, "-m", "configwm_ros.wiring.guard_check"], stdout=sys.stderr, check=True)
    with tempfile.TemporaryDirectory() as home:  # for the planner's runs
        os.environ["ROS_HOME"] = home
        app()

"""How long the agent takes on this machine. It needs no simulator, so it runs on the robot."""

import resource
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, product
from typing import Any

import cv2
import numpy as np

from configwm_core.agent import Agent, Plan
from configwm_core.arrays import Image, load_arrays
from configwm_core.errors import InputError
from configwm_core.model.arm_fit import read_fit
from configwm_core.model.graph import reference_path
from configwm_core.model.language import Query
from configwm_core.model.memory import read_memories
from configwm_core.model.world_model import Sight
from configwm_core.pixels import crop
from configwm_core.robot.hand import Tool

TASK_STEPS, LEAST_PLANS, MOST_IDLE_TASKS = 25, 3, 50
Rehearsal = Iterator[tuple[Callable[[], None], Iterator[Callable[[], Plan]]]]  # how to set each task, and its steps


def percentiles(seconds: Sequence[float]) -> dict[str, float]:
    return {f"p{rank}": round(1e3 * float(np.percentile(seconds, rank)), 3) for rank in (50, 95, 99)}


def bench(model: str, size: tuple[int, int], seconds: float, **settings: Any) -> dict[str, Any]:
    """Time whole steps on frames of `size` (height, width), counting only the steps that search."""
    started = time.perf_counter()
    agent = Agent.load(model, **settings)
    load_s = time.perf_counter() - started
    times: dict[str, list[float]] = {"frame_to_plan_ms": [], "encode_ms": [], "new_task_ms": []}

    def timed(name: str, call: Callable[..., Any], **arguments: Any) -> Any:
        started = time.perf_counter()
        result = call(**arguments)
        times[name].append(time.perf_counter() - started)
        return result

    provider, graphs = agent.model.provider, agent.model.graphs
    graphs["encoder"] = partial(timed, "encode_ms", graphs["encoder"])  # type: ignore[assignment]
    tasks = _arm_tasks(agent, size[1]) if agent.model.manifest.family == "arm" else _remembered_tasks(agent, size)
    plans, deadline = times["frame_to_plan_ms"], time.perf_counter() + seconds
    while time.perf_counter() < deadline or len(plans) < LEAST_PLANS:
        if not plans and len(times["new_task_ms"]) > MOST_IDLE_TASKS:
            raise InputError(f"'{model}' finds nothing to move in what it has stored, so there is no search to time")
        set_task, steps = next(tasks)
        timed("new_task_ms", set_task)
        for step in steps:
            if not timed("frame_to_plan_ms", step).searched:
                plans.pop()
            if time.perf_counter() > deadline and len(plans) >= LEAST_PLANS:
                break
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {name: percentiles(values) for name, values in times.items()} | {
        "provider": provider,
        "plans": len(plans),
        "step_ms": 1e3 * agent.model.manifest.action.step_s,
        "load_s": round(load_s, 3),
        "peak_memory_mb": round(peak / 1e6),
    }


def _remembered_tasks(agent: Agent, size: tuple[int, int]) -> Rehearsal:
    """The encoder sees the empty scene, and its answer is replaced by a recorded state to give the search work."""
    memory, names, rng = read_memories(agent.model.folder)[0], agent.model.manifest.objects, np.random.default_rng(0)
    frames, left = rng.integers(256, size=(4, *size, 3), dtype=np.uint8), memory.steps_left
    for view in agent.model.views:
        frames[:] = cv2.resize(view.background, size[::-1])
    encode, row = agent.model.encode, 0

    def replay(pixels: Image, query: Query) -> Sight:
        return replace(encode(pixels, query), state=memory.states[row], presence=float(query.name == names[0]))

    def steps(rows: range) -> Iterator[Callable[[], Plan]]:
        nonlocal row
        for row in rows:
            yield partial(agent.step, frames[row % 4], memory.actions[row - 1])

    agent.model.encode = replay  # type: ignore[method-assign]
    while True:
        first = int(rng.choice(np.flatnonzero(left >= min(TASK_STEPS, left.max()))))
        row = first + int(rng.integers(min(TASK_STEPS, left[first]), left[first] + 1))
        yield partial(agent.set_task, names[0], frames[0]), steps(range(first, min(first + TASK_STEPS, row)))


def _arm_tasks(agent: Agent, width: int) -> Rehearsal:
    """The picture that the encoder was checked with, a shifted copy as the goal, and an arm that stands still."""
    manifest, fit = agent.model.manifest, read_fit(agent.model.folder)
    robot, picture = manifest.robot, load_arrays(reference_path(agent.model.folder / "encoder.onnx"))["in.image"]
    assert robot
    frames = {
        name: np.zeros((round(width * high / wide), width, 3), np.uint8)
        for name, (wide, high) in manifest.sizes.items()
    }
    for name, frame in frames.items():
        cropped = crop(frame, robot.cameras[name].crop)
        cropped[:] = cv2.resize(picture, cropped.shape[1::-1])
    tool, joints, applied = Tool(robot), np.zeros(len(robot.joints)), np.zeros(manifest.action.size)
    joints[tool.grip_joint] = applied[tool.grip_channel] = fit.grip.open
    step = partial(agent.step, frames, applied, joints=joints, pose=np.array([*fit.views[0], 1, 0, 0, 0]))
    for name, shift, axis in cycle(product(manifest.objects, (-width // 20, width // 20), (0, 1))):
        goal = {camera: np.roll(frame, shift, axis) for camera, frame in frames.items()}
        yield partial(agent.set_task, name, goal), iter([step] * TASK_STEPS)

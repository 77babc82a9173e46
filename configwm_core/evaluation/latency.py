"""How long the agent takes on this machine. It needs no simulator, so it runs on the robot."""

import resource
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from configwm_core.agent import Agent
from configwm_core.arrays import Image
from configwm_core.errors import InputError
from configwm_core.model.language import Query
from configwm_core.model.memory import read_memories
from configwm_core.model.world_model import Sight

TASK_STEPS, LEAST_PLANS, MOST_IDLE_TASKS = 25, 3, 50


def percentiles(seconds: Sequence[float]) -> dict[str, float]:
    return {f"p{rank}": round(1e3 * float(np.percentile(seconds, rank)), 3) for rank in (50, 95, 99)}


def bench(model: str, size: tuple[int, int], seconds: float, **settings: Any) -> dict[str, Any]:
    """Time whole steps on frames of `size` (height, width), counting only the steps that search.

    The encoder runs on every frame, but its answer is replaced by the states of a recorded episode:
    the search then has real work to do, whatever the frame shows.
    """
    started = time.perf_counter()
    agent = Agent.load(model, **settings)
    load_s = time.perf_counter() - started
    memory, names, rng = read_memories(agent.model.folder)[0], agent.model.manifest.objects, np.random.default_rng(0)
    frames, left = rng.integers(256, size=(4, *size, 3), dtype=np.uint8), memory.steps_left
    encode, row = agent.model.encode, 0
    times: dict[str, list[float]] = {"frame_to_plan_ms": [], "encode_ms": [], "new_task_ms": []}

    def timed(name: str, call: Any, *arguments: Any) -> Any:
        started = time.perf_counter()
        result = call(*arguments)
        times[name].append(time.perf_counter() - started)
        return result

    def replay(pixels: Image, query: Query) -> Sight:
        return replace(timed("encode_ms", encode, pixels, query), state=memory.states[row], presence=1.0)

    agent.model.encode = replay  # type: ignore[method-assign]
    plans, deadline = times["frame_to_plan_ms"], time.perf_counter() + seconds
    while time.perf_counter() < deadline or len(plans) < LEAST_PLANS:
        if not plans and len(times["new_task_ms"]) > MOST_IDLE_TASKS:
            raise InputError(f"nothing moves in the memory of '{model}', so there is no search to time")
        first = int(rng.choice(np.flatnonzero(left >= min(TASK_STEPS, left.max()))))
        row = last = first + int(rng.integers(min(TASK_STEPS, left[first]), left[first] + 1))
        timed("new_task_ms", agent.set_task, names[0], frames[0])
        for row in range(first, min(first + TASK_STEPS, last)):
            if not timed("frame_to_plan_ms", agent.step, frames[row % 4], memory.actions[row - 1]).searched:
                plans.pop()
            if time.perf_counter() > deadline and len(plans) >= LEAST_PLANS:
                break
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {name: percentiles(values) for name, values in times.items()} | {
        "provider": agent.model.provider,
        "plans": len(plans),
        "step_ms": 1e3 * agent.model.manifest.action.step_s,
        "load_s": round(load_s, 3),
        "peak_memory_mb": round(peak / 1e6),
    }

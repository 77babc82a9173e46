"""Our planner beside stable-worldmodel's LeWM and CEM, in one run. See docs/performance.md for the set-up.

python benchmarks/peer.py [MODEL...]
"""

import contextlib
import io
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import gymnasium
import numpy as np
import torch
from stable_worldmodel import PlanConfig
from stable_worldmodel.solver import CEMSolver
from stable_worldmodel.wm.lewm import LeWM
from stable_worldmodel.wm.lewm.module import MLP, Embedder, Predictor
from transformers import ViTConfig, ViTModel

import configwm_sim
from configwm_core.agent import Agent
from configwm_core.evaluation.episode import FINAL
from configwm_core.evaluation.latency import percentiles
from configwm_core.evaluation.report import markdown
from configwm_core.learn.compact.dynamics import Mover
from configwm_core.learn.compact.settings import CompactSettings
from configwm_core.learn.folder import export
from configwm_core.model.graph import Graph
from configwm_core.model.manifest import shipped
from configwm_core.model.memory import read_memories
from configwm_core.model.world_model import History, WorldModel
from configwm_core.planning.cem import CemSettings, cem

PLANS = 600
CORES = torch.get_num_threads()


def median_ms(call: Callable[[], object], repeats: int) -> float:
    call()
    return 1e3 * float(np.median(timeit.repeat(call, number=1, repeat=repeats)))


def peer_ms(call: Callable[[], object], repeats: int) -> list[float]:
    """On one thread, and on all."""
    times = []
    for threads in (1, CORES):
        torch.set_num_threads(threads)
        with torch.inference_mode():
            times.append(median_ms(call, repeats))
    return times


def lewm() -> LeWM:
    """The published architecture, with random weights."""
    tiny = ViTConfig(hidden_size=192, num_attention_heads=3, intermediate_size=768, patch_size=14, image_size=224)
    predictor = Predictor(num_frames=3, depth=6, heads=16, mlp_dim=2048, input_dim=192, hidden_dim=192)
    projectors = (MLP(192, 2048, 192, torch.nn.BatchNorm1d) for _ in range(2))
    return LeWM(ViTModel(tiny, add_pooling_layer=False), predictor, Embedder(10, emb_dim=192), *projectors).eval()


def peer_cem(model: Any, size: int, info: dict[str, torch.Tensor]) -> None:
    """One plan with the published settings, which are its defaults and ours: 300 samples, 30 rounds, 25 steps."""
    solver = CEMSolver(model)
    config = PlanConfig(horizon=5, receding_horizon=5, action_block=5)
    solver.configure(action_space=gymnasium.spaces.Box(-1, 1, (1, size)), n_envs=1, config=config)
    with contextlib.redirect_stdout(io.StringIO()):
        solver.solve(info)


def frame_to_plan(agent: Agent, env: Any, options: dict[str, Any]) -> tuple[float, float, float]:
    """In closed loop, from 640x480 frames: the median and p99 of the steps that search, and the mean of all."""
    times, every, seed = [], [], 0
    while len(times) < PLANS:
        image, info = env.reset(seed=(seed := seed + 1), options=options)
        agent.set_task(info["query"], info["goal_image"])
        for _ in range(2 * options.get("offset", PLANS)):
            frame, started = cv2.resize(image, (640, 480)), time.perf_counter()
            plan = agent.step(frame, joints=info.get("joints"))
            every.append(time.perf_counter() - started)
            if plan.searched:
                times.append(every[-1])
            if plan.status in FINAL:
                break
            image, *_, info = env.step(plan.actions[0])
    p50, _, p99 = percentiles(times).values()
    return p50, p99, 1e3 * float(np.mean(every))


def solvers(name: str) -> list[list[str]]:
    """Both solvers on one set of dynamics, of the size of the model `name`."""
    model, sizes = WorldModel(name, "cpu"), CompactSettings()
    memory, limits = read_memories(model.folder)[0], model.manifest.action
    mover = Mover(model.manifest.parts, limits, memory, sizes.dynamics.width, sizes.proposal.width)
    mover.dynamics.fold()
    history, goal = History(memory.states[:2], memory.actions[:1]), memory.states[25]
    start = {"states": torch.tensor(history.states).expand(300, -1, -1)}
    start["past"] = torch.tensor(history.actions).expand(300, -1, -1)
    with tempfile.TemporaryDirectory() as folder:
        inputs, path = start | {"actions": torch.rand(300, 5, limits.size)}, Path(folder) / "dynamics.onnx"
        export(mover, inputs, ["future"], path, batched=list(inputs))
        model.graphs["dynamics"] = Graph(path, "cpu")

    def exported(actions: Any) -> Any:
        return np.square(model.predict(history, actions)[:, -1] - goal).sum(1)

    def in_torch(actions: torch.Tensor) -> torch.Tensor:
        return (mover(*start.values(), actions)[:, -1] - torch.from_numpy(goal)).square().sum(1)

    def free(actions: Any) -> Any:
        return actions[:, 0, 0]

    probe = torch.rand(300, 25, limits.size)
    np.testing.assert_allclose(exported(probe.numpy()), in_torch(probe).detach(), rtol=1e-2)
    zeros, ones, rng = (
        np.zeros((25, limits.size), np.float32),
        np.ones(limits.size, np.float32),
        np.random.default_rng(0),
    )
    cases = {
        "The same weights: torch for the peer, ONNX Runtime for us": (in_torch, exported),
        "The same ONNX graph for both": (lambda actions: torch.from_numpy(exported(actions.numpy())), exported),
        "A model that costs nothing": (free, free),
    }

    def race(theirs: Callable[[Any], Any], ours: Callable[[Any], Any]) -> list[str]:
        costable = SimpleNamespace(get_cost=lambda _, blocks: theirs(blocks.reshape(300, 25, -1))[None])
        model.graphs["dynamics"].lanes = 1  # the peer's solver does not share out a batch
        slow = peer_ms(lambda: peer_cem(costable, limits.size, {"state": torch.zeros(1, 1)}), 7)
        fast = []
        for model.graphs["dynamics"].lanes in (1, CORES):
            fast.append(median_ms(lambda: cem(ours, zeros, ones, limits, CemSettings(), rng), 7))
        return [f"{mine:.1f}, {peer:.1f} ({peer / mine:.1f} times)" for mine, peer in zip(fast, slow, strict=True)]

    return [[case, *race(*costs)] for case, costs in cases.items()]


def main(models: list[str]) -> None:
    peer, pixels = lewm(), torch.rand(1, 1, 3, 224, 224)
    encoder_ms = min(peer_ms(lambda: peer.encode({"pixels": pixels}), 30))
    info = {"pixels": pixels, "goal": pixels, "action": torch.zeros(1, 1, 10)}
    plan_ms = 1e3 * timeit.timeit(lambda: peer_cem(peer, 2, info), number=1)
    parameters = sum(weights.numel() for weights in peer.parameters()) / 1e6
    print(f"LeWM, {parameters:.1f}M parameters: encoder {encoder_ms:.1f} ms, one plan {plan_ms / 1e3:.1f} s\n")
    lines = []
    for model in models:
        agent = Agent.load(model, device="cpu")
        world, is_arm = str(agent.model.manifest.world), agent.model.manifest.family == "arm"
        with contextlib.closing(configwm_sim.make(world, 0 if is_arm else 8)) as env:
            kinds = (
                {"tidy": {"task": "tidy"}} if is_arm else {"near": {"offset": 25}, "far": {"offset": env.long_offset}}
            )
            for goals, options in kinds.items():
                p50, p99, mean = frame_to_plan(agent, env, options)
                ratios = f"{encoder_ms / p50:.0f}", f"{round(plan_ms / p50, -2):,.0f}"
                lines.append([world, goals, f"{p50:.2f}", f"{p99:.2f}", *ratios, f"{mean:.2f}"])
    header = ["World", "Goals", "Median, ms", "p99, ms", "Times faster than its encoder", "Than its plan"]
    header.append("Mean of all frames, ms")
    print(markdown(header, lines), end="\n\n")
    header = ["CEM on", "One thread: ours, the peer's, ms", f"{CORES} threads"]
    print(markdown(header, solvers(models[0])))


if __name__ == "__main__":
    main(sys.argv[1:] or sorted(shipped(), key=lambda name: name != "push_t"))

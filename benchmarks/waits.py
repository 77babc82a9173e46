"""What else a user waits for, and the arithmetic floor of one plan.

python benchmarks/waits.py [MODEL]
"""

import itertools
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import onnx
import onnxruntime

import configwm_sim
from configwm_core.agent import Agent
from configwm_core.evaluation.latency import bench
from configwm_core.evaluation.report import markdown
from configwm_core.model.memory import Memory, read_memories
from configwm_core.planning.published import PUBLISHED
from configwm_core.planning.retrieval import Index
from configwm_core.planning.route import Atlas, Route

SAMPLE = Path(__file__).parents[1] / "test" / "samples" / "recording.mcap"


def took(call: Callable[[], object], repeats: int = 5) -> str:
    seconds = np.median(timeit.repeat(call, number=1, repeat=repeats))
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1e3 * seconds:.3g} ms"


def command(*words: object, repeats: int = 1) -> str:
    program = Path(sys.executable).with_name("configwm")
    return took(lambda: subprocess.run([program, *map(str, words)], check=True, capture_output=True), repeats)


def waits(model: str) -> Iterator[tuple[str, str]]:
    agent = Agent.load(model)
    world = str(agent.model.manifest.world)
    yield "`configwm --help`", command("--help", repeats=5)
    load = [sys.executable, "-c", "import sys, configwm_core.agent as a; a.Agent.load(sys.argv[1]).warm_up()", model]
    yield "A new process, to a loaded and warm agent", took(lambda: subprocess.run(load, check=True), 3)
    with closing(configwm_sim.make(world, 8)) as env:
        image, info = env.reset(seed=0, options={"offset": env.long_offset})
    for kind, form in (("usual", "the {}"), ("freely worded", "would you coax the {} into its slot?")):
        texts = itertools.cycle(form.format(name) for name in info["objects"])
        change = took(lambda texts=texts: (agent.set_task(next(texts), info["goal_image"]), agent.step(image)), 45)
        yield f"A new query, {kind}, to its first plan", change
    for title, size, planner in (
        ("Frame to plan, 640x480", (480, 640), "auto"),
        ("Frame to plan, 3840x2160", (2160, 3840), "auto"),
        *((f"Frame to plan with `{planner}`", (480, 640), planner) for planner in PUBLISHED),
    ):
        yield title, f"{bench(model, size, 1, planner=planner)['frame_to_plan_ms']['p50']:.2f} ms"
    with tempfile.TemporaryDirectory() as data:
        yield "`configwm collect`, 50 episodes", command("collect", "--world", world, "--episodes", 50, "--out", data)
        yield "`configwm inspect` of those", command("inspect", data)
    with tempfile.TemporaryDirectory() as data:
        yield f"`configwm import` of {SAMPLE.stat().st_size // 1000} kB", command("import", SAMPLE, "--out", data)
    yield "`configwm eval`, 150 episodes at d8", command("eval", model, "--distractors", 8)


def memory_costs(memory: Memory, copies: int) -> list[str]:
    """With `memory` repeated, each copy a little displaced."""
    rng = np.random.default_rng(0)
    shifts = rng.normal(0, 0.05 * memory.states.std(0), (copies, 1, memory.states.shape[1])).astype(np.float32)
    grown = Memory(
        np.vstack(memory.states + shifts), np.tile(memory.actions, (copies, 1)), np.tile(memory.lengths, copies)
    )
    index, atlas = Index(grown), Atlas(grown)
    route, states = Route(atlas, memory.states[-1]), itertools.cycle(rng.permutation(memory.states))
    return [
        f"{len(grown.states):,}",
        took(lambda: Atlas(grown), 1),
        took(lambda: route.anchor(next(states), 12), 200),
        took(lambda: Index(grown), 1),
        took(lambda: index.nearest(next(states), next(states), 10, 5, 8), 200),
    ]


def multiply_adds(path: Path, batch: int) -> int:
    """Of the convolutions and matrix products in one call of a graph."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    shapes = {weights.name: list(weights.dims) for weights in graph.initializer}
    for value in (*graph.input, *graph.value_info, *graph.output):
        shapes.setdefault(value.name, [side.dim_value or batch for side in value.type.tensor_type.shape.dim])
    return sum(
        np.prod(shapes[node.output[0]])
        * (np.prod(shapes[node.input[1]][1:]) if node.op_type == "Conv" else shapes[node.input[0]][-1])
        for node in graph.node
        if node.op_type in ("Conv", "Gemm", "MatMul")
    )


def peak_rate(side: int = 512) -> float:
    """Multiply-adds a second in ONNX Runtime's float32 matrix product, on one core."""
    header = '<ir_version: 10, opset_import: ["" : 18]>'
    product = onnx.parser.parse_model(header + "product (float[N, N] x) => (float[N, N] y) { y = MatMul(x, x) }")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(product.SerializeToString(), options, ["CPUExecutionProvider"])
    inputs = {"x": np.ones((side, side), np.float32)}
    return side**3 / min(timeit.repeat(lambda: session.run(None, inputs), number=1, repeat=100))


def floor(model: str) -> str:
    agent = Agent.load(model)
    candidates = agent.settings.search.proposals + agent.settings.search.variations
    encoder, search = (multiply_adds(agent.model.folder / f"{name}.onnx", candidates) for name in ("encoder", "search"))
    rate = peak_rate()
    return (
        f"The encoder takes {encoder / 1e6:.0f}M multiply-adds and the search {search / 1e6:.0f}M. One core does "
        f"{rate / 1e9:.0f}G a second in a matrix product, so the floor is {1e3 * (encoder + search) / rate:.2f} ms."
    )


def main(model: str = "push_t") -> None:
    print(markdown(["Wait", "Median"], waits(model)), end="\n\n")
    memory = read_memories(Agent.load(model).model.folder)[0]
    header = ["Rows", "Routes: loading", "Routes: an anchor", "Retrieval: first use", "Retrieval: a decision"]
    print(markdown(header, [memory_costs(memory, copies) for copies in (1, 3, 30)]), end="\n\n")
    print(floor("cube"))  # a pusher has no search graph


if __name__ == "__main__":
    main(*sys.argv[1:])

from typing import Annotated

from typer import Option

from configwm_ros.cli.options import Assignments, Model, parse_settings
from configwm_ros.cli.output import Json, show


def run(
    model: Model,
    device: Annotated[str, Option(help="auto, cpu, cuda or tensorrt.")] = "auto",
    width: Annotated[int, Option(min=1, max=4096, help="Of the camera's frames.")] = 640,
    height: Annotated[int, Option(min=1, max=3072)] = 480,
    seconds: Annotated[float, Option(min=0, max=3600, help="How long to measure.")] = 3,
    settings: Assignments = None,
    as_json: Json = False,
) -> None:
    """Measure latency and memory on this machine."""
    from configwm_core.evaluation.latency import bench

    result = bench(model, (height, width), seconds, **{"device": device} | parse_settings(settings or []))
    timings = {"frame_to_plan_ms": "frame to plan", "encode_ms": "  the encoder", "new_task_ms": "a new task"}
    lines = [f"{model} on {result['provider']}, {width}x{height} frames, {result['plans']} plans"]
    for key, name in timings.items():
        lines.append("{:14} {p50:8.2f} ms   (p95 {p95:.2f}, p99 {p99:.2f})".format(name, **result[key]))
    lines.append("{:14} {load_s:8.2f} s\n{:14} {peak_memory_mb:8} MB".format("loading", "peak memory", **result))
    if result["frame_to_plan_ms"]["p95"] > result["step_ms"]:
        lines.append(f"This is slower than the model's step of {result['step_ms']:g} ms.")
    show(result, "\n".join(lines), as_json)

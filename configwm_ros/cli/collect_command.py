import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from configwm_ros.cli.options import Jobs
from configwm_ros.cli.output import Json, show


def run(
    world: Annotated[str, Option(help="A world's name, or gym:ID.")],
    episodes: Annotated[int, Option(min=1, max=1_000_000, help="Episodes to add.")],
    out: Annotated[Path, Option(help="The dataset folder, new or existing.")],
    steps: Annotated[int | None, Option(min=10, max=2000, help="Steps in an episode: 150, or 600 in so101.")] = None,
    size: Annotated[
        int | None, Option(min=32, max=512, help="Side of the stored frames, in pixels: 96, or 192 in so101.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Record simulated episodes."""
    from configwm_sim import make
    from configwm_sim.collect import ARM_SIDE, collect, first_clicks

    dataset = collect(world, episodes, out, steps, size, seed, jobs or -1)
    numbers = dataset.numbers()
    result: dict[str, Any] = {"added": episodes, "episodes": len(numbers)}
    lines = [f"Added {episodes} episodes; {out} now holds {len(numbers)}."]
    if dataset.header.robot and numbers[-episodes] == 0:
        with closing(make(world)) as env:
            clicks = first_clicks(env, size or ARM_SIDE, seed)
        result["clicks"] = clicks.pop(env.cameras[0])
        result["view_clicks"] = clicks
        lines += ["They have no masks. This names the objects:", _label_line(out, result["clicks"])]
        lines += [_label_line(out, places, "--add", "--camera", camera) for camera, places in clicks.items()]
    elif dataset.header.robot:
        lines += ["They have no masks. This labels them from the earlier clicks:", _label_line(out, {})]
    show(result, "\n".join(lines), as_json)


def _label_line(data: Path, clicks: dict[str, tuple[int, int]], *options: str) -> str:
    objects = [f'--object "{name}={x},{y}"' for name, (x, y) in clicks.items()]
    return " ".join(["configwm label", shlex.quote(str(data)), *options, *objects])

from pathlib import Path
from typing import Annotated

from typer import Option

from configwm_ros.cli.options import Jobs
from configwm_ros.cli.output import Json, show


def run(
    world: Annotated[str, Option(help="A world's name, or gym:ID.")],
    episodes: Annotated[int, Option(min=1, max=1_000_000, help="Episodes to add.")],
    out: Annotated[Path, Option(help="The dataset folder, new or existing.")],
    steps: Annotated[int, Option(min=10, max=2000, help="Steps in an episode.")] = 150,
    size: Annotated[int, Option(min=32, max=512, help="Side of the stored frames, in pixels.")] = 96,
    seed: Annotated[int, Option(min=0)] = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Record simulated episodes."""
    from configwm_sim.collect import collect

    total = len(collect(world, episodes, out, steps, size, seed, jobs or -1).numbers())
    show({"added": episodes, "episodes": total}, f"Added {episodes} episodes; {out} now holds {total}.", as_json)

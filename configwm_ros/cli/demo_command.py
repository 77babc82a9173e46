from pathlib import Path
from typing import Annotated

import typer

from configwm_ros.cli.output import Json, show


def run(
    world: Annotated[
        str, typer.Option(help="push_t_table, push_t, two_room, cube, reacher or so101.")
    ] = "push_t_table",
    query: Annotated[
        str | None, typer.Option(help="What to move, such as 'the blue block', or for an arm 'everything'.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Picks the scene and the goal.")] = 0,
    out: Annotated[Path, typer.Option(help="The folder for demo.gif.")] = Path("out"),
    as_json: Json = False,
) -> None:
    """Reach one goal in the simulator, through the ROS nodes, and write a GIF."""
    from configwm_ros.demo import run_demo

    result = run_demo(world, query, seed, out)
    verdict = f"By the true state, {result['query']} {'is' if result['success'] else 'is not'} at its goal"
    if result["success"] is None:
        verdict = "The simulator scores only its own goal image, so this was not checked"
    show(result, f"{result['status']}: {result['reason']}.\n{verdict}. See {result['gif']}", as_json)
    raise typer.Exit(0 if result["success"] is not False and result["status"] == "reached" else 1)

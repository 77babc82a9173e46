"""`configwm replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from configwm_ros.cli.output import Json, show


def run(
    run: Annotated[
        Path | None, Argument(help="A run's file, or a folder for its newest run. Default: the planner's last run.")
    ] = None,
    out: Annotated[Path, Option(help="The folder for the filmstrip and the GIF.")] = Path("out"),
    as_json: Json = False,
) -> None:
    """Say what went wrong in a run, and show prediction against outcome."""
    from configwm_core.trace.folder import default_folder
    from configwm_core.trace.replay import replay

    result = replay(run or default_folder(), out)
    lines = [
        f"{result['query']!r}, {result['began']}: {result['status'] or 'no outcome'}",
        result["sentence"],
        result["incomplete"] and f"Note: {result['incomplete']}.",
        f"See {' and '.join(filter(None, (result['filmstrip'], result['gif'])))}",
    ]
    show(result, "\n".join(filter(None, lines)), as_json)

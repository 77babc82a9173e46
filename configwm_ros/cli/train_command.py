from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from configwm_ros.cli.output import Json, show


def run(
    data: Annotated[list[Path], Argument(help="Labelled datasets.")],
    out: Annotated[Path, Option(help="The model folder. A model that is there stays until the new one is whole.")],
    config: Annotated[
        Path | None, Option(help="A YAML file of training settings, or a preset such as paper_small.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train, export and check a model. Run it again to resume."""
    from configwm_core.learn.train import train

    report = train(data, out, config)
    lines = [f"{name.replace('_', ' ')}: {value}" for name, value in report.items()]
    failed = "set_aside" in report
    outcome = f"The new model fails its checks, so {out} keeps the old one" if failed else f"Wrote {out}"
    show(report, "\n".join([f"{outcome}. On held-out episodes:", *lines]), as_json)
    raise Exit(int(failed))

"""`configwm train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from configwm_ros.cli.output import Json, show

SENTENCES = ("problems", "advice", "parts", "compared", "worse")


def run(
    data: Annotated[list[Path], Argument(help="Labelled datasets.")],
    out: Annotated[Path, Option(help="The model folder. A model that is there stays until the new one is whole.")],
    config: Annotated[
        Path | None, Option(help="A YAML file of training settings, or a preset such as paper_small.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", help="A model to go on from, with more episodes or a new object. It may be --out.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train, export and check a model. Run it again to resume."""
    from configwm_core.learn.train import train

    if not (report := train(data, out, config, start)):
        return  # one of several processes, and not the main one
    show(report, _summary(report, out), as_json)
    raise Exit(int("set_aside" in report or report.get("verdict") == "unfit"))


def _summary(report: dict[str, Any], out: Path) -> str:
    if "only" in report:
        return f"Wrote {out / report['only']}. Image pairs alone make an encoder, not a model."
    figures = [f"{name.replace('_', ' ')}: {value}" for name, value in report.items() if name not in SENTENCES]
    problems = [f"Problem: {problem}." for problem in report["problems"]]
    advice = [f"Advice: {advice}." for advice in report.get("advice", ())]
    return "\n".join([f"{_outcome(report, out)}. Its checks:", *figures, *_changes(report), *problems, *advice])


def _outcome(report: dict[str, Any], out: Path) -> str:
    if "set_aside" not in report:
        return f"Wrote {out}"
    if worse := ", ".join(report.get("worse", ())).replace("_", " "):
        return f"The new model is worse than the old ({worse}), so {out} is unchanged. It is in {report['set_aside']}"
    return f"The new model fails its checks, so {out} keeps the old one"


def _changes(report: dict[str, Any]) -> list[str]:
    parts = [f"{part}: {how}" for part, how in report.get("parts", {}).items()]
    return parts + [
        f"held-out {name.replace('_', ' ')}: {errors['old']} before, {errors['new']} now"
        for name, errors in report.get("compared", {}).items()
    ]
